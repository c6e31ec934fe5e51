"""The fitted encoder: `fit_encode`, `transform` and `transform_row`."""

from functools import partial

import category_encoders
from gators.encoders import TargetEncoder as Gators
from sklearn.preprocessing import TargetEncoder

import polars_catenc as catenc
from benchmarks import peers
from benchmarks.harness import compare
from benchmarks.peers import TARGET, inputs
from benchmarks.workloads import FEW_LEVELS, interfaces, text


def _transforms(train):
    """For each peer, a function from new rows to the call that encodes them."""
    fitted = {
        "gators": (Gators().fit(*inputs(train, "polars")), "polars"),
        "scikit-learn": (TargetEncoder().fit(*inputs(train, "numpy")), "numpy"),
        "category_encoders": (
            category_encoders.TargetEncoder().fit(*inputs(train, "pandas")),
            "pandas",
        ),
    }
    return lambda new: {
        name: partial(peer.transform, inputs(new, kind)[0]) for name, (peer, kind) in fitted.items()
    }


def run():
    for size, train in {
        "2M rows × 8, up to 500,000 levels": text(2_000_000),
        "1,000 rows × 8, up to 30 levels": text(1_000, FEW_LEVELS),
    }.items():
        budget, new = min(train.height / 2e3, 2), train.reverse()
        compare(
            f"`fit_encode`, {size}",
            {"": interfaces(train, catenc.Target(), ["fit_encode"])["fit_encode"]},
            {"scikit-learn": peers.scikit_learn(train), "gators (leaks)": peers.gator(train)},
            budget,
        )
        fitted, others = catenc.fit(train, catenc.Target(), target=TARGET), _transforms(train)
        compare(f"`transform`, {size}", {"": partial(fitted.transform, new)}, others(new), budget)
        row = partial(fitted.transform_row, new.drop(TARGET).row(0, named=True))
        row()
        compare(f"`transform_row`, fitted on {size}", {"": row}, others(new.head(1)), 0.3)
