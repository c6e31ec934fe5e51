import sys
from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
import vl_convert
from polars.testing import assert_frame_equal

import polars_catenc as catenc
from tests.binning.reference import sample

Y = [1.0, 2.0, 2.0, 3.0, 18.0, 19.0]
TRAIN = pl.DataFrame({"x": list("aabbcc"), "y": Y})


def bins_of(values, binning, dtype=None, **options):
    new = pl.DataFrame({"x": pl.Series(values, dtype=dtype)})
    return binning.transform(new, **options)["x"].to_list()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["a", "b", "c | null"]),
        ({"unseen": "null"}, ["a", None, "c | null"]),
        ({"missing": "null"}, ["a", "b", None]),
        ({"missing": "prior", "unseen": "null"}, ["a", None, "b"]),
    ],
)
def test_unseen_and_missing_levels(options, expected):
    train = pl.DataFrame({"x": [*"aabbcc", None], "y": [0, 1, 10, 11, 20, 21, 20]})
    assert bins_of(["a", "z", None], catenc.optimal_bins(train, target="y", **options)) == expected


@pytest.mark.parametrize(("option", "value"), [("unseen", "z"), ("missing", None)])
def test_error_policies(option, value):
    binning = catenc.optimal_bins(TRAIN, target="y", **{option: "error"})
    assert bins_of(["c"], binning) == ["c"]
    with pytest.raises(catenc.DataError, match=f"'x'.*{option}='error'"):
        bins_of(["c", value], binning)


def test_keys_match_by_value():
    binning = catenc.optimal_bins(TRAIN, target="y")
    for dtype in (pl.Categorical, pl.Enum(["c", "a"])):
        assert bins_of(["a", "c"], binning, dtype) == ["a | b", "c"]
    assert bins_of([None], binning) == ["a | b"]
    assert bins_of([], binning, pl.String) == []
    with pytest.raises(catenc.SchemaError, match="'x' was String in training but is Int64"):
        bins_of([1], binning)
    numbered = TRAIN.with_columns(x=pl.Series([1, 1, 2, 2, None, None]))
    binning = catenc.optimal_bins(numbered, "x", target="y", unseen="null")
    assert bins_of([1.0, 1.5, float("nan")], binning, labels=False) == [0, None, 1]


@pytest.mark.parametrize(
    "levels",
    [
        pl.Series(["null", "null ", None]),
        pl.Series([False, True, None]),
        pl.Series([0.1, 0.2, float("nan")], dtype=pl.Float32),
        pl.Series([1, 2, 2**64 - 1], dtype=pl.UInt64),
        pl.Series([Decimal("0.1"), Decimal("0.2"), None]),
        pl.Series([date(2020, 1, day) for day in (1, 2, 3)]),
    ],
    ids=lambda levels: str(levels.dtype),
)
def test_any_type_of_level_saves_and_applies(levels, tmp_path):
    train = TRAIN.with_columns(x=levels.gather([0, 0, 1, 1, 2, 2]))
    catenc.optimal_bins(train, "x", target="y").save(tmp_path / "bins")
    found = catenc.load_bins(tmp_path / "bins").transform(train, labels=False)
    assert found["x"].to_list() == [0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize("dtype", [pl.Int16, pl.Float32, pl.Decimal(9, 2), pl.Date, pl.Datetime])
def test_an_unseen_ordered_value_joins_the_nearest_level(dtype, tmp_path):
    train = pl.DataFrame({"x": [10, 10, 20, 20, 30, 30], "y": [90, 91, 0, 1, 50, 51]})
    new = pl.DataFrame({"x": [-5, 10, 15, 16, 24, 26, 99, None]})
    train, new = (frame.cast({"x": dtype}) for frame in (train, new))
    catenc.optimal_bins(train, "x", target="y", ordered=np.True_).save(tmp_path / "bins")
    binning = catenc.load_bins(tmp_path / "bins")
    assert binning.transform(new, labels=False)["x"].to_list() == [0, 0, 0, 1, 1, 2, 2, 2]
    plan = new.lazy().catenc.bin_levels("x", target="y", fit_on=train.lazy(), ordered=True)
    for engine in ("streaming", "in-memory"):
        assert_frame_equal(plan.collect(engine=engine), binning.transform(new))
    strict = catenc.bin_levels(new, "x", target="y", fit_on=train, ordered=True, unseen="null")
    assert strict["x"].count() == 1


def test_nanoseconds_are_named():
    train = TRAIN.with_columns(x=pl.Series([1, 1, 2, 2, 3, 3]).cast(pl.Datetime("ns")))
    with pytest.raises(catenc.DataError, match="'x' has nanoseconds"):
        catenc.optimal_bins(train, "x", target="y")


def test_a_long_label_names_both_ends():
    train = pl.select(x=pl.int_range(24) // 2, y=pl.int_range(24) % 2 + pl.int_range(24) // 16 * 9)
    found = catenc.bin_levels(train, "x", target="y", ordered=True)["x"]
    assert found.unique().sort().to_list() == ["0 | 1 | 5 more | 7", "8 | 9 | 10 | 11"]


def test_bins_never_share_a_label():
    train = pl.DataFrame({"x": ["null", "null", None, None], "y": [0, 1, 50, 51]})
    assert catenc.bin_levels(train, target="y")["x"].n_unique() == 2


@pytest.mark.parametrize("name", ["*", "^a.*$", "bin", "level", "weight", "column 1", "bin 0", ""])
def test_odd_names_and_other_columns_stay_put(name):
    train = pl.DataFrame({"z": [0, 1] * 3, name: list("cabacb"), "y": [48, 1, 2, 2, 49, 1]})
    found = catenc.bin_levels(train.lazy(), name, target="y", covariates=pl.all(), suffix="_bin")
    expected = ["c", "a | b", "a | b", "a | b", "c", "a | b"]
    assert found.collect().columns == [*train.columns, f"{name}_bin"]
    assert [sorted(label.split(" | ")) for label in found.collect()[:, 3]] == [
        label.split(" | ") for label in expected
    ]
    assert_frame_equal(found.drop(f"{name}_bin").collect(), train)


def test_bin_levels_is_lazy_and_equals_the_two_steps(tmp_path):
    frame, reads = sample(8, 500), []
    options = {"columns": ["x", "c"], "target": "y", "covariates": "z", "max_bins": 3}
    expected = catenc.optimal_bins(frame, **options).transform(frame)
    watched = frame.lazy().map_batches(lambda rows: reads.append(rows.height) or rows)
    plan = frame.lazy().drop("y").catenc.bin_levels(fit_on=watched, **options)
    assert not reads
    assert_frame_equal(plan.collect(), expected.drop("y"))
    assert sum(reads) == frame.height
    frame.write_parquet(tmp_path / "rows.parquet")
    plan = pl.scan_parquet(tmp_path / "rows.parquet").catenc.bin_levels(**options)
    plan.sink_parquet(tmp_path / "out.parquet")
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), expected)
    for engine in ("streaming", "in-memory"):
        later = plan.filter(pl.col("y") > 0).head(5).collect(engine=engine)
        assert_frame_equal(later, expected.filter(pl.col("y") > 0).head(5))
        for unbinned in (pl.col("y"), pl.len()):
            assert_frame_equal(plan.select(unbinned).collect(engine=engine), frame.select(unbinned))


