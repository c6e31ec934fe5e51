"""The statistics of a set of rows, as a formula sees them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import polars as pl

from polars_catenc.statistics.base import Statistic


def add_all(terms: Sequence[pl.Expr]) -> pl.Expr:
    return terms[0] if len(terms) == 1 else pl.sum_horizontal(terms)


@dataclass(frozen=True)
class Moments:
    """Sums over some rows: a level's, or all that a row may see.

    A multiclass target has one response per class. `mean` and `total` are those of the response
    numbered `index`, while the sums of squares cover them all, so that classes shrink together.
    """

    statistic: Callable[[str], pl.Expr]
    """Reads a statistic by its name."""
    sums: tuple[pl.Expr, ...]
    """Σw(y - origin) for each response. The shift keeps squares from cancelling."""
    indicator: bool
    """Whether every response is known to be 0 or 1."""
    shifted: bool
    index: int = 0

    @cached_property
    def rows(self) -> pl.Expr:
        return self.statistic("rows")

    @cached_property
    def weight(self) -> pl.Expr:
        return self.statistic("weight")

    @cached_property
    def mean(self) -> pl.Expr:
        centred = self.sums[self.index] / self.weight
        return centred + self.statistic("origin") if self.shifted else centred

    @cached_property
    def total(self) -> pl.Expr:
        centred = self.sums[self.index]
        return centred + self.statistic("origin") * self.weight if self.shifted else centred

    @cached_property
    def squares(self) -> pl.Expr:
        return add_all(self.sums) if self.indicator else self.statistic("squares")

    @cached_property
    def explained(self) -> pl.Expr:
        """The part of `squares` that the mean accounts for."""
        return add_all([s * s for s in self.sums]) / self.weight

    @cached_property
    def residual(self) -> pl.Expr:
        """Σw(y - mean)²."""
        return (self.squares - self.explained).clip(0.0)

    @cached_property
    def variance(self) -> pl.Expr:
        """Sample variance, in which degrees of freedom count rows. It is 0 for a single row."""
        return self.residual / self.weight * self.rows / (self.rows - 1).clip(1.0)

    def __getitem__(self, statistic: Statistic) -> pl.Expr:
        """One that the formula lists in `needs`."""
        return self.statistic(statistic.name)

    def of(self, index: int) -> Moments:
        return replace(self, index=index)

    def alone(self) -> Moments:
        """This response without the other classes."""
        return replace(self, sums=(self.sums[self.index],), index=0)


class Summary(NamedTuple):
    """A term to be added up over all levels, from which a formula learns its parameters."""

    term: pl.Expr
    degree: int
    """Scaling every weight by c scales the term by c to this power, which is how it decays."""
