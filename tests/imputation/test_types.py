"""Every type of column, as the label and as the reference."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal, assert_series_equal

import polars_catenc as catenc
from polars_catenc.imputation import fit_imputer, load_imputer

# Two values of each type.
VALUES = [
    pl.Series(["a", "b"]),
    pl.Series(["a", "b"], dtype=pl.Categorical),
    pl.Series(["a", "b"], dtype=pl.Enum(["b", "c", "a"])),
    pl.Series([b"a", b"\xff"]),
    pl.Series([True, False]),
    pl.Series([-1, 7], dtype=pl.Int8),
    pl.Series([2**64 - 1, 3], dtype=pl.UInt64),
    pl.Series([0.1, 0.2], dtype=pl.Float32),
    pl.Series([1e308, -1e308]),
    pl.Series([Decimal("1.10"), Decimal("2.25")]),
    pl.Series([date(2020, 1, 1), date(2024, 1, 1)]),
    pl.Series([datetime(2020, 1, 1), datetime(2024, 1, 1)]).dt.replace_time_zone("Europe/Rome"),
    pl.Series([time(1), time(2)]),
    pl.Series([timedelta(1), timedelta(2)]),
    pl.Series([["a", "b"], ["a", None, "c"]]),
    pl.Series([["a"], []], dtype=pl.List(pl.Categorical)),
    pl.Series([[1, 0], [0, 1]]),
    pl.Series([[0.5, 1.5], [1.5, 0.5, None]]),
    pl.Series([[0.5, 1.5], [1.5, 0.5]], dtype=pl.Array(pl.Float32, 2)),
    pl.Series([["a", "b"], ["b", "a"]], dtype=pl.Array(pl.String, 2)),
    pl.Series([[[1, 2], [3, 4]], [[1, 3], [2, 4]]], dtype=pl.Array(pl.Int64, (2, 2))),
    pl.Series([{"*": 1, "^a.*$": "x"}, {"*": 1, "^a.*$": None}]),
    pl.Series([[{"tags": ["a"], "n": 1}], [{"tags": ["b"], "n": 1}]]),
    pl.Series([{"a": 1}, {"b": 1}], dtype=pl.Map(pl.String, pl.Int64)),
    pl.Series([{"a": 1.0, "b": 2.0}, {"a": 2.0, "b": 1.0}], dtype=pl.Map(pl.String, pl.Float64)),
    pl.Series([{1: "x", 2: "y"}, {1: "y", 2: "x"}], dtype=pl.Map(pl.Int64, pl.String)),
]
every_type = pytest.mark.parametrize("values", VALUES, ids=lambda values: str(values.dtype))


def reloaded(imputer, folder):
    imputer.save(folder / "imputer.catenc")
    return load_imputer(folder / "imputer.catenc")


@every_type
def test_label_keeps_its_type(values, tmp_path):
    frame = pl.DataFrame({"x": [0, 1, 1, 0], "c": values.gather([0, 1, None, None])})
    expected = values.gather([0, 1, 1, 0]).alias("c")
    assert_series_equal(catenc.impute(frame.lazy(), "c", in_place=True).collect()["c"], expected)
    imputer = reloaded(fit_imputer(frame, "c"), tmp_path)
    assert_series_equal(imputer.transform(frame.with_columns(c=None), in_place=True)["c"], expected)


@every_type
def test_reference_tells_rows_apart(values, tmp_path):
    frame = pl.DataFrame({"x": values.gather([0, 1, 1, 0, None]), "c": ["p", "q", None, None, "p"]})
    frame = pl.concat([frame.head(4)] * 15 + [frame])
    imputer = reloaded(fit_imputer(frame, "c"), tmp_path)
    assert imputer.transform(frame.tail(5), in_place=True)["c"].to_list() == list("pqqpp")
    assert imputer.transform(frame.clear()).schema == imputer.transform(frame).schema
    blank = frame.clear(2)
    assert_frame_equal(
        imputer.transform(blank.with_columns(x=None)).drop("x"), imputer.transform(blank).drop("x")
    )