def test_a_search_for_many_bins_fits_on_the_stack_of_a_running_plan():
    row = pl.int_range(1_100)
    frame = pl.select(x=row % 110, z=row.sin(), y=row % 110 + row.cos() / 100)
    plan = frame.lazy().catenc.bin_levels("x", target="y", covariates="z")
    assert plan.collect()["x"].n_unique() == 110


def test_edits_reach_the_test_the_table_and_the_rows():
    binning = catenc.optimal_bins(TRAIN, target="y")
    bins, before = binning["x"], binning["x"].p_value
    bins.groups[0].remove("b")
    bins.groups[1].append("b")
    bins.groups.append(["new", None])
    assert bins.p_value < 0.001 < before
    assert bins.table().select("rows", "mean").rows() == [(2, 1.5), (4, 10.5), (0, None)]
    assert bins_of(["b", "new", None], binning, labels=False) == [1, 2, 2]
    assert "new | null" in repr(bins)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([["a", "b"], ["C"]], r"\['c'\] nowhere"),
        ([["a", "b"], ["b", "c"]], r"\['b'\] more than once"),
        (["ab", "c"], "lists of levels"),
        ([["a", "b", "c"], []], "none of them empty"),
        ([["a", "b", "c"], [1]], "String levels"),
    ],
)
def test_bad_edits_are_named(groups, message):
    binning = catenc.optimal_bins(TRAIN, target="y")
    binning["x"].groups = groups
    with pytest.raises(catenc.CatencError, match=f"'x'.*{message}"):
        binning.transform(TRAIN.lazy())


@pytest.mark.parametrize("options", [{"covariates": "z"}, {"test": "likelihood_ratio"}])
def test_saving_keeps_everything(tmp_path, options):
    frame = sample(5)
    binning = catenc.optimal_bins(frame, ["x", "c"], target="b", unseen="null", **options)
    binning["x"].groups = [[4, 0], [1, 2, 3, 7]]
    binning.save(tmp_path / "bins")
    loaded = catenc.load_bins(tmp_path / "bins")
    assert_frame_equal(loaded.summary(), binning.summary())
    assert_frame_equal(loaded.transform(sample(9)), binning.transform(sample(9)))
    assert_frame_equal(loaded["x"].candidates, binning["x"].candidates)
    assert (loaded["x"].groups, loaded["x"].best(3)) == (binning["x"].groups, binning["x"].best(3))
    with pytest.raises(catenc.FormatError, match="saved bins"):
        catenc.load_imputer(tmp_path / "bins")
    (tmp_path / "bins").write_bytes((tmp_path / "bins").read_bytes()[:-40])
    with pytest.raises(catenc.FormatError, match="truncated"):
        catenc.load_bins(tmp_path / "bins")


def test_plot_renders_levels_as_text():
    train = TRAIN.with_columns(pl.col("x").replace("a", "<script>"))
    picture = vl_convert.vegalite_to_svg(
        catenc.optimal_bins(train, target="y")["x"].plot().to_json()
    )
    assert "&lt;script&gt;" in picture
    assert "<script>" not in picture
    assert "3 levels in 2 bins" in picture
    assert "mean of y" in picture


def test_plot_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "altair", None)
    with pytest.raises(ImportError, match="'plot' extra"):
        catenc.optimal_bins(TRAIN, target="y")["x"].plot()
