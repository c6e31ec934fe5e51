"""The two fits of `GLMM`. Each step costs one pass over the levels, whatever the number of rows."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from polars_catenc.encoders.base import LevelArrays
from polars_catenc.matrices import Floats

_LOG_RATIO_LIMIT = 25.0
_MOST_STEPS = 500
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(12)
_NODE_WEIGHTS /= _NODE_WEIGHTS.sum()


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
        return np.zeros(len(means))
    log_ratio = high if slope(high) <= 0 else brentq(slope, low, high)
    precision, deviation = precision_and_deviation(log_ratio)
    return np.asarray(np.exp(log_ratio) * precision * deviation)


def logistic(levels: LevelArrays) -> Floats:
    """Variational Bayes, with the priors N(0, 2²) on the intercept and N(0, 1) on ln τ.

    Each round takes a Newton step on the means, then updates the variances.
    """
    # Levels with the same counts have the same effect, and most small levels do.
    pairs, pair_of_level, copies = np.unique(
        levels.weight + 1j * levels.mean, return_inverse=True, return_counts=True
    )
    n, ones = pairs.real, pairs.real * pairs.imag
    intercept, effect = logit(copies @ ones / (copies @ n)), np.zeros(len(n))
    log_inverse_variance, uncertainty = 0.0, np.zeros(len(n))
    for _ in range(_MOST_STEPS):
        inverse_variance = np.exp(log_inverse_variance)
        p = expit(intercept + effect + np.outer(_NODES, np.sqrt(uncertainty)))
        curvature, score = n * (_NODE_WEIGHTS @ (p * (1 - p))), ones - n * (_NODE_WEIGHTS @ p)
        precision = curvature + inverse_variance
        trust, penalised = curvature / precision, score - effect * inverse_variance
        shift = (copies @ (score - trust * penalised) - intercept / 4) / (
            copies @ (curvature * (1 - trust)) + 1 / 4
        )
        step = np.clip((penalised - curvature * shift) / precision, -1, 1)
        intercept, effect = intercept + np.clip(shift, -1, 1), effect + step
        uncertainty = 1 / precision + 1 / (copies @ curvature + 1 / 4)

        spread = inverse_variance * (copies @ effect**2)
        doubt = 1 / (1 + 2 * (spread + copies @ (1 - trust)))
        excess = spread + log_inverse_variance / 2 - copies @ trust - doubt
        log_inverse_variance -= np.clip(excess / (max(spread, copies @ trust) + 1 / 2), -1, 1)
        if np.abs(step).max() < 1e-10:
            break
    return np.asarray(effect[pair_of_level])
