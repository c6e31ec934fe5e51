"""Ensembles whose members each train on their own draw from the levels' posteriors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed

from polars_catenc.errors import (
    CatencError,
    SchemaError,
    require_choice,
    require_columns,
    require_number,
)
from polars_catenc.estimators.base import TableEstimator
from polars_catenc.estimators.bayesian_encoder import BayesianTargetEncoder, bayesian_job
from polars_catenc.estimators.conversion import (
    as_table,
    categorical_columns,
    subset,
    to_array,
)
from polars_catenc.estimators.encoding import bookkeeping_columns, with_history_filled
from polars_catenc.estimators.folding import read_folds
from polars_catenc.estimators.labels import read_classes, read_numbers, require_target
from polars_catenc.estimators.posteriors import Draws, Posterior, posterior_means
from polars_catenc.estimators.rows import Rows
from polars_catenc.matrices import Array

Voting = Literal["hard", "soft"]
Features = Literal["auto"] | Sequence[str] | Sequence[int] | Sequence[bool]


class _Ensemble(MetaEstimatorMixin, TableEstimator, ABC):  # type: ignore[misc]
    def __init__(
        self,
        estimator: Any,
        encoder: BayesianTargetEncoder | None = None,
        n_estimators: int = 10,
        *,
        n_jobs: int | None = None,
        seed: int = 0,
    ) -> None:
        self.estimator = estimator
        self.encoder = encoder
        self.n_estimators = n_estimators
        self.n_jobs = n_jobs
        self.seed = seed

    @abstractmethod
    def _read_target(self, y: Any, encoder: BayesianTargetEncoder) -> tuple[Array, Array]:
        """The target as the encoder takes it, and as the members do."""

    def fit(
        self,
        X: Any,
        y: Any,
        categorical_feature: Features = "auto",
        sample_weight: Any = None,
        groups: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Aggregate once, then train each member on the other columns followed by its own draws.

        Parameters
        ----------
        categorical_feature
            The columns to encode, as names, positions or a mask. "auto" takes the text and
            categorical ones, or if X has none, those that hold only whole numbers.
        sample_weight
            For the encoder and the members.
        groups
            Rows of one group share a fold.
        **fit_params
            For each member's `fit`, as they are.
        """
        require_target(self, y)
        require_number("n_estimators", self.n_estimators, least=1, whole=True)
        require_number("seed", self.seed, least=0, whole=True)
        if not isinstance(self.encoder, BayesianTargetEncoder | None):
            raise CatencError(f"encoder must be a BayesianTargetEncoder, not {self.encoder!r}.")
        options = clone(self.encoder or BayesianTargetEncoder())
        options.set_params(seed=self.seed, sample=False)
        table = as_table(X)
        frame = self._read_training(table)
        target, labels = self._read_target(y, options)
        rows = Rows.of(frame, target, sample_weight, groups)
        folds = read_folds(options.folds, rows)
        reserved = bookkeeping_columns(folds)
        categorical = _chosen(categorical_feature, table, frame, reserved)
        self.categorical_ = np.isin(frame.columns, categorical)
        self._unused = reserved - set(categorical)
        self._others = [name for name in frame.columns if name not in {*reserved, *categorical}]
        self.encoder_, draws = None, None
        if categorical:
            job = bayesian_job(options, categorical, rows.y, Posterior)
            encoded, self.encoder_ = job.cross_fit(rows, folds)
            draws = Draws(self.encoder_, frame, with_history_filled(self.encoder_, frame, encoded))
        if rows.weight is not None:
            fit_params["sample_weight"] = rows.values(rows.weight).astype(float)
        others = self._other_columns(frame)
        self.estimators_ = Parallel(n_jobs=self.n_jobs)(
            delayed(self._member(number).fit)(
                np.hstack([others, draws.of(number)]) if draws else others.copy(),
                labels,
                **fit_params,
            )
            for number in range(self.n_estimators)
        )
        return self

    @property
    def _splitters(self) -> Sequence[Any]:
        return [getattr(self.encoder, "folds", None)]

    def _member(self, number: int) -> Any:
        """A copy of the estimator, seeded wherever the user has not."""
        member, random = clone(self.estimator), np.random.default_rng([self.seed, number])
        seeds = {
            name: int(random.integers(2**31))
            for name, value in sorted(member.get_params().items())
            if name.split("__")[-1] == "random_state" and value is None
        }
        return member.set_params(**seeds)

    def _other_columns(self, frame: pl.DataFrame) -> Array:
        if not self._others:
            return np.empty((frame.height, 0))
        return to_array(subset(frame, self._others))

    def _ask(self, method: str, X: Any) -> Iterator[Array]:
        """Each member's answer for the posterior means."""
        frame = self._read_new(X)
        features = self._other_columns(frame)
        if self.encoder_ is not None:
            means = posterior_means(self.encoder_, self.encoder_.transform(frame))
            features = np.hstack([features, means])
        parallel = Parallel(n_jobs=self.n_jobs, prefer="threads", return_as="generator")
        yield from parallel(delayed(getattr(m, method))(features) for m in self.estimators_)

    def _average(self, method: str, X: Any) -> Array:
        average: Array = np.asarray(sum(self._ask(method, X))) / len(self.estimators_)
        return average

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        return tags


