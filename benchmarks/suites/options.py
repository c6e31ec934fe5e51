"""`Target` under each scheme and option, beside scikit-learn's plain five folds."""

import polars as pl

import polars_catenc as catenc
from benchmarks import peers
from benchmarks.harness import duration, report, seconds
from benchmarks.workloads import interfaces, text
from polars_catenc.synthetic import ORDER_LEVELS

ROWS = 1_000_000
CALLS = {
    "defaults": {},
    "weights": {"weight": "weight"},
    "stratified folds": {"folds": catenc.KFold(stratify=True)},
    "grouped folds": {"folds": catenc.KFold(group="time")},
    "three repeats": {"folds": catenc.KFold(repeats=3)},
    "`Ordered`": {"folds": catenc.Ordered()},
    "`PointInTime`": {"folds": catenc.PointInTime("time")},
    "`PointInTime`, delay and half-life": {
        "folds": catenc.PointInTime("time", delay=10, half_life=5_000)
    },
}
ENCODERS = {
    "`min_count`": catenc.Target(min_count=10),
    "`parents`": catenc.Target(parents={"city": "country", "product": ["brand", "category"]}),
    "`Quantile`": catenc.Quantile(),
    "`Joint`": catenc.Joint(["channel", "city", "shop"]),
    "`Relative`": catenc.Relative(of="weight"),
    "`Bayesian` draws": catenc.Bayesian(dist="bernoulli", sample=True),
}


def run():
    keys = text(ROWS, ORDER_LEVELS)
    frame = keys.with_columns(time=pl.row_index().hash() % 50_000, weight=pl.row_index() % 3 + 1)
    peer = seconds(peers.scikit_learn(keys))
    jobs = {name: (catenc.Target(), options) for name, options in CALLS.items()}
    for name, (encoder, options) in (jobs | {n: (e, {}) for n, e in ENCODERS.items()}).items():
        ours = {kind: seconds(x, 0.5) for kind, x in interfaces(frame, encoder, **options).items()}
        report(
            f"{name}, {ROWS:,} × 8",
            "<br>".join(f"{kind} {duration(time)}" for kind, time in ours.items()),
            f"scikit-learn's defaults {duration(peer)}",
            ", ".join(f"{peer / time:.1f}×" for time in ours.values()),
        )
