"""The encoder of the target_encoding package."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_catenc.encoders import MEstimate
from polars_catenc.errors import CatencError, require_number
from polars_catenc.estimators.conversion import to_series
from polars_catenc.estimators.encoding import EncodingTransformer
from polars_catenc.estimators.folding import Job, read_folds
from polars_catenc.estimators.labels import TargetType
from polars_catenc.estimators.rows import Rows
from polars_catenc.matrices import Array
from polars_catenc.schemes import KFold, Scheme, Splits

type Split = tuple[Array, Array]


class TargetEncoder(EncodingTransformer):
    """Replace every column by (s + alpha·prior) / (n + alpha), for n rows with the target sum s.

    Parameters
    ----------
    alpha
        How many rows the prior is worth.
    max_unique
        A numeric column with more distinct values is cut into this many bins of equal width.
        None cuts none.
    split
        What a training row learns from. `[5]`: the other four of five folds. `[5, 3]`: the other
        two of three inner folds within its own fold, which is only 2/15 of the rows. `[]`: all
        rows, itself included, which leaks. A scikit-learn splitter may stand for a number.
    seed
        Fixes the folds.
    target_type
        As in `CatEncoder`.

    Examples
    --------
    >>> encoder = TargetEncoder(alpha=2)
    >>> train = encoder.transform_train([["a"], ["a"], ["b"], ["b"]], [1, 1, 0, 1])
    >>> encoder.transform_test([["a"], ["b"], ["unseen"]]).tolist()
    [[0.875], [0.625], [0.75]]
    """

    def __init__(
        self,
        alpha: float = 10,
        max_unique: int | None = 30,
        split: Sequence[Any] = (5,),
        *,
        seed: int = 0,
        target_type: TargetType = "auto",
    ) -> None:
        self.alpha = alpha
        self.max_unique = max_unique
        self.split = split
        self.seed = seed
        self.target_type = target_type

    def transform_train(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Any:
        """`fit_transform`, by its name in target_encoding."""
        return self.fit_transform(X, y, sample_weight, groups)

    def transform_test(self, X: Any) -> Any:
        """`transform`, by its name in target_encoding."""
        return self.transform(X)

    def _job(self, rows: Rows, features: list[str], categorical: list[str]) -> Job:
        return Job([smoothed_mean(features, self.alpha, self.max_unique)], self.seed)

    @property
    def _splitters(self) -> Sequence[Any]:
        return self.split if isinstance(self.split, list | tuple) else ()

    def _folds(self, rows: Rows) -> Scheme | None:
        split = self.split
        if not (isinstance(split, list | tuple) and len(split) <= 2 and all(map(_splits, split))):
            raise CatencError(
                "split must list up to two numbers of folds or scikit-learn splitters, "
                f"such as [5] or [5, 3], not {split!r}."
            )
        if len(split) < 2:
            return read_folds(split[0] if split else None, rows)
        outer, inner = (s if hasattr(s, "split") else _Seeded(KFold(s), self.seed) for s in split)
        return Splits(_Nested(outer, inner), group=rows.group)


def smoothed_mean(columns: Sequence[str], alpha: float, max_unique: int | None) -> MEstimate:
    require_number("alpha", alpha, least=0)
    return MEstimate(list(columns), m=alpha, max_unique=max_unique)


def _splits(entry: Any) -> bool:
    return not isinstance(entry, str) and (hasattr(entry, "split") or hasattr(entry, "__index__"))


@dataclass(frozen=True)
class _Seeded:
    """Our folds, as a scikit-learn splitter."""

    scheme: KFold
    seed: int

    def split(self, X: pl.DataFrame, y: Array, groups: Array | None = None) -> Iterator[Split]:
        units = np.arange(X.height)
        if groups is not None:
            ranks = to_series("groups", groups).rank("dense").fill_null(0)
            units = np.unique(ranks, return_inverse=True)[1]
        places = pl.DataFrame({"place": np.unique(units)})
        ids = places.select(self.scheme.deal(pl.col("place"), self.seed, 0)).to_numpy()[units, 0]
        for fold in np.unique(ids):
            yield np.flatnonzero(ids != fold), np.flatnonzero(ids == fold)


@dataclass(frozen=True)
class _Nested:
    """The `inner` splits of each test set of the `outer` ones."""

    outer: Any
    inner: Any

    def split(self, X: pl.DataFrame, y: Array, groups: Array | None = None) -> Iterator[Split]:
        for _, part in self.outer.split(X, y, groups):
            within = None if groups is None else groups[part]
            for train, test in self.inner.split(X[part], y[part], within):
                yield part[train], part[test]
