"""Schemes that split the rows into folds."""

from dataclasses import KW_ONLY, dataclass

import polars as pl

from polars_catenc.errors import CatencError, checked, require_number
from polars_catenc.hashing import mix, scramble, u64
from polars_catenc.keys import Key
from polars_catenc.schemes.base import FEW_FOLDS, Partition, Rows

_MOST_FOLDS = 10_000
_FEW_STRATA, _STRATUM_ROWS = 20, 200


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
        that column in memory. Of over 20 values, neighbours are pooled to some 200 rows each.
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

    @property
    def splits_by(self) -> tuple[str, ...]:
        return () if self.group is None else (self.group,)

    @property
    def streams(self) -> bool:
        return self.stratify is False

    @property
    def unit(self) -> str | None:
        return self.group if self.streams else None

    def assign(self, rows: Rows, repeat: int) -> pl.Expr:
        if self.group is None and self.stratify is False:
            return self.fold(rows.number, rows.seed, repeat)
        # Hashing would split a few groups unevenly.
        unit = rows.number if self.group is None else _rank(rows[self.group])
        return self.deal(unit, rows.seed, repeat, self._stratum(rows))

    def checked_folds(self, rows: Rows, repeat: int) -> pl.Expr:
        # These are whole by construction, and the check would slow the default call.
        own = type(self) is KFold
        return self.assign(rows, repeat) if own else super().checked_folds(rows, repeat)

    def too_small(self, rows: pl.Expr) -> pl.Expr | None:
        return super().too_small(rows) if self.n * self.repeats > FEW_FOLDS else None

    def _stratum(self, rows: Rows) -> pl.Expr | None:
        if self.stratify is False:
            return None
        column = rows.targets[0] if self.stratify is True else self.stratify
        value, dtype = rows[column], rows.source.schema[column]
        if self.group is None:
            return value
        if dtype.is_numeric() or dtype == pl.Boolean:
            return value.mean().over(rows[self.group]).round_sig_figs(9)
        return value.mode().min().over(rows[self.group])

    def fold(self, row: pl.Expr, seed: int, repeat: int) -> pl.Expr:
        """A fold that is independent of the neighbours', or sorted rows would leak.

        The first `n` rows open a fold each, so that even a tiny frame leaves none empty.
        """
        row, n = row.cast(pl.UInt64), u64(self.n)
        return pl.when(row < n).then(row).otherwise(scramble(row, "folds", seed, repeat) % n)

    def deal(
        self, unit: pl.Expr, seed: int, repeat: int, stratum: pl.Expr | None = None
    ) -> pl.Expr:
        """Shuffle the integers `unit`, then deal equally many of each stratum to each fold."""
        # A hash repeats its argument, so it is taken of plain positions and gathered by rank.
        positions, n = pl.int_range(pl.len() + 1, dtype=pl.UInt64), u64(self.n)
        order = (scramble(positions, "shuffle", seed, repeat) // u64(2**32)).gather(unit)
        if stratum is not None:
            # Tiny strata that follow the file's order would deal neighbours to different folds.
            most = (unit.max() // _STRATUM_ROWS).clip(_FEW_STRATA).cast(pl.UInt64)
            strata = stratum.drop_nulls().n_unique().clip(1).cast(pl.UInt64)
            order += _rank(stratum) * most // strata * u64(2**32)
        folds = (positions + scramble(positions // n, "folds", seed, repeat) % n) % n
        return folds.gather(_rank(order) - u64(1))


def _rank(values: pl.Expr) -> pl.Expr:
    return values.rank("dense").fill_null(0).cast(pl.UInt64)


@dataclass(frozen=True)
class FoldColumn(Partition):
    """The user's own folds: `folds="name"`."""

    column: str
    streams = True

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def assign(self, rows: Rows, repeat: int) -> pl.Expr:
        ids = Key.of([self.column], rows.source.schema, None)
        message = f"The fold column {self.column!r} has a missing value. Give each row a fold."
        fold = rows[self.column] if ids.dtypes[0] == pl.Int64 else mix(ids.probe(rows.source))
        return checked(fold, ids.missing(rows.source), message)
