"""`python -m benchmarks.binning_quality`: what merging costs, and how far to trust the search."""

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import polars_catenc as catenc
from benchmarks import optbinning_peer
from polars_catenc.partitions.heuristic import good_groupings
from polars_catenc.partitions.limits import Limits
from tests import datasets
from tests.binning.reference import sample

COLUMNS = {"adult": "occupation", "kick": "Model", "employee": "MGR_ID"}
SCORES = [("kick", c) for c in ("VehBCost", "VehOdo", "WarrantyCost", "VehicleAge")]
SCORES += [("adult", "age"), ("adult", "hours-per-week"), ("telecom", "tenure")]


def cost_of_merging():
    print('| Column | `WOE` | `BinnedWOE` | `BinnedWOE(select="bic")` |\n|---|---|---|---|')
    for name, column in COLUMNS.items():
        frame = datasets.load(name)[0].sample(fraction=1, shuffle=True, seed=0)
        train, test = frame.iter_slices(int(0.6 * frame.height))
        encoders = (
            catenc.WOE(column),
            catenc.BinnedWOE(column),
            catenc.BinnedWOE(column, select="bic"),
        )
        values = (catenc.encode(test, e, target="target", fit_on=train)[column] for e in encoders)
        cells = (f"{roc_auc_score(test['target'], value):.3f}" for value in values)
        print(f"| {name}, `{column}` | {' | '.join(cells)} |")


def beside_optbinning():
    """Both keep bins monotone and above 5% of the rows, and have their bins encoded alike."""
    ours = {"monotonic": True, "min_bin_size": 0.05, "max_unique": 100, "target": "target"}
    theirs = {"monotonic_trend": "auto_asc_desc", "min_bin_size": 0.05}
    print('| Column | optbinning | `"closest"` | `"fewest"` |\n|---|---|---|---|')
    for name, column in SCORES:
        frame = datasets.load(name)[0].sample(fraction=1, shuffle=True, seed=0)
        size, x = int(0.6 * frame.height), frame[column].cast(pl.Float64).to_numpy()
        y = frame["target"].to_numpy()
        found = [optbinning_peer.fit("OptimalBinning", x[:size], y[:size], x, **theirs)[1]]
        for select in ("closest", "fewest"):
            binning = catenc.optimal_bins(frame[:size], column, select=select, **ours)
            found.append(binning.transform(frame)[column])
        cells = []
        for labels in found:
            rows = pl.DataFrame({"bin": list(labels), "y": y})
            woe = catenc.woe_encode(rows, "bin", target="y", fit_on=rows[:size])["bin"]
            test = roc_auc_score(y[size:], woe[size:])
            cells.append(f"{test:.4f} ({rows['bin'].n_unique()})")
        print(f"| {name}, `{column}` | {' | '.join(cells)} |")


def false_splits(simulations=200, **options):
    splits = 0
    for seed in range(simulations):
        random = np.random.default_rng(seed)
        frame = pl.DataFrame(
            {"x": random.integers(0, 1_000, 3_000), "y": random.random(3_000) < 0.5}
        )
        splits += catenc.bin_levels(frame, "x", target="y", **options)["x"].n_unique() > 1
    print(f"{options} split noise in 1,000 small levels {splits} times in {simulations}.")


def heuristic_gap(columns=60):
    gaps = []
    for seed in range(columns):
        frame = sample(10, 300, seed)
        bins = catenc.optimal_bins(frame, "x", target="y", covariates=["z", "c"])["x"]
        model = bins.model
        for pair in list(zip(good_groupings(model, Limits()), bins.groupings, strict=True))[1:-1]:
            found, best = (model.residual + model.score(g.astype(np.intp)).loss for g in pair)
            gaps.append(found / best - 1)
    print(
        f"The heuristic found {np.mean(np.array(gaps) < 1e-9):.0%} of {len(gaps)} optima. "
        f"At worst its residual sum of squares was {max(gaps):.1%} higher."
    )


if __name__ == "__main__":
    cost_of_merging()
    if optbinning_peer.PYTHON:
        beside_optbinning()
    false_splits(test="f")
    false_splits(test="likelihood_ratio")
    false_splits(select="bic")
    heuristic_gap()
