"""A row's level in SQL, in a form that equals at most one row of a look-up table."""

import polars as pl
lazy from sqlglot import exp

from polars_catenc.fitted.sql.bins import Bins
from polars_catenc.fitted.sql.dialects import Dialect

ROWS = "src"
"""The alias of the rows to encode."""
HELPER = "catenc_5e1f0b7d"
"""Begins the names of the query's own columns, which stand beside the user's."""


def is_missing(dialect: Dialect, column: str, dtype: pl.DataType) -> exp.Expr:
    null = dialect.column(column, ROWS).is_(exp.Null())
    if not (dtype.is_numeric() and dialect.has_nan):
        return null
    return exp.or_(null, dialect.fill(dialect.is_nan, x=_as_double(dialect, column)))


def level(dialect: Dialect, column: str, dtype: pl.DataType, bins: Bins | None) -> exp.Expr:
    """Null for a missing value, and for a number that no level could equal."""
    if bins is not None:
        place = bins.of_value(dialect, _as_double(dialect, column))
        return exp.case().when(exp.not_(is_missing(dialect, column, dtype)), place)
    if dtype.is_float():
        return _as_double(dialect, column)
    if dtype.is_numeric():
        decimal = dialect.as_decimal.format(scale=getattr(dtype, "scale", 0))
        exact = dialect.as_integer if dtype == pl.Int64 else decimal
        return dialect.fill(exact, x=read(dialect, column, dialect.number, "numbers"))
    if dtype == pl.Null:
        return dialect.literal(1)
    template, kind = {
        pl.String: (dialect.text, "text"),
        pl.Date: (dialect.date, "dates"),
        pl.Boolean: (dialect.boolean, "Booleans"),
    }[dtype.base_type()]
    return read(dialect, column, template, kind)


def number(dialect: Dialect, column: str) -> exp.Expr:
    """With null for NaN."""
    present = exp.not_(is_missing(dialect, column, pl.Float64()))
    return exp.case().when(present, _as_double(dialect, column))


def _as_double(dialect: Dialect, column: str) -> exp.Expr:
    return exp.cast(read(dialect, column, dialect.number, "numbers"), "double")


def read(dialect: Dialect, column: str, template: str, kind: str, **values: exp.Expr) -> exp.Expr:
    message = f"The column {column} held {kind} in training. Cast it, as it has another type here. "
    x = dialect.column(column, ROWS)
    return dialect.fill(template, x=x, message=dialect.literal(message), **values)
