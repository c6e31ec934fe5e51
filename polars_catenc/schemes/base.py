"""The kinds of scheme, and the rows as a scheme sees them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from polars_catenc.errors import CatencError, checked, require_number
from polars_catenc.keys import canonical
from polars_catenc.sources import ROW, Source

TICKS = "ticks"
"""The column that holds `Timeline.ticks`."""

# docs/leakage.md has the measurements behind these limits.
MOST_REPEATS = 5
FEW_FOLDS, _FEW_FOLDS_IN_ALL_REPEATS, _FEW_ROWS = 10, 25, 20
LEAVE_ONE_OUT = (
    f"These folds amount to leave-one-out: there are many, with under {_FEW_ROWS} rows each (times "
    "the repeats), so a model could read a row's label from its value. Use 5 or 10 folds without "
    "repeats, and keep groups together with KFold(group=...)."
)


def is_leave_one_out(rows: pl.Expr, repeats: float) -> pl.Expr:
    """Whether folds of these numbers of `rows` are many, and small ones hold a fair share."""
    folds, small, single = (rows > 0).sum(), rows < _FEW_ROWS * repeats, rows.is_between(1, 2)
    many = (folds > FEW_FOLDS) | (folds * repeats > _FEW_FOLDS_IN_ALL_REPEATS)
    many_single = single.sum() > (rows.sum() / 50).clip(FEW_FOLDS)
    return many_single | many & ((rows * small).sum() > rows.sum() / 4)


@dataclass(frozen=True)
class Rows:
    """Expressions for the rows that a scheme is to divide."""

    source: Source
    seed: int = 0
    targets: tuple[str, ...] = ()

    @property
    def number(self) -> pl.Expr:
        """Each row's position, from 0."""
        return pl.col(ROW)

    def __getitem__(self, column: str) -> pl.Expr:
        """One of the scheme's `columns`, with categories as text and NaN as null."""
        return canonical(self.source.column(column), self.source.schema[column])


@dataclass(frozen=True)
class Scheme:
    """Which rows a training row may see. This one, `folds=None`, shows them all, and so leaks."""

    repeats: ClassVar[int] = 1
    """How many encodings are averaged."""

    def __post_init__(self) -> None:
        require_number("repeats", self.repeats, least=1, whole=True)
        if self.repeats > MOST_REPEATS:
            raise CatencError(
                f"repeats is at most {MOST_REPEATS}, not {self.repeats}: the average of many "
                "splits amounts to leave-one-out, from which a model can read a row's label."
            )

    @property
    def columns(self) -> tuple[str, ...]:
        """The user's columns that it reads. They are not encoded by default."""
        return ()

    @property
    def splits_by(self) -> tuple[str, ...]:
        """Those of `columns` that must not be the target."""
        return self.columns

    @property
    def streams(self) -> bool:
        """Whether a row's fold follows from that row alone, as large files and clusters need."""
        return type(self) is Scheme

    @property
    def variants(self) -> Mapping[str, Scheme]:
        """The schemes that it stands for, by the ending that each gives to a column's name."""
        return {"": self}

    def prepare(self, rows: Rows) -> Scheme:
        """The scheme to use for these rows. This runs at the call."""
        return self


class Partition(Scheme, ABC):
    """A scheme that puts the rows in folds, each of which sees all the others."""

    @abstractmethod
    def assign(self, rows: Rows, repeat: int) -> pl.Expr:
        """Each row's fold, as an integer."""

    def checked_folds(self, rows: Rows, repeat: int) -> pl.Expr:
        fold = self.assign(rows, repeat)
        message = f"{type(self).__name__}.assign must give every row a whole number as its fold."
        return checked(fold, (fold.cast(pl.Float64) % 1).ne_missing(0), message, fold)

    def teaches(self, rows: Rows, repeat: int) -> pl.Expr | None:
        """Whether other folds may see the row, unless they may see all."""
        return None

    def too_small(self, rows: pl.Expr) -> pl.Expr | None:
        """Whether folds of these numbers of rows are refused, unless none can be."""
        return is_leave_one_out(rows, self.repeats)

    @property
    def unit(self) -> str | None:
        """A column whose distinct values are all that `assign` needs, so that it can stream."""
        return None


class Timeline(Scheme, ABC):
    """A scheme that puts the rows in order, in which each sees those before it."""

    leaks: ClassVar[bool] = False
    """Whether a row sees its own label all the same."""
    in_time: ClassVar[bool] = False
    """Whether the order is one of time, which holds for counts and for new rows as well.

    The first of its `columns` is then the time, which is all that new rows need.
    """

    @abstractmethod
    def clock(self, rows: Rows, repeat: int) -> pl.Expr:
        """A number that puts the rows in order."""

    def arrival(self, rows: Rows) -> pl.Expr | None:
        """The time after which a row is seen, if times can be equal or labels late."""
        return None

    @property
    def decays(self) -> bool:
        """Whether older rows weigh less."""
        return False

    def decay(self, elapsed: pl.Expr) -> pl.Expr:
        """If it `decays`, the share of its weight that a row keeps over this time."""
        raise NotImplementedError

    def moment(self, rows: Rows) -> pl.Expr:
        """If it is `in_time`, a new row's `clock`, which may be null."""
        return self.clock(rows, 0)

    def age(self, elapsed: pl.Expr) -> pl.Expr:
        """A difference of clocks in the units that users see."""
        return elapsed.cast(pl.Float64)

    @property
    def unlabelled(self) -> Timeline:
        """For an encoder that reads no label, and so waits for none."""
        return self

    @property
    def undecayed(self) -> Timeline:
        return self

    def ticks(self, clock: pl.Expr) -> pl.Expr:
        """The clock in the units that `level_sees` needs."""
        return clock

    def level_sees(self, statistic: pl.Expr, degree: int) -> pl.Expr:
        """What each of a level's sorted rows sees of a statistic. See `Summary` for `degree`."""
        # Subtraction is faster and exact for counts, but a huge label would round the others away.
        running = statistic.cum_sum()
        return running.shift(fill_value=0.0) if degree else running - statistic

    def overall_sees(self, statistic: pl.Expr, degree: int) -> pl.Expr:
        return statistic.cum_sum().shift(fill_value=0.0)
