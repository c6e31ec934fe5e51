"""Python's and NumPy's single values, in the forms that levels and times are held in."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import polars as pl

from polars_catenc.keys import family

_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_NANOSECONDS = {"days": 86_400 * 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def plain(value: Any) -> Any:
    """A NumPy number as Python's, and every mark of a missing value as None."""
    if type(value).__name__ in ("NAType", "MaskedConstant") or value != value:
        return None
    kind = getattr(getattr(value, "dtype", None), "kind", "M")
    # A NumPy float goes by its digits, so that a float32 0.1 is the level 0.1.
    return value if kind in "mM" else float(str(value)) if kind == "f" else value.item()


def as_number(value: Any, dtype: pl.DataType, binned: bool) -> Any:
    """A float and a decimal are one level if they have the same digits."""
    if isinstance(value, float) and dtype.is_decimal():
        return Decimal(repr(value))
    if isinstance(value, Decimal) and dtype.is_float():
        return float(value) if binned or abs(value) < 2**53 else value
    return value


def as_held(field: str, dtype: pl.DataType) -> pl.Expr:
    """Times are held as nanoseconds: Python's have none, and confuse the repeated hour."""
    if not dtype.is_temporal():
        return pl.col(field)
    unit = getattr(dtype, "time_unit", "days" if dtype == pl.Date else "ns")
    return pl.col(field).to_physical().cast(pl.Int128) * _NANOSECONDS[unit]


def as_instant(value: Any) -> tuple[object, int] | None:
    """The family of a date, time or duration, and its nanoseconds."""
    if hasattr(value, "dtype") and value.dtype.kind in "mM":
        whole = value.astype(f"{value.dtype.kind}8[us]")
        found = as_instant(whole.item())
        return found and (found[0], found[1] + int((value - whole).astype("m8[ns]").astype(int)))
    kind: object = "duration"
    if isinstance(value, time):
        kind, value = pl.Time, datetime.combine(_EPOCH, value) - _EPOCH
    elif isinstance(value, datetime) and value.tzinfo:
        kind, value = "zoned time", value - _UTC_EPOCH
    elif isinstance(value, date):
        kind, value = "time", value - (_EPOCH if isinstance(value, datetime) else _EPOCH.date())
    if not isinstance(value, timedelta):
        return None
    seconds = value.days * 86_400 + value.seconds
    return kind, (seconds * 10**6 + value.microseconds) * 1_000 + getattr(value, "nanoseconds", 0)


def as_column(name: str, value: Any, trained: pl.DataType, narrow: str | None) -> pl.Series:
    """One value for a frame. It alone shows neither a nested type nor a narrow float."""
    if trained.is_nested():
        return pl.Series(name, [value], trained)
    value = plain(value)
    if isinstance(trained, pl.Datetime | pl.Duration) and (instant := as_instant(value)):
        ticks, rest = divmod(instant[1], _NANOSECONDS[trained.time_unit])
        if instant[0] == family(trained) and not rest:
            return pl.Series(name, [ticks]).cast(trained)
    return _narrowed(pl.Series(name, [value]), narrow)


def as_items(name: str, value: Any, narrow: str | None) -> pl.Series:
    """As `as_column`, for a list whose items match by value."""
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return pl.Series(name, [plain(value)])
    return _narrowed(pl.Series(name, [*map(plain, value)], strict=False), narrow).implode()


def _narrowed(column: pl.Series, narrow: str | None) -> pl.Series:
    if not (narrow and column.dtype.is_float()):
        return column
    short = column.cast(getattr(pl, narrow))
    return short if short.cast(column.dtype).equals(column) else column
