"""Numbers of every width and size keep their meaning, in every interface."""

from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pytest

import polars_catenc as catenc
from tests.core.samples import same, sample
from tests.sql.databases import DuckDB

MEAN = catenc.MEstimate("x", m=0)


def labelled(keys):
    return pl.DataFrame({"id": range(len(keys)), "x": keys}).with_columns(y=pl.col("id") * 1.0)


@pytest.mark.parametrize("max_unique", [None, 3])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_narrow_floats_match_in_rows_and_sql(dtype, max_unique):
    new = labelled(pl.Series([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7], dtype=pl.Float32))
    train = labelled(new["x"].cast(pl.String).cast(dtype))
    fitted = catenc.fit(train, catenc.MEstimate("x", m=0, max_unique=max_unique), target="y")
    expected = fitted.transform(new)
    assert expected["x"].n_unique() == (max_unique or 7)
    assert list(map(fitted.transform_row, new.to_dicts())) == expected.to_dicts()
    same(DuckDB().transform(fitted, new), expected, check_dtypes=False)


def test_declared_levels_are_read_as_the_column_is():
    frame = pl.DataFrame({"x": pl.Series([0.1, float("nan")], dtype=pl.Float32)})
    assert frame.catenc.ordinal_encode("x", levels=frame["x"].to_list()[::-1]).rows() == [
        (1,),
        (0,),
    ]
    with pytest.raises(catenc.SchemaError, match="distinct Int64 values"):
        pl.DataFrame({"x": [1, 2]}).catenc.one_hot_encode("x", levels=[1.5, 2])


def test_long_ids_stay_apart_or_are_refused():
    frame = labelled([Decimal(10**20), Decimal(10**20 + 1)])
    fitted = catenc.fit(frame, MEAN, target="y")
    assert fitted.transform(frame)["x"].to_list() == [0, 1]
    assert [fitted.transform_row(row)["x"] for row in frame.to_dicts()] == [0, 1]
    assert fitted.transform(frame.cast({"x": pl.Decimal(38, 2)}))["x"].to_list() == [0, 1]
    with pytest.raises(catenc.DataError, match="'x' has numbers too long"):
        labelled([2**60, 2**60 + 1]).catenc.count_encode("x", max_unique=10)


def test_sql_refuses_text_for_numbers():
    fitted = catenc.fit(labelled([1, 2]), MEAN, target="y")
    with duckdb.connect() as database:
        database.register("events", labelled(["001", "2"]))
        with pytest.raises(duckdb.BinderException, match="VARCHAR"):
            database.sql(fitted.to_sql("events"))


def test_a_large_offset_survives_unlabelled_rows(as_file):
    frame = sample(2_000).with_columns(y=pl.when(pl.col("id") >= 1_500).then(pl.col("y") + 1.7e9))
    encoder, new = catenc.Target("x", stats=["mean", "std"]), sample().select("x")

    def fit(rows):
        return catenc.fit(rows, encoder, target="y")

    expected = fit(frame.tail(500)).transform(new)
    for fitted in fit(frame), fit(as_file(frame)), fit(frame.head(9)).merge(fit(frame.tail(500))):
        same(fitted.transform(new), expected)
    rows = catenc.encode(frame, encoder, target="y", folds="fold")
    same(rows.tail(500), catenc.encode(frame.tail(500), encoder, target="y", folds="fold"))


def test_a_huge_label_leaves_its_own_row_alone_in_order():
    frames = (
        sample().with_columns(y=pl.when(id=60).then(label).otherwise("y")) for label in (0.0, 1e11)
    )
    plain, huge = (f.catenc.target_encode(target="y", folds=catenc.Ordered()) for f in frames)
    assert huge["x"][60] == pytest.approx(plain["x"][60], abs=1e-4)


@pytest.mark.parametrize(
    ("times", "delay", "seen"), [([2**61, 2**61 + 1], 0.5, 1), ([0.7, 0.8], 0.1, 0)]
)
def test_a_delay_is_not_lost_to_rounding(times, delay, seen):
    frame = pl.DataFrame({"x": ["a", "a"], "time": times, "y": 1})
    folds = catenc.PointInTime("time", delay=delay)
    counts = frame.catenc.target_encode(target="y", stats="count", folds=folds)
    assert counts["x"].fill_null(0).to_list() == [0, seen]


def test_options_may_come_from_numpy_or_a_generator():
    plain = catenc.Quantile(["x"], m=2, quantile=[0.25, 0.5])
    other = catenc.Quantile(iter(["x"]), m=np.int64(2), quantile=np.array([0.25, 0.5]))
    for _ in range(2):
        same(*(catenc.encode(sample(), encoder, target="y") for encoder in (plain, other)))
