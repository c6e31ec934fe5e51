"""Merging levels, beside optbinning and beside a refit for every partition."""

import numpy as np
import polars as pl

import polars_catenc as catenc
from benchmarks import optbinning_peer
from benchmarks.harness import duration, report, seconds
from polars_catenc.partitions import exhaustive
from polars_catenc.synthetic import orders

PARTITIONS, REFITS = 115_975, 50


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


def beside(work, ours, *arguments, **options):
    own = seconds(ours, 1.0)
    if optbinning_peer.PYTHON is None:
        report(work, duration(own))
        return
    theirs, _ = optbinning_peer.fit(*arguments, runs=2, **options)
    report(work, duration(own), f"optbinning {duration(theirs)}", f"{theirs / own:.1f}×")


def beside_optbinning(rows, levels, target, peer):
    frame = shops(rows, levels)
    kind = "binary" if target == "returned" else "numeric"
    beside(
        f"`optimal_bins`, {levels:,} levels, {rows:,} rows, {kind} target",
        lambda: catenc.optimal_bins(frame, "shop", target=target),
        peer,
        *(frame[name].to_numpy() for name in ("shop", target)),
        dtype="categorical",
    )


def scorecard(values, decimals, **options):
    random = np.random.default_rng(0)
    score = random.normal(600, 80, 1_000_000).round(decimals)
    bad = random.random(len(score)) < 1 / (1 + np.exp((score - 450) / 70))
    score[random.random(len(score)) < 0.05] = -9
    frame = pl.DataFrame({"score": score, "bad": bad})
    options |= {"monotonic": True, "special": [-9], "min_bin_size": 0.05, "select": "closest"}
    beside(
        f"`optimal_bins(monotonic=True)`, {values}, 1,000,000 rows",
        lambda: catenc.optimal_bins(frame, "score", target="bad", **options),
        "OptimalBinning",
        score,
        bad.astype(int),
        monotonic_trend="auto_asc_desc",
        special_codes=[-9],
        min_bin_size=0.05,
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
    scorecard("whole scores", 0)
    scorecard("fractions, `max_unique=100`", 9, max_unique=100)
    many_levels()
