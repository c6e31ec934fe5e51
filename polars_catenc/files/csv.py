"""A CSV file, read as text and then converted, so that no value is lost to a guess."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import polars as pl

from polars_catenc.errors import CatencError, FormatError, require_choice, require_number
from polars_catenc.files.columns import Column, with_one_decimal_mark
from polars_catenc.files.kinds import EMPTY, TEXT
from polars_catenc.files.layout import Layout, check_last_line, explain_failure, find_layout
from polars_catenc.files.survey import Survey
from polars_catenc.files.text import as_utf8, detect_encoding

Decimal = Literal[".", ","]


@dataclass(frozen=True)
class CsvOptions:
    """What the user has said about the files. The rest is worked out for each file."""

    separator: str | None = None
    decimal: Decimal | None = None
    encoding: str | None = None
    skip_lines: int | None = None
    skip_footer: int | None = None

    def __post_init__(self) -> None:
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise CatencError(f"separator must be one ASCII character, not {self.separator!r}.")
        if self.decimal is not None:
            require_choice("decimal", self.decimal, Decimal)
        require_number("skip_lines", self.skip_lines or 0, least=0, whole=True)
        require_number("skip_footer", self.skip_footer or 0, least=0, whole=True)
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise CatencError(
                f"encoding must be a name such as 'utf-8' or 'cp1252', not {self.encoding!r}."
            ) from None


@dataclass(frozen=True)
class Csv:
    encoding: str
    layout: Layout
    columns: Mapping[str, Column]
    has_blank_rows: bool = False
    height: int | None = None
    """The number of rows above the footer, if there is one."""

    @classmethod
    def inspect(cls, path: Path, options: CsvOptions, as_text: Collection[str]) -> Csv:
        encoding = options.encoding or detect_encoding(path)
        utf8 = as_utf8(path, encoding)
        table = cls(encoding, find_layout(utf8, options.separator, options.skip_lines), {})
        if options.skip_footer is None:
            check_last_line(utf8, table.layout)
        try:
            table = table._without_footer(path, options.skip_footer)
            return table._surveyed(path, options.decimal, as_text)
        except (pl.exceptions.ComputeError, pl.exceptions.SchemaError) as error:
            raise FormatError(explain_failure(utf8, table.layout) or str(error)) from error

    def fields(self, path: Path) -> pl.LazyFrame:
        """The rows as text, with the fields named by position."""
        layout = self.layout
        rows = pl.scan_csv(
            as_utf8(path, self.encoding),
            has_header=False,
            separator=layout.separator,
            eol_char=layout.newline,
            skip_lines=layout.skip_lines,
            n_rows=self.height,
            schema={str(i): pl.String for i in range(len(layout.names))},
            null_values=[""],
            missing_columns="insert",
            glob=False,
        )
        if self.has_blank_rows:
            rows = rows.filter(~_is_blank_row())
        if layout.padded:
            text = pl.all().str.strip_chars()
            rows = rows.select(pl.when(text != "").then(text))
        return rows

    def _without_footer(self, path: Path, count: int | None) -> Csv:
        if not count:
            return self
        filled = self.fields(path).select(_is_blank_row()).with_row_index().filter(~pl.col("blank"))
        return replace(self, height=filled.tail(count).collect()["index"].first() or 0)  # type: ignore[arg-type]

    def _surveyed(self, path: Path, decimal: str | None, as_text: Collection[str]) -> Csv:
        names = {str(i): name for i, name in enumerate(self.layout.names)}
        survey = Survey(field for field, name in names.items() if not name or name not in as_text)
        # This also parses every field of every row, which finds the rows that have too many.
        has_blank_rows = survey.run(self.fields(path), _is_blank_row().any())
        kinds, columns = survey.kinds, {}
        for field, name in names.items():
            column = Column(field, kinds.get(field, TEXT), survey.examples.get(field))
            if name or column.kind != EMPTY:
                name = name or f"column_{int(field) + 1}"
                columns[name + "_" * (name in columns)] = column
        return replace(
            self,
            columns=with_one_decimal_mark(columns, decimal, self.layout.separator),
            # With one column, a blank line is how a missing value is written.
            has_blank_rows=bool(has_blank_rows) and len(columns) > 1,
        )


def _is_blank_row() -> pl.Expr:
    first = pl.first().str.strip_chars().fill_null("") == ""
    rest = pl.exclude("0").str.len_bytes().fill_null(0) == 0
    return pl.all_horizontal(first, rest).alias("blank")
