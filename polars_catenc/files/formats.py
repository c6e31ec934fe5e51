"""Each format as a plan of rows, with the kinds of the columns that are text in it."""

import glob
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl
lazy import fastexcel

from polars_catenc.errors import FormatError, require_extra
from polars_catenc.files.copies import as_utf8, copied, detect_encoding, unpacked
from polars_catenc.files.csv import CsvOptions, Layout, find_layout, is_blank_row
from polars_catenc.files.kinds import EMPTY, TEXT, Kind, survey, with_one_decimal_mark
from polars_catenc.files.paths import input_format
from polars_catenc.locations import Location

Schema = Mapping[str, pl.DataType]
# JSON has no NaN, and Polars would round a long number beside a fraction or a string.
_UNSAFE = r"-?Infinity|NaN|-?(?:[1-9][0-9]{15,}(?:\.[0-9]+)?|(?:0\.0*)?[1-9](?:\.?[0-9]){17,})"
_JSON_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*"|(?<![\w.])({_UNSAFE})(?![\w.])')


@dataclass(frozen=True)
class Table:
    scan: Callable[[], pl.LazyFrame]
    names: Mapping[str, int]
    """The position of each column in `scan`."""
    kinds: Mapping[str, Kind]


def open_table(path: Location, options: CsvOptions, wanted: Schema) -> Table:
    """A column that is `wanted` as text is not surveyed."""
    format = input_format(path)
    if format in ("parquet", "ipc"):
        scan = partial(_scan_typed, path)
        # These keep their own types, but text will do for a time.
        wanted = {name: t for name, t in wanted.items() if t.is_temporal() or t == pl.Null}
        return _typed(scan, options, lambda name: name in wanted)
    encoding = "" if format == "workbook" else options.encoding or detect_encoding(unpacked(path))
    if format == "ndjson":
        text = as_utf8(path, encoding)
        lines = pl.scan_lines(glob.escape(str(text)))
        unusual = pl.first().str.contains(rf"^\s*\[|\r.|^\u{{feff}}|[:,\[]\s*(?:{_UNSAFE})")
        scan = partial(_scan_json, path, encoding, lines.select(unusual.any()).collect().item())
        try:
            schema = scan(None).collect_schema()
        except pl.exceptions.ComputeError as error:
            raise FormatError(f"It is not a JSON array, nor an object a line: {error}") from error
        return _typed(partial(scan, schema), options, lambda name: True)
    options = replace(options, separator=",", decimal=".") if format == "workbook" else options
    layout = find_layout(_as_csv(path, encoding), options)
    try:
        return _open_csv(path, encoding, layout, options, wanted)
    except pl.exceptions.ComputeError, pl.exceptions.SchemaError:
        return _open_csv(path, encoding, replace(layout, irregular=True), options, wanted)


def _typed(scan: Callable[[], pl.LazyFrame], options: CsvOptions, chosen: Any) -> Table:
    schema = scan().collect_schema()
    names = {name: i for i, name in enumerate(schema)}
    texts = {n: pl.nth(i) for n, i in names.items() if schema[n] == pl.String and chosen(n)}
    kinds = survey(scan(), texts, options.date_format)[0] if texts else {}
    return Table(scan, names, with_one_decimal_mark(kinds, options.decimal or ".", ","))


def _open_csv(
    path: Location, encoding: str, layout: Layout, options: CsvOptions, wanted: Schema
) -> Table:
    rows = _scan_csv(path, encoding, layout)
    if options.skip_footer:
        filled = rows.select(blank=is_blank_row()).with_row_index().filter(~pl.col("blank"))
        footer = filled.tail(options.skip_footer).collect()["index"].to_list()
        rows = _scan_csv(path, encoding, layout := replace(layout, height=min(footer, default=0)))
    unnamed = (f"column_{i + 1}" for i in range(len(layout.names)))
    names = {
        n or u + "_" * (u in layout.names): i
        for i, (n, u) in enumerate(zip(layout.names, unnamed, strict=True))
    }
    unknown = {name: pl.nth(i) for name, i in names.items() if wanted.get(name) != pl.String}
    short = pl.when(pl.last().is_null()).then(pl.first().fill_null(""))
    signs = (short.str.strip_chars() == "").any(), short.str.starts_with("#").any()
    # Only if it parses every field does Polars find the rows that have too many.
    every_field = pl.sum_horizontal(pl.all().null_count())
    kinds, (blanks, comments, _) = survey(rows, unknown, options.date_format, *signs, every_field)
    if comments and not layout.irregular:
        return _open_csv(
            path, encoding, replace(layout, irregular=True, height=None), options, wanted
        )
    names = {name: i for name, i in names.items() if layout.names[i] or kinds.get(name) != EMPTY}
    # With one column, a blank line is how a missing value is written.
    layout = replace(layout, blank_rows=bool(blanks) and len(names) > 1)
    kinds = {name: kinds.get(name, TEXT) for name in names}
    kinds = with_one_decimal_mark(kinds, options.decimal, layout.separator)
    return Table(partial(_scan_csv, path, encoding, layout), names, kinds)


def _scan_typed(path: Location) -> pl.LazyFrame:
    scan: Any = pl.scan_parquet if input_format(path) == "parquet" else pl.scan_ipc
    options = getattr(path, "options", None)
    rows: pl.LazyFrame = scan(
        str(path), glob=False, hive_partitioning=False, storage_options=options
    )
    return rows


def _scan_csv(path: Location, encoding: str, layout: Layout) -> pl.LazyFrame:
    return layout.scan(_as_csv(path, encoding))


def _as_csv(path: Location, encoding: str) -> Path:
    return as_utf8(path, encoding) if encoding else copied(unpacked(path), _first_sheet)


def _first_sheet(path: Path, copy: IO[bytes]) -> None:
    require_extra("fastexcel", "excel")
    options: Any = {"has_header": False, "drop_empty_rows": False, "drop_empty_cols": False}
    try:
        texts = pl.read_excel(path.read_bytes(), read_options={"dtypes": "string"}, **options)
        numbers = pl.read_excel(path.read_bytes(), read_options={"dtypes": "float"}, **options)
    except fastexcel.FastExcelError as error:
        raise FormatError(f"It is not a whole workbook: {error}") from error
    # As text, a number has only nine decimal places, and a date has a clock.
    texts.select(
        pl.when(text.cast(pl.Float64, strict=False) != number)
        .then(number.cast(pl.String))
        .otherwise(text.str.replace(r"^([0-9-]{10}) 00:00:00$", "$1"))
        for text, number in zip(texts, numbers.cast(pl.Float64), strict=True)
    ).write_csv(copy, include_header=False)


def _scan_json(path: Location, encoding: str, unusual: bool, schema: Schema | None) -> pl.LazyFrame:
    text = copied(as_utf8(path, encoding), _plain_json) if unusual else as_utf8(path, encoding)
    return pl.scan_ndjson(glob.escape(str(text)), schema=schema, infer_schema_length=None)


def _plain_json(path: Path, copy: IO[bytes]) -> None:
    def safe(token: re.Match[str]) -> str:
        return {None: token[0], "NaN": "null"}.get(token[1], f'"{token[1]}"')

    with path.open(encoding="utf-8-sig") as file:
        is_array = file.read(1_000).lstrip().startswith("[")
        file.seek(0)
        lines = (_JSON_TOKEN.sub(safe, line).encode() for line in file)
        if is_array:
            pl.read_json(b"".join(lines), infer_schema_length=None).write_ndjson(copy)
        else:
            copy.writelines(lines)
