"""Schemes that split the rows into folds."""

from dataclasses import KW_ONLY, dataclass

import polars as pl

from polars_catenc.errors import CatencError, require_number
from polars_catenc.hashing import scramble, u64
from polars_catenc.schemes.base import Partition

# docs/leakage.md has the measurements behind these limits.
_MOST_FOLDS = 10_000
_FEW_FOLDS, _FEW_FOLDS_IN_ALL_REPEATS, _FEW_ROWS = 10, 25, 20
LEAVE_ONE_OUT = (
    f"These folds amount to leave-one-out: there are many, with under {_FEW_ROWS} rows each (times "
    "the repeats), so a model could read a row's label from its value. Use 5 or 10 folds without "
    "repeats, and keep groups together with KFold(group=...)."
)


def is_leave_one_out(rows: pl.Expr, repeats: float) -> pl.Expr:
    """Whether folds of these numbers of `rows` are many, and small ones hold a quarter of all."""
    many = (rows.len() > _FEW_FOLDS) | (rows.len() * repeats > _FEW_FOLDS_IN_ALL_REPEATS)
    return many & ((rows * (rows < _FEW_ROWS * repeats)).sum() > rows.sum() / 4)


@dataclass(frozen=True)
class KFold(Partition):
    """Put each row in one of `n` folds at random, and encode each fold from the others.

    Parameters
    ----------
    repeats
        Average the values from this many different splits, at most 5.
    group
        Keep rows that share this column's value in one fold. Folds get equally many groups.
    stratify
        Spread the target (True) or another column (its name) evenly over the folds. This sorts
        that column in memory.
    """

    n: int = 5
    _: KW_ONLY
    repeats: int = 1  # type: ignore[misc]
    group: str | None = None
    stratify: bool | str = False

    def __post_init__(self) -> None:
        require_number("The number of folds", self.n, least=2, whole=True)
        if self.n > _MOST_FOLDS:
            raise CatencError(
                f"The number of folds is at most {_MOST_FOLDS:,}, not {self.n}: so many amount to "
                "leave-one-out. Use 5 or 10."
            )
        super().__post_init__()
        if not isinstance(self.group, str | None) or not isinstance(self.stratify, str | bool):
            raise CatencError("KFold's group is a column name, and its stratify a name or True.")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.group, self.stratify) if isinstance(name, str))

    def fold(self, row: pl.Expr, seed: int, repeat: int) -> pl.Expr:
        """A fold that is independent of the neighbours', or sorted rows would leak.

        The first `n` rows open a fold each, so that even a tiny frame leaves none empty.
        """
        row, n = row.cast(pl.UInt64), u64(self.n)
        return pl.when(row < n).then(row).otherwise(scramble(row, "folds", seed, repeat) % n)

    def deal(self, place: pl.Expr, seed: int, repeat: int, *strata: pl.Expr) -> pl.Expr:
        """Folds of equal size in each stratum, dealt after a shuffle of the distinct `place`s."""
        shuffled = scramble(place, "shuffle", seed, repeat)
        rank = pl.arg_sort_by(*strata, shuffled).arg_sort().cast(pl.UInt64)
        n = u64(self.n)
        return (rank + scramble(rank // n, "folds", seed, repeat) % n) % n


@dataclass(frozen=True)
class FoldColumn(Partition):
    """The user's own folds: `folds="name"`."""

    column: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)


@dataclass(frozen=True)
class InSample(Partition):
    """Every row sees all rows. It is what new rows see, and `folds=None` for training rows."""
