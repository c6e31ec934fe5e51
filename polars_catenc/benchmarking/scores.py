"""The metrics, all of which are better when higher, and their noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from polars_catenc.benchmarking.dataset import Task
from polars_catenc.matrices import Floats, Integers

METRICS = {"binary": "AUC", "multiclass": "macro AUC", "regression": "R²"}


@dataclass(frozen=True)
class Scores:
    """What is kept of one encoder under one validation."""

    test: float
    """Of the fold models together."""
    test_by_fold: list[float]
    test_without_block: list[float]
    validation_by_fold: list[float]
    features: int
    encode_seconds: float
    train_seconds: float
    leaks: bool = False


def score(task: Task, y: Floats, predicted: Floats) -> float:
    """NaN if `y` has only one value."""
    if not len(y) or y.min() == y.max():
        return float("nan")
    if task == "regression":
        return float(1 - np.mean((y - predicted) ** 2) / y.var())
    if task == "binary":
        return _auc(y == 1, predicted)
    return float(np.mean([_auc(y == label, predicted[:, int(label)]) for label in np.unique(y)]))


def _auc(positive: np.ndarray, predicted: Floats) -> float:
    ones, zeros = positive.sum(), (~positive).sum()
    return float((rankdata(predicted)[positive].mean() - (ones + 1) / 2) / zeros)


def combined(task: Task, predictions: list[Floats]) -> Floats:
    return np.asarray(np.mean([rankdata(p) if task == "binary" else p for p in predictions], 0))


def without_each_block(
    metric: Callable[[Floats, Floats], float], y: Floats, predicted: Floats, blocks: Integers
) -> list[float]:
    return [metric(y[blocks != b], predicted[blocks != b]) for b in np.unique(blocks)]


def standard_error(scores: Scores, other: Scores | None = None) -> float:
    """Of a test score, or of its difference from another on the same rows. NaN if unknown.

    It adds the variance from the choice of test rows (a jackknife over blocks of them) to that
    from training (the spread of the fold models).
    """
    blocks, folds = np.array(scores.test_without_block), np.array(scores.test_by_fold)
    if other is not None:
        blocks, folds = blocks - other.test_without_block, folds - other.test_by_fold
    return float(np.sqrt((len(blocks) - 1) * blocks.var() + folds.var(ddof=1) / len(folds)))
