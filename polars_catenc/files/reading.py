"""Any number of files, in any of the formats, read under one schema."""

import csv
import glob
import gzip
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from polars_catenc.encoders.base import DType
from polars_catenc.errors import FormatError, SchemaError, require_columns
from polars_catenc.files import kinds
from polars_catenc.files.csv import Csv, CsvOptions, Decimal
from polars_catenc.files.paths import SUFFIXES, Paths, find, suffix
from polars_catenc.files.text import as_utf8
from polars_catenc.plan.keys import TEXT, family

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
    schema: Schema = field(default_factory=dict)
    """The columns and types that `scan` gives."""

    def scan(self) -> pl.LazyFrame:
        if self.csv is None:
            rows = _scan_typed(self.path, self.stored)
            if not self.partition and list(self.stored.items()) == list(self.schema.items()):
                return rows
        else:
            rows = self.csv.text(self.path)
        # By position, because Polars takes some names for patterns.
        names = {str(i): name for i, name in enumerate(self.schema)}
        return rows.select(self._value(name).alias(i) for i, name in names.items()).rename(names)

    def _value(self, name: str) -> pl.Expr:
        dtype = self.schema[name]
        if name not in self.stored:
            return pl.lit(self.partition[name], pl.String).cast(dtype)
        if self.csv is None:
            return pl.nth(list(self.stored).index(name)).cast(dtype)
        return self.csv.columns[name].read(name, dtype)


def open_files(
    paths: Paths,
    options: CsvOptions | None = None,
    schema: Mapping[str, DType] | None = None,
    *,
    map: Callable[..., Iterable[File]] = map,
) -> list[File]:
    """Inspect each file, through an executor's `map` if you like, and agree on one schema.

    `schema` gives the types in which some columns were read before, as `scan` describes.
    """
    found = find(paths)
    wanted = dict(pl.Schema(schema or {}, check_dtypes=False))
    as_text = {name for name, dtype in wanted.items() if dtype in TEXT}
    inspect = partial(_inspect, options=options or CsvOptions(), as_text=as_text)
    files = list(map(inspect, list(found), list(found.values())))
    names = _same_columns(files)
    require_columns(wanted, names, "column")
    agreed = {name: _agreed_type(name, files, wanted.get(name)) for name in names}
    return [replace(file, schema=agreed) for file in _with_one_spelling(files)]


def concat(files: Sequence[File]) -> pl.LazyFrame:
    return pl.concat([file.scan() for file in files])


def scan(
    paths: Paths,
    *,
    schema: Mapping[str, DType] | None = None,
    separator: str | None = None,
    decimal: Decimal | None = None,
    encoding: str | None = None,
    skip_lines: int | None = None,
) -> pl.LazyFrame:
    """Read CSV, Parquet, IPC or NDJSON files, as the `catenc` command does.

    The call reads CSV and NDJSON files through once, in little memory, so that each column's
    type fits all its values. Zero-padded codes are text, and blanks among numbers are null.

    Parameters
    ----------
    paths
        A file, a folder, a glob, or a list of them. Text files may be gzipped.
    schema
        The types of some columns, such as those that they had in training. Integers widen to
        floats rather than lose a fraction.
    separator, decimal, encoding, skip_lines
        For a CSV file that is ambiguous: the character between fields, the decimal mark, the
        text encoding, and the number of lines above the header.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "shops.csv"
    >>> _ = path.write_text("Shops\\n\\nzip;city;price\\n007;Köln;1,5\\n7;Rome; \\n", "cp1252")
    >>> catenc.scan(path).collect().rows()
    [('007', 'Köln', 1.5), ('7', 'Rome', None)]
    """
    return concat(open_files(paths, CsvOptions(separator, decimal, encoding, skip_lines), schema))


def _inspect(
    path: Path, partition: Partition, options: CsvOptions, as_text: Collection[str]
) -> File:
    with _naming(path):
        if SUFFIXES.get(suffix(path), "csv") != "csv":
            return File(path, dict(_scan_typed(path).collect_schema()), partition)
        table = Csv.inspect(path, options, as_text)
    stored = {
        name: pl.Null() if column.kind == kinds.EMPTY else column.kind.dtype
        for name, column in table.columns.items()
    }
    return File(path, stored, partition, table)


def _scan_typed(path: Path, schema: Schema | None = None) -> pl.LazyFrame:
    match SUFFIXES[suffix(path)]:
        case "parquet":
            return pl.scan_parquet(path, glob=False, hive_partitioning=False)
        case "ipc":
            return pl.scan_ipc(path, glob=False, hive_partitioning=False)
        case _:
            literal = glob.escape(str(as_utf8(path, "utf-8")))
            return pl.scan_ndjson(literal, schema=schema, infer_schema_length=None)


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
        gzip.BadGzipFile,
        zlib.error,
        pl.exceptions.PolarsError,
    ) as error:
        raise FormatError(f"Cannot read {path}. {str(error).partition(chr(10))[0]}") from error


def _same_columns(files: Sequence[File]) -> list[str]:
    first = files[0]
    names = {**first.stored, **first.partition}
    for file in files:
        for name in sorted(names.keys() ^ {*file.stored, *file.partition}):
            has, lacks = (first, file) if name in names else (file, first)
            raise SchemaError(
                f"{has.path} has the column {name!r}, but {lacks.path} does not. "
                "Files that are read together need the same columns."
            )
    return list(names)


def _agreed_type(name: str, files: Sequence[File], wanted: pl.DataType | None) -> pl.DataType:
    found = {file.stored.get(name, pl.String()): file for file in files}
    found.pop(pl.Null(), None)
    if wanted is not None and wanted != pl.Null:
        fractions = wanted.is_integer() and any(dtype.is_float() for dtype in found)
        return pl.Float64() if fractions else wanted
    if len(found) <= 1:
        return next(iter(found), pl.String() if files[0].csv else pl.Null())
    if len({family(dtype) for dtype in found}) == 1:
        empties = [pl.DataFrame(schema={"": dtype}) for dtype in found]
        return pl.concat(empties, how="vertical_relaxed").dtypes[0]
    if all(dtype in TEXT or file.csv for dtype, file in found.items()):
        return pl.String()
    listed = " but ".join(f"{dtype} in {file.path}" for dtype, file in found.items())
    raise SchemaError(f"The column {name!r} is {listed}. Write them with one type.")


def _with_one_spelling(files: Sequence[File]) -> list[File]:
    """A column that is yes/no in every file is respelt in all of them, or in none."""
    tables = [dict(file.csv.columns) if file.csv else {} for file in files]
    for name in files[0].stored:
        found = {table[name].kind if name in table else kinds.TEXT for table in tables}
        found.discard(kinds.EMPTY)
        if len(found) > 1:
            answers = found <= {*kinds.ANSWERS, kinds.MIXED_ANSWER}
            for table in tables:
                if name in table and table[name].kind.dtype == pl.String:
                    kind = kinds.MIXED_ANSWER if answers else kinds.TEXT
                    table[name] = replace(table[name], kind=kind)
    return [
        replace(file, csv=replace(file.csv, columns=table)) if file.csv else file
        for file, table in zip(files, tables, strict=True)
    ]
