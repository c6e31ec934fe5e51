"""Good groupings of many levels with covariates, where the best need not be intervals."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from polars_catenc.matrices import Floats, inverse
from polars_catenc.partitions.intervals import best_intervals
from polars_catenc.partitions.limits import Limits
from polars_catenc.partitions.models import Grouping, LinearModel, add_rows

_MOST_ROUNDS = 30
# Splitting afresh repeats the recursion for every smaller number of bins. Past this many levels
# times bins, only the split at the full model's slopes is used.
_MOST_TO_RESPLIT = 1_000


def good_groupings(model: LinearModel, limits: Limits) -> Iterator[Grouping]:
    """For 1, 2, … bins. One start has the full model's slopes, and one those of a bin fewer."""
    levels, best = len(model.rows), None
    splits = best_intervals(model, model.overall + model.full.effects, limits)
    for bins, split in enumerate(splits, start=1):
        starts = [split]
        if best is not None and levels * bins <= _MOST_TO_RESPLIT:
            starts += _resplit(model, limits, best, bins)
            starts += _resplit(model, limits, split, bins)
        distinct = {start.tobytes(): start for start in starts}.values()
        found = (_move_levels(model, limits, start) for start in distinct)
        _, best = min(found, key=lambda pair: pair[0])
        yield best


def _resplit(model: LinearModel, limits: Limits, grouping: Grouping, bins: int) -> list[Grouping]:
    """The best intervals if the slopes stay those of `grouping`."""
    splits = best_intervals(model, model.corrected_means(grouping), limits)
    return list(islice(splits, bins - 1, bins))


def _move_levels(model: LinearModel, limits: Limits, grouping: Grouping) -> tuple[float, Grouping]:
    """Make all the moves that help singly, or if they clash, the better half, and so on."""
    bins, loss = int(grouping.max()) + 1, model.score(grouping).loss
    for _ in range(_MOST_ROUNDS):
        changes = _changes(model, grouping)
        changes[~_possible(model, limits, grouping)] = np.inf
        destinations, change = changes.argmin(axis=1), changes.min(axis=1)
        movers = np.argsort(change)[: np.count_nonzero(change < -max(1e-6 * loss, model.noise))]
        while movers.size:
            moved = grouping.copy()
            moved[movers] = destinations[movers]
            if limits.allow(moved, bins, model.rows) and (new := model.score(moved).loss) < loss:
                grouping, loss = moved, new
                break
            movers = movers[: len(movers) // 2]
        else:
            break
    return loss, grouping


def _changes(model: LinearModel, grouping: Grouping) -> Floats:
    """What moving each level to each bin adds to the loss, with the slopes refitted.

    Giving the level an effect of its own gains, and equating that with the bin's effect loses.
    """
    (loadings, excess), own = model.ridged, (np.arange(len(grouping)), grouping)
    cross = -loadings @ add_rows(loadings, grouping).T
    cross[own] += model.weight
    covariance = inverse(add_rows(cross, grouping))
    effects, leverage = covariance @ np.bincount(grouping, excess), cross @ covariance
    spare = model.weight - (loadings**2).sum(axis=1) - (leverage * cross).sum(axis=1)
    spare = np.maximum(spare, 1e-12 * model.weight)[:, None]
    shift = (excess - cross @ effects)[:, None] / spare
    reach = 1 - leverage[own][:, None] + leverage
    gap = effects[grouping, None] - effects + shift * reach
    between = np.diag(covariance)[:, None] + np.diag(covariance) - 2 * covariance
    return np.asarray(gap**2 / (between[grouping] + reach**2 / spare) - shift**2 * spare)


def _possible(model: LinearModel, limits: Limits, grouping: Grouping) -> np.ndarray:
    """Whether each level may move to each bin."""
    sizes = np.bincount(grouping, model.rows)
    possible = np.ones((len(grouping), len(sizes)), bool)
    ranked, places = grouping[: limits.in_order], np.arange(limits.in_order)
    possible[places] = False
    possible[places[1:], ranked[:-1]] = possible[places[:-1], ranked[1:]] = True
    possible[np.arange(len(grouping)), grouping] = False
    possible[sizes[grouping] - model.rows < max(limits.min_rows, 1)] = False
    return possible
