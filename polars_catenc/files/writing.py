"""Writes a frame in the format that a file's name asks for."""

from typing import Any

import polars as pl

from polars_catenc.errors import CatencError, plain_errors
from polars_catenc.files.paths import SUFFIXES, is_gzip, suffix
from polars_catenc.locations import Location, atomic


def write(frame: pl.LazyFrame, path: Location) -> None:
    """Stream `frame` to `path`, atomically: if it fails, an earlier file stays whole."""
    options: dict[str, Any] = {"separator": "\t"} if suffix(path) == ".tsv" else {}
    if is_gzip(path):
        options |= {"compression": "gzip", "check_extension": False}
    with atomic(path) as scratch, plain_errors():
        try:
            getattr(frame, f"sink_{output_format(path)}")(scratch, **options)
        except OSError as error:
            raise OSError(f"Cannot write {path}: {error}") from error


def output_format(path: object) -> str:
    found = SUFFIXES.get(suffix(path))
    if found is None or (is_gzip(path) and found in ("parquet", "ipc")):
        raise CatencError(
            f"The name {str(path)!r} gives no format to write. End it with one of "
            f"{', '.join(SUFFIXES)}; text formats may add .gz."
        )
    return found
