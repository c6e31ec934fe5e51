"""Models that are nothing but the mean of target-encoded features."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin, RegressorMixin

from polars_catenc.errors import require_number
from polars_catenc.estimators.base import TableEstimator
from polars_catenc.estimators.conversion import as_table, subset
from polars_catenc.estimators.folding import Job
from polars_catenc.estimators.labels import read_classes, read_numbers, require_target
from polars_catenc.estimators.rows import Rows
from polars_catenc.estimators.target_encoder import smoothed_mean
from polars_catenc.fitted.encoder import FittedEncoder
from polars_catenc.matrices import Array


class _MeanOfEncodings(TableEstimator):
    def __init__(
        self, alpha: float = 10, max_unique: int | None = 30, used_features: int = 10
    ) -> None:
        self.alpha = alpha
        self.max_unique = max_unique
        self.used_features = used_features

    def _fit(
        self, X: pl.DataFrame, y: Array, sample_weight: Any, classes: list[int] | None = None
    ) -> None:
        require_number("used_features", self.used_features, least=1, whole=True)
        rows = Rows.of(X, y, sample_weight)
        if rows.weight is not None:
            # Rows that weigh nothing must not move the edges of the bins either.
            rows = replace(rows, frame=rows.frame.filter(rows.values(rows.weight) != 0))

        def fit(columns: list[str]) -> FittedEncoder:
            encoder = smoothed_mean(columns, self.alpha, self.max_unique)
            return Job([encoder], seed=0, classes=classes).fit(rows.with_features(columns), None)

        fitted, weights = fit(list(rows.features)), rows.values(rows.weight)
        spreads = np.array([_spread(values, weights) for values in _encode(fitted, rows.X)])
        # Rounded, so that the order of a sum cannot decide between equal features.
        ranking = np.argsort(-(spreads / (spreads.max() or 1)).round(12), kind="stable")
        used = ranking[: self.used_features]
        self.used_features_ = np.array(X.columns, dtype=object)[used]
        self.encoder_ = fit([rows.features[i] for i in used]) if len(used) < X.width else fitted

    def _mean(self, X: Any) -> Array:
        frame = self._read_new(X)
        mean: Array = np.mean(_encode(self.encoder_, frame), axis=0)
        return mean


def _encode(fitted: FittedEncoder, frame: pl.DataFrame) -> list[Array]:
    """For each feature, an array with a column for each class."""
    features = fitted.state.names
    encoded = fitted.transform(subset(frame, [feature.key.name for feature in features]))
    return [subset(encoded, names).to_numpy() for names in features.values()]


def _spread(values: Array, weights: Array | None) -> float:
    """The variance over the rows, added up over the classes."""
    deviations = values - np.average(values, axis=0, weights=weights)
    return float(np.average(deviations**2, axis=0, weights=weights).sum())


class TargetEncoderRegressor(RegressorMixin, _MeanOfEncodings):  # type: ignore[misc]
    """Predict the mean of the target-encoded features that vary the most in training.

    Parameters
    ----------
    alpha, max_unique
        As in `TargetEncoder`.
    used_features
        How many features to average.

    Attributes
    ----------
    used_features_
        Their names, from the largest spread down.

    Examples
    --------
    >>> model = TargetEncoderRegressor(alpha=0).fit([["a"], ["a"], ["b"]], [10, 20, 60])
    >>> model.predict([["a"], ["unseen"]]).tolist()
    [15.0, 30.0]
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        require_target(self, y)
        self._fit(self._read_training(as_table(X)), read_numbers(y), sample_weight)
        return self

    def predict(self, X: Any) -> Array:
        return self._mean(X)[:, 0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # weak features pull the mean towards the prior
        return tags


class TargetEncoderClassifier(ClassifierMixin, _MeanOfEncodings):  # type: ignore[misc]
    """As `TargetEncoderRegressor`, for the probability of each class.

    Examples
    --------
    >>> model = TargetEncoderClassifier(alpha=1).fit([["a"], ["b"]], ["no", "yes"])
    >>> model.predict([["b"]]).tolist(), model.predict_proba([["b"]]).tolist()
    (['yes'], [[0.25, 0.75]])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        require_target(self, y)
        frame = self._read_training(as_table(X))
        self.classes_, codes = read_classes(y)
        count = len(self.classes_)
        self._fit(frame, codes, sample_weight, None if count == 2 else list(range(count)))
        return self

    def predict_proba(self, X: Any) -> Array:
        mean = self._mean(X)
        return np.hstack([1 - mean, mean]) if len(self.classes_) == 2 else mean

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels
