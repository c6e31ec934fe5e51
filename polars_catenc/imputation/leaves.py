"""Takes a column of any type apart into plain values."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from polars_catenc.keys import canonical, cast, convert, family, level_type
from polars_catenc.matrices import Floats

Kind = Literal["levels", "bins", "numbers"]

_VALUE = pl.col("value")
_LARGEST = 1e150  # whose square is still finite


@dataclass(frozen=True)
class Leaf:
    """The plain values at one place in a column's type."""

    entries: pl.DataFrame
    """`row`, `value`, and a slot for each position or map key on the way to the value."""
    trained: pl.DataType
    single: bool
    """Whether each row has exactly one entry."""

    @property
    def slots(self) -> list[str]:
        return self.entries.columns[2:]

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """The ways to read the values."""
        if not (self.trained.is_numeric() or self.trained.is_temporal()):
            return ("levels",)
        # A number may be a code as well as a quantity. Its relevance to the label tells which.
        if self.single:
            return ("numbers", "bins", "levels")
        return ("numbers",) if self.trained.is_float() else ("numbers", "levels")

    @cached_property
    def levels(self) -> pl.DataFrame:
        """The entries with values in the trained type, less those that it cannot hold (1.5)."""
        given = self.entries["value"].dtype
        level, dtype = canonical(_VALUE, given), level_type(self.trained)
        held = convert(level, level_type(given), dtype)
        entries = self.entries.filter(held.is_not_null() | level.is_null())
        # For similarity, a float tells decimals apart well enough.
        return entries.with_columns(cast(held, dtype, pl.Float64()) if dtype.is_decimal() else held)

    @cached_property
    def numbers(self) -> Floats:
        """Each entry's value, with NaN for what is missing or infinite."""
        values = self.entries["value"]
        if values.dtype.is_temporal():
            values = values.cast(self.trained, strict=False).to_physical()
        numbers = values.cast(pl.Float64).to_numpy()
        return np.where(np.isfinite(numbers), numbers.clip(-_LARGEST, _LARGEST), np.nan)


def leaves(column: pl.Series, trained: pl.DataType) -> Iterator[Leaf]:
    """The same leaves in the same order for any column that `matches` the trained type."""
    return _leaves(column.to_frame("value").with_row_index("row"), trained, single=True)


def _leaves(entries: pl.DataFrame, trained: Any, *, single: bool) -> Iterator[Leaf]:
    if entries["value"].null_count() == entries.height:
        entries = entries.with_columns(pl.Series("value", dtype=trained).clear(entries.height))
    if isinstance(trained, pl.Struct):
        fields = entries["value"].struct.unnest()
        for field in trained.fields:
            inner = entries.with_columns(value=fields.get_column(field.name))
            yield from _leaves(inner, field.dtype, single=single)
    elif isinstance(trained, pl.Map):
        yield from _map_leaves(entries, trained)
    elif isinstance(trained, pl.List | pl.Array):
        yield from _sequence_leaves(entries, trained)
    elif trained != pl.Null:
        yield Leaf(entries, trained, single)


def _map_leaves(entries: pl.DataFrame, trained: pl.Map) -> Iterator[Leaf]:
    """Which keys are there, and the value under each."""
    pairs = _explode(entries.with_columns(_VALUE.map.entries()))
    keys, values = pairs["value"].struct.unnest()
    yield from _leaves(pairs.with_columns(value=keys), trained.key, single=False)
    slot = keys.cast(level_type(_instance(trained.key)), strict=False)
    yield from _leaves(_within(pairs, slot).with_columns(value=values), trained.value, single=False)


def _sequence_leaves(entries: pl.DataFrame, trained: pl.List | pl.Array) -> Iterator[Leaf]:
    """A list is a bag of items, an array goes by position, and a list of integers may be either."""
    if entries["value"].dtype == pl.Array:
        entries = entries.with_columns(_VALUE.arr.to_list())
    items = _explode(entries)
    if trained == pl.List and not trained.inner.is_float():
        yield from _leaves(items, trained.inner, single=False)
    if trained == pl.Array or trained.inner.is_numeric():
        positions = _explode(entries.select(value=pl.int_ranges(_VALUE.list.len())))["value"]
        yield from _leaves(_within(items, positions), trained.inner, single=False)


def _explode(entries: pl.DataFrame) -> pl.DataFrame:
    return entries.explode("value", empty_as_null=False, keep_nulls=False)


def _within(entries: pl.DataFrame, slot: pl.Series) -> pl.DataFrame:
    return entries.with_columns(slot.alias(f"slot {entries.width - 2}"))


def _instance(dtype: Any) -> pl.DataType:
    return dtype if isinstance(dtype, pl.DataType) else dtype()


def matches(trained: pl.DataType, given: pl.DataType) -> bool:
    """Whether values of the two types can be equal, at every depth."""
    if pl.Null in (trained, given):
        return True
    if isinstance(trained, pl.Struct) and isinstance(given, pl.Struct):
        fields = given.to_schema()
        return all(
            field.name in fields and matches(_instance(field.dtype), _instance(fields[field.name]))
            for field in trained.fields
        )
    if isinstance(trained, pl.Map) and isinstance(given, pl.Map):
        pairs = [(trained.key, given.key), (trained.value, given.value)]
        return all(matches(_instance(a), _instance(b)) for a, b in pairs)
    if isinstance(trained, pl.List | pl.Array) and isinstance(given, pl.List | pl.Array):
        return matches(_instance(trained.inner), _instance(given.inner))
    return family(trained) == family(given)
