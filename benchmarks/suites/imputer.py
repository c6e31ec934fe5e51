"""Fitting the imputer and filling a fifth of a column, beside 5 nearest neighbours."""

from functools import partial

import numpy as np
import polars as pl

import polars_catenc as catenc
from benchmarks.harness import duration, report, seconds
from benchmarks.imputer_quality import hide, neighbours
from polars_catenc.synthetic import orders

ROWS = 300_000
QUERIED_SHARE = 0.2
"""The neighbours' search costs the same for every row, so it is timed on a part of them."""


def parcels(rows, text):
    """A courier, chosen with some noise by two of the eight numbers, and by any text."""
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(rows, 8)), [f"size {i}" for i in range(8)])
    courier = (frame["size 0"].to_numpy() > 0) + 2 * (frame["size 1"].to_numpy() > 0.5)
    if text:
        frame = frame.hstack(orders(rows, {"channel": 10, "country": 50})[:, :2])
        courier += 4 * (frame["country"].rank("dense").to_numpy() % 2)
    courier = np.where(random.random(rows) < 0.8, courier, random.integers(0, 8, rows))
    return hide(frame.with_columns(courier=pl.Series(courier).cast(pl.String)), "courier")


def beside_neighbours(work, text):
    masked, hidden = parcels(ROWS, text)
    fit = partial(neighbours, masked, "courier", [])
    peer, features = fit()
    queries = features[hidden[: int(QUERIED_SHARE * len(hidden))]]
    theirs = seconds(fit, 0.1) + seconds(partial(peer.predict, queries), 0.1) / QUERIED_SHARE
    ours = seconds(partial(catenc.impute, masked, "courier"))
    report(
        f"`impute`, {ROWS:,} rows, from {work}",
        duration(ours),
        f"5 nearest neighbours, scaled from {len(queries):,} queries: {duration(theirs)}",
        f"{theirs / ours:.1f}×",
    )


def run():
    beside_neighbours("8 numbers", text=False)
    beside_neighbours("8 numbers and 2 text columns", text=True)
    for rows in (1_000, 1_000_000, 3_000_000):
        call = partial(catenc.impute, parcels(rows, text=True)[0], "courier")
        report(f"`impute`, {rows:,} rows, from the same", duration(seconds(call, 1.0)))
