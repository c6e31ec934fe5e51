"""Every encoder with its default folds, beside the peers that have it, most of them in-sample."""

import polars_catenc as catenc
from benchmarks import peers
from benchmarks.harness import compare
from benchmarks.workloads import FEW_LEVELS, interfaces, text
from polars_catenc.synthetic import ORDER_LEVELS

_PEERS = {
    "category_encoders": peers.category_encoder,
    "gators": peers.gator,
    "shirokumas": peers.shirokuma,
    "catstat": peers.catstat_encoder,
    "scikit-learn": peers.scikit_learn,
}
# Our encoder, its name in the peers, and which of them have it beside category_encoders.
NARROW = [
    (catenc.MEstimate(), "MEstimateEncoder", []),
    (catenc.JamesStein(), "JamesSteinEncoder", []),
    (catenc.WOE(), "WOEEncoder", ["gators"]),
    # gators has it too, but joins each row to every other of its level, and runs out of memory.
    (catenc.CatBoost(), "CatBoostEncoder", []),
    (catenc.LeaveOneOut(), "LeaveOneOutEncoder", ["gators"]),
    (catenc.Quantile(), "QuantileEncoder", []),
    (catenc.Count(), "CountEncoder", ["gators", "shirokumas", "catstat"]),
    (catenc.Ordinal(), "OrdinalEncoder", ["gators", "shirokumas", "scikit-learn"]),
    (catenc.Binary(), "BinaryEncoder", ["gators"]),
    (catenc.Hash(), "HashingEncoder", []),
]
A_COLUMN_A_LEVEL = [
    (catenc.OneHot(), "OneHotEncoder", ["gators", "shirokumas", "scikit-learn"]),
    (catenc.Sum(), "SumEncoder", []),
    (catenc.Helmert(), "HelmertEncoder", []),
    (catenc.BackwardDifference(), "BackwardDifferenceEncoder", []),
    (catenc.Polynomial(), "PolynomialEncoder", []),
]


def _time(frame, size, encoder, name, others):
    calls = {peer: _PEERS[peer](frame, name) for peer in ["category_encoders", *others]}
    ours = interfaces(frame, encoder, ["LazyFrame"])
    compare(f"`{encoder.name}`, {size}", {"": ours["LazyFrame"]}, calls, min(frame.height / 4e3, 1))


def run():
    for rows in (1_000_000, 1_000):
        for levels, entries in [(ORDER_LEVELS, NARROW), (FEW_LEVELS, A_COLUMN_A_LEVEL)]:
            frame = text(rows, levels)
            for entry in entries:
                _time(frame, f"{rows:,} × 8, up to {max(levels.values()):,} levels", *entry)
    _time(text(20_000, {"shop": 500}), "20,000 × 1, 500 levels", catenc.GLMM(), "GLMMEncoder", [])
