from itertools import islice

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import polars_catenc as catenc
from polars_catenc.partitions import exhaustive, heuristic, intervals
from polars_catenc.partitions.limits import Limits
from tests.binning import reference
from tests.binning.reference import are_neighbours, least_losses, sample


def find(frame, target="y", **options):
    return catenc.optimal_bins(frame, "x", target=target, **options)["x"]


def all_best(bins):
    return [bins.best(k) for k in bins.candidates["bins"]]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    levels=st.integers(2, 6),
    seed=st.integers(0, 10_000),
    covariates=st.sampled_from([[], ["z"], ["z", "c"], ["z", "is_first"]]),
    weight=st.sampled_from([None, "w"]),
    ordered=st.booleans(),
    with_null=st.booleans(),
    min_bin_size=st.sampled_from([0, 9, 14]),
)
def test_search_equals_brute_force(
    levels, seed, covariates, weight, ordered, with_null, min_bin_size
):
    frame = sample(levels, 50, seed, confounding=3).with_columns(is_first=pl.col("x") == 0)
    frame = frame.with_columns(pl.col("x").replace(0, None)) if with_null else frame
    options = {"covariates": covariates, "weight": weight}

    def loss(groups):
        return reference.squares(frame, groups, **options)

    def allowed(groups):
        large = np.bincount(reference.bin_of_rows(frame, groups)).min() >= min_bin_size
        return large and (not ordered or are_neighbours(groups))

    bins = find(frame, ordered=ordered, min_bin_size=min_bin_size, **options)
    assert bins.exact
    assert all(map(allowed, all_best(bins)))
    assert [loss(g) for g in all_best(bins)] == pytest.approx(least_losses(frame, loss, allowed))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("ordered", [False, True])
def test_likelihood_ratio_search_equals_brute_force(seed, ordered):
    frame = sample(6, 60, seed)
    bins = find(frame, "b", test="likelihood_ratio", ordered=ordered)
    least = least_losses(
        frame, lambda g: reference.deviance(frame, g), lambda g: not ordered or are_neighbours(g)
    )
    assert [reference.deviance(frame, g) for g in all_best(bins)] == pytest.approx(least)


def test_ten_levels_have_all_their_partitions():
    masks = [exhaustive._partitions(10, bins) for bins in range(1, 11)]
    distinct = {frozenset(column) for table in masks for column in table.T.tolist()}
    assert len(distinct) == sum(table.shape[1] for table in masks) == 115_975
    assert all((np.bitwise_or.reduce(table) == table.sum(axis=0)).all() for table in masks)
    assert all((table.sum(axis=0) == 1023).all() for table in masks)


@pytest.mark.parametrize("min_rows", [0, 150])
@pytest.mark.parametrize(("target", "test"), [("y", "f"), ("b", "likelihood_ratio")])
def test_bisecting_equals_trying_every_start(monkeypatch, target, test, min_rows):
    model, losses = find(sample(130, 2_000), target, test=test, weight="w").model, []
    for few in (1, 1_000):
        monkeypatch.setattr(intervals, "_FEW", few)
        found = intervals.best_intervals(model, model.mean, Limits(min_rows))
        losses.append([model.score(grouping).loss for grouping in found])
    assert len(losses[0]) >= (10 if min_rows else 130)
    assert losses[0] == pytest.approx(losses[1], abs=1e-8)


def test_a_move_changes_the_loss_as_predicted():
    model = find(sample(12, confounding=3), covariates=["z", "c"]).model
    grouping = np.arange(12) % 4
    changes = heuristic._changes(model, grouping)
    for level, destination in [(0, 1), (5, 3), (11, 0)]:
        moved = np.where(np.arange(12) == level, destination, grouping)
        change = model.score(moved).loss - model.score(grouping).loss
        assert changes[level, destination] == pytest.approx(change, rel=1e-4)


@pytest.mark.parametrize("limits", [Limits(), Limits(25), Limits(0, 9), Limits(0, 8)])
def test_heuristic_mostly_finds_the_optimum(limits):
    hits = []
    for seed in range(6):
        model = find(sample(9, 300, seed), covariates=["z", "c"]).model
        found = zip(
            islice(heuristic.good_groupings(model, limits), 1, None),
            islice(exhaustive.best_partitions(model, limits), 1, None),
            strict=False,
        )
        for bins, (ours, best) in enumerate(found, start=2):
            assert limits.allow(ours, bins, model.rows)
            hits.append(model.score(ours).loss <= model.score(best).loss + 1e-6)
    assert np.mean(hits) > 0.85


@pytest.mark.parametrize(
    ("levels", "options", "exact"),
    [
        (10, {"covariates": "z"}, True),
        (11, {"covariates": "z"}, False),
        (40, {}, True),
        (40, {"min_bin_size": 30}, False),
        (40, {"min_bin_size": 30, "ordered": True}, True),
    ],
)
def test_result_says_whether_it_is_exact(levels, options, exact):
    bins = find(sample(levels, 400), **options)
    assert bins.exact == exact
    assert ("exact search" if exact else "heuristic search") in repr(bins)


@pytest.mark.parametrize("covariates", [None, "z"])
def test_thousands_of_levels_find_their_three_groups(covariates):
    random = np.random.default_rng(0)
    x, z = np.arange(30_000) % 3_000, random.normal(size=30_000)
    y = 10 * (x % 3) + 0.5 * z + random.normal(size=30_000)
    bins = find(pl.DataFrame({"x": x, "y": y, "z": z}), covariates=covariates, alpha=0.001)
    assert [sorted(group) for group in bins.groups] == [[*range(i, 3_000, 3)] for i in range(3)]


@pytest.mark.parametrize("levels", [7, 150])
@pytest.mark.parametrize("select", ["fewest", "highest_p", "bic"])
def test_stopping_early_chooses_as_the_whole_list_would(levels, select):
    frame = sample(levels, 1_500, spread=0.3)
    bins = find(frame, select=select)
    model = bins.model
    scores = [model.score(g) for g in intervals.best_intervals(model, model.mean, Limits())]
    expected = {
        "fewest": next(score for score in scores if score.p_value >= 0.05),
        "highest_p": max(scores[1:-1], key=lambda score: score.p_value),
        "bic": min(scores, key=lambda score: score.bic),
    }[select]
    assert len(bins.groups) == expected.bins
    one_call = catenc.bin_levels(frame, "x", target="y", select=select)
    assert one_call["x"].n_unique() == expected.bins


def test_limits_win_over_the_test():
    frame = sample(12, 2_000, spread=5)
    capped = find(frame, max_bins=3)
    assert len(capped.groups) == 3 < len(find(frame).groups)
    assert capped.p_value < 0.05
    assert find(frame, min_bin_size=0.2).table()["rows"].min() >= 400
    assert len(find(frame, min_bin_size=5_000).groups) == 1


def test_order_is_an_enums_own():
    sizes = pl.Series("x", ["S", "M", "L", "XL"] * 2, pl.Enum(["S", "M", "L", "XL"]))
    frame = pl.DataFrame(sizes).with_columns(y=pl.Series([0, 9, 9, 0, 1, 8, 8, 1]))
    assert find(frame, ordered="x").groups == [["S"], ["M", "L"], ["XL"]]
    assert find(frame).groups == [["S", "XL"], ["M", "L"]]
