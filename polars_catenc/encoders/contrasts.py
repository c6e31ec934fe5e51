"""Contrast codings: k levels become k - 1 columns, and unseen levels a row of zeros."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
lazy import numpy as np
lazy from scipy.linalg import eigh_tridiagonal

from polars_catenc.encoders.base import LevelCoding
from polars_catenc.encoders.registry import register


@dataclass(frozen=True, repr=False)
class Contrast(LevelCoding):
    """Replace a column of k levels by k - 1 contrasts. Unseen levels get a row of zeros.

    Unless an Enum or `levels` lists the levels, the call runs one query to find them.

    Examples
    --------
    >>> pl.DataFrame({"x": list("abc")}).catenc.contrast_encode("x", coding="helmert").rows()
    [(-1.0, -1.0), (1.0, -1.0), (0.0, 2.0)]
    """

    def labels(self, levels: Sequence[str]) -> Sequence[str]:
        return [str(column) for column in range(len(levels) - 1)]

    def expand(self, code: pl.Expr, count: int) -> Sequence[pl.Expr]:
        if count < 2:
            return []
        return [column.fill_null(0) for column in self.contrasts(code, count)]

    @abstractmethod
    def contrasts(self, i: pl.Expr, k: int) -> Sequence[pl.Expr]:
        """The columns for level i of k."""


@register
@dataclass(frozen=True, repr=False)
class Sum(Contrast):
    """Contrasts that set each level against the mean of all levels."""

    def contrasts(self, i: pl.Expr, k: int) -> Sequence[pl.Expr]:
        return [(i == j).cast(pl.Int8) - (i == k - 1).cast(pl.Int8) for j in range(k - 1)]


@register
@dataclass(frozen=True, repr=False)
class Helmert(Contrast):
    """Contrasts that set each level against the mean of the levels before it."""

    def contrasts(self, i: pl.Expr, k: int) -> Sequence[pl.Expr]:
        return [j * (i == j).cast(pl.Int32) - (i < j).cast(pl.Int32) for j in range(1, k)]


@register
@dataclass(frozen=True, repr=False)
class BackwardDifference(Contrast):
    """Contrasts that set each level against the one before it."""

    def contrasts(self, i: pl.Expr, k: int) -> Sequence[pl.Expr]:
        return [j / k - (i < j).cast(pl.Float64) for j in range(1, k)]


@register
@dataclass(frozen=True, repr=False)
class Polynomial(Contrast):
    """Orthonormal linear, quadratic and higher trends over equally spaced levels."""

    def contrasts(self, i: pl.Expr, k: int) -> Sequence[pl.Expr]:
        # The three-term recurrence loses all accuracy by 60 levels; its eigenvectors do not.
        j = np.arange(1.0, k)
        _, trends = eigh_tridiagonal(
            np.zeros(k), j / 2 * np.sqrt((k * k - j * j) / (4 * j * j - 1))
        )
        trends *= np.sign(trends[0])
        return [pl.lit(trend.tolist()).list.get(i) for trend in trends[1:]]
