"""Takes a column of any type apart into plain values."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import polars as pl

from polars_catenc.hashing import digest, mix, u64
from polars_catenc.plan.keys import canonical, family, level_type

Kind = Literal["levels", "bins", "numbers"]


class Leaf(NamedTuple):
    """The plain values at one place in a column's type."""

    entries: pl.DataFrame
    """`row`, `value`, and the `slot` that stands for a position or a map's key."""
    kinds: tuple[Kind, ...]
    """The ways to read the values."""


def leaves(column: pl.Series, trained: pl.DataType) -> Iterator[Leaf]:
    """The same leaves in the same order for any column that `matches` the trained type."""
    entries = column.to_frame("value").with_row_index("row").with_columns(slot=u64(0))
    return _leaves(entries, trained, single=True)


def _leaves(entries: pl.DataFrame, trained: pl.DataType, *, single: bool) -> Iterator[Leaf]:
    value = pl.col("value")
    if entries["value"].null_count() == entries.height:
        entries = entries.with_columns(pl.Series("value", dtype=trained).clear(entries.height))
    if isinstance(trained, pl.Struct):
        fields = entries["value"].struct.unnest()
        for field in trained.fields:
            inner = entries.with_columns(value=fields.get_column(field.name))
            yield from _leaves(inner, _instance(field.dtype), single=single)
    elif isinstance(trained, pl.Map):
        pairs = _explode(entries.with_columns(value.map.entries()))
        keys, values = pairs["value"].struct.unnest()
        yield from _leaves(pairs.with_columns(value=keys), _instance(trained.key), single=False)
        keyed = _within(pairs, keys).with_columns(value=values)
        yield from _leaves(keyed, _instance(trained.value), single=False)
    elif isinstance(trained, pl.List | pl.Array):
        inner_type = _instance(trained.inner)
        lists = (
            entries.with_columns(value.arr.to_list())
            if entries["value"].dtype == pl.Array
            else entries
        )
        items = _explode(lists)
        if trained == pl.List and not inner_type.is_float():
            yield from _leaves(items, inner_type, single=False)
        if trained == pl.Array or inner_type.is_numeric():
            places = _explode(lists.select(pl.int_ranges(value.list.len()).alias("value")))
            yield from _leaves(_within(items, places["value"]), inner_type, single=False)
    elif trained != pl.Null:
        yield Leaf(entries, _kinds(trained, single))


def _kinds(dtype: pl.DataType, single: bool) -> tuple[Kind, ...]:
    if not (dtype.is_numeric() or dtype.is_temporal()):
        return ("levels",)
    # A number may be a code as well as a quantity. Its relevance to the label tells which.
    if single:
        return ("numbers", "bins", "levels")
    return ("numbers",) if dtype.is_float() else ("numbers", "levels")


def _explode(entries: pl.DataFrame) -> pl.DataFrame:
    return entries.explode("value", empty_as_null=False, keep_nulls=False)


def _within(entries: pl.DataFrame, keys: pl.Series) -> pl.DataFrame:
    return entries.with_columns(slot=tokens(entries.with_columns(value=keys))).with_columns(
        slot=mix(pl.col("slot") + u64(1))
    )


def _instance(dtype: Any) -> pl.DataType:
    return dtype if isinstance(dtype, pl.DataType) else dtype()


def tokens(entries: pl.DataFrame) -> pl.Series:
    """64 bits for each slot and value, which are the same in any type that can hold the value."""
    dtype = entries["value"].dtype
    if dtype.is_temporal():
        level = digest(_microseconds(dtype), pl.Int64())
    else:
        level = digest(canonical(pl.col("value"), dtype), level_type(dtype))
    return entries.lazy().select(pl.col("slot") + level).collect(engine="in-memory").to_series()


def quantities(entries: pl.DataFrame) -> pl.Series:
    """The values as floats, with null for what is not finite."""
    dtype = entries["value"].dtype
    number = (_microseconds(dtype) if dtype.is_temporal() else pl.col("value")).cast(pl.Float64)
    # The bound keeps squares finite.
    return entries.select(pl.when(number.is_finite()).then(number.clip(-1e150, 1e150))).to_series()


def _microseconds(dtype: pl.DataType) -> pl.Expr:
    value = pl.col("value")
    if dtype in (pl.Date, pl.Datetime):
        return value.dt.epoch("us")
    return value.cast(pl.Duration("us")).to_physical()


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
