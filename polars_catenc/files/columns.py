"""A CSV column: its kind, and its values in the type that is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from polars_catenc.errors import DataError, FormatError, checked
from polars_catenc.files import kinds
from polars_catenc.files.kinds import Kind, Number, is_blank
from polars_catenc.keys import NARROW_FLOATS, TEXT, convert_all, family


@dataclass(frozen=True)
class Column:
    field: str
    """Its name among the file's fields."""
    kind: Kind
    example: str | None
    """A value that makes it this kind and no narrower one."""
    keeps_digits: bool = False
    """Whether numbers that are read as text are tidied."""

    def read(self, name: str, dtype: pl.DataType) -> pl.Expr:
        text, kind = pl.col(self.field), self.kind
        if dtype == kind.dtype:
            return kind.parse(text)
        if self.keeps_digits and isinstance(kind, Number):
            return pl.when(kind.parse(text).is_not_null()).then(kind.digits(text))
        if dtype in TEXT:
            return text.cast(dtype)
        if dtype in NARROW_FLOATS and kind.dtype.is_numeric():
            return kind.parse(text).cast(dtype)
        if dtype.is_decimal() and isinstance(kind, Number):
            return pl.when(kind.parse(text).is_not_null()).then(kind.digits(text)).cast(dtype)
        if family(dtype) == family(kind.dtype):
            return convert_all(kind.parse(text), kind.dtype, dtype, name)
        if dtype in (pl.Date, pl.Datetime):
            if kind == kinds.EMPTY:
                return pl.when(text.is_null()).then(pl.lit(None, dtype))
            raise DataError(
                f"The column {name!r} should be {dtype}, as in training or in the schema, but "
                f"holds {self.example!r}. Write each value year first, as in 2024-01-31, with a "
                "zone only if that type has one, or fit with the column as text (--text)."
            )
        value = Kind(dtype, "").parse(text)
        message = (
            f"The column {name!r} should be {dtype}, as in training or in the schema, but holds "
            "other text. Correct it, or fit with the column as text (--text)."
        )
        return checked(value, value.is_null() & ~is_blank(text), message, text)


def with_one_decimal_mark(
    columns: Mapping[str, Column], decimal: str | None, separator: str
) -> dict[str, Column]:
    """Columns that would need the other mark, such as versions or lists, are text."""
    decimal = decimal or _decimal_mark(columns, separator)
    settled = dict(columns)
    for name, column in columns.items():
        if column.kind == kinds.UNSURE[decimal]:
            settled[name] = replace(column, kind=kinds.FRACTIONS[decimal])
        elif column.kind in kinds.UNSURE.values():
            settled[name] = replace(column, kind=kinds.FORMATTED_INTEGER)
        elif _mark(column) not in (None, decimal):
            settled[name] = replace(column, kind=kinds.TEXT)
    return settled


def _mark(column: Column) -> str | None:
    return column.kind.decimal if isinstance(column.kind, Number) else None


def _decimal_mark(columns: Mapping[str, Column], separator: str) -> str:
    usual, other = (",", ".") if separator == ";" else (".", ",")
    marks = {_mark(column) for column in columns.values() if _shows_its_mark(column)}
    if usual in marks:
        return usual
    # Between commas, a quoted "1,5" is as likely to be a list as a number.
    if other in marks and separator != ",":
        return other
    for name, column in columns.items():
        in_doubt = column.kind == kinds.UNSURE[other] or _mark(column) == other
        if in_doubt and other in (column.example or ""):
            raise FormatError(
                f"The column {name!r} holds {column.example!r}, where {other!r} may or may not "
                f"be the decimal mark. Name the mark with --decimal '{other}' or '{usual}'."
            )
    return usual


def _shows_its_mark(column: Column) -> bool:
    """1e5 and inf make a column one of fractions, but say nothing of the mark."""
    return any(mark in (column.example or "") for mark in ".,")
