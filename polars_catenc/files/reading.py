"""Any number of files, in any of the formats, read under one schema."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import polars as pl

from polars_catenc.encoders.base import DType
from polars_catenc.errors import SchemaError, require_columns
from polars_catenc.files import kinds
from polars_catenc.files.csv import CsvOptions, Decimal
from polars_catenc.files.file import File, inspect
from polars_catenc.files.paths import Paths, find, input_format
from polars_catenc.fitted.encoder import FittedEncoder
from polars_catenc.keys import TEXT, common_type, family
from polars_catenc.locations import StorageOptions

Inputs = Paths | list[File]
Types = Mapping[str, DType] | FittedEncoder | None


def concat(files: Sequence[File]) -> pl.LazyFrame:
    return pl.concat([file.scan() for file in files])


def scan(
    paths: Paths,
    *,
    schema: Types = None,
    separator: str | None = None,
    decimal: Decimal | None = None,
    encoding: str | None = None,
    skip_lines: int | None = None,
    skip_footer: int | None = None,
    header: Sequence[str] | None = None,
    date_format: str | None = None,
    sheet: str | None = None,
    strict: bool = False,
    storage_options: StorageOptions = None,
) -> pl.LazyFrame:
    """Read CSV, Parquet, IPC, JSON or workbooks, as the `catenc` command does.

    The call reads text files through once, in little memory, so that each column's
    type fits all its values. Zero-padded codes are text, and blanks among numbers are null.

    Parameters
    ----------
    paths
        A file, a folder, a glob, a URL that Polars' `storage_options` reach, or a list of them.
    schema
        The types of some columns, or a fitted encoder, whose columns are then read as they
        were in training. Integers widen to floats, and dates to times, rather than lose a part.
    separator, decimal, encoding, skip_lines, skip_footer, header, date_format, sheet, strict
        For a file that is ambiguous, as the command's options of these names.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "shops.csv"
    >>> _ = path.write_text("Shops\\n\\nzip;city;price\\n007;Köln;1,5\\n7;Rome; \\n", "cp1252")
    >>> catenc.scan(path).collect().rows()
    [('007', 'Köln', 1.5), ('7', 'Rome', None)]
    """
    options = CsvOptions(
        separator, decimal, encoding, skip_lines, skip_footer, header, date_format, sheet, strict
    )
    return concat(open_files(paths, options, schema, storage_options))


def open_files(
    paths: Inputs,
    options: CsvOptions | None = None,
    schema: Types = None,
    storage_options: StorageOptions = None,
    *,
    map: Callable[..., Iterable[File]] = map,
) -> list[File]:
    """Inspect each file, through an executor's `map` if you like, and agree on one schema.

    Files that are open already come back as they are.
    """
    if isinstance(paths, list) and paths and isinstance(paths[0], File):
        return cast(list[File], paths)
    found = find(cast(Paths, paths), storage_options)
    options = options or CsvOptions()
    spellings: dict[str, kinds.Kind] = {}
    roles: dict[str, DType] = {}
    if isinstance(schema, FittedEncoder):
        spellings, roles = _as_in_training(schema)
        options, schema = replace(options, earlier=schema.notation), schema.state.request.types
    wanted = pl.Schema({**roles, **(schema or {})}, check_dtypes=False)
    inspect_one = partial(inspect, options=options, wanted=wanted)
    files = list(map(inspect_one, list(found), list(found.values())))
    names = _same_columns(files)
    require_columns(schema or {}, names, "column")
    agreed = {name: _agreed_type(name, files, wanted.get(name)) for name in names}
    texts = [name for name in names if agreed[name] == pl.String and not all_numbers(name, files)]
    spellings = {name: _agreed_spelling(name, files) for name in texts} | spellings
    return [replace(file.with_kinds(spellings), schema=agreed) for file in files]


def all_numbers(name: str, files: Sequence[File]) -> bool:
    return all(isinstance(file.table.kinds.get(name), kinds.Number) for file in files)


def _as_in_training(fitted: FittedEncoder) -> tuple[dict[str, kinds.Kind], dict[str, DType]]:
    """The letter case of yes and no, and the types of the target, weight and times."""
    request = fitted.state.request
    texts = {str(o.column): pl.Series(o.classes or [o.positive]) for o in request.targets}
    roles = {
        n: pl.String if n in texts and texts[n].dtype in TEXT else pl.Null
        for n in request.read_columns
    }
    for (_, key), table in fitted.state.tables.items():
        texts |= {name: table[field] for name, field in zip(key.columns, key.fields, strict=True)}
    spellings: dict[str, kinds.Kind] = {}
    for name, levels in texts.items():
        if levels.dtype in TEXT and len(levels := levels.drop_nulls().cast(pl.String)):
            fitting = (k for k in kinds.ANSWERS if levels.str.contains(f"^({k.pattern})$").all())
            spellings[name] = next(fitting, kinds.TEXT)
    return spellings, dict(roles)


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
    untyped = all(_is_untyped(name, file) for file in files)
    if untyped and wanted is not None and wanted != pl.Null:
        if wanted in (pl.Date, pl.Datetime) and (clocks := [t for t in found if t == pl.Datetime]):
            units = {getattr(dtype, "time_unit", None) for dtype in (wanted, *clocks)}
            return pl.Datetime("ns" if "ns" in units else "us", getattr(wanted, "time_zone", None))
        fractions = wanted.is_integer() and any(dtype.is_float() for dtype in found)
        return pl.Float64() if fractions else wanted
    if len(found) <= 1:
        return next(iter(found), pl.String() if untyped and wanted is None else pl.Null())
    if len({family(dtype) for dtype in found}) == 1:
        return common_type(found)
    if all(dtype in TEXT or _is_untyped(name, file) for dtype, file in found.items()):
        return pl.String()
    listed = " but ".join(f"{dtype} in {file.path}" for dtype, file in found.items())
    raise SchemaError(f"The column {name!r} is {listed}. Write them with one type.")


def _is_untyped(name: str, file: File) -> bool:
    is_json = input_format(file.path) == "ndjson"
    return is_json or name in file.table.kinds or name not in file.stored


def _agreed_spelling(name: str, files: Sequence[File]) -> kinds.Kind:
    """A text column is respelt only if it holds yes and no in every file."""
    found = {file.table.kinds.get(name) for file in files} - {kinds.EMPTY}
    if not found or not all(isinstance(kind, kinds.Answer) for kind in found):
        return kinds.TEXT
    return cast(kinds.Kind, found.pop()) if len(found) == 1 else kinds.MIXED_ANSWER
