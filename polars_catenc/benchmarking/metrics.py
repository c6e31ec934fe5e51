"""How predictions are scored: by the task's own metric, or by a scikit-learn scorer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from polars_catenc.benchmarking.dataset import Dataset
from polars_catenc.benchmarking.models import Learner
from polars_catenc.benchmarking.scores import METRICS, combined, score
from polars_catenc.errors import CatencError
from polars_catenc.matrices import Floats


@dataclass(frozen=True)
class Metric:
    """AUC or R². Ours are faster than scikit-learn's, and a cell takes 31 scores."""

    data: Dataset
    given = None

    def __str__(self) -> str:
        return METRICS[self.data.task]

    def __call__(self, y: Floats, predicted: Floats) -> float:
        return score(self.data.task, y, predicted)

    def combined(self, predictions: list[Floats]) -> Floats:
        return combined(self.data.task, predictions)


class Scorer:
    """A scorer takes a model and its rows, so it gets a model whose rows are the predictions."""

    def __init__(self, given: Any, data: Dataset, model: Learner) -> None:
        if not (isinstance(given, str) or callable(given)):
            raise CatencError(f"metric must be a scikit-learn scorer or its name, not {given!r}.")
        self.given, self.model = given, _Quantities()
        if data.task != "regression":
            self.model = (_Margins if model.gives_margins else _Probabilities)(data.classes)
        y = data.y[data.splits.training :]
        perfect = 1.0 * (y[:, None] == np.arange(data.classes) if data.task == "multiclass" else y)
        try:
            self.scorer = get_scorer(given)
            float(self.scorer(self.model, perfect - 0.5 * model.gives_margins, y))
        except (ValueError, TypeError, AttributeError) as error:
            raise CatencError(
                f"metric={self} cannot score this model on a {data.task} target. Give the name of "
                f"a scikit-learn scorer, or wrap a metric in make_scorer. It said: {error}"
            ) from error

    def __str__(self) -> str:
        given = self.given
        return given if isinstance(given, str) else getattr(given, "__name__", repr(given))

    def __call__(self, y: Floats, predicted: Floats) -> float:
        """NaN where it is undefined, as on a fold that lacks a class."""
        try:
            return float(self.scorer(self.model, predicted, y))
        except ValueError:
            return float("nan")

    def combined(self, predictions: list[Floats]) -> Floats:
        return np.asarray(np.mean(predictions, 0))


class _Quantities(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    def predict(self, predicted: Floats) -> Floats:
        return predicted


class _Classes(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, classes: int) -> None:
        self.classes, self.classes_ = classes, np.arange(classes)


class _Probabilities(_Classes):
    def predict_proba(self, predicted: Floats) -> Floats:
        return predicted if predicted.ndim == 2 else np.column_stack([1 - predicted, predicted])

    def predict(self, predicted: Floats) -> Any:
        return self.predict_proba(predicted).argmax(1)


class _Margins(_Classes):
    def decision_function(self, predicted: Floats) -> Floats:
        return predicted

    def predict(self, predicted: Floats) -> Any:
        return predicted.argmax(1) if predicted.ndim == 2 else (predicted > 0).astype(np.int64)
