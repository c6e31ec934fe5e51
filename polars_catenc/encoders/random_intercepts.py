"""The two fits of `GLMM`. Each step costs one pass over the levels, whatever the number of rows."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit, logit

from polars_catenc.encoders.base import LevelArrays

Floats = NDArray[np.float64]

_LOG_RATIO_LIMIT = 25.0
_VARIANCE_LIMITS = (1e-10, 25.0)
_MOST_STEPS = 200


def gaussian(levels: LevelArrays) -> Floats:
    """Solve the REML equation for the ratio of the variance between levels to that within."""
    means = levels.mean - levels.mean.mean()
    freedom, within = levels.rows.sum() - 1, levels.residual.sum()

    def precision_and_deviation(log_ratio: float) -> tuple[Floats, Floats]:
        precision = levels.weight / (1 + np.exp(log_ratio) * levels.weight)
        return precision, means - (precision * means).sum() / precision.sum()

    def slope(log_ratio: float) -> float:
        precision, deviation = precision_and_deviation(log_ratio)
        pull, total = precision * deviation, precision.sum()
        gain = freedom * (pull**2).sum() / (within + (pull * deviation).sum())
        return float(total - (precision**2).sum() / total - gain)

    low, high = -_LOG_RATIO_LIMIT, _LOG_RATIO_LIMIT
    if slope(low) >= 0:
        return np.zeros_like(means)
    log_ratio = high if slope(high) <= 0 else brentq(slope, low, high)
    precision, deviation = precision_and_deviation(log_ratio)
    return np.asarray(np.exp(log_ratio) * precision * deviation)


def logistic(levels: LevelArrays) -> Floats:
    """Newton steps on the intercept and the effects, each followed by a new variance."""
    # Levels with the same counts have the same effect, and most small levels do.
    pairs, pair_of_level, copies = np.unique(
        levels.weight + 1j * levels.mean, return_inverse=True, return_counts=True
    )
    n, ones = pairs.real, pairs.real * pairs.imag
    intercept, effect, variance = logit(copies @ ones / (copies @ n)), np.zeros(len(n)), 1.0
    for _ in range(_MOST_STEPS):
        p = expit(intercept + effect)
        curvature, score = n * p * (1 - p), ones - n * p
        precision = curvature + 1 / variance
        trust, penalised = curvature / precision, score - effect / variance
        shift = copies @ (score - trust * penalised) / (copies @ (curvature * (1 - trust)))
        step = np.clip((penalised - curvature * shift) / precision, -1, 1)
        intercept, effect = intercept + np.clip(shift, -1, 1), effect + step
        variance = np.clip(copies @ effect**2 / (copies @ trust), *_VARIANCE_LIMITS)
        if np.abs(step).max() < 1e-11:
            break
    return np.asarray(effect[pair_of_level])
