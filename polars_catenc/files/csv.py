"""A CSV file, read as text and then converted, so that no value is lost to a guess."""

import codecs
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import polars as pl

from polars_catenc.errors import CatencError, FormatError, checked, require_choice, require_number
from polars_catenc.files.kinds import EMPTY, NUMBERS, TEXT, UNSURE, Kind, Survey, is_blank
from polars_catenc.files.layout import Layout, explain_failure, find_layout
from polars_catenc.files.text import as_utf8, detect_encoding
from polars_catenc.plan import keys

Decimal = Literal[".", ","]


@dataclass(frozen=True)
class CsvOptions:
    """What the user has said about the files. The rest is worked out for each file."""

    separator: str | None = None
    decimal: Decimal | None = None
    encoding: str | None = None
    skip_lines: int | None = None

    def __post_init__(self) -> None:
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise CatencError(f"separator must be one ASCII character, not {self.separator!r}.")
        if self.decimal is not None:
            require_choice("decimal", self.decimal, Decimal)
        if self.skip_lines is not None:
            require_number("skip_lines", self.skip_lines, least=0, whole=True)
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise CatencError(
                f"encoding must be a name such as 'utf-8' or 'cp1252', not {self.encoding!r}."
            ) from None


@dataclass(frozen=True)
class Column:
    field: str
    """Its name in `Csv.text`."""
    kind: Kind
    example: str | None
    """A value that makes it this kind and no narrower one."""

    def read(self, name: str, dtype: pl.DataType) -> pl.Expr:
        text, kind = pl.col(self.field), self.kind
        if dtype == kind.dtype:
            return kind.parse(text)
        if dtype in keys.TEXT:
            return text.cast(dtype)
        if keys.family(dtype) == keys.family(kind.dtype):
            return kind.parse(text).cast(dtype)
        value = Kind(dtype, "").parse(text)
        message = (
            f"The column {name!r} was {dtype} before, but holds text. Read it as text each time."
        )
        return checked(value, value.is_null() & ~is_blank(text), message, text)


@dataclass(frozen=True)
class Csv:
    encoding: str
    layout: Layout
    columns: Mapping[str, Column]
    has_blank_rows: bool = False

    @classmethod
    def inspect(cls, path: Path, options: CsvOptions, as_text: Collection[str]) -> "Csv":
        encoding = options.encoding or detect_encoding(path)
        if encoding is None:
            raise FormatError("It is not a text file. Save it as CSV, or name it for its format.")
        utf8 = as_utf8(path, encoding)
        layout = find_layout(utf8, options.separator, options.skip_lines)
        fields = {str(i): name for i, name in enumerate(layout.names)}
        survey = Survey(
            [field for field, name in fields.items() if not name or name not in as_text]
        )
        try:
            has_blank_rows = survey.run(cls(encoding, layout, {}).text(path), _is_blank_row().any())
        except pl.exceptions.ComputeError as error:
            if cause := explain_failure(utf8, layout):
                raise FormatError(cause) from error
            raise
        found = {
            field: Column(field, survey.kinds.get(field, TEXT), survey.examples.get(field))
            for field in fields
        }
        columns = {
            name or f"column_{int(field) + 1}": found[field]
            for field, name in fields.items()
            if name or found[field].kind != EMPTY
        }
        columns = _with_one_decimal_mark(columns, options.decimal, layout.separator)
        # With one column, a blank line is how a missing value is written.
        return cls(encoding, layout, columns, bool(has_blank_rows) and len(columns) > 1)

    def text(self, path: Path) -> pl.LazyFrame:
        """The fields, named by position."""
        layout = self.layout
        rows = pl.scan_csv(
            as_utf8(path, self.encoding),
            has_header=False,
            separator=layout.separator,
            eol_char=layout.newline,
            skip_lines=layout.skip_lines,
            schema={str(i): pl.String for i in range(len(layout.names))},
            missing_columns="insert",
            glob=False,
        )
        if self.has_blank_rows:
            rows = rows.filter(~_is_blank_row())
        return rows.select(pl.all().str.strip_chars()) if layout.padded else rows


def _is_blank_row() -> pl.Expr:
    first = pl.first().str.strip_chars().fill_null("") == ""
    rest = pl.exclude("0").str.len_bytes().fill_null(0) == 0
    return pl.all_horizontal(first, rest).alias("blank")


def _with_one_decimal_mark(
    columns: Mapping[str, Column], decimal: str | None, separator: str
) -> dict[str, Column]:
    """Columns that would need the other mark, such as versions or lists, are text."""
    decimal = decimal or _decimal_mark(columns, separator)
    settled = dict(columns)
    for name, column in columns.items():
        if column.kind in UNSURE.values():
            settled[name] = replace(column, kind=NUMBERS[decimal, column.kind != UNSURE[decimal]])
        elif column.kind.decimal not in (None, decimal):
            settled[name] = replace(column, kind=TEXT)
    return settled


def _decimal_mark(columns: Mapping[str, Column], separator: str) -> str:
    usual, other = (",", ".") if separator == ";" else (".", ",")
    marks = {column.kind.decimal for column in columns.values()}
    if usual in marks:
        return usual
    # Between commas, a quoted "1,5" is as likely to be a list as a number.
    if other in marks and separator != ",":
        return other
    for name, column in columns.items():
        in_doubt = column.kind == UNSURE[other] or column.kind.decimal == other
        if in_doubt and other in (column.example or ""):
            raise FormatError(
                f"The column {name!r} holds {column.example!r}, where {other!r} may or may not "
                f"be the decimal mark. Name the mark with --decimal {other} or --decimal {usual}"
            )
    return usual
