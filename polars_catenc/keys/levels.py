"""Values of different types as one level, without losing a digit."""

from collections.abc import Collection
from typing import Any

import polars as pl

from polars_catenc.errors import SchemaError, checked


class _Types(tuple[type[pl.DataType], ...]):
    def __contains__(self, dtype: Any) -> bool:
        # A Categorical with categories of its own does not equal `pl.Categorical`.
        return super().__contains__(dtype.base_type())


CODED = _Types([pl.Categorical, pl.Enum])
TEXT = _Types([pl.String, *CODED])
NARROW_FLOATS = (pl.Float32(), pl.Float16())


def level_type(dtype: pl.DataType) -> pl.DataType:
    """The one type in which the levels of all interchangeable types are kept."""
    if dtype in TEXT:
        return pl.String()
    if isinstance(dtype, pl.Decimal):
        return pl.Decimal(38, dtype.scale) if dtype.scale else pl.Int128()
    if dtype.is_integer():
        return pl.Int128() if dtype in (pl.UInt64, pl.Int128, pl.UInt128) else pl.Int64()
    return pl.Float64() if dtype.is_numeric() else dtype


def canonical(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype != level_type(dtype):
        column = cast(column, dtype, level_type(dtype), strict=True)
    # Null stands for NaN too, and 0.0 for -0.0.
    return column.fill_nan(None).replace(-0.0, 0.0) if dtype.is_float() else column


def cast(value: pl.Expr, given: pl.DataType, wanted: pl.DataType, strict: bool = False) -> pl.Expr:
    """Fractions go by their digits, so that 0.1 is one level as Float32, Float64 and Decimal."""
    if given != wanted and all(t.is_float() or t.is_decimal() for t in (given, wanted)):
        value = value.cast(pl.String)
    return value.cast(wanted, strict=strict)


def convert(value: pl.Expr, given: pl.DataType, wanted: pl.DataType) -> pl.Expr:
    """The same value in another type of its family, or null if that type cannot hold it."""
    if given == wanted or given == pl.Null or family(given) == pl.String:
        return value.cast(wanted)
    held = cast(value, given, wanted)
    return pl.when(cast(held, wanted, given) == value).then(held)


def convert_all(value: pl.Expr, given: pl.DataType, wanted: pl.DataType, name: str) -> pl.Expr:
    """As `convert`, in a plan that stops at a value that would lose a digit."""
    if given == wanted or not (given.is_numeric() or given.is_temporal()):
        return value.cast(wanted)
    held = convert(value, given, wanted)
    message = (
        f"The column {name!r} is {given} in one place and {wanted} in another, which would round "
        "its values. Give it one type that holds them all, or make it text."
    )
    return checked(held, held.is_null() & value.is_not_null(), message, value)


def common_type(dtypes: Collection[pl.DataType]) -> pl.DataType:
    """The type for values of one family. Polars would choose the coarsest unit of time."""
    empties = [pl.DataFrame(schema={"": dtype}) for dtype in dtypes]
    common = pl.concat(empties, how="vertical_relaxed").dtypes[0]
    units = [dtype.time_unit for dtype in dtypes if isinstance(dtype, pl.Datetime | pl.Duration)]
    if not units:
        return common
    unit = max(units, key=["ms", "us", "ns"].index)
    return (
        pl.Datetime(unit, common.time_zone)
        if isinstance(common, pl.Datetime)
        else pl.Duration(unit)
    )


def family(dtype: pl.DataType) -> object:
    """Types of one family hold levels that can be equal."""
    if dtype in (pl.Date, pl.Datetime):
        return "zoned time" if getattr(dtype, "time_zone", None) else "time"
    if dtype.is_numeric():
        return "number"
    return "duration" if dtype == pl.Duration else level_type(dtype)


def mismatch(column: str, trained: object, given: object) -> SchemaError:
    return SchemaError(
        f"The column {column!r} was {trained} in training but is {given} here, so none of its "
        "levels could match. Cast it, or read both files with the same schema."
    )
