"""Merging levels, beside optbinning and beside a refit for every partition."""

import numpy as np
import polars as pl

import polars_catenc as catenc
from benchmarks.harness import compare, duration, optional, report, seconds
from polars_catenc.partitions import exhaustive
from polars_catenc.synthetic import orders

PARTITIONS, REFITS = 115_975, 50
optbinning = optional("optbinning")


def shops(rows, levels):
    frame = orders(rows, {"shop": levels, "channel": 10})
    noise = np.random.default_rng(0).normal(size=rows)
    return frame.with_columns(amount=pl.col("returned") + noise)


def every_partition(rows):
    frame, random = shops(rows, 10), np.random.default_rng(0)
    codes, y = frame["shop"].rank("dense").to_numpy() - 1, frame["amount"].to_numpy()
    covariates = frame.select("price", "channel").to_dummies("channel", drop_first=True).to_numpy()
    # Five bins is the average over all partitions of ten levels.
    groupings = [random.permutation(np.r_[:5, random.integers(0, 5, 5)]) for _ in range(REFITS)]

    def search():
        exhaustive._partitions.cache_clear()
        catenc.optimal_bins(frame, "shop", target="amount", covariates=["price", "channel"])

    def refit():
        for grouping in groupings:
            np.linalg.lstsq(np.hstack([np.eye(5)[grouping[codes]], covariates]), y)

    ours, theirs = seconds(search, 0.5), seconds(refit, 0.5) * PARTITIONS / REFITS
    report(
        f"All {PARTITIONS:,} partitions of 10 levels, 10 columns of covariates, {rows:,} rows",
        duration(ours),
        f"a NumPy refit for each, scaled from {REFITS}: {theirs:,.0f} s",
        f"{theirs / ours:,.0f}×",
    )


def beside_optbinning(rows, levels, target, peer):
    frame = shops(rows, levels)
    x, y = frame["shop"].to_numpy(), frame[target].to_numpy()
    kind = "binary" if target == "returned" else "numeric"
    compare(
        f"`optimal_bins`, {levels:,} levels, {rows:,} rows, {kind} target",
        {"": lambda: catenc.optimal_bins(frame, "shop", target=target)},
        {"optbinning": lambda: getattr(optbinning, peer)(dtype="categorical").fit(x, y)}
        if optbinning
        else {},
        budget=0.7,
    )


def many_levels():
    frame = shops(1_000_000, 10_000)
    binning = catenc.optimal_bins(frame, "shop", target="amount")

    def search(**options):
        return lambda: catenc.optimal_bins(frame, "shop", target="amount", **options)

    for work, call in {
        "`optimal_bins`": search(),
        '`optimal_bins(select="bic")`': search(select="bic"),
        '`optimal_bins(select="highest_p")`': search(select="highest_p"),
        "`optimal_bins` with covariates (heuristic)": search(covariates=["price", "channel"]),
        "`transform` to bins": lambda: binning.transform(frame),
        "`BinnedWOE`, 5 folds": lambda: frame.catenc.binned_woe_encode("shop", target="returned"),
    }.items():
        report(f"{work}, 10,000 levels, 1,000,000 rows", duration(seconds(call, 0.5)))


def run():
    every_partition(1_500)
    every_partition(100_000)
    beside_optbinning(1_000, 20, "returned", "OptimalBinning")
    beside_optbinning(1_000_000, 100, "returned", "OptimalBinning")
    beside_optbinning(1_000_000, 100, "amount", "ContinuousOptimalBinning")
    many_levels()
