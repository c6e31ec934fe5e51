"""What a cluster costs beside one process on the same cores, and the memory of a worker."""

import itertools
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import polars_catenc as catenc
from benchmarks.harness import compare, duration, report
from polars_catenc import cluster
from polars_catenc.synthetic import orders

TARGET = {"target": "returned"}


def overhead(client, folder, files, rows):
    folder.mkdir()
    data, encoder, alone = folder / "in", catenc.Target(), folder / "alone.parquet"
    data.mkdir()
    for number in range(files):
        orders(rows, seed=number).write_parquet(data / f"{number:03}.parquet")
    outputs = (folder / f"out {n}" for n in itertools.count())
    scan = pl.scan_parquet(data)
    fitted = catenc.fit(scan, encoder, **TARGET)
    runs = {
        "fit": (
            lambda: cluster.fit(data, encoder, client=client, **TARGET),
            lambda: catenc.fit(scan, encoder, **TARGET),
        ),
        "encode": (
            lambda: cluster.encode(data, encoder, next(outputs), client=client, **TARGET),
            lambda: catenc.fit_encode(scan, encoder, **TARGET)[0].sink_parquet(alone),
        ),
        "apply": (
            lambda: cluster.apply(fitted, data, next(outputs), client=client),
            lambda: fitted.transform(scan).sink_parquet(alone),
        ),
    }
    for name, (ours, one_process) in runs.items():
        work = f"`cluster.{name}`, {files} Parquet files of {rows:,} rows × 8 columns"
        compare(work, {"2 workers": ours}, {"one process": one_process}, budget=1.5)


def peak_memory():
    """In GB, on Linux. Unlike `ru_maxrss`, it does not start from the parent's."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def memory(folder, levels, files, rows, noise=False):
    """`files` of `rows` each, which go through every level in every fold in turn.

    With `noise`, names and labels are random numbers, which compress worst.
    """
    folder.mkdir()
    for number in range(files):
        row = pl.col("row") + number * rows
        level = row % levels
        pl.LazyFrame({"row": pl.int_range(rows, eager=True)}).select(
            customer=level.hash().cast(pl.String) if noise else pl.format("customer_{}", level),
            returned=row.hash() / 2.0**64 if noise else row.hash() % 2,
            fold=row // levels % 5,
        ).sink_parquet(folder / f"{number}.parquet")
    with cluster.local(workers=1) as client:
        cluster.fit(folder, catenc.Target(), client=client, **TARGET)
        (fit,) = client.run(peak_memory).values()
        output = folder.with_suffix(".out")
        cluster.encode(folder, catenc.Target(), output, client=client, folds="fold", **TARGET)
        (encode,) = client.run(peak_memory).values()
    work = f"Peak memory of a lone worker, {levels:,} levels × 5 folds, {files * rows:,} rows"
    report(work + " of noise" * noise, f"fit {fit:.2f} GB<br>encode {encode:.2f} GB")


def run():
    with TemporaryDirectory() as name:
        start = time.perf_counter()
        with cluster.local(workers=2) as client:
            report("Start 2 local workers", duration(time.perf_counter() - start))
            overhead(client, Path(name, "small"), files=8, rows=1_000)
            overhead(client, Path(name, "large"), files=4, rows=2_000_000)
        memory(Path(name, "many"), levels=1_000_000, files=4, rows=5_000_000)
        memory(Path(name, "noise"), levels=1_000_000, files=4, rows=5_000_000, noise=True)
        memory(Path(name, "most"), levels=10_000_000, files=2, rows=25_000_000)
