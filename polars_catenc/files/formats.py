"""Each format as a plan of rows, with the kinds of the columns that are text in it."""

import glob
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl
lazy import fastexcel

from polars_catenc.errors import FormatError, require_extra
from polars_catenc.files.copies import as_utf8, copied, detect_encoding, unpacked
from polars_catenc.files.csv import CsvOptions, Layout, find_layout, is_blank_row
from polars_catenc.files.kinds import EMPTY, TEXT, Kind, Number, Time, survey, with_one_decimal_mark
from polars_catenc.files.paths import input_format
from polars_catenc.fitted.notation import Notation
from polars_catenc.locations import Location

Schema = Mapping[str, pl.DataType]
Text = Callable[[], Path]
"""Gives a file as local UTF-8, on whichever machine calls it."""
# JSON has no NaN, and Polars would round a long number beside a fraction or a string.
_UNSAFE = r"-?Infinity|NaN|-?(?:[1-9][0-9]{15,}(?:\.[0-9]+)?|(?:0\.0*)?[1-9](?:\.?[0-9]){17,})"
_JSON_TYPES = {bool: "true or false", int: "a number", list: "a list", dict: "an object"}
_JSON_TYPES[float] = _JSON_TYPES[int]


@dataclass(frozen=True)
class Table:
    scan: Callable[[], pl.LazyFrame]
    names: Mapping[str, int]
    """The position of each column in `scan`."""
    kinds: Mapping[str, Kind]
    separator: str | None = None

    @property
    def notation(self) -> Notation:
        days = {name: kind.day for name, kind in self.kinds.items() if isinstance(kind, Time)}
        # ISO dates say nothing of how others are written.
        days = {name: day for name, day in days.items() if day != "%Y-%m-%d"}
        shown = (k for k in self.kinds.values() if re.search("[.,]", k.example or ""))
        mark = next((k.decimal for k in shown if isinstance(k, Number) and k.decimal), None)
        return Notation({self.separator: mark} if self.separator and mark else {}, days)


def open_table(path: Location, options: CsvOptions, wanted: Schema) -> Table:
    """A column that is `wanted` as text is not surveyed."""
    format = input_format(path)
    if format in ("parquet", "ipc"):
        scan = partial(_scan_typed, path)
        # These keep their own types, but text will do for a time.
        wanted = {name: t for name, t in wanted.items() if t.is_temporal() or t == pl.Null}
        return _typed(scan, options, lambda name: name in wanted)
    if format == "workbook":
        text = partial(_converted, path, _sheet_as_csv, options.sheet)
        options = replace(options, separator=",", decimal=".", strict=True)
    else:
        text = partial(as_utf8, path, options.encoding or detect_encoding(unpacked(path)))
    if format == "ndjson":
        return _open_json(text, options)
    layout = find_layout(text(), options)
    try:
        layout = replace(layout, irregular=layout.irregular or layout.has_odd_quotes(text()))
        return _open_csv(text, layout, options, wanted)
    except pl.exceptions.ComputeError, pl.exceptions.SchemaError:
        return _open_csv(text, replace(layout, irregular=True), options, wanted)


def _typed(
    scan: Callable[[], pl.LazyFrame], options: CsvOptions, chosen: Any, *extra: pl.Expr
) -> Table:
    schema = scan().collect_schema()
    names = {name: i for i, name in enumerate(schema)}
    texts = {n: pl.nth(i) for n, i in names.items() if schema[n] == pl.String and chosen(n)}
    kinds = survey(scan(), texts, options.days, *extra)[0] if texts or extra else {}
    return Table(scan, names, with_one_decimal_mark(kinds, options.decimal or ".", ",", {}))


def _open_csv(text: Text, layout: Layout, options: CsvOptions, wanted: Schema) -> Table:
    rows = _scan_csv(text, layout)
    if options.skip_footer:
        filled = rows.select(blank=is_blank_row()).with_row_index().filter(~pl.col("blank"))
        footer = filled.tail(options.skip_footer).collect()["index"].to_list()
        rows = _scan_csv(text, layout := replace(layout, height=min(footer, default=0)))
    unnamed = (f"column_{i + 1}" for i in range(len(layout.names)))
    names = {
        n or u + "_" * (u in layout.names): i
        for i, (n, u) in enumerate(zip(layout.names, unnamed, strict=True))
    }
    unknown = {name: pl.nth(i) for name, i in names.items() if wanted.get(name) != pl.String}
    short = pl.when(pl.last().is_null()).then(pl.first().fill_null(""))
    signs = (short.str.strip_chars() == "").any(), short.str.starts_with("#").any()
    # Only if it parses every field does Polars find the rows that have too many.
    every_field = [] if layout.plain else [pl.sum_horizontal(pl.all().null_count())]
    kinds, (blanks, comments, *_) = survey(rows, unknown, options.days, *signs, *every_field)
    if comments and not layout.irregular:
        return _open_csv(text, replace(layout, irregular=True, height=None), options, wanted)
    names = {name: i for name, i in names.items() if layout.names[i] or kinds.get(name) != EMPTY}
    # With one column, a blank line is how a missing value is written.
    layout = replace(layout, blank_rows=bool(blanks) and len(names) > 1)
    kinds = {name: kinds.get(name, TEXT) for name in names}
    kinds = with_one_decimal_mark(
        kinds, options.decimal, layout.separator, options.earlier.decimals
    )
    return Table(partial(_scan_csv, text, layout), names, kinds, layout.separator)


