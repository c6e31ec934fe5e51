"""Saved objects: a ZIP archive of one JSON manifest and Parquet tables, written atomically."""

import io
import json
import os
import secrets
import shutil
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from polars_catenc.errors import FormatError

FORMAT_VERSION = 1
_FORMAT = "polars_catenc"
_MANIFEST = "manifest.json"

PathLike = str | os.PathLike[str]
Tables = Mapping[str, pl.DataFrame]
type Unpack[T] = Callable[[dict[str, Any], Tables], T]


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """A scratch path that replaces `path` if the block succeeds, and is removed if it fails."""
    final = Path(path).expanduser().resolve()
    if not final.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {final.parent} does not exist.")
    scratch = final.with_name(f".{final.name}.{secrets.token_hex(4)}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if final.is_file():
            shutil.copymode(final, scratch)
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


def write(path: PathLike, kind: str, content: Mapping[str, Any], tables: Tables) -> None:
    manifest = {"format": _FORMAT, "version": FORMAT_VERSION, "kind": kind, "content": content}
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest, indent=1, default=_plain))
        for name, table in tables.items():
            buffer = io.BytesIO()
            table.write_parquet(buffer)
            archive.writestr(f"{name}.parquet", buffer.getvalue())


def read[T](path: PathLike, kinds: Mapping[str, Unpack[T]]) -> T:
    """Open a file of one of the `kinds`, and make its object from the content and tables."""
    data = Path(path).expanduser().read_bytes()
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            _check(manifest, kinds, path)
            tables = {
                name.removesuffix(".parquet"): pl.read_parquet(archive.read(name))
                for name in archive.namelist()
                if name != _MANIFEST
            }
        return kinds[manifest["kind"]](manifest["content"], tables)
    except FormatError, MemoryError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # Damage can show in any way.
        raise FormatError(
            f"{path} is truncated, damaged or not a polars_catenc file ({error}). "
            "Copy it again, or write it again with save()."
        ) from error


def _check(manifest: dict[str, Any], kinds: Collection[str], path: PathLike) -> None:
    if manifest["format"] != _FORMAT:
        raise FormatError(f"{path} is not a polars_catenc file.")
    if manifest["version"] > FORMAT_VERSION:
        raise FormatError(
            f"{path} has format version {manifest['version']}, which is newer than this "
            f"release reads ({FORMAT_VERSION}). Upgrade polars_catenc."
        )
    if manifest["kind"] not in kinds:
        raise FormatError(
            f"{path} holds a saved {manifest['kind']}, not a saved {' or '.join(kinds)}."
        )


def _plain(value: Any) -> Any:
    """Options often arrive as NumPy scalars, from a parameter grid."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r} cannot be saved: it is not text, a number or a Boolean.")
