"""Cuts a numeric column into bins. One number stands for each bin, and is its level."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from polars_catenc.keys.levels import NARROW_FLOATS

Cut = Literal["width", "quantile"]
EDGE = 1e-4
"""This share of a bin below its edge counts as on it, so that rounding does not pick the bin."""


@dataclass(frozen=True)
class EqualWidths:
    """A bin's level is its midpoint."""

    count: int
    constants = ("low", "width")
    """The last is null for a column with too few values to cut."""

    def learn(self, finite: pl.Expr, dtype: pl.DataType) -> list[pl.Expr]:
        return [finite.min(), (finite.max() - finite.min()) / self.count]

    def levels(self, x: pl.Expr, constants: Sequence[pl.Expr]) -> pl.Expr:
        low, width = constants
        return low + (((x - low) / width + EDGE).floor().clip(0, self.count - 1) + 0.5) * width

    def level(self, x: float, constants: Sequence[Any]) -> Any:
        low, width = constants
        return (
            low + (math.floor(min(max((x - low) / width + EDGE, 0), self.count - 1)) + 0.5) * width
        )


@dataclass(frozen=True)
class EqualCounts:
    """A bin's level is its lowest training value. Equal values are never parted."""

    count: int
    always: bool = False
    """Whether a column with too few values to cut has a bin start at each."""
    constants = ("starts",)

    def learn(self, finite: pl.Expr, dtype: pl.DataType) -> list[pl.Expr]:
        values = pl.element()
        places = pl.int_range(self.count, dtype=pl.Int64) * values.len() // self.count
        quantiles = values.gather(places, null_on_oob=True)
        # A value that fills a bin ends it, or 95% of zeros would swallow all the other values.
        past = values.search_sorted(quantiles, "right")
        places = pl.when(quantiles.is_first_distinct()).then(places).otherwise(past)
        starts = values.gather(places, null_on_oob=True).drop_nulls().unique().sort()
        starts = finite.drop_nulls().sort().implode().list.eval(starts)
        if self.always:
            distinct = finite.drop_nulls().unique().sort().implode()
            starts = pl.when(distinct.list.len() > self.count).then(starts).otherwise(distinct)
        if dtype in NARROW_FLOATS:
            # Outside a frame, a Float32 0.7 arrives as 0.699999988.
            widened = values.cast(dtype).cast(pl.Float64)
            starts = starts.list.eval(pl.min_horizontal(values, widened))
        return [starts]

    def levels(self, x: pl.Expr, constants: Sequence[pl.Expr]) -> pl.Expr:
        starts = constants[0].cast(pl.List(pl.Float64)).list

        def among(first: int, end: int) -> pl.Expr:
            """A binary search, which streams where `search_sorted` would not."""
            if end - first == 1:
                return starts.get(first, null_on_oob=True)
            middle = (first + end) // 2
            upper = x >= starts.get(middle, null_on_oob=True)
            return pl.when(upper).then(among(middle, end)).otherwise(among(first, middle))

        return pl.when(x.is_not_null()).then(among(0, self.count))

    def level(self, x: float, constants: Sequence[Any]) -> Any:
        (starts,) = constants
        return starts[max(bisect_right(starts, float(x)) - 1, 0)]
