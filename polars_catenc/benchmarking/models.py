"""Trains one fold's model, and predicts with it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from polars_catenc.benchmarking.dataset import Dataset, Task
from polars_catenc.errors import CatencError
from polars_catenc.matrices import Floats

Predict = Callable[[Floats], Floats]
"""Gives a number for each row, or for a multiclass target one for each row and class."""

_OBJECTIVES = {
    "binary": {"objective": "binary", "metric": "binary_logloss"},
    "multiclass": {"objective": "multiclass", "metric": "multi_logloss"},
    "regression": {"objective": "regression", "metric": "l2"},
}


class Rows(NamedTuple):
    x: Floats
    y: Floats


@dataclass(frozen=True)
class Boosting:
    """LightGBM, stopped when the fold's validation rows have not improved for `patience` rounds."""

    rate: float = 0.1
    patience: int = 30
    by_auc: bool = True
    """Whether a binary model is judged by its AUC, which stops it before it is calibrated."""
    gives_margins = False

    def __str__(self) -> str:
        return f"LightGBM at learning rate {self.rate}"

    def check(self, task: Task) -> None:
        """It takes every task."""

    def train(self, data: Dataset, train: Rows, valid: Rows, categories: Sequence[int]) -> Predict:
        settings = {
            **_OBJECTIVES[data.task],
            **({"metric": "auc"} if data.task == "binary" and self.by_auc else {}),
            "num_class": data.classes if data.task == "multiclass" else 1,
            "learning_rate": self.rate,
            "early_stopping_round": self.patience,
            "seed": data.splits.seeds[0] % 2**31,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        origin, unit = _scale(train.y) if data.task == "regression" else (0.0, 1.0)
        train, valid = (Rows(x, (y - origin) / unit) for x, y in (train, valid))
        rows = lightgbm.Dataset(*train, categorical_feature=list(categories))
        booster = lightgbm.train(settings, rows, 5_000, valid_sets=[rows.create_valid(*valid)])
        return lambda x: origin + unit * np.asarray(booster.predict(x))


def _scale(y: Floats) -> tuple[float, float]:
    """LightGBM holds labels in 32 bits, so any that would not survive that are standardised."""
    mean, spread = float(y.mean()), float(y.std())
    survives = 1e-6 < spread < 1e12 and abs(mean) < 1e3 * spread
    return (0.0, 1.0) if survives else (mean, spread or 1.0)


@dataclass(frozen=True)
class Estimator:
    """A scikit-learn model, of which each fold trains a copy."""

    model: Any

    def __str__(self) -> str:
        return one_line(self.model)

    @property
    def gives_margins(self) -> bool:
        """Whether it scores classes by something other than their probabilities."""
        return hasattr(self.model, "decision_function") and not hasattr(self.model, "predict_proba")

    def check(self, task: Task) -> None:
        model = self.model
        if isinstance(model, type) or not hasattr(model, "__sklearn_tags__"):
            raise CatencError(
                f"model must be a scikit-learn estimator, such as Ridge(), not {model!r}."
            )
        if is_classifier(model) == (task == "regression"):
            kind = "regressor" if task == "regression" else "classifier"
            raise CatencError(
                f"The task is {task}, so the model must be a {kind}, which {self} is not. "
                "Integers are classes only if there are two, or classes= lists them."
            )

    def train(self, data: Dataset, train: Rows, valid: Rows, categories: Sequence[int]) -> Predict:
        model = seeded_copy(self.model, data.seed)
        if not get_tags(model).input_tags.allow_nan:
            model = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), model)
        model = make_pipeline(FunctionTransformer(_finite), model)
        model.fit(*train)
        if data.task == "regression":
            return lambda x: np.asarray(model.predict(x)).reshape(-1)

        def predict(x: Floats) -> Floats:
            if hasattr(model, "predict_proba"):
                known = model.predict_proba(x)
            elif hasattr(model, "decision_function"):
                known = model.decision_function(x)
                known = known if known.ndim == 2 else np.column_stack([-known, known])
            else:
                known = model.predict(x)[:, None] == model.classes_
            scores = np.zeros((len(x), data.classes))
            scores[:, model.classes_] = known
            return scores[:, 1] if data.task == "binary" else scores

        return predict


def one_line(estimator: Any) -> str:
    return " ".join(repr(estimator).split())


def seeded_copy(estimator: Any, seed: int) -> Any:
    """An unseeded one would add its own noise to every comparison."""
    copy = clone(estimator)
    unseeded = [n for n, v in copy.get_params().items() if "random_state" in n and v is None]
    return copy.set_params(**dict.fromkeys(unseeded, seed % 2**32))


def _finite(x: Floats) -> Floats:
    """scikit-learn refuses infinity, such as a ratio to zero, so that counts as missing."""
    return np.where(np.isinf(x), np.nan, x)


Learner = Boosting | Estimator
PUBLISHED = Boosting(rate=0.02, patience=100)
