"""The scikit-learn transformers' `fit_transform`, conversions included."""

from functools import partial

from sklearn.preprocessing import TargetEncoder

from benchmarks.harness import compare
from polars_catenc.estimators import BayesianTargetEncoder, CatEncoder
from polars_catenc.synthetic import ORDER_LEVELS, orders
from tests.estimators import bayte_shim

# bayte takes time and memory in proportion to rows times levels.
FEW_LEVELS = {"channel": 10, "country": 50}


def containers(rows, levels):
    """The same text columns in each kind of input, with the target."""
    frame = orders(rows, levels)
    X, y = frame.select(list(levels)), frame["returned"]
    yield "Polars", X, y
    yield "pandas", X.to_pandas(), y.to_pandas()
    yield "NumPy objects", X.to_numpy(), y.to_numpy()


def run():
    for rows, budget in [(1_000, 0.5), (1_000_000, 2.0)]:
        for container, X, y in containers(rows, ORDER_LEVELS):
            compare(
                f"`CatEncoder`, {rows:,} rows × 8, {container}",
                {"": partial(CatEncoder().fit_transform, X, y)},
                {"scikit-learn": partial(TargetEncoder().fit_transform, X, y)},
                budget,
            )
        if not bayte_shim.INSTALLED:
            continue
        for container, X, y in containers(rows, FEW_LEVELS):
            for name, sample in {"means": False, "draws": True}.items():
                ours = BayesianTargetEncoder("bernoulli", sample)
                theirs = bayte_shim.bayte_encoder("bernoulli", sample=sample)
                compare(
                    f"`BayesianTargetEncoder`, {name}, {rows:,} rows × 2, {container}",
                    {"": partial(ours.fit_transform, X, y)},
                    {"bayte (in-sample)": partial(theirs.fit_transform, X, y)},
                    budget / 2,
                )
