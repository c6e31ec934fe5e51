"""Schemes in which a row sees the rows before it, in an order that is not time."""

from dataclasses import dataclass

import polars as pl

from polars_catenc.hashing import scramble
from polars_catenc.schemes.base import Rows, Timeline


@dataclass(frozen=True, kw_only=True)
class Ordered(Timeline):
    """Encode each row from the rows before it in a seeded permutation. The first row gets null.

    Parameters
    ----------
    repeats
        Average the values from this many permutations, at most 5.
    """

    repeats: int = 1  # type: ignore[misc]

    def clock(self, rows: Rows, repeat: int) -> pl.Expr:
        return scramble(rows.number, "order", rows.seed, repeat)


@dataclass(frozen=True)
class Classic(Timeline):
    """`folds=None` for CatBoost and LeaveOneOut, whose prior then comes from all the rows."""

    earlier_only: bool
    leaks = True

    def clock(self, rows: Rows, repeat: int) -> pl.Expr:
        return rows.number

    def level_sees(self, statistic: pl.Expr, degree: int) -> pl.Expr:
        return (statistic.cum_sum() if self.earlier_only else statistic.sum()) - statistic

    def overall_sees(self, statistic: pl.Expr, degree: int) -> pl.Expr:
        return statistic.sum()
