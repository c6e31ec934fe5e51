"""Monotone bins, special codes, and numbers that are cut first."""

from functools import partial
from itertools import combinations, pairwise

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_catenc as catenc
from tests.binning.reference import deviance, sample, squares


def loans(rows=4_000, seed=0):
    """Risk falls with the score, but is highest for the code -8 and lowest for -9."""
    random = np.random.default_rng(seed)
    score = random.normal(600, 60, rows)
    kind = random.choice(4, rows, p=[0.88, 0.04, 0.04, 0.04])
    risk = np.choose(kind, [1 / (1 + np.exp((score - 560) / 50)), 0.02, 0.95, 0.5])
    score = np.choose(kind, [score, -9, -8, np.nan])
    return pl.DataFrame({"score": score, "bad": (random.random(rows) < risk).astype(int)})


def monotone_splits(frame, levels, target, signs, least):
    sums = {x: (len(own), own[target].sum()) for (x,), own in frame.group_by("x")}
    for count in range(len(levels)):
        for cuts in combinations(range(1, len(levels)), count):
            groups = [levels[a:b] for a, b in pairwise([0, *cuts, len(levels)])]
            rows, totals = np.array([np.sum([sums[x] for x in g], axis=0) for g in groups]).T
            steps = np.diff(totals / rows)
            if rows.min() >= least and any((sign * steps > 1e-12).all() for sign in signs):
                yield groups


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("least", [0, 25])
@pytest.mark.parametrize("test", ["f", "likelihood_ratio"])
@pytest.mark.parametrize(
    ("trend", "signs"), [(True, (1, -1)), ("increasing", (1,)), ("decreasing", (-1,))]
)
def test_monotone_bins_are_the_best_of_all_splits(trend, signs, test, least, seed):
    frame, special = sample(9, seed=seed), [4] * (seed % 2)
    target, loss = (
        ("y", partial(squares, frame)) if test == "f" else ("b", partial(deviance, frame))
    )
    options = {"monotonic": trend, "special": special, "min_bin_size": least, "test": test}
    bins = catenc.optimal_bins(frame, "x", target=target, **options)["x"]
    levels, apart = [x for x in range(9) if x not in special], [[code] for code in special]
    allowed = [g + apart for g in monotone_splits(frame, levels, target, signs, least)]
    found = [bins.best(count) for count in bins.candidates["bins"]]
    assert bins.exact
    assert all(groups in allowed for groups in [bins.groups, *found])
    losses = [(len(groups), loss(groups)) for groups in allowed]
    closest = catenc.optimal_bins(frame, "x", target=target, select="closest", **options)["x"]
    assert loss(closest.groups) == pytest.approx(min(value for _, value in losses))
    for most in range(1 + len(apart), 10):
        best = min(value for count, value in losses if count <= most)
        assert min(loss(g) for g in found if len(g) <= most) == pytest.approx(best)


@pytest.mark.parametrize("select", ["fewest", "bic", "highest_p", "closest"])
def test_special_codes_and_missing_values_stand_apart(select):
    frame = loans().with_columns((pl.col("score") / 10).round() * 10)
    options = {"monotonic": True, "special": [-9, -10], "max_bins": 4, "min_bin_size": 0.1}
    bins = catenc.optimal_bins(frame, "score", target="bad", select=select, **options)["score"]
    assert bins.groups[-2:] == [[-10], [None]]
    ordinary = bins.table().head(-2)
    assert ordinary.height == 4
    assert ordinary["rows"].min() >= 400
    assert (ordinary["mean"].diff().drop_nulls() < 0).all()


def test_special_levels_need_no_order():
    frame = pl.DataFrame({"x": list("aabbccdd"), "y": [1.0, 2.0, 1.0, 2.0, 1.0, 2.0, 8.0, 9.0]})
    groups = catenc.optimal_bins(frame, target="y", special=["b"])["x"].groups
    assert sorted(groups) == [["a", "c"], ["b"], ["d"]]
    assert len(catenc.optimal_bins(frame, target="y", special=list("abcd"))["x"].groups) == 4


def test_a_cut_column_gives_intervals(tmp_path):
    frame = loans()
    options = {"monotonic": True, "special": [-9, -8, 999], "max_unique": 50, "unseen": "error"}
    catenc.optimal_bins(frame, "score", target="bad", **options).save(tmp_path / "bins")
    binning = catenc.load_bins(tmp_path / "bins")
    table, binned = binning["score"].table(), binning.transform(frame, suffix="_bin")
    assert table["label"].tail(3).to_list() == ["-9.0", "-8.0", "null"]
    assert dict(binned["score_bin"].value_counts().rows()) == dict(table["label", "rows"].rows())
    lazily = catenc.bin_levels(frame.lazy(), "score", target="bad", suffix="_bin", **options)
    assert_frame_equal(lazily.collect(), binned)

    edge, last = binning["score"].groups[1][0], table.height - 4
    assert table["label"][0] == f"[-inf, {edge:.15g})"
    new = pl.DataFrame({"score": [-20, -7, edge - 1e-9, edge, 1e9]}, strict=False)
    assert binning.transform(new, labels=False)["score"].to_list() == [0, 0, 0, 1, last]
    with pytest.raises(catenc.DataError, match=r"unseen in training.*999"):
        binning.transform(pl.DataFrame({"score": [999]}))


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ("x", {"monotonic": "up"}, "'increasing' or 'decreasing'"),
        ("c", {"monotonic": True}, "needs an order"),
        ("x", {"monotonic": {"z": True}}, "monotonic names 'z'"),
        ("x", {"monotonic": True, "covariates": "z"}, "no covariates"),
        ("x", {"special": -9}, "special must list"),
        ("x", {"special": ["-9"]}, "no binned column could hold"),
        ("x", {"special": {"x": ["-9"]}}, "which is Int64"),
        ("x", {"max_unique": 5}, "ordered= or monotonic="),
        ("z", {"monotonic": True}, "has one row.*max_unique"),
        ("z", {"weight": "w"}, "'w' adds no rows"),
    ],
)
def test_bad_options_are_named(column, options, message):
    with pytest.raises(catenc.CatencError, match=message):
        catenc.optimal_bins(sample(5), column, target="y", **options)


def test_nan_as_a_code_is_the_missing_level():
    frame = loans(500)
    find = partial(catenc.optimal_bins, frame, "score", target="bad", ordered=True, max_unique=5)
    nan, none = (find(special=[code]).transform(frame) for code in (float("nan"), None))
    assert_frame_equal(nan, none)


@pytest.mark.parametrize("max_unique", [None, 2])
def test_a_code_that_training_lacked_is_unseen(max_unique):
    train = pl.DataFrame({"x": [-9, 1, 2, 3] * 2, "y": [6.0, 0, 9, 9, 7, 1, 10, 10]})
    options = {"monotonic": True, "special": [-9, -8, 1.5], "max_unique": max_unique}
    find = partial(catenc.optimal_bins, train, "x", target="y", **options)
    new = pl.DataFrame({"x": [-8, -9, 1, 3]})
    absent, code, low, high = find().transform(new)["x"]
    assert absent == high not in (code, low)
    assert find(unseen="null").transform(new)["x"].to_list() == [None, code, low, high]
    with pytest.raises(catenc.CatencError, match="unseen"):
        find(unseen="error").transform(new)
