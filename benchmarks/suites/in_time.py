"""`PointInTime` in memory, from a file, in updates and for single rows, beside other code."""

import tempfile
from datetime import timedelta
from functools import partial
from pathlib import Path

import polars as pl

import polars_catenc as catenc
from benchmarks.harness import compare, duration, peak_heap, report
from benchmarks.peers import TARGET
from benchmarks.workloads import text
from polars_catenc.synthetic import ORDER_LEVELS

_OURS = """
import sys, polars as pl, polars_catenc as catenc
rows = pl.scan_parquet(sys.argv[1])
rows, _ = rows.catenc.fit_encode(catenc.Target(), target="returned", folds=catenc.PointInTime("t"))
rows.sink_parquet(sys.argv[2])
"""
_DUCKDB = f"""
import sys, duckdb
windows = ", ".join(
    f"(sum(returned) OVER {{c}}_w + 3) / (count(*) OVER {{c}}_w + 10) AS {{c}}"
    for c in {[*ORDER_LEVELS]}
)
frame = "ORDER BY t ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"
named = ", ".join(f"{{c}}_w AS (PARTITION BY {{c}} {{frame}})" for c in {[*ORDER_LEVELS]})
duckdb.execute("SET enable_progress_bar = false")
rows = duckdb.read_parquet(sys.argv[1])
query = f"SELECT {{windows}}, returned, t FROM rows WINDOW {{named}} ORDER BY t"
duckdb.sql(query).write_parquet(sys.argv[2])
"""


def events(rows, part=0):
    seconds = pl.int_range(part * rows, (part + 1) * rows)
    return text(rows, ORDER_LEVELS, part).with_columns(t=pl.from_epoch(seconds))


def running_sums(frame):
    """With a fixed smoothing, on sorted rows without ties."""
    y = pl.col(TARGET)
    prior = (y.cum_sum() - y) / pl.row_index()
    return (
        frame.lazy()
        .with_columns(
            (((y.cum_sum() - y).over(c) + 10 * prior) / (y.cum_count().over(c) + 9)).alias(c)
            for c in ORDER_LEVELS
        )
        .collect()
    )


def in_memory():
    frame, options = events(1_000_000), {"target": TARGET, "folds": catenc.PointInTime("t")}
    compare(
        "1M rows × 8 in a DataFrame, fixed smoothing",
        {"": partial(frame.catenc.target_encode, smoothing=10, **options)},
        {"hand-written running sums": partial(running_sums, frame)},
    )
    options["folds"] = catenc.PointInTime("t", delay="1h", half_life="1d")
    fitted, today = frame.catenc.fit(catenc.Target(), **options), events(10_000, 100)
    compare(
        "`update` of that history by 10,000 rows, with a delay and a half-life",
        {"": partial(fitted.update, today)},
        {"a new fit": partial(pl.concat([frame, today]).catenc.fit, catenc.Target(), **options)},
    )
    row = today.row(0, named=True)
    fitted.transform_row(row), fitted.transform_row(row | {"t": None})
    compare(
        "`transform_row` of 8 columns at its own time",
        {"": partial(fitted.transform_row, row | {"t": row["t"] + timedelta(minutes=9)})},
        {"the latest state": partial(fitted.transform_row, row | {"t": None})},
    )


def from_a_file(millions, peer=False):
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "in.parquet"), Path(folder, "out.parquet")
        pl.concat(events(1_000_000, i).lazy() for i in range(millions)).sink_parquet(files[0])
        took, peak = peak_heap(["-c", _OURS, *files])
        beside = ()
        if peer:
            theirs, memory = peak_heap(["-c", _DUCKDB, *files])
            beside = (
                f"DuckDB's windows {duration(theirs)}, {memory:.2f} GB",
                f"{theirs / took:.1f}×",
            )
        work = f"`fit_encode`, {millions}M rows × 8 in time order, Parquet to Parquet"
        report(work, f"{duration(took)}, {peak:.2f} GB", *beside)


def run():
    in_memory()
    from_a_file(4, peer=True)
    from_a_file(20)
    from_a_file(40)
