"""Encodes a year of monthly files on two worker processes, then applies the fit to new files."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from polars.testing import assert_frame_equal

import polars_catenc as catenc
from polars_catenc import cluster
from polars_catenc.synthetic import orders


def write_by_month(frame: pl.DataFrame, folder: Path) -> Path:
    folder.mkdir()
    for (month,), rows in frame.group_by(pl.col("time").dt.month()):
        rows.write_parquet(folder / f"{month:02}.parquet")
    return folder


def main(folder: Path) -> None:
    levels = {"channel": 4, "shop": 500, "customer": 5_000}
    train = orders(60_000, levels)
    train_files = write_by_month(train, folder / "train")
    new_files = write_by_month(orders(6_000, levels, seed=1).drop("returned"), folder / "new")
    encoders = [catenc.Target(["shop", "customer"]), catenc.OneHot("channel")]

    # On real machines, pass the scheduler's address as `client` instead.
    with cluster.local(workers=2) as client:
        fitted = cluster.encode(
            train_files, encoders, folder / "train-encoded", target="returned", client=client
        )
        cluster.apply(fitted, new_files, folder / "new-encoded", client=client)

    print(fitted)
    print(pl.read_parquet(folder / "new-encoded").head())
    alone = catenc.encode(train, encoders, target="returned")
    assert_frame_equal(pl.read_parquet(folder / "train-encoded"), alone)
    print("The training rows equal those of one process, folds included.")


# Each worker imports this script, and must not start a cluster of its own.
if __name__ == "__main__":
    with TemporaryDirectory() as name:
        main(Path(name))
