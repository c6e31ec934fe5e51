"""The two kinds of scheme."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from polars_catenc.errors import CatencError, require_number

MOST_REPEATS = 5


@dataclass(frozen=True)
class Scheme:
    """Decides which rows' statistics a training row may see."""

    repeats: ClassVar[int] = 1

    def __post_init__(self) -> None:
        require_number("repeats", self.repeats, least=1, whole=True)
        if self.repeats > MOST_REPEATS:
            raise CatencError(
                f"repeats is at most {MOST_REPEATS}, not {self.repeats}: the average of many "
                "splits amounts to leave-one-out, from which a model can read a row's label."
            )

    @property
    def columns(self) -> tuple[str, ...]:
        """The user's columns that it reads."""
        return ()


class Partition(Scheme):
    """A scheme under which all the rows of a fold see the same."""


class Timeline(Scheme, ABC):
    """A scheme under which each row has its own view, along an order of the rows."""

    @abstractmethod
    def level_sees(self, statistic: pl.Expr, degree: int) -> pl.Expr:
        """What each of a level's sorted rows sees of a statistic. See `Summary` for `degree`."""

    def overall_sees(self, statistic: pl.Expr, degree: int) -> pl.Expr:
        return self.level_sees(statistic, degree)