def _scan_typed(path: Location) -> pl.LazyFrame:
    scan: Any = pl.scan_parquet if input_format(path) == "parquet" else pl.scan_ipc
    options = getattr(path, "options", None)
    rows: pl.LazyFrame = scan(
        str(path), glob=False, hive_partitioning=False, storage_options=options
    )
    return rows


def _scan_csv(text: Text, layout: Layout) -> pl.LazyFrame:
    return layout.scan(text())


def _converted(path: Location, convert: Callable[..., None], *options: Any) -> Path:
    return copied(unpacked(path), convert, *options)


def _sheet_as_csv(path: Path, copy: IO[bytes], name: str | None) -> None:
    require_extra("fastexcel", "excel")
    try:
        book = fastexcel.read_excel(path.read_bytes())
        load = partial(book.load_sheet, header_row=None, skip_rows=0)
        sheets = {own: load(own, dtypes="string") for own in book.sheet_names}
    except fastexcel.FastExcelError as error:
        raise FormatError(f"It is not a whole workbook: {error}") from error
    shown = [own for own, sheet in sheets.items() if sheet.width and sheet.visible == "visible"]
    sizes = [(sheets[own].width > 1, sheets[own].width * sheets[own].height) for own in shown]
    # A first sheet that is smaller than another may hold notes or a summary.
    if name is None and shown and sizes[0] == max(sizes):
        name = shown[0]
    if name not in sheets:
        raise FormatError(f"Its sheets are {list(sheets)}. Name the one with data with --sheet.")
    # Only a cell that holds a number also reads as a Boolean.
    cells = (load(name, dtypes=t).to_polars() for t in ("string", "float", "boolean"))
    # As text, a number has nine decimal places and no exponent, and a date or clock has both parts.
    pl.select(
        pl.when(
            flag.is_not_null() & ((text.cast(pl.Float64, strict=False) != x) | (x.abs() > 2**53))
        )
        .then(x.cast(pl.String))
        .otherwise(text.str.replace(r"^1899-12-31 (.{8,12})$|^([0-9-]{10}) 00:00:00$", "$1$2"))
        for text, x, flag in zip(*cells, strict=True)
    ).write_csv(copy, include_header=False)


def _open_json(text: Text, options: CsvOptions) -> Table:
    signs = pl.first().str.contains(rf"^\s*\[|\r.|^\u{{feff}}|[:,\[]\s*(?:{_UNSAFE})").any()
    unusual = pl.scan_lines(glob.escape(str(text()))).select(signs).collect().item()
    try:
        scan = partial(_scan_json, text, unusual, _scan_json(text, unusual, None).collect_schema())
        # Polars infers types that it then cannot parse, as for 1 beside true.
        return _typed(scan, options, lambda name: True, pl.sum_horizontal(pl.all().null_count()))
    except pl.exceptions.PolarsError:
        _check_json_types(text())
        raise


def _scan_json(text: Text, unusual: bool, schema: Schema | None) -> pl.LazyFrame:
    path = copied(text(), _plain_json) if unusual else text()
    return pl.scan_ndjson(glob.escape(str(path)), schema=schema, infer_schema_length=None)


def _records(path: Path) -> Iterator[dict[str, Any]]:
    def keeping_digits(parse: Callable[[str], Any]) -> Callable[[str], Any]:
        return lambda number: number if re.fullmatch(_UNSAFE, number) else parse(number)

    decode = json.JSONDecoder(
        parse_int=keeping_digits(int),
        parse_float=keeping_digits(float),
        parse_constant=lambda word: None if word == "NaN" else word,
    ).decode
    with path.open(encoding="utf-8-sig") as file:
        is_array = file.read(1_000).lstrip().startswith("[")
        file.seek(0)
        for line, text in enumerate([file.read()] if is_array else file):
            try:
                records = decode(text if is_array else f"[{text.strip()}]")
            except json.JSONDecodeError as error:
                raise FormatError(
                    f"It is not a JSON array, nor an object a line. Line {line + error.lineno}: "
                    f"{error.msg}."
                ) from None
            if not all(isinstance(record, dict) for record in records):
                raise FormatError(f"A row from line {line + 1} on is not a JSON object.")
            yield from records


def _plain_json(path: Path, copy: IO[bytes]) -> None:
    copy.writelines(f"{json.dumps(record)}\n".encode() for record in _records(path))


def _check_json_types(path: Path) -> None:
    seen: dict[str, str] = {}
    for row, record in enumerate(_records(path), 1):
        for name, value in record.items():
            if (kind := _JSON_TYPES.get(type(value))) and seen.setdefault(name, kind) != kind:
                raise FormatError(
                    f"The column {name!r} holds {kind} in row {row}, but {seen[name]} above it. "
                    "Give it one type."
                )
