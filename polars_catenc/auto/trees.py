"""Small boosted models, which stand in for the one that the user will train."""

from typing import Any

import lightgbm
import numpy as np

from polars_catenc.auto.sample import Sample, Split
from polars_catenc.matrices import Floats

_ROUNDS, _MOST_ROUNDS = 30, 150
_SETTINGS = {
    "learning_rate": 0.2,
    "num_leaves": 15,
    "deterministic": True,
    "force_col_wise": True,
    # One thread adds up in the same order everywhere.
    "num_threads": 1,
    "verbosity": -1,
}
# Smaller trees would gain from features that the user's model finds unaided.
_JUDGING = _SETTINGS | {
    "learning_rate": 0.1,
    "num_leaves": 31,
    "max_bin": 63,
    "early_stopping_round": 8,
}


def predictions(sample: Sample, values: Floats) -> Floats:
    """Each response out of fold, from its own `values`, in the shape of one more feature."""
    predicted, splits = np.zeros_like(sample.responses), sample.splits()
    for y, x, out in zip(sample.responses, values, predicted, strict=True):
        labelled = ~np.isnan(y)
        if not labelled.any() or not (spread := y[labelled].std()):
            continue
        # LightGBM holds labels and weights in 32 bits, and takes tiny values for zero.
        y = np.nan_to_num((y - y[labelled].mean()) / spread)
        x = np.column_stack([*(x / spread), *sample.context])
        weights = sample.weights / sample.weights.mean()
        for seen, held in splits:
            if (seen := labelled & seen).any() and held.any():
                rows = lightgbm.Dataset(x[seen], y[seen], weight=weights[seen])
                out[held] = lightgbm.train(_SETTINGS, rows, _ROUNDS).predict(x[held], num_threads=1)
    return predicted[:, None, :]


def losses(x: Floats, y: Floats, weights: Floats, split: Split) -> Floats:
    """Each held-out row's weighted loss under the model, and then under the mean alone.

    It is the log loss for a response of 0 and 1, and else the squared error in variances.
    """
    seen, held = (mask & ~np.isnan(y) for mask in split)
    found = np.zeros((2, len(y)))
    if not (seen.any() and held.any() and y[seen].std()):
        return found[:, split.held]
    binary = bool(np.isin(y[seen | held], (0, 1)).all())
    y = y if binary else (y - y[seen].mean()) / y[seen].std()
    settings = _JUDGING | {"objective": "binary" if binary else "l2"}
    rows, judges = (lightgbm.Dataset(x[m], y[m], weight=weights[m]) for m in (seen, held))
    model = lightgbm.train(settings, rows, _MOST_ROUNDS, [judges])

    def loss(predicted: Any) -> Any:
        errors = np.abs(y[held] - predicted)
        return weights[held] * (-np.log1p(-errors.clip(max=1 - 1e-12)) if binary else errors**2)

    guesses = model.predict(x[held], num_threads=1), np.average(y[seen], weights=weights[seen])
    found[:, held] = [*map(loss, guesses)]
    return found[:, split.held]
