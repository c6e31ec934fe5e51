"""Peak heap of fresh processes that stream files of 5M and 20M rows × 8 columns."""

import tempfile
from pathlib import Path

import polars as pl

from benchmarks.harness import duration, peak_heap, report
from benchmarks.workloads import text
from polars_catenc.synthetic import ORDER_LEVELS

_START = """
import sys, polars as pl, polars_catenc as catenc
parquet, csv, output = pl.scan_parquet(sys.argv[1]), pl.scan_csv(sys.argv[2]), sys.argv[3]
stepped = parquet.filter(pl.col("channel") != "chan_0").with_columns(pl.col("city").str.slice(1))
"""
# With a fixed smoothing, and in any order of rows.
_DUCKDB = """
import duckdb
keys = parquet.drop("returned").collect_schema().names()
scan = "(SELECT *, hash(file_row_number) % 5 AS fold FROM read_parquet($1, file_row_number=true))"
def others(x, key): return f"sum({x}) OVER (PARTITION BY {key}) - {x}"
tables = [
    f"t{key} AS (SELECT {key}, fold, {others('sum(returned)', key)} AS s, "
    f"{others('count(*)', key)} AS n FROM {scan} GROUP BY {key}, fold)" for key in keys
]
prior = (
    "prior AS (SELECT fold, (sum(sum(returned)) OVER () - sum(returned)) "
    f"/ (sum(count(*)) OVER () - count(*)) AS p FROM {scan} GROUP BY fold)"
)
values = ", ".join(f"(t{key}.s + 10 * p) / (t{key}.n + 10) AS {key}" for key in keys)
joins = " ".join(f"LEFT JOIN t{key} USING ({key}, fold)" for key in keys)
duckdb.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
duckdb.execute(
    f"COPY (WITH {', '.join(tables)}, {prior} SELECT {values}, returned FROM {scan} {joins} "
    "LEFT JOIN prior USING (fold)) TO $2 (FORMAT parquet, COMPRESSION zstd)",
    [sys.argv[1], output],
)
"""
JOBS = {
    "plain copy, Parquet to Parquet": "parquet.sink_parquet(output)",
    "`target_encode`, Parquet to Parquet": (
        "parquet.catenc.target_encode(target='returned').sink_parquet(output)"
    ),
    "hand-written DuckDB, Parquet to Parquet": _DUCKDB,
    "`target_encode`, CSV to Parquet": (
        "csv.catenc.target_encode(target='returned').sink_parquet(output)"
    ),
    "`fit` after `filter` and `with_columns`": (
        "stepped.catenc.fit(catenc.Target(), target='returned')"
    ),
    "`fit`, then `transform` to Parquet": (
        "parquet.catenc.fit(catenc.Target(), target='returned').transform(parquet)"
        ".sink_parquet(output)"
    ),
    "`fit_encode`, Parquet to Parquet": (
        "parquet.catenc.fit_encode(catenc.Target(), target='returned')[0].sink_parquet(output)"
    ),
}


def _write(folder, millions):
    parquet, csv = folder / f"{millions}.parquet", folder / f"{millions}.csv"
    parts = [text(1_000_000, ORDER_LEVELS, seed).lazy() for seed in range(millions)]
    pl.concat(parts).sink_parquet(parquet)
    pl.scan_parquet(parquet).sink_csv(csv)
    return parquet, csv, folder / "output.parquet"


def run():
    with tempfile.TemporaryDirectory() as folder:
        small, large = (_write(Path(folder), millions) for millions in (5, 20))
        for work, code in JOBS.items():
            few, many = (peak_heap(["-c", _START + code, *files]) for files in (small, large))
            report(
                work,
                f"20M rows: {many[1]:.2f} GB, {duration(many[0])}",
                f"5M rows: {few[1]:.2f} GB, {duration(few[0])}",
                f"{many[1] / few[1]:.2f}× the memory",
            )
