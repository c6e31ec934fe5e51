"""The command on 20 million rows, beside the library call on Polars' own readers."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.harness import duration, peak_heap, report
from polars_catenc.synthetic import orders

ROWS, PARTS = 20_000_000, 10
LIBRARY = """
import sys, polars as pl, polars_catenc as catenc
rows = getattr(pl, "scan_" + sys.argv[1].rpartition(".")[2])(sys.argv[1])
catenc.fit_encode(rows, catenc.Target(), target="returned")[0].sink_parquet(sys.argv[2])
"""


def write_orders(folder):
    for number in range(PARTS):
        part = orders(ROWS // PARTS, seed=number).drop("time", "price")
        part.write_ipc(folder / f"{number}.arrow")
    rows = pl.scan_ipc(folder / "*.arrow")
    rows.sink_parquet(folder / "orders.parquet")
    rows.sink_csv(folder / "orders.csv")


def measure(data, output):
    command = ["-m", "polars_catenc.cli", "encode", data, "--target", "returned", "-o", output]
    ours, library = peak_heap(command), peak_heap(["-c", LIBRARY, data, output])
    report(
        f"`catenc encode {data.name}` to Parquet, {ROWS:,} rows × 8 columns",
        f"{duration(ours[0])}, {ours[1]:.2f} GB",
        f"`fit_encode` and `sink_parquet` {duration(library[0])}, {library[1]:.2f} GB",
        f"{library[0] / ours[0]:.1f}×",
    )


def run():
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_orders(folder)
        for file in ("orders.parquet", "orders.csv"):
            measure(folder / file, folder / "out.parquet")
