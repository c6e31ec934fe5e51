"""The encoding of double validation: 75 fits, for the training, validation and test rows.

Both sides get the same folds, made beforehand. Ours includes building the plan.
"""

import category_encoders as ce
import numpy as np

import polars_catenc as catenc
from benchmarks.harness import duration, report, seconds
from polars_catenc.benchmarking.contestants import Contestant
from polars_catenc.benchmarking.dataset import Roles, prepare
from polars_catenc.benchmarking.features import feature_plan
from polars_catenc.benchmarking.limits import Limits
from polars_catenc.benchmarking.splits import FOLDS, REPEATS
from polars_catenc.synthetic import orders
from tests import datasets


def with_category_encoders(x, y, fit):
    """One model fold. Each inner encoder transforms only the rows that need it, in one call."""
    values, outside = np.zeros(x.shape), np.setdiff1d(np.arange(len(x)), fit.rows)
    for repeat in fit.inner:
        for fold in range(FOLDS):
            seen, held = fit.rows[repeat != fold], fit.rows[repeat == fold]
            encoder = ce.TargetEncoder(cols=list(x.columns)).fit(x.iloc[seen], y[seen])
            encoded = encoder.transform(x.iloc[np.concatenate([held, outside])]).to_numpy()
            values[held] += encoded[: len(held)] / REPEATS
            values[outside] += encoded[len(held) :] / (REPEATS * FOLDS)
    return values


def measure(name, frame, target, columns):
    data = prepare(frame, Roles(target, columns), 0.4, 0, published=True)
    contestant = Contestant((catenc.Target(smoothing=catenc.Sigmoid()),)).on(data)
    first = data.fits("double")[0]
    x = data.frame.select(columns).cast(str).to_pandas()

    def encode():
        return feature_plan(data, contestant, "double", Limits()).collect(engine="in-memory")

    theirs = []
    peer = FOLDS * seconds(lambda: theirs.append(with_category_encoders(x, data.y, first)), 1)
    np.testing.assert_allclose(encode().select(f"fold 0: {c}" for c in columns), theirs[0])
    ours = seconds(encode)
    report(
        f"Double validation of Target on {name}, {frame.height:,} rows × {len(columns)} columns",
        duration(ours),
        f"category_encoders {duration(peer)} (one model fold × {FOLDS})",
        f"{peer / ours:.0f}×",
    )


def run():
    if (datasets.FOLDER / "datasets.toml").exists():
        for name in ("telecom", "adult", "employee", "promotion", "kick"):
            frame, entry = datasets.load(name)
            measure(name, frame, entry["target"], entry["categorical"])
    frame = orders(50_000)
    measure("orders with up to 36,000 levels", frame, "returned", frame.columns[:8])
