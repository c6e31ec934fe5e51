"""A query is read twice only if that is known to be safe, and reads that disagree are an error."""

import polars as pl
import pyarrow as pa
import pytest

import polars_catenc as catenc
from polars_catenc.sources import query
from tests.core.noise import noise
from tests.core.samples import same, sample

x, y = pl.col("x"), pl.col("y")
SAFE = {
    "filter": lambda rows: rows.filter(y.is_between(0, 1), x.is_in(["x0", "x1"]) | x.is_null()),
    "text": lambda rows: rows.with_columns(x.str.to_lowercase().str.slice(1).fill_null("?")),
    "numbers": lambda rows: rows.with_columns((y * 2).log1p().round(2).clip(0, 1).abs()),
    "choice": lambda rows: rows.select(pl.when(y > 0).then(x).otherwise(pl.lit("a")), y),
    "names": lambda rows: rows.drop("z").rename({"x": "shuffle("}).cast({"y": pl.Int8}),
    "index": lambda rows: rows.with_row_index().head(5).drop_nulls(),
    "concat": lambda rows: pl.concat([rows, rows]),
}
UNSAFE = {
    "union": lambda rows: pl.union([rows, rows]),
    "sql": lambda rows: rows.sql("SELECT * FROM self UNION ALL SELECT * FROM self"),
    "join": lambda rows: rows.join(rows, on="id"),
    "unique": lambda rows: rows.unique(),
    "sort": lambda rows: rows.sort("y"),
    "shuffle": lambda rows: rows.with_columns(y.shuffle()),
    "float sum": lambda rows: rows.filter(y > y.mean()),
    "function": lambda rows: rows.with_columns(y.map_batches(lambda s: s, pl.Int64)),
    "pasted": lambda rows: rows.with_columns(fold=pl.Series(range(120))),
}


@pytest.mark.parametrize("step", SAFE | UNSAFE)
def test_only_listed_steps_are_repeatable(as_file, step):
    assert query.inspect((SAFE | UNSAFE)[step](as_file(sample()))).repeatable == (step in SAFE)


def test_names_and_estimates_change_nothing(tmp_path):
    tall = pl.select(x=pl.int_range(6_000_000, dtype=pl.Int32) % 3)
    tall.write_parquet(tmp_path / "PYTHON_shuffle(.parquet")
    tall.head(10).write_ipc(tmp_path / "a.ipc")
    tall.write_ipc(tmp_path / "b.ipc")
    for rows in (pl.scan_parquet(tmp_path / "*.parquet"), pl.scan_ipc(tmp_path / "*.ipc")):
        found = query.inspect(rows.rename({"x": "python_udf("}))
        assert found.streams
        assert found.repeatable


@pytest.mark.parametrize("folds", [5, "fold", catenc.KFold(group="id"), catenc.Ordered()], ids=repr)
@pytest.mark.parametrize("kept", [slice(1, None), slice(-1), slice(None, None, -1)], ids=str)
def test_a_file_that_changes_before_collect(tmp_path, monkeypatch, kept, folds):
    monkeypatch.setattr(query, "SMALL_FILE", 0)
    noise(2_000).write_csv(path := tmp_path / "rows.csv")
    rows, _ = pl.scan_csv(path).catenc.fit_encode(catenc.Target("k"), target="y", folds=folds)
    noise(2_000)[kept].write_csv(path)
    with pytest.raises(catenc.DataError, match=r"rows\.csv has changed"):
        rows.collect()


@pytest.mark.parametrize("levels", [5, 2_000])
@pytest.mark.parametrize("call", [catenc.encode, lambda *a, **o: catenc.fit_encode(*a, **o)[0]])
def test_reads_that_disagree_are_an_error(as_file, monkeypatch, call, levels):
    """As if a later Polars shuffled the rows in a step that is on the safe list."""
    monkeypatch.setattr(query, "_is_safe_step", lambda step: True)
    rows = as_file(noise(20_000)).select((pl.col("k") % levels).shuffle(), "y")
    plan = call(rows, catenc.Target("k"), target="y")
    with pytest.raises(pl.exceptions.PolarsError, match="Two reads of the input gave different"):
        plan.collect(optimizations=pl.QueryOptFlags(comm_subplan_elim=False))


ROWS = sample(1_000).with_columns(label=pl.when(y == 1).then(pl.lit("a")).otherwise(pl.lit("b")))
ONCE = {
    "encode": lambda rows: rows.catenc.target_encode("x", target="y"),
    "one hot": lambda rows: rows.catenc.one_hot_encode("x"),
    "text target": lambda rows: rows.catenc.target_encode("x", target="label"),
    "ordered": lambda rows: rows.catenc.catboost_encode("x", target="y"),
    "own rows": lambda rows: rows.catenc.target_encode("x", target="y", fit_on=rows),
    "fit_on": lambda rows: ROWS.lazy().catenc.one_hot_encode("x", fit_on=rows),
    "fit": lambda rows: rows.catenc.fit(catenc.Target("x"), target="y").transform(ROWS),
    "fit_encode": lambda rows: rows.catenc.fit_encode(catenc.Target("x"), target="label")[0],
    "transform": lambda rows: ROWS.catenc.fit(catenc.Target(["x", "z"]), target="y").transform(
        rows
    ),
    "auto": lambda rows: rows.catenc.auto_encode("z", target="y"),
    "describe": lambda rows: rows.catenc.describe("x", target="y").select("levels", "missing"),
    "impute": lambda rows: rows.catenc.impute("x", reference="z"),
    "fit_imputer": lambda rows: rows.catenc.fit_imputer("x", reference="z").transform(ROWS),
    "bins": lambda rows: rows.catenc.bin_levels("x", target="label"),
    "optimal_bins": lambda rows: rows.catenc.optimal_bins("x", target="label").transform(ROWS),
}


@pytest.mark.parametrize("call", ONCE)
def test_a_source_that_can_be_read_once_loses_no_row(call):
    table = ROWS.to_arrow()
    reader = pa.RecordBatchReader.from_batches(table.schema, table.to_batches(100))
    same(ONCE[call](pl.scan_arrow_c_stream(reader)), ONCE[call](ROWS))


def test_one_stream_cannot_give_both_the_rows_and_fit_on():
    stream = pl.scan_arrow_c_stream(ROWS.to_arrow().to_reader(100))
    with pytest.raises(catenc.CatencError, match="read only once"):
        stream.filter(y == 1).catenc.target_encode("x", target="y", fit_on=stream.filter(y == 0))


def test_fit_reads_only_the_columns_that_it_needs(as_file):
    rows = as_file(sample()).unique("id").with_columns(pl.col("z").cast(pl.Int8))
    encoder = catenc.Target("x")
    same(
        rows.catenc.fit(encoder, target="y").table("x"),
        catenc.fit(sample(), encoder, target="y").table("x"),
    )
