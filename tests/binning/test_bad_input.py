import polars as pl
import pytest

import polars_catenc as catenc
from tests.binning.reference import sample

FRAME = sample(4, 40)


def find(frame=FRAME, columns="x", **options):
    return catenc.optimal_bins(frame, columns, **{"target": "y", **options})["x"]


@pytest.mark.parametrize("covariates", [None, ["z", "c"]])
@pytest.mark.parametrize(
    "change", [{"y": 0.1}, {"y": 0}, {"x": 7}, {"x": None}, {"x": pl.lit(None, pl.String)}]
)
@pytest.mark.parametrize("select", ["fewest", "bic"])
def test_nothing_to_tell_apart_gives_one_bin(change, covariates, select):
    frame = FRAME.with_columns(**change)
    bins = find(frame, covariates=covariates, select=select)
    assert (len(bins.groups), bins.p_value) == (1, 1.0)
    assert catenc.bin_levels(frame, "x", target="y", labels=False)["x"].to_list() == [0] * 40


@pytest.mark.parametrize("covariates", [None, "z"])
def test_a_target_without_noise_merges_only_equal_levels(covariates):
    y = 0.1 * (pl.col("x") % 3) + (pl.col("z") if covariates else 0)
    assert find(FRAME.with_columns(y=y), covariates=covariates).groups == [[0, 3], [1], [2]]


@pytest.mark.parametrize("levels", [4, 14])
def test_a_column_that_the_covariates_repeat_is_one_bin_and_says_why(levels):
    frame = sample(levels).with_columns(copy=pl.col("x").cast(pl.String))
    bins = find(frame, covariates=["copy", "z"])
    assert (len(bins.groups), bins.absorbed) == (1, levels - 1)
    assert f"absorb {levels - 1} of {levels - 1}" in repr(bins)


def test_text_targets():
    frame = FRAME.with_columns(t=pl.col("b").replace_strict({0: "no", 1: "yes"}))
    expected = find(target="b").table()
    assert find(frame, target="t").table().equals(expected)
    assert find(frame, target="t", positive="yes").table().equals(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": "best"}, "select must be one of"),
        ({"alpha": 5}, "alpha must be between"),
        ({"max_bins": 0}, "max_bins"),
        ({"min_bin_size": -1}, "min_bin_size"),
        ({"target": ["y", "b"]}, "one target"),
        ({"target": "Y"}, "Did you mean 'y'"),
        ({"target": "c"}, "3 classes"),
        ({"columns": "y"}, "is the target"),
        ({"columns": [("x", "c")]}, "no interaction"),
        ({"columns": []}, "no column to bin"),
        ({"covariates": "y"}, "no covariate"),
        ({"covariates": "zz"}, "'zz' is not in the data"),
        ({"covariates": "list"}, "'list' is List"),
        ({"ordered": "c"}, "'c', which is not binned"),
        ({"target": "b", "test": "likelihood_ratio", "covariates": "z"}, "takes no covariates"),
    ],
)
def test_bad_arguments_fail_at_the_call(options, message):
    frame = FRAME.lazy().with_columns(list=pl.concat_list("x"))
    with pytest.raises(catenc.CatencError, match=message):
        catenc.bin_levels(frame, **{"columns": "x", "target": "y", **options})


def test_a_misspelt_option_is_named():
    with pytest.raises(TypeError, match="no option 'maxbins'"):
        catenc.bin_levels(FRAME, target="y", maxbins=3)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": float("inf")}, {}, "'y' has an infinite value"),
        ({"z": float("inf")}, {"covariates": "z"}, "'z' has an infinite value"),
        ({"w": -1}, {"weight": "w"}, "'w' has a negative"),
        ({"y": None}, {}, "No row has a value"),
        ({}, {"test": "likelihood_ratio"}, "'y' must be binary"),
        ({}, {"target": "c", "positive": "P"}, "spelling"),
        ({"y": pl.int_range(40) % 2}, {"positive": 7}, "positive=7"),
        ({"x": pl.int_range(40)}, {}, "40 levels of 'x'.*nothing to test"),
    ],
)
def test_bad_data_is_named(change, options, message, lazy):
    frame = FRAME.with_columns(**change)
    with pytest.raises(catenc.DataError, match=message):
        find(frame.lazy() if lazy else frame, **options)


@pytest.mark.parametrize(
    ("x", "c", "options", "message"),
    [
        (2_001, 1, {"ordered": True}, "at most 2,000 can be kept in order"),
        (2, 2_001, {"covariates": "c"}, "encode 'c'"),
        (20_000, 1_500, {"covariates": "c"}, "Bin 'x' with fewer covariates"),
    ],
)
def test_sizes_past_the_limits_are_refused(x, c, options, message):
    row = pl.int_range(40_000)
    frame = pl.select(x=row % x, c=(row % c).cast(pl.String), y=row % 7)
    with pytest.raises(catenc.DataError, match=message):
        find(frame, **options)
