"""From a target column to the per-row numbers whose sums are the statistics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import polars as pl

from polars_catenc.errors import checked
from polars_catenc.keys import canonical, cast
from polars_catenc.sources import Source
from polars_catenc.statistics.base import AGE, Additive, Age, Squares, Statistic
from polars_catenc.statistics.moments import Moments

Domain = Literal["real", "binary", "non-negative", "positive"]
TargetKind = Literal["numeric", "binary", "classes"]
type Read = Callable[[str], pl.Expr]

ORIGIN_ROWS = 1_000

_OUTSIDE: dict[Domain, tuple[Callable[[pl.Expr], pl.Expr], str]] = {
    "binary": (
        lambda y: (y != 0) & (y != 1),
        "binary, 0 or 1. Recode it, name the positive value with positive=, or use Target",
    ),
    "non-negative": (lambda y: y < 0, "zero or more. Choose dist='normal'"),
    "positive": (lambda y: y <= 0, "above zero. Choose dist='normal' or 'exponential'"),
}


def row_weight(source: Source, column: str) -> pl.Expr:
    weight = source.column(column).cast(pl.Float64)
    bad = ~(weight.is_finite() & (weight >= 0)).fill_null(False)
    message = (
        f"The weight {column!r} has a negative, infinite or missing value. "
        "Correct it, or use 0 to leave a row out."
    )
    return checked(weight, bad, message, weight)


@dataclass(frozen=True)
class Outcome:
    """A target, or with no `column`, the bare rows that Count and the codings count.

    Its statistics are `rows`, `weight`, a `sum` for each response, and what the encoders need.
    """

    column: str | None
    weighted: bool
    positive: Any = None
    classes: tuple[Any, ...] = ()
    needs: tuple[Statistic, ...] = ()
    domains: tuple[Domain, ...] = ()

    @cached_property
    def responses(self) -> tuple[Any, ...]:
        """The class that each response indicates. A numeric target has the one response None."""
        two_texts = len(self.classes) == 2 and isinstance(self.classes[0], str)
        return (self.classes[1:] if two_texts else self.classes) or (self.positive,)

    @cached_property
    def kind(self) -> TargetKind:
        if self.responses == (None,):
            return "numeric"
        return "binary" if len(self.responses) == 1 else "classes"

    @cached_property
    def shifted(self) -> bool:
        """Whether labels are taken less an origin, which keeps their squares from cancelling."""
        return Squares() in self._terms

    def name(self, statistic: str) -> str:
        if statistic == "weight" and not self.weighted:
            statistic = "rows"
        return statistic if self.column is None else f"{statistic}:{self.column}"

    def sum_name(self, response: Any) -> str:
        return self.name("sum") if response is None else f"{self.name('sum')}={response}"

    @cached_property
    def _sums(self) -> list[str]:
        return [] if self.column is None else list(map(self.sum_name, self.responses))

    @cached_property
    def _terms(self) -> list[Additive]:
        return [n for n in self.needs if isinstance(n, Additive) and self.kind == "numeric"]

    @cached_property
    def statistics(self) -> list[str]:
        """The names of those that add up."""
        counts = dict.fromkeys([self.name("rows"), self.name("weight")])
        terms = [self.name(term.name) for term in self._terms]
        return [*counts, *self._sums, *terms, *[AGE] * (Age() in self.needs)]

    @cached_property
    def degrees(self) -> dict[str, int]:
        """For each of `statistics`, 0 if it counts rows, and 1 if it follows their weights."""
        return {name: int(name != self.name("rows")) for name in self.statistics}

    @cached_property
    def unbounded(self) -> list[str]:
        """The statistics that one label can make as large as it likes."""
        return self.statistics[1 + self.weighted :] if self.kind == "numeric" else []

    def moments(self, read: Read) -> Moments:
        def statistic(name: str) -> pl.Expr:
            return pl.col(self.name(name)) if name == "origin" else read(self.name(name))

        sums = tuple(map(read, self._sums))
        return Moments(statistic, sums, self.kind != "numeric", self.shifted)

    def raw(self, source: Source) -> pl.Expr:
        assert self.column is not None
        column, dtype = source.column(self.column), source.schema[self.column]
        if self.kind == "numeric":
            label = column.cast(pl.Float64)
            return label.fill_nan(None) if dtype.is_float() else label
        label = canonical(column, dtype)
        as_floats = dtype.is_decimal() and isinstance(self.responses[0], float)
        return cast(label, dtype, pl.Float64()) if as_floats else label

    def label(self, source: Source) -> pl.Expr:
        """The target with null for NaN, in a plan that stops at a value that cannot be used."""
        assert self.column is not None
        y, subject = self.raw(source), f"The target {self.column!r}"
        faults = []
        if self.classes:
            message = f"{subject} has a label that is not in classes=. Add it, or set it to null."
            faults.append((~y.is_in(pl.Series(self.classes).implode()), message))
        elif self.kind == "numeric":
            if source.schema[self.column].is_float():
                message = f"{subject} has an infinite value. Drop those rows, or set it to null."
                faults.append((y.is_infinite(), message))
            for outside, rule in (_OUTSIDE[domain] for domain in self.domains):
                faults.append((outside(y), f"{subject} must be {rule}."))
        label = y
        for bad, message in faults:
            label = checked(label, bad, message, y)
        return label

    def origin(self, source: Source) -> pl.Expr:
        """The lower median by size of the first labels, which no one huge label can move."""
        labels = self.raw(source).drop_nulls().head(ORIGIN_ROWS)
        by_size = labels.sort_by(labels.abs(), maintain_order=True)
        # It is whole, so that the sums of integer labels stay exact.
        return by_size.head((labels.len() + 1) // 2).last().round()

    def check_positive(self, source: Source) -> pl.Expr | None:
        """True, in a plan that stops if the rows have several labels but not the positive one."""
        # An Enum or a Boolean lists its labels, so that rows may well lack the positive one.
        if self.positive is None or source.schema[str(self.column)] in (pl.Enum, pl.Boolean):
            return None
        y = self.raw(source)
        message = (
            f"No row of the target {self.column!r} is positive={self.positive!r}. "
            "Check its spelling and letter case. If these rows just have none, make the "
            "target a Boolean or an Enum."
        )
        absent = ~(y == self.positive).any() & (y.min() != y.max())
        return checked(pl.lit(True), absent, message, y.max())

    def inputs(self, weight: pl.Expr) -> dict[str, pl.Expr]:
        """What each row adds to each statistic, given the columns of its label and origin."""
        label = pl.col(self.name("label"))
        counted = pl.lit(True) if self.column is None else label.is_not_null()
        rows = (counted & (weight > 0) if self.weighted else counted).cast(pl.Float64)
        y = label - pl.col(self.name("origin")) if self.shifted else label
        terms = {
            name: y if response is None else (label == response).cast(pl.Float64)
            for name, response in zip(self._sums, self.responses, strict=False)
        }
        terms |= {self.name(x.name): pl.when(counted).then(x.term(label, y)) for x in self._terms}
        inputs = {name: term.cast(pl.Float64).fill_null(0.0) for name, term in terms.items()}
        if self.weighted:
            inputs = {name: term * weight for name, term in inputs.items()}
            inputs[self.name("weight")] = rows * weight
        if Age() in self.needs:
            inputs[AGE] = pl.lit(0.0)
        return {self.name("rows"): rows, **inputs}