def _chosen(features: Any, table: Any, frame: pl.DataFrame, reserved: set[str]) -> list[str]:
    """The columns that `categorical_feature` stands for, in the order of the frame."""
    names = frame.columns
    if isinstance(features, str) and features == "auto":
        typed = [name for name in categorical_columns(table, frame) if name not in reserved]
        return typed or [c.name for c in frame if c.name not in reserved and _is_whole(c)]
    several = isinstance(features, Iterable) and not isinstance(features, str)
    listed: list[Any] = list(features) if several else [features]
    if listed and all(isinstance(entry, bool | np.bool_) for entry in listed):
        if len(listed) != len(names):
            raise SchemaError(
                f"categorical_feature is a mask of {len(listed)}, but X has {len(names)} columns."
            )
        return [name for name, masked in zip(names, listed, strict=True) if masked]
    positions = range(-len(names), len(names))
    wanted = [names[e] if e in positions else e for e in listed]
    require_columns(wanted, names, "categorical_feature")
    return [name for name in names if name in wanted]


def _is_whole(column: pl.Series) -> bool:
    if column.dtype.is_float():
        return bool((column == column.round()).all())
    return column.dtype.is_integer() or column.dtype == pl.Boolean


def _members_have(method: str) -> Callable[[Any], bool]:
    return lambda ensemble: hasattr(ensemble.estimator, method)


class BayesianTargetRegressor(RegressorMixin, _Ensemble):  # type: ignore[misc]
    """The mean of regressors that each train on their own posterior draw, and predict from means.

    Parameters
    ----------
    estimator
        The regressor to copy.
    encoder
        A `BayesianTargetEncoder`, for its `dist`, `m`, `per`, `folds` and `handle_unknown`. By
        default the draws are cross-fitted on five folds.
    n_estimators
        The number of members.
    n_jobs
        How many of them work at once.
    seed
        Fixes the folds, the draws, and each `random_state` of the members that is None.

    Attributes
    ----------
    estimators_
        The fitted members.
    categorical_
        A mask of the columns that were encoded.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X, y = pl.DataFrame({"size": ["small", "large"] * 100}), [10, 30] * 100
    >>> BayesianTargetRegressor(Ridge(), n_estimators=3).fit(X, y).predict(X[:2]).round().tolist()
    [10.0, 30.0]
    """

    def _read_target(self, y: Any, encoder: BayesianTargetEncoder) -> tuple[Array, Array]:
        numbers = read_numbers(y)
        return numbers, numbers

    def predict(self, X: Any) -> Array:
        return self._average("predict", X)


class BayesianTargetClassifier(ClassifierMixin, _Ensemble):  # type: ignore[misc]
    """As `BayesianTargetRegressor`, for classes.

    Parameters
    ----------
    voting
        "hard" predicts the class that most members do, and "soft" that with the largest mean
        probability. A tie goes to the first class.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = pl.DataFrame({"sky": ["grey", "blue"] * 20}), ["wet", "dry"] * 20
    >>> model = BayesianTargetClassifier(LogisticRegression(), n_estimators=3).fit(X, y)
    >>> model.predict(X[:2]).tolist()
    ['wet', 'dry']
    """

    def __init__(
        self,
        estimator: Any,
        encoder: BayesianTargetEncoder | None = None,
        n_estimators: int = 10,
        voting: Voting = "hard",
        *,
        n_jobs: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(estimator, encoder, n_estimators, n_jobs=n_jobs, seed=seed)
        self.voting = voting

    def _read_target(self, y: Any, encoder: BayesianTargetEncoder) -> tuple[Array, Array]:
        require_choice("voting", self.voting, Voting)
        if self.voting == "soft" and not hasattr(self.estimator, "predict_proba"):
            raise CatencError(f"voting='soft' needs predict_proba, which {self.estimator!r} lacks.")
        require_choice(
            "A classifier's dist", encoder.dist, Literal["bernoulli", "multinomial", None]
        )
        self.classes_, codes = read_classes(y)
        if encoder.dist is None:
            encoder.set_params(dist="multinomial" if len(self.classes_) > 2 else "bernoulli")
        # The members get the user's labels, which options such as class_weight name.
        return codes, self.classes_[codes]

    @available_if(_members_have("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        return self._average("predict_proba", X)

    def predict(self, X: Any) -> Array:
        if self.voting == "soft":
            votes = self.predict_proba(X)
        else:
            votes = sum(np.reshape(p, (-1, 1)) == self.classes_ for p in self._ask("predict", X))
        labels: Array = self.classes_[np.argmax(votes, axis=1)]
        return labels
