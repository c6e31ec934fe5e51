"""How much each column tells of the target, measured on rows that its statistics did not see."""

from typing import Any

import numpy as np
import polars as pl

from polars_catenc.auto.sample import Sample
from polars_catenc.encoders import WOE
from polars_catenc.encoders.centred import Centred
from polars_catenc.engine import Request
from polars_catenc.matrices import Floats
from polars_catenc.sources import Source


def signals(source: Source, request: Request, size: int) -> pl.DataFrame:
    """Each feature's `signal` and `information_value`, from at most `size` rows."""
    sample = Sample(source, request, size)
    keys: list[Any] = [f.key.tokens or f.key.columns for f in request.features]
    y, signal, information = sample.responses, [None] * len(keys), [None] * len(keys)
    if (y != y[:, :1]).any():
        deviations = y - y.mean(axis=1, keepdims=True)
        signal = [r2 for v in sample.values(Centred(), keys) for r2 in _explained(v, deviations)]
        if len(y) == 1 and np.isin(y, (0, 1)).all():
            # Σ(share of positives - share of negatives) · WOE, taken row by row.
            shares = y[0] / y.sum() - (1 - y[0]) / (1 - y).sum()
            information = [iv for woe in sample.values(WOE(), keys) for iv in woe[0] @ shares]
    figures = {"signal": signal, "information_value": information}
    return pl.DataFrame(figures, dict.fromkeys(figures, pl.Float64))


def _explained(values: Floats, deviations: Floats) -> Floats:
    errors = deviations[:, None, :] - values
    share: Floats = 1 - (errors**2).sum(axis=(0, 2)) / (deviations**2).sum()
    return share
