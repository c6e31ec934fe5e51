"""From a target column to the per-row numbers whose sums are the statistics."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import polars as pl

from polars_catenc.encoders.base import Domain
from polars_catenc.encoders.moments import Moments
from polars_catenc.errors import checked
from polars_catenc.plan.keys import canonical, cast, level_type
from polars_catenc.plan.source import Source

Read = Callable[[str], pl.Expr]

WEIGHT = "row weight"
ORIGIN_ROWS = 1_000

_OUTSIDE: dict[Domain, tuple[Callable[[pl.Expr], pl.Expr], str]] = {
    "binary": (
        lambda y: (y != 0) & (y != 1),
        "binary, 0 or 1. Recode it, name the positive value with positive=, or use Target",
    ),
    "non-negative": (lambda y: y < 0, "zero or more. Choose dist='normal'"),
    "positive": (lambda y: y <= 0, "above zero. Choose dist='normal' or 'exponential'"),
}


def add(statistic: str, by: pl.Expr | str | None = None) -> pl.Expr:
    """A statistic's sum. Threads add in any order, so those of integer labels must be exact."""
    parts = [pl.col(statistic)]
    if "squares" in statistic:
        high = (parts[0] * 2.0**-27).floor() * 2.0**27
        parts = [high, parts[0] - high]
    first, *rest = (part.sum() if by is None else part.sum().over(by) for part in parts)
    return sum(rest, first).alias(statistic)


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

    Its statistics are `rows`, `weight` and a `sum` for each response, with these if needed:
    `squares`, `inverse`, `inverse squares`, `nonbinary`, and `quantile q`, which does not add up.
    """

    column: str | None
    weighted: bool
    positive: Any = None
    classes: tuple[Any, ...] = ()
    needs: tuple[str, ...] = ()
    domains: tuple[Domain, ...] = ()

    @cached_property
    def responses(self) -> tuple[Any, ...]:
        """The class that each response indicates. A numeric target has the one response None."""
        two_texts = len(self.classes) == 2 and isinstance(self.classes[0], str)
        return (self.classes[1:] if two_texts else self.classes) or (self.positive,)

    @cached_property
    def kind(self) -> Literal["numeric", "binary", "classes"]:
        if self.responses == (None,):
            return "numeric"
        return "binary" if len(self.responses) == 1 else "classes"

    @property
    def shifted(self) -> bool:
        return self.kind == "numeric" and "squares" in self.needs

    def name(self, statistic: str) -> str:
        if statistic == "weight" and not self.weighted:
            statistic = "rows"
        return statistic if self.column is None else f"{statistic}:{self.column}"

    def sum_name(self, response: Any) -> str:
        return self.name("sum") if response is None else f"{self.name('sum')}={response}"

    @cached_property
    def quantiles(self) -> dict[str, float]:
        needs = (need for need in self.needs if need.startswith("quantile"))
        return {self.name(need): float(need.split()[1]) for need in needs}

    @cached_property
    def _terms(self) -> list[str]:
        needs = self.needs if self.kind == "numeric" else ()
        return [need for need in needs if not need.startswith("quantile")]

    @cached_property
    def statistics(self) -> list[str]:
        """The names of those that add up."""
        sums = map(self.sum_name, self.responses if self.column is not None else ())
        counts = dict.fromkeys([self.name("rows"), self.name("weight")])
        return [*counts, *sums, *map(self.name, self._terms)]

    @cached_property
    def unbounded(self) -> list[str]:
        """The statistics that one label can make as large as it likes."""
        return [*map(self.name, ["sum", *self._terms])] if self.kind == "numeric" else []

    def moments(self, read: Read) -> Moments:
        def statistic(name: str) -> pl.Expr:
            return pl.col(self.name(name)) if name == "origin" else read(self.name(name))

        sums = map(self.sum_name, self.responses if self.column is not None else ())
        return Moments(statistic, tuple(map(read, sums)), self.kind != "numeric", self.shifted)

    def raw(self, source: Source) -> pl.Expr:
        assert self.column is not None
        column, dtype = source.column(self.column), source.schema[self.column]
        if self.kind != "numeric":
            label = canonical(column, dtype)
            return cast(label, dtype, pl.Float64()) if level_type(dtype).is_decimal() else label
        return (
            column.cast(pl.Float64).fill_nan(None) if dtype.is_float() else column.cast(pl.Float64)
        )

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

    def typical(self, source: Source) -> pl.Expr:
        """The lower median by size, which one huge label cannot move even among two."""
        labels = self.raw(source).drop_nulls().head(ORIGIN_ROWS)
        by_size = labels.sort_by(labels.abs(), maintain_order=True)
        return by_size.head((labels.len() + 1) // 2).last()

    def origin(self, source: Source) -> dict[str, pl.Expr]:
        """A typical label. It is whole, so that the sums of binary labels stay exact."""
        if not self.shifted:
            return {}
        return {self.name("origin"): self.typical(source).round().fill_null(0.0)}

    def constants(self, source: Source) -> dict[str, pl.Expr]:
        """What has to be known about the whole column."""
        constants = {
            f"overall {name}": self.raw(source).quantile(q, "linear")
            for name, q in self.quantiles.items()
        }
        # An Enum or a Boolean lists its labels, so that rows may well lack the positive one.
        listed = self.column is None or source.schema[self.column] in (pl.Enum, pl.Boolean)
        if self.positive is not None and not listed:
            y = self.raw(source)
            constants[self.name("misnamed")] = ~(y == self.positive).any() & (y.min() != y.max())
        return constants

    def inputs(self, constants: Collection[str]) -> dict[str, pl.Expr]:
        """What each row adds to each statistic, given the columns `label:…` and `WEIGHT`."""
        label, weight = pl.col(self.name("label")), pl.col(WEIGHT)
        if self.name("misnamed") in constants:
            message = (
                f"No row of the target {self.column!r} is positive={self.positive!r}. "
                "Check its spelling and letter case. If these rows just have none, make the "
                "target a Boolean or an Enum."
            )
            label = checked(label, pl.col(self.name("misnamed")), message, label)
        counted = pl.lit(True) if self.column is None else label.is_not_null()
        rows = (counted & (weight > 0) if self.weighted else counted).cast(pl.Float64)
        terms = {}
        if self.column is not None:
            y = label - pl.col(self.name("origin")) if self.shifted else label
            for response in self.responses:
                value = y if response is None else (label == response).cast(pl.Float64)
                terms[self.sum_name(response)] = value
            terms |= {self.name(term): _TERMS[term](label, y) for term in self._terms}
        inputs = {name: term.fill_null(0.0) for name, term in terms.items()}
        if self.weighted:
            inputs = {name: term * weight for name, term in inputs.items()}
            inputs[self.name("weight")] = rows * weight
        return {self.name("rows"): rows, **inputs}


_TERMS: dict[str, Callable[[pl.Expr, pl.Expr], pl.Expr]] = {
    "squares": lambda label, shifted: shifted * shifted,
    "inverse": lambda label, shifted: 1 / label,
    "inverse squares": lambda label, shifted: 1 / (label * label),
    "nonbinary": lambda label, shifted: _OUTSIDE["binary"][0](label).cast(pl.Float64),
}
