"""The best split of a row of levels into 1, 2, … intervals whose means strictly rise, or fall."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import isotonic_regression

from polars_catenc.partitions.intervals import best_intervals
from polars_catenc.partitions.limits import Limits
from polars_catenc.partitions.models import Grouping, LinearModel, tie_width

# Means closer than this share of their range are equal, so that rounding makes no step.
_STEP = 1e-10


def best_monotone(model: LinearModel, limits: Limits) -> Iterator[Grouping]:
    """For 1, 2, … bins. It ends where more bins could fit no better than fewer."""
    blocks = {sign: _isotonic_blocks(model, sign) for sign in limits.trends}
    ceilings = {sign: model.explained(blocks[sign]) for sign in blocks}
    unlimited = limits.min_rows <= model.rows.min()
    searches = {
        sign: _of_blocks(model, blocks[sign]) if unlimited else _of_levels(model, limits, sign)
        for sign in sorted(blocks, key=lambda sign: -ceilings[sign])
    }
    tie, record = tie_width(model.gain(model.weight, model.excess)), -np.inf
    while True:
        found = []
        for sign, search in searches.items():
            if ceilings[sign] > record + tie and (grouping := next(search, None)) is not None:
                found.append(grouping)
                record = max(record, model.explained(grouping))
        if not found:
            return
        gains = np.array([model.explained(grouping) for grouping in found])
        yield found[np.argmax(gains >= gains.max() - tie)]


def _isotonic_blocks(model: LinearModel, sign: int) -> Grouping:
    """The best monotone grouping of all, if bins may have any number and size."""
    fitted = isotonic_regression(sign * model.centred, weights=model.weight).x
    return np.cumsum(np.diff(fitted, prepend=fitted[0]) > _STEP * np.ptp(model.mean))


def _of_blocks(model: LinearModel, blocks: Grouping) -> Iterator[Grouping]:
    """Without a least size, no optimum cuts a block of the isotonic regression."""
    merged = model.merged(blocks)
    for grouping in best_intervals(merged, merged.mean, Limits(in_order=len(merged.rows))):
        yield grouping[blocks]


def _of_levels(model: LinearModel, limits: Limits, sign: int) -> Iterator[Grouping]:
    """Dynamic programming on the last bin. A matrix has the bin of levels i to j − 1 at [i, j]."""
    yield np.zeros(len(model.rows), np.intp)
    running = np.pad(np.cumsum([model.rows, model.weight, model.excess], axis=1), ((0, 0), (1, 0)))
    rows, weight, excess = running[:, None, :] - running[:, :, None]
    allowed, stops = rows >= limits.min_rows, len(rows)
    weight = np.where(allowed, np.maximum(weight, 1e-16 * running[1, -1]), 1)
    costs = np.where(allowed, -model.gain(weight, excess), np.inf)
    means = np.where(allowed, sign * excess / weight, np.inf)
    # Row j lists the bins that end at j by their means, so that a prefix of it may precede a bin.
    starts = np.argsort(means.T, axis=1)
    ending = starts * stops + np.arange(stops)[:, None]
    least = means - _STEP * np.ptp(model.mean)
    prefixes = np.array([*map(np.searchsorted, means.take(ending), least)])
    last = np.maximum(prefixes - 1, 0) + stops * np.arange(stops)[:, None]
    totals = np.where(np.arange(stops)[:, None] == 0, costs, np.inf)
    costs[prefixes == 0] = np.inf
    leaders = []
    while True:
        before = totals.take(ending)
        best = np.minimum.accumulate(before, axis=1)
        leaders.append(np.packbits(before == best, axis=1))
        totals = costs + best.take(last)
        if totals[:, -1].min() == np.inf:
            return
        path = [stops - 1, int(totals[:, -1].argmin())]
        for layer in reversed(leaders):
            end, start = path[-2:]
            leading = np.unpackbits(layer[start], count=prefixes[start, end])
            path.append(starts[start, np.flatnonzero(leading)[-1]])
        yield np.repeat(np.arange(len(path) - 1), np.diff(path[::-1]))
