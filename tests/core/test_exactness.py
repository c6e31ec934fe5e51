"""No digit of a key is lost, no label rounds the others away, and every run gives the same bits."""

import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import LeaveOneOut, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

import polars_catenc as catenc
from polars_catenc.estimators import CatEncoder
from tests.core.noise import noise
from tests.core.samples import PAIRS, same, sample

LONG = 2**53


def counts(fitted, frame):
    by_row = [fitted.transform_row(row)["x"] for row in frame.iter_rows(named=True)]
    assert by_row == fitted.transform(frame)["x"].to_list()
    return by_row


def test_decimals_keep_every_digit(tmp_path):
    x = [Decimal("0.1"), Decimal("0.10000000000000000001"), Decimal("0.1")]
    frame = pl.DataFrame({"x": x}, {"x": pl.Decimal(30, 20)})
    assert frame.catenc.count_encode("x")["x"].to_list() == [2, 1, 2]
    frame.catenc.fit(catenc.Count("x")).save(tmp_path / "saved")
    fitted = catenc.load(tmp_path / "saved")
    assert counts(fitted, frame) == [2, 1, 2]
    assert counts(fitted, pl.DataFrame({"x": [0.1, 0.2]})) == [2, 0]
    assert sorted(duckdb.sql(fitted.to_sql("frame")).pl()["x"]) == [1, 2, 2]
    assert counts(pl.DataFrame({"x": [0.1]}).catenc.fit(catenc.Count("x")), frame) == [1, 1, 1]
    assert frame.catenc.one_hot_encode("x").columns == ["x_0.1", "x_0.10000000000000000001"]
    assert frame.catenc.ordinal_encode("x", levels=x[1:])["x"].to_list() == [1, 0, 1]


def test_merging_keeps_every_digit_or_is_refused():
    def fit(*values, dtype=None):
        return pl.Series("x", values, dtype).to_frame().catenc.fit(catenc.Count("x"))

    with pytest.raises(catenc.DataError, match="'x' is Int64 in one place and Float64"):
        fit(LONG, LONG + 1).merge(fit(1.5))
    assert fit(1, 2).merge(fit(1.0)).table("x")["count"].to_list() == [2, 1]
    assert fit(Decimal("0.1")).merge(fit(0.1)).table("x")["count"].to_list() == [2]
    times = fit(1, dtype=pl.Datetime("ms")).merge(fit(1_000, 1_001, dtype=pl.Datetime("us")))
    assert times.table("x")["count"].to_list() == [2, 1]


def test_files_keep_every_digit_or_are_refused(tmp_path):
    def scan(*parts):
        for number, part in enumerate(parts):
            part.alias("id").to_frame().write_parquet(tmp_path / f"{number}.parquet")
        return catenc.scan(tmp_path / "*.parquet").collect()["id"]

    with pytest.raises(pl.exceptions.PolarsError, match="'id' is Int64 in one place and Float64"):
        scan(pl.Series([None], dtype=pl.Float64), pl.Series([LONG + 1]))
    for kind in (pl.Datetime, pl.Duration):
        times = scan(pl.Series([1]).cast(kind("ms")), pl.Series([1_001]).cast(kind("us")))
        assert times.to_physical().to_list() == [1_000, 1_001]
    assert scan(pl.Series([0.1], dtype=pl.Float32), pl.Series([0.1])).to_list() == [0.1, 0.1]
    (path := tmp_path / "rows.ndjson").write_text(f'{{"id": {LONG + 1}}}\n{{"id": 1.0}}\n')
    assert catenc.scan(path).collect()["id"][0] == LONG + 1
    path.write_text('{"id": 1e300}\n{"id": 1.5}\n{"id": 2}\n')
    assert catenc.scan(path).collect()["id"].to_list() == [1e300, 1.5, 2]
    (tmp_path / "a.csv").write_text(f"id\n{LONG + 1}\n")
    (tmp_path / "b.csv").write_text("id\n1.5\n")
    with pytest.raises(pl.exceptions.PolarsError, match="would round"):
        catenc.scan(tmp_path / "*.csv").collect()


def test_a_masked_value_is_missing():
    y = np.ma.masked_equal([1, -9999, 0, 0], -9999)
    fitted = CatEncoder(catenc.MEstimate(m=0)).fit(np.ma.masked_equal([[1], [1], [2], [9]], 9), y)
    assert fitted.encoder_.table("x0").rows() == [(1, 1, 1.0), (2, 1, 0.0), (None, 1, 0.0)]


def test_zero_has_one_name():
    for x in ([0.0, -0.0], [-0.0, 0.0]):
        assert pl.DataFrame({"x": x}).catenc.one_hot_encode("x").columns == ["x_0.0"]


@pytest.mark.parametrize(
    "encoder", [catenc.Count("x"), catenc.Hash("x", n_components=99)], ids=repr
)
def test_a_row_gets_what_a_batch_gets(encoder, tmp_path):
    def check(column, values=None):
        frame = column.alias("x").to_frame()
        catenc.fit(frame, encoder).save(tmp_path / "saved")
        fitted = catenc.load(tmp_path / "saved")
        rows = [fitted.transform_row({"x": value}) for value in values or column]
        assert rows == fitted.transform(frame).to_dicts()

    check(pl.Series(["a", None, None]), ["a", pd.NA, np.nan])
    check(pl.Series([1, None, None]), [np.int8(1), pd.NA, np.ma.masked])
    check(pl.Series([0.1, 0.1, 0.7], dtype=pl.Float32))
    change = datetime(2025, 10, 26, 0, 30, tzinfo=UTC)
    hours = pl.Series([change, change, change + timedelta(hours=1)])
    check(hours.dt.convert_time_zone("Europe/Rome"))
    nanoseconds = pl.Series([1, 1, 2, None, 3]).cast(pl.Datetime("ns"))
    check(nanoseconds, list(nanoseconds.to_pandas()))
    check(nanoseconds, list(nanoseconds.to_numpy()))


