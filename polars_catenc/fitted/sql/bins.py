"""A bin's number, from its level in a table and from a row's value in SQL.

The join is on the number, since a database may round a midpoint differently.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
lazy from sqlglot import exp

from polars_catenc.engine import State
from polars_catenc.fitted.export import Export
from polars_catenc.fitted.sql.dialects import Dialect
from polars_catenc.keys import EDGE, Key


@dataclass(frozen=True)
class Widths:
    low: float
    width: float
    count: int

    def of_level(self, level: pl.Expr) -> pl.Expr:
        return ((level - self.low) / self.width).cast(pl.Int64)

    def of_value(self, dialect: Dialect, x: exp.Expr) -> exp.Expr:
        low, width, edge = map(dialect.literal, (self.low, self.width, EDGE))
        place = exp.Div(this=exp.paren(x - low), expression=width, typed=True) + edge
        last = self.count - 1
        # The outer bins are found without arithmetic, which PostgreSQL stops when out of range.
        lowest, highest = (dialect.literal(self.low + (i + 0.5) * self.width) for i in (0, last))
        clipped = exp.case().when(x < lowest, "0").when(x > highest, str(last))
        return clipped.else_(dialect.fill(dialect.floor, x=place))


@dataclass(frozen=True)
class Starts:
    starts: Sequence[float]
    special: Sequence[float]
    """Codes that are numbered after the bins."""

    def of_level(self, level: pl.Expr) -> pl.Expr:
        levels = [*self.starts, *self.special]
        return level.replace_strict(levels, range(len(levels)), return_dtype=pl.Int64)

    def of_value(self, dialect: Dialect, x: exp.Expr) -> exp.Expr:
        def among(first: int, end: int) -> exp.Expr:
            if end - first == 1:
                return dialect.literal(first)
            middle = (first + end) // 2
            lower = exp.case().when(x < dialect.literal(self.starts[middle]), among(first, middle))
            return lower.else_(among(middle, end), copy=False)

        number = among(0, len(self.starts))
        for place, code in enumerate(self.special, start=len(self.starts)):
            is_code = exp.case().when(x.eq(dialect.literal(code)), str(place))
            number = is_code.else_(number, copy=False)
        return number


type Bins = Widths | Starts


def bins_of(state: State, key: Key) -> dict[str, Bins]:
    """For each column that had enough values to cut."""
    bins: dict[str, Bins] = {}
    for column in key.binned:
        found: list[Any] = [state.constants[name] for name in key.bin_names(column)]
        if found[-1] is not None:
            listed = key.cut != "width"
            bins[column] = (
                Starts(found[0], key.special)
                if listed
                else Widths(found[0], found[1], key.bins.count)
            )
    return bins


def with_numbered_bins(found: Export, bins: Mapping[str, Bins]) -> Export:
    key = found.key
    levels = found.levels.with_columns(
        bins[column].of_level(pl.col(field)).alias(field)
        for column, field in zip(key.columns, key.fields, strict=True)
        if column in bins
    )
    return replace(found, key=Key(key.columns, tuple(levels.dtypes)), levels=levels)
