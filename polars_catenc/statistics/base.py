"""The two kinds of statistic, and those that our encoders need beyond counts and sums."""

from abc import ABC, abstractmethod
from typing import ClassVar

import polars as pl


class Statistic:
    """A number for a set of rows with a numeric target. An encoder lists its own in `needs`."""

    known_for_classes: ClassVar[bool] = False
    """Whether it follows from the counts when the target is Boolean or has classes."""

    @property
    def name(self) -> str:
        """Tells it apart from all others, in tables and saved files."""
        return repr(self)

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__qualname__}({options})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(self.name)


class Additive(Statistic, ABC):
    """A weighted sum over the rows. It streams, merges and decays, under every scheme."""

    @abstractmethod
    def term(self, label: pl.Expr, centred: pl.Expr) -> pl.Expr:
        """What a row adds. `centred` is its label less a typical one."""


class Aggregate(Statistic, ABC):
    """Any other aggregation. It is computed afresh for each fold, from rows held in memory."""

    @abstractmethod
    def of(self, labels: pl.Expr) -> pl.Expr:
        """The value for these labels, among which nulls are to be ignored."""


AGE = "age"


class Age(Statistic):
    """The time since the last of the rows. It grows as time passes, and merges as a minimum."""

    name = AGE


class Squares(Additive):
    name, known_for_classes = "squares", True

    def term(self, label: pl.Expr, centred: pl.Expr) -> pl.Expr:
        return centred * centred


class NonBinary(Additive):
    name, known_for_classes = "nonbinary", True

    def term(self, label: pl.Expr, centred: pl.Expr) -> pl.Expr:
        return ((label != 0) & (label != 1)).cast(pl.Float64)


def add(statistic: str, over: str | None = None) -> pl.Expr:
    """A statistic's sum. Threads add in any order, so those of integer labels must be exact."""
    if statistic == AGE:
        return pl.when(pl.col("rows") > 0).then(AGE).min()
    parts = [pl.col(statistic)]
    if "squares" in statistic:
        high = (parts[0] * 2.0**-27).floor() * 2.0**27
        parts = [high, parts[0] - high]
    first, *rest = (part.sum() if over is None else part.sum().over(over) for part in parts)
    return sum(rest, first).alias(statistic)
