"""The best split of a row of levels into 1, 2, … intervals whose means strictly rise, or fall."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
from scipy.optimize import isotonic_regression

from polars_catenc.partitions.intervals import best_intervals
from polars_catenc.partitions.limits import Limits
from polars_catenc.partitions.models import Grouping, LinearModel, tie_width

# Means closer than this share of their range are equal, so that rounding makes no step.
_STEP = 1e-10


def best_monotone(model: LinearModel, limits: Limits) -> Iterator[Grouping]:
    """For 1, 2, … bins. A number of bins may be left out if fewer fit at least as well."""
    search = _of_blocks if limits.min_rows <= model.rows.min() else _of_levels
    tie = tie_width(model.gain(model.weight, model.excess))
    for found in zip_longest(*(search(model, limits, sign) for sign in limits.trends)):
        groupings = [grouping for grouping in found if grouping is not None]
        gains = np.array([model.explained(grouping) for grouping in groupings])
        yield groupings[np.argmax(gains >= gains.max() - tie)]


def _of_blocks(model: LinearModel, limits: Limits, sign: int) -> Iterator[Grouping]:
    """Without a least size, no optimum cuts a block of the isotonic regression."""
    fitted = isotonic_regression(sign * model.centred, weights=model.weight).x
    blocks = np.cumsum(np.diff(fitted, prepend=fitted[0]) > _STEP * np.ptp(model.mean))
    merged = model.merged(blocks)
    for grouping in best_intervals(merged, merged.mean, Limits(in_order=len(merged.rows))):
        yield grouping[blocks]


def _of_levels(model: LinearModel, limits: Limits, sign: int) -> Iterator[Grouping]:
    """Dynamic programming on the last bin. A matrix has the bin of levels i to j − 1 at [i, j]."""
    running = np.pad(np.cumsum([model.rows, model.weight, model.excess], axis=1), ((0, 0), (1, 0)))
    rows, weight, excess = running[:, None, :] - running[:, :, None]
    allowed = rows >= max(limits.min_rows, 1)
    weight = np.where(allowed, np.maximum(weight, 1e-16 * running[1, -1]), 1)
    costs = np.where(allowed, -model.gain(weight, excess), np.inf)
    means = np.where(allowed, sign * excess / weight, np.inf)
    # For each boundary, the bins that end there by their means, and how many precede each next bin.
    ending = np.argsort(means.T, axis=1, kind="stable")
    ranked, least = np.take_along_axis(means.T, ending, 1), means - _STEP * np.ptp(model.mean)
    lower = np.array([*map(np.searchsorted, ranked, least)])
    stops = np.arange(len(costs))
    totals = np.where(stops[:, None] == 0, costs, np.inf)
    layers: list[Grouping] = []
    while totals[:, -1].min() < np.inf:
        path = [stops[-1], totals[:, -1].argmin()]
        for earlier in reversed(layers):
            path.append(earlier[path[-1], path[-2]])
        yield np.repeat(np.arange(len(path) - 1), np.diff(path[::-1]))
        before = np.take_along_axis(totals.T, ending, 1)
        best = np.minimum.accumulate(before, axis=1)
        winner = np.maximum.accumulate(np.where(before == best, stops, 0), axis=1)
        start = np.take_along_axis(ending, np.take_along_axis(winner, lower - 1, 1), 1)
        totals = np.where(lower > 0, costs + np.take_along_axis(best, lower - 1, 1), np.inf)
        layers.append(start.astype(np.int16))
