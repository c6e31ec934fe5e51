"""The two kinds of scheme."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from polars_catenc.errors import CatencError, require_number

_MOST_REPEATS = 100


@dataclass(frozen=True)
class Scheme:
    """Decides which rows' statistics a training row may see."""

    repeats: ClassVar[int] = 1

    def __post_init__(self) -> None:
        require_number("repeats", self.repeats, least=1, whole=True)
        if self.repeats > _MOST_REPEATS:
            raise CatencError(
                f"repeats is at most {_MOST_REPEATS}, not {self.repeats}: each is a whole encoding."
            )

    @property
    def columns(self) -> tuple[str, ...]:
        """The user's columns that it reads."""
        return ()


class Partition(Scheme, ABC):
    """A scheme under which all the rows of a fold see the same."""

    @abstractmethod
    def sees(self, total: pl.Expr, own: pl.Expr) -> pl.Expr:
        """A statistic as a fold sees it, from its total and the fold's own part."""


class Timeline(Scheme, ABC):
    """A scheme under which each row has its own view, along an order of the rows."""

    @abstractmethod
    def level_sees(self, statistic: pl.Expr, degree: int) -> pl.Expr:
        """What each of a level's sorted rows sees of a statistic. See `Summary` for `degree`."""

    def overall_sees(self, statistic: pl.Expr, degree: int) -> pl.Expr:
        return self.level_sees(statistic, degree)
