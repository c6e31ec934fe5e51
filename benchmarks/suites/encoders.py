"""Every encoder with its default folds, beside the peers that have it, most of them in-sample."""

import polars_catenc as catenc
from benchmarks import peers
from benchmarks.harness import compare
from benchmarks.workloads import FEW_LEVELS, interfaces, text
from polars_catenc.encoders.contrasts import Contrast
from polars_catenc.synthetic import ORDER_LEVELS

_PEERS = {
    "category_encoders": peers.category_encoder,
    "gators": peers.gator,
    "shirokumas": peers.shirokuma,
    "catstat": peers.catstat_encoder,
    "scikit-learn": peers.scikit_learn,
}
# Our encoder, its name in the peers, and those of them that are faster than category_encoders.
RIVALLED = [
    (catenc.Target(), "TargetEncoder", ["gators", "shirokumas"]),
    (catenc.WOE(), "WOEEncoder", ["gators"]),
    (catenc.LeaveOneOut(), "LeaveOneOutEncoder", ["gators"]),
    (catenc.Count(), "CountEncoder", ["gators", "shirokumas", "catstat"]),
    (catenc.Ordinal(), "OrdinalEncoder", ["gators", "shirokumas", "scikit-learn"]),
    (catenc.Binary(), "BinaryEncoder", ["gators"]),
    (catenc.OneHot(), "OneHotEncoder", ["gators", "shirokumas", "scikit-learn"]),
]
# gators has CatBoost too, but joins each row to every other of its level, and runs out of memory.
ONLY_IN_CATEGORY_ENCODERS = [
    *(catenc.MEstimate(), catenc.JamesStein(), catenc.CatBoost(), catenc.Quantile(), catenc.Hash()),
    *(catenc.Sum(), catenc.Helmert(), catenc.BackwardDifference(), catenc.Polynomial()),
]


def _time(rows, encoder, name, others):
    wide = isinstance(encoder, catenc.OneHot | Contrast)
    frame = text(rows, FEW_LEVELS if wide else ORDER_LEVELS)
    ours = interfaces(frame, encoder, ["DataFrame", "LazyFrame"])
    calls = {peer: _PEERS[peer](frame, name) for peer in others}
    compare(f"`{encoder.name}`, {rows:,} × 8", ours, calls, 0.2)


def run():
    for rows in (100, 10_000, 1_000_000):
        for entry in RIVALLED:
            _time(rows, *entry)
    for rows in (100, 30_000):
        for encoder in ONLY_IN_CATEGORY_ENCODERS:
            name = "HashingEncoder" if encoder.name == "Hash" else f"{encoder.name}Encoder"
            _time(rows, encoder, name, ["category_encoders"])
    frame = text(20_000, {"shop": 500})
    peer = {"category_encoders": peers.category_encoder(frame, "GLMMEncoder")}
    compare("`GLMM`, 20,000 × 1, 500 levels", interfaces(frame, catenc.GLMM()), peer)
