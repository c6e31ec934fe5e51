"""One file: what it holds, and how to read it under a given schema."""

import csv
import glob
import gzip
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import clevercsv
import polars as pl

from polars_catenc.errors import FormatError
from polars_catenc.files import kinds
from polars_catenc.files.csv import Csv, CsvOptions
from polars_catenc.files.paths import input_format
from polars_catenc.files.text import as_utf8, detect_encoding
from polars_catenc.keys import TEXT, convert_all

Schema = Mapping[str, pl.DataType]
Partition = Mapping[str, str | None]


@dataclass(frozen=True)
class File:
    """One file and how to read it. It holds no data, and can be pickled."""

    path: Path
    stored: Schema
    """The file's own columns and types. A CSV column of blanks is Null."""
    partition: Partition
    csv: Csv | None = None
    ndjson_encoding: str | None = None
    schema: Schema = field(default_factory=dict)
    """The columns and types that `scan` gives."""

    def scan(self) -> pl.LazyFrame:
        if self.csv is None:
            rows = _scan_typed(self.path, self.ndjson_encoding, self.stored)
            if not self.partition and list(self.stored.items()) == list(self.schema.items()):
                return rows
        else:
            rows = self.csv.fields(self.path)
        # By position, because Polars takes some names for patterns.
        names = {str(i): name for i, name in enumerate(self.schema)}
        return rows.select(self._value(name).alias(i) for i, name in names.items()).rename(names)

    def kind(self, name: str) -> kinds.Kind | None:
        column = self.csv.columns.get(name) if self.csv else None
        return column.kind if column else None

    def with_kinds(self, changed: Mapping[str, kinds.Kind]) -> File:
        return self._with_columns({name: {"kind": kind} for name, kind in changed.items()})

    def as_written(self, names: Collection[str], *, all_text: bool) -> File:
        """Read these columns only to write them again, so that their spelling is kept.

        With `all_text`, for CSV output, dates stay as they are and numbers keep their digits.
        """
        answers = [name for name in names if isinstance(self.kind(name), kinds.Answer)]
        file = self.with_kinds(dict.fromkeys(answers, kinds.TEXT))
        if not all_text:
            return file
        typed = [name for name in names if self.schema[name] != pl.String]
        file = file._with_columns({name: {"keeps_digits": True} for name in typed})
        return replace(file, schema={**self.schema, **dict.fromkeys(typed, pl.String())})

    def _with_columns(self, changes: Mapping[str, Mapping[str, Any]]) -> File:
        if self.csv is None:
            return self
        columns = {n: replace(c, **changes.get(n, {})) for n, c in self.csv.columns.items()}
        return replace(self, csv=replace(self.csv, columns=columns))

    def _value(self, name: str) -> pl.Expr:
        dtype = self.schema[name]
        if name not in self.stored:
            return pl.lit(self.partition[name], pl.String).cast(dtype)
        if self.csv is None:
            return convert_all(
                pl.nth(list(self.stored).index(name)), self.stored[name], dtype, name
            )
        return self.csv.columns[name].read(name, dtype)


def inspect(path: Path, partition: Partition, options: CsvOptions, wanted: Schema) -> File:
    with _naming(path):
        if input_format(path) == "ndjson":
            return _inspect_ndjson(path, partition, options, wanted)
        if input_format(path) != "csv":
            return File(path, dict(_scan_typed(path).collect_schema()), partition)
        table = Csv.inspect(path, options, [name for name in wanted if wanted[name] in TEXT])
    stored = {
        name: pl.Null() if column.kind == kinds.EMPTY else column.kind.dtype
        for name, column in table.columns.items()
    }
    return File(path, stored, partition, table)


def _inspect_ndjson(path: Path, partition: Partition, options: CsvOptions, wanted: Schema) -> File:
    encoding = options.encoding or detect_encoding(path)
    stored = dict(_scan_typed(path, encoding).collect_schema())
    _check_long_integers(path, encoding, stored)
    # JSON tells text from numbers, but has no dates.
    times = {n: t for n, t in wanted.items() if t.is_temporal() and stored.get(n) == pl.String}
    return File(path, stored | times, partition, ndjson_encoding=encoding)


def _check_long_integers(path: Path, encoding: str, stored: Schema) -> None:
    """One fraction makes a column Float64, which would round the ids beside it."""
    for name, dtype in stored.items():
        whole, floats = _as_integers(dtype, pl.first())
        rounded = [(x.cast(pl.Float64).cast(pl.Int128, strict=False) != x).any() for x in floats]
        rows = _scan_typed(path, encoding, {name: whole}, ignore_errors=True)
        if rounded and rows.select(pl.any_horizontal(rounded)).collect().item():
            raise FormatError(
                f"The column {name!r} mixes fractions with integers too long for a float, "
                "which would round them. Write them all as integers, or as text."
            )


def _as_integers(dtype: Any, value: pl.Expr) -> tuple[pl.DataType, list[pl.Expr]]:
    """The type with integers in the place of floats, at any depth, and the values there."""
    if isinstance(dtype, pl.List):
        inner, floats = _as_integers(dtype.inner, value.explode(empty_as_null=False))
        return pl.List(inner), floats
    if isinstance(dtype, pl.Struct):
        fields = {
            f.name: _as_integers(f.dtype, value.struct[i]) for i, f in enumerate(dtype.fields)
        }
        floats = [x for _, own in fields.values() for x in own]
        return pl.Struct({name: inner for name, (inner, _) in fields.items()}), floats
    return (pl.Int128(), [value]) if dtype.is_float() else (dtype, [])


def _scan_typed(
    path: Path,
    encoding: str | None = None,
    schema: Schema | None = None,
    ignore_errors: bool = False,
) -> pl.LazyFrame:
    match input_format(path):
        case "parquet":
            return pl.scan_parquet(path, glob=False, hive_partitioning=False)
        case "ipc":
            return pl.scan_ipc(path, glob=False, hive_partitioning=False)
        case _:
            literal = glob.escape(str(as_utf8(path, encoding or "utf-8", allow_bom=False)))
            return pl.scan_ndjson(
                literal, schema=schema, infer_schema_length=None, ignore_errors=ignore_errors
            )


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise FormatError(
            f"Cannot read {path}: {error}. Name its encoding, as in --encoding cp1252."
        ) from error
    except (
        FormatError,
        EOFError,
        csv.Error,
        clevercsv.Error,
        gzip.BadGzipFile,
        zlib.error,
        pl.exceptions.PolarsError,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise FormatError(f"Cannot read {path}. {cause}") from error
