"""One file: what it holds, and how to read it under a given schema."""

import gzip
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from polars_catenc.errors import DataError, FormatError, checked
from polars_catenc.files.csv import CsvOptions
from polars_catenc.files.formats import Schema, Table, open_table
from polars_catenc.files.kinds import EMPTY, Kind, Number
from polars_catenc.files.paths import Partition
from polars_catenc.keys import TEXT, convert_all, family
from polars_catenc.locations import Location


@dataclass(frozen=True)
class File:
    """One file and how to read it. It holds no data, and can be pickled."""

    path: Location
    table: Table
    stored: Schema
    """The file's own columns and types. A column of blank text is Null."""
    partition: Partition
    schema: Schema = field(default_factory=dict)
    """The columns and types that `scan` gives."""

    def scan(self) -> pl.LazyFrame:
        if not self.table.kinds and list(self.stored.items()) == list(self.schema.items()):
            return self.table.scan()
        # By position, because Polars takes some names for patterns.
        names = {str(i): name for i, name in enumerate(self.schema)}
        return (
            self.table.scan()
            .select(self._value(n).alias(i) for i, n in names.items())
            .rename(names)
        )

    def with_kinds(self, changed: Mapping[str, Kind]) -> File:
        kinds = {
            name: replace(changed.get(name, kind), example=kind.example)
            for name, kind in self.table.kinds.items()
        }
        return replace(self, table=replace(self.table, kinds=kinds))

    def _value(self, name: str) -> pl.Expr:
        dtype, kind = self.schema[name], self.table.kinds.get(name)
        if name not in self.stored:
            return pl.lit(self.partition[name], pl.String).cast(dtype)
        value = pl.nth(self.table.names[name])
        if kind is None:
            return convert_all(value, self.stored[name], dtype, name)
        if isinstance(kind, Number) and (
            dtype.is_decimal() or (dtype.is_float() and not kind.dtype.is_integer())
        ):
            kind = replace(kind, dtype=dtype)
        if dtype in TEXT and kind.dtype != pl.String:
            return value.cast(dtype)
        if family(dtype) == family(kind.dtype):
            return convert_all(kind.parse(value), kind.dtype, dtype, name)
        message = f"The column {name!r} should be {dtype}, as in training or in the schema."
        if dtype in (pl.Date, pl.Datetime):
            if kind == EMPTY:
                return pl.when(value.is_null()).then(pl.lit(None, dtype))
            remedy = "Correct it, give --date-format as in %d/%m/%Y"
            if isinstance(kind, Number):
                remedy = "If these are a spreadsheet's serial dates, format the cells as dates"
            raise DataError(
                f"{message} It holds {kind.example!r}. {remedy}, or fit with the column as text "
                "(--text)."
            )
        parsed = Kind(dtype, "").parse(value)
        message += " Correct it, or fit with the column as text (--text)."
        return checked(parsed, parsed.is_null() & ~EMPTY.fits(value), message, value)


def inspect(path: Location, partition: Partition, options: CsvOptions, wanted: Schema) -> File:
    try:
        table = open_table(path, options, wanted)
        dtypes = table.scan().collect_schema().dtypes()
    except UnicodeError as error:
        raise FormatError(
            f"Cannot read {path}: {error}. Correct that stray byte, or give --encoding."
        ) from error
    except (
        FormatError,
        EOFError,
        gzip.BadGzipFile,
        zlib.error,
        pl.exceptions.PolarsError,
    ) as error:
        raise FormatError(f"Cannot read {path}. {str(error).partition('\n')[0]}") from error
    stored = {name: dtypes[position] for name, position in table.names.items()}
    stored |= {name: pl.Null() if k == EMPTY else k.dtype for name, k in table.kinds.items()}
    return File(path, table, stored, partition)