def test_any_damage_to_a_saved_file_is_a_format_error(tmp_path):
    fitted = sample().catenc.fit(catenc.Target("x"), target="y")
    fitted.save(path := tmp_path / "saved")
    whole, errors, places = path.read_bytes(), 0, random.Random(0)
    # The archive's directory is at the end, and most kinds of failure start there.
    for place in [*range(-300, 0), *places.sample(range(len(whole)), 100)]:
        damaged = bytearray(whole)
        damaged[place] ^= 0x81
        path.write_bytes(damaged)
        try:
            same(catenc.load(path).table("x"), fitted.table("x"))
        except catenc.FormatError:
            errors += 1
    assert errors > 200


REAL = [(e, s) for e, s in PAIRS if e.domain == "real" and not isinstance(e, catenc.GLMM)]
REAL += [(catenc.GLMM(family="gaussian"), "fold")]


@pytest.mark.parametrize(("encoder", "folds"), REAL, ids=repr)
def test_a_huge_label_does_not_move_its_own_row(as_file, encoder, folds):
    def values(frame, row):
        return catenc.encode(frame, encoder, target="y", folds=folds).select("^x.*$").slice(row, 1)

    for row, label, place in ((5, 99_999_999, pl.DataFrame), (77, -1e100, as_file)):
        huge = sample().with_columns(y=pl.when(id=row).then(label).otherwise("y"))
        same(values(place(huge), row), values(sample(), row))


def test_huge_labels_in_one_fold_and_beside_a_larger_target():
    frame = sample().with_columns(large=pl.col("w") * 1e30)
    own = pl.col("fold") == 1
    huge = frame.with_columns(y=pl.when(own).then(10.0 ** (pl.col("id") % 20)).otherwise("y"))
    options = {"target": ["y", "large"], "folds": "fold", "stats": ["mean", "std"]}
    before, after = (f.catenc.target_encode("x", **options).drop("y") for f in (frame, huge))
    same(after.filter(own), before.filter(own))


@pytest.mark.parametrize(
    "label", [pl.col("y") == 1, pl.col("y"), pl.col("id").hash() % 10**8], ids=["bool", "01", "int"]
)
def test_the_same_call_gives_the_same_bits(as_file, label):
    frame = noise(300_000).with_columns(y=label, few=pl.col("k") % 7)
    encoder, scan = catenc.Target(["k", "few"], stats=["mean", "std"]), as_file(frame)
    for call in (
        lambda: catenc.encode(frame, encoder, target="y"),
        lambda: catenc.encode(frame.lazy(), encoder, target="y"),
        lambda: catenc.encode(scan, encoder, target="y"),
        lambda: catenc.encode(scan, encoder, target="y", fit_on=scan),
        lambda: catenc.fit_encode(scan, encoder, target="y")[0],
        lambda: catenc.fit(scan, encoder, target="y").table("k"),
    ):
        first, *others = (call().lazy().collect() for _ in range(3))
        assert all(map(first.equals, others))


def test_leave_one_out_is_refused_by_name(as_file):
    frame = noise(300)
    for folds in ("id", 300, 50, catenc.KFold(10, repeats=3), catenc.KFold(99, group="id")):
        for encoder in (catenc.Target("id"), catenc.Quantile("id")):
            with pytest.raises(catenc.DataError, match=r"leave-one-out|at most 100 folds"):
                catenc.encode(frame, encoder, target="y", folds=folds)
        with pytest.raises(catenc.DataError, match="leave-one-out"):
            catenc.fit_encode(as_file(frame), catenc.Target("id"), target="y", folds=folds)
    for options in ({"repeats": 50}, {"n": 2**64}):
        with pytest.raises(catenc.CatencError, match="leave-one-out"):
            catenc.KFold(**options)
    X, y = frame[["k"]], frame["y"]
    for splitter in (LeaveOneOut(), RepeatedKFold(), ShuffleSplit(200, test_size=1)):
        with pytest.raises(catenc.CatencError, match="leave-one-out"):
            CatEncoder(folds=splitter).fit_transform(X, y)
    for splitter in (10, TimeSeriesSplit(30), RepeatedKFold(n_repeats=3)):
        assert CatEncoder(folds=splitter).fit_transform(X, y).shape == (300, 1)


def test_leave_one_out_is_refused_for_any_target_and_among_large_folds():
    frame = noise(3_000).with_columns(few=pl.when(pl.col("id") < 30).then("y"))
    with pytest.raises(catenc.DataError, match="leave-one-out"):
        frame.catenc.target_encode("k", target=["y", "few"], folds=30)
    folds = pl.when(pl.col("id") < 600).then("id").otherwise(-(pl.col("id") % 3))
    with pytest.raises(catenc.DataError, match="leave-one-out"):
        frame.with_columns(fold=folds).catenc.target_encode("k", target="y", folds="fold")


def test_long_integers_inside_nested_json_keep_their_digits(tmp_path):
    (path := tmp_path / "rows.ndjson").write_text(f'{{"a": [{LONG + 1}]}}\n{{"a": [1.5]}}\n')
    assert catenc.scan(path).collect()["a"].to_list() == [[str(LONG + 1)], ["1.5"]]


def test_a_decimal_can_be_the_positive_label():
    frame = pl.DataFrame({"x": list("aab"), "y": [Decimal("0.1"), Decimal("0.2"), Decimal("0.1")]})
    options = {"target": "y", "positive": Decimal("0.1"), "folds": None, "m": 0}
    assert frame.catenc.m_estimate_encode("x", **options)["x"].to_list() == [0.5, 0.5, 1]
