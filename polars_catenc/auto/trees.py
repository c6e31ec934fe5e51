"""What a small boosted model learns from the columns alone, and the frame's other numbers."""

import lightgbm
import numpy as np

from polars_catenc.auto.sample import Sample
from polars_catenc.matrices import Floats

_ROUNDS = 30
_SETTINGS = {
    "learning_rate": 0.2,
    "num_leaves": 15,
    "deterministic": True,
    "force_col_wise": True,
    # One thread adds up in the same order everywhere.
    "num_threads": 1,
    "verbosity": -1,
}


def predictions(sample: Sample, values: Floats) -> Floats:
    """Each response out of fold, from its own `values`, in the shape of one more feature."""
    predicted = np.zeros_like(sample.responses)
    for y, x, out in zip(sample.responses, values, predicted, strict=True):
        labelled = ~np.isnan(y)
        if not labelled.any() or not (spread := y[labelled].std()):
            continue
        # LightGBM holds labels and weights in 32 bits, and takes tiny values for zero.
        y = np.nan_to_num((y - y[labelled].mean()) / spread)
        x = np.column_stack([*(x / spread), *sample.context])
        weights = sample.weights / sample.weights.mean()
        for held in (sample.folds == fold for fold in np.unique(sample.folds)):
            if (seen := labelled & ~held).any():
                rows = lightgbm.Dataset(x[seen], y[seen], weight=weights[seen])
                out[held] = lightgbm.train(_SETTINGS, rows, _ROUNDS).predict(x[held], num_threads=1)
    return predicted[:, None, :]
