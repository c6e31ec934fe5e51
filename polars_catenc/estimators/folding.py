"""Cross-fits training rows, under our schemes or along the splits of a scikit-learn splitter."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.model_selection import check_cv

from polars_catenc.api import fit, fit_encode
from polars_catenc.encoders.base import Encoder
from polars_catenc.errors import CatencError, DataError
from polars_catenc.estimators.conversion import Array, subset
from polars_catenc.estimators.rows import Rows
from polars_catenc.fitted import fitting
from polars_catenc.fitted.encoder import FittedEncoder
from polars_catenc.plan.request import as_scheme, is_supervised
from polars_catenc.plan.source import Source
from polars_catenc.schemes import KFold, Scheme
from polars_catenc.schemes.base import MOST_REPEATS
from polars_catenc.schemes.folds import LEAVE_ONE_OUT, is_leave_one_out

Split = tuple[Array, Array]
"""The positions of the rows to learn from, and of those to encode."""


@dataclass(frozen=True)
class Splits:
    """A scikit-learn splitter, in the place of a scheme."""

    splitter: Any

    def of(self, rows: Rows) -> Iterator[Split]:
        y = rows.values(rows.targets[0]) if rows.targets else None
        groups = {} if rows.group is None else {"groups": rows.values(rows.group)}
        positions = np.arange(rows.frame.height)
        for train, test in self.splitter.split(rows.X, y, **groups):
            yield positions[train], positions[test]


Folds = Scheme | Splits | None
"""None leaves the choice to each encoder."""


def read_folds(folds: Any, rows: Rows) -> Folds:
    """An estimator's `folds` with the groups, if any."""
    if not isinstance(folds, str) and (hasattr(folds, "split") or isinstance(folds, Iterable)):
        return Splits(check_cv(folds))
    scheme = None if isinstance(folds, str) and folds == "auto" else as_scheme(folds)
    if rows.group is None:
        return scheme
    scheme = scheme or KFold()
    if not isinstance(scheme, KFold) or scheme.group is not None:
        raise CatencError(
            f"groups cannot be used with folds={folds!r}. "
            "Give a number of folds, a KFold without group=, or a scikit-learn splitter."
        )
    return replace(scheme, group=rows.group)


@dataclass(frozen=True)
class Job:
    """The arguments of `fit` and `fit_encode` that do not come from the rows."""

    encoders: Sequence[Encoder]
    seed: int
    positive: Any = None
    classes: Sequence[Any] | None = None

    def _arguments(self, rows: Rows, scheme: Scheme | None) -> dict[str, Any]:
        return {
            "target": rows.targets,
            "weight": rows.weight,
            "folds": scheme or ...,
            "seed": self.seed,
            "positive": self.positive,
            "classes": self.classes,
        }

    def fit(self, rows: Rows, folds: Folds) -> FittedEncoder:
        if isinstance(folds, Splits):
            rows, folds = rows.without_group(), None
        return fit(rows.frame, self.encoders, **self._arguments(rows, folds))

    def cross_fit(self, rows: Rows, folds: Folds) -> tuple[pl.DataFrame, FittedEncoder]:
        """The encoded rows, with any columns that `rows` has beyond X, and the encoder."""
        if not isinstance(folds, Splits):
            return fit_encode(rows.frame, self.encoders, **self._arguments(rows, folds))
        ids = _fold_ids(folds.of(rows), rows.frame.height)
        if ids is None:
            _refuse_leave_one_out(folds.of(rows), rows.frame.height)
            fitted = self.fit(rows, folds)
            return along_splits(fitted, rows, folds.of(rows)), fitted
        rows, name = rows.without_group().with_column("fold id", ids)
        return self.cross_fit(rows, as_scheme(name))


def _fold_ids(splits: Iterable[Split], height: int) -> Array | None:
    """Each row's fold, if every fold learns from just the others. One pass then does them all."""
    ids, fold = np.full(height, -1), None
    for fold, (train, test) in enumerate(splits):
        covered = np.bincount(np.concatenate([train, test]), minlength=height)
        if (covered != 1).any() or (ids[test] >= 0).any():
            return None
        ids[test] = fold
    if fold is None:
        raise DataError("folds gave no splits. If it is a generator, make a list of it.")
    return ids if (ids >= 0).all() else None


def _refuse_leave_one_out(splits: Iterable[Split], height: int) -> None:
    times, sizes = np.zeros(height), []
    for train, test in splits:
        if not np.isin(test, train).any():
            times[test] += 1
            sizes += [len(test)] * (len(train) + len(test) == height)
        if times.sum() > MOST_REPEATS * height:
            raise CatencError(
                f"These splits encode each row over {MOST_REPEATS} times, whose average amounts to "
                "leave-one-out: a model could read a row's label from it. Use fewer repeats."
            )
    repeats = max(round(sum(sizes) / height), 1)
    folds = pl.lit(pl.Series(sizes[::repeats], dtype=pl.Float64))
    if pl.select(is_leave_one_out(folds, repeats)).item():
        raise DataError(LEAVE_ONE_OUT)


def along_splits(fitted: FittedEncoder, rows: Rows, splits: Iterable[Split]) -> pl.DataFrame:
    """Each row's mean over the splits that encode it, or null. `fitted` does the rest."""
    state, frame = fitted.state, rows.frame
    names = [n for f, names in state.names.items() if is_supervised(f.encoder) for n in names]
    total, count = np.zeros((2, frame.height, len(names)))
    # A level that a split lacks is no error, as within our own folds.
    lenient = [
        replace(f, encoder=replace(f.encoder, unseen="prior")) if f.encoder.unseen == "error" else f
        for f in state.request.features
        if is_supervised(f.encoder)
    ]
    request = replace(state.request, features=tuple(lenient))
    for train, test in splits if names else ():
        encoded = fitting.fit(Source(frame[train]), request).transform(frame[test])
        values = subset(encoded, names).to_numpy().astype(float)
        np.add.at(total, test, np.nan_to_num(values))
        np.add.at(count, test, ~np.isnan(values))
    means = np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0)
    columns = fitted.transform(frame).to_dict()
    for name, mean in zip(names, means.T, strict=True):
        columns[name] = pl.Series(mean, nan_to_null=True).cast(columns[name].dtype)
    return pl.DataFrame(columns)
