"""`describe`, `audit` and `plot_levels`, which have no peer, beside one pass over the keys."""

from functools import partial

import polars_catenc as catenc
from benchmarks import peers
from benchmarks.harness import compare
from benchmarks.peers import TARGET
from benchmarks.workloads import text
from polars_catenc.synthetic import ORDER_LEVELS

_ENCODE = partial(catenc.target_encode, target=TARGET)
CALLS = {
    "describe": lambda frame: catenc.describe(frame, target=TARGET),
    "audit": lambda frame: catenc.audit(frame, _ENCODE, target=TARGET),
    "plot_levels": lambda frame: catenc.plot_levels(frame, "city", target=TARGET).to_dict(),
}


def run():
    for rows in (1_000, 200_000):
        frame = text(rows, ORDER_LEVELS)
        for name, call in CALLS.items():
            given = {"DataFrame": frame, "LazyFrame": frame.lazy()}
            ours = {kind: partial(call, each) for kind, each in given.items()}
            compare(f"`{name}`, {rows:,} × 8", ours, {"one-pass floor": peers.floor(frame)}, 0.5)
