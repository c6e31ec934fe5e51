"""Schemes that split the rows into folds."""

from dataclasses import KW_ONLY, dataclass

import polars as pl

from polars_catenc.errors import CatencError, require_number
from polars_catenc.hashing import scramble, u64
from polars_catenc.schemes.base import Partition


class OutOfFold(Partition):
    def sees(self, total: pl.Expr, own: pl.Expr) -> pl.Expr:
        return total - own


@dataclass(frozen=True)
class KFold(OutOfFold):
    """Encode each of `n` seeded folds, equal in size, from the others.

    Parameters
    ----------
    repeats
        Average the values from this many different splits.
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
        super().__post_init__()
        if not isinstance(self.group, str | None) or not isinstance(self.stratify, str | bool):
            raise CatencError("KFold's group is a column name, and its stratify a name or True.")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.group, self.stratify) if isinstance(name, str))

    def fold(self, position: pl.Expr, seed: int, repeat: int) -> pl.Expr:
        """Deal each run of `n` positions to the `n` folds, starting from a random one."""
        position, n = position.cast(pl.UInt64), u64(self.n)
        return (position + scramble(position // n, "folds", seed, repeat) // u64(2)) % n


@dataclass(frozen=True)
class FoldColumn(OutOfFold):
    """The user's own folds: `folds="name"`."""

    column: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)


@dataclass(frozen=True)
class InSample(Partition):
    """Every row sees all rows. It is what new rows see, and `folds=None` for training rows."""

    def sees(self, total: pl.Expr, own: pl.Expr) -> pl.Expr:
        return total
