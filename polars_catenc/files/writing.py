"""Writes a frame in the format that a file's name asks for."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import polars as pl

from polars_catenc import storage
from polars_catenc.errors import CatencError, plain_errors
from polars_catenc.files.paths import SUFFIXES, Format, is_gzip, suffix


def write(frame: pl.LazyFrame, path: storage.PathLike) -> None:
    """Stream `frame` to `path`, atomically: if it fails, an earlier file stays whole."""
    with storage.atomic(path) as scratch:
        try:
            _sink(frame, scratch, like=Path(path))
        except OSError as error:
            raise OSError(f"Cannot write {path}: {error}") from error


def _sink(frame: pl.LazyFrame, path: Path, like: Path) -> None:
    """Stream `frame` straight to `path`, in the format of the name `like`."""
    compression: Literal["gzip", "uncompressed"] = "gzip" if is_gzip(like) else "uncompressed"
    with plain_errors():
        match output_format(like):
            case "parquet":
                frame.sink_parquet(path)
            case "ipc":
                frame.sink_ipc(path)
            case "ndjson":
                frame.sink_ndjson(path, compression=compression, check_extension=False)
            case "csv":
                separator = "\t" if suffix(like) == ".tsv" else ","
                frame.sink_csv(
                    path, separator=separator, compression=compression, check_extension=False
                )


def output_format(path: Path) -> Format:
    found = SUFFIXES.get(suffix(path))
    if found is None or (is_gzip(path) and found in ("parquet", "ipc")):
        raise CatencError(
            f"The name {path.name!r} gives no format to write. End it with one of "
            f"{', '.join(SUFFIXES)}; text formats may add .gz."
        )
    return found


def check_output(path: storage.PathLike, inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, a file that cannot or must not be written."""
    output = Path(path).expanduser()
    if str(path) == "-":
        raise CatencError("Only rows can go to standard output. Name a file.")
    if not output.resolve().parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {output.parent} does not exist.")
    if output.exists() and not output.is_file():
        raise CatencError(f"Cannot write {path}: it is not a regular file. Name a file.")
    if output.exists() and any(output.samefile(file) for file in inputs):
        raise CatencError(
            f"{path} is also an input, which is never overwritten. Name another file."
        )
