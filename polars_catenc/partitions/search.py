"""Finds the best grouping for each number of bins, and chooses among them."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from polars_catenc.partitions import exhaustive
from polars_catenc.partitions.heuristic import good_groupings
from polars_catenc.partitions.intervals import best_intervals
from polars_catenc.partitions.limits import Limits
from polars_catenc.partitions.models import Grouping, LinearModel, Score
from polars_catenc.partitions.order import Lineup
from polars_catenc.partitions.rule import Rule
lazy from polars_catenc.partitions.monotone import best_monotone


class Search(NamedTuple):
    groupings: Sequence[Grouping]
    """For 1, 2, … bins, beside those of the levels that are set apart."""
    scores: Sequence[Score]
    chosen: Grouping
    exact: bool


def search(model: LinearModel, rule: Rule, lineup: Lineup, at_least: int = 1) -> Search:
    """Try more and more bins, up to `at_least` and then for as long as the choice could change."""
    rows = float(model.rows.sum())
    # Less a hair, as 0.07 * 100 is above 7.
    share = rule.min_bin_size * rows - 1e-6 if rule.min_bin_size < 1 else rule.min_bin_size
    free = len(model.rows) - lineup.apart
    limits = Limits(min(share, model.rows[:free].sum()), lineup.in_order, lineup.trends)
    candidates, exact = _beside(model, limits, free) if lineup.apart else _candidates(model, limits)
    scores: list[Score] = []
    groupings, best = [], 0
    for grouping in islice(candidates, rule.max_bins):
        groupings.append(grouping.astype(np.min_scalar_type(grouping.max())))
        scores.append(model.score(grouping))
        if _merit(model, rule, scores[-1], lineup) > _merit(model, rule, scores[best], lineup):
            best = len(scores) - 1
        if len(scores) >= at_least and _is_final(
            model, rule, scores[best], scores[-1].bins, lineup
        ):
            break
    return Search(groupings, scores, groupings[best].astype(np.intp), exact)


def _beside(model: LinearModel, limits: Limits, free: int) -> tuple[Iterator[Grouping], bool]:
    """As `_candidates` for the first `free` levels. Each of the others is a bin."""
    apart = np.arange(len(model.rows) - free)
    if not free:
        return iter([apart]), True
    found, exact = _candidates(model.merged(np.arange(free), slice(free)), limits)
    return (np.r_[grouping, grouping.max() + 1 + apart] for grouping in found), exact


def _candidates(model: LinearModel, limits: Limits) -> tuple[Iterator[Grouping], bool]:
    """The groupings, and whether each is sure to be the best of its size."""
    if limits.trends:
        return best_monotone(model, limits), True
    intervals_suffice = bool(limits.in_order or limits.min_rows <= model.rows.min())
    if intervals_suffice and not model.has_covariates:
        return best_intervals(model, model.mean, limits), True
    if len(model.rows) <= exhaustive.MOST_LEVELS:
        return exhaustive.best_partitions(model, limits), True
    if model.has_covariates:
        return good_groupings(model, limits), False
    return best_intervals(model, model.mean, limits), False


def _merit(model: LinearModel, rule: Rule, score: Score, lineup: Lineup) -> tuple[float, ...]:
    """Higher is better. Among equals the fewest bins win, as they come first."""
    if rule.select == "bic":
        return (-score.bic,)
    if rule.select == "highest_p":
        eligible = 2 + lineup.apart <= score.bins <= max(len(model.rows) - 1, 2 + lineup.apart)
        return (eligible, score.p_value, -score.statistic if score.p_value == 0 else 0)
    accepted = rule.select == "fewest" and score.p_value >= rule.alpha
    return (1, 0) if accepted else (0, -score.loss)


def _is_final(model: LinearModel, rule: Rule, best: Score, tried: int, lineup: Lineup) -> bool:
    if rule.select == "bic":
        absorbed = len(model.rows) - model.full.rank
        return best.bic <= model.bic_floor(tried + 1 - absorbed)
    if rule.select == "highest_p":
        return best.bins > 1 + lineup.apart and best.p_value == 1
    return best.loss == 0 if rule.select == "closest" else best.p_value >= rule.alpha
