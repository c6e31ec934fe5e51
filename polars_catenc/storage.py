"""Saved objects: a ZIP archive of one JSON manifest and Parquet tables, written atomically."""

import io
import json
import zipfile
from collections.abc import Callable, Collection, Mapping
from typing import IO, Any

import polars as pl

from polars_catenc.errors import CatencError, FormatError
from polars_catenc.locations import PathLike as PathLike
from polars_catenc.locations import Remote, locate
from polars_catenc.locations import StorageOptions as StorageOptions
from polars_catenc.locations import atomic as atomic

FORMAT_VERSION = 2
_FORMAT = "polars_catenc"
_MANIFEST = "manifest.json"

PathOrFile = PathLike | Remote | IO[bytes]
Tables = Mapping[str, pl.DataFrame]
type Unpack[T] = Callable[[dict[str, Any], Tables], T]


def write(
    path: PathOrFile,
    kind: str,
    content: Mapping[str, Any],
    tables: Tables,
    storage_options: StorageOptions = None,
) -> None:
    """Write to a path, a URL or a binary file object, which is left open."""
    manifest = {"format": _FORMAT, "version": FORMAT_VERSION, "kind": kind, "content": content}
    whole = io.BytesIO()
    with zipfile.ZipFile(whole, "w") as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest, indent=1, default=_plain))
        for name, table in tables.items():
            buffer = io.BytesIO()
            table.write_parquet(buffer)
            archive.writestr(f"{name}.parquet", buffer.getvalue())
    if hasattr(path, "write"):
        _binary(path).write(whole.getvalue())
    else:
        with atomic(path, storage_options) as scratch:
            scratch.write_bytes(whole.getbuffer())


def read[T](
    path: PathOrFile, kinds: Mapping[str, Unpack[T]], storage_options: StorageOptions = None
) -> T:
    """Open a file of one of the `kinds`, and make its object from the content and tables."""
    remedy = "Copy it again, or write it again with save()."
    if isinstance(path, bytes | bytearray | memoryview):
        raise CatencError("Give a path or a file object, not bytes. Wrap them in io.BytesIO.")
    if hasattr(path, "read"):
        data, path = _binary(path).read(), "The file object"
        remedy = "If it was just written or read, rewind it with seek(0). Else save() again."
    else:
        data = locate(path, storage_options).read_bytes()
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
            f"{path} is truncated, damaged or not a polars_catenc file ({error}). {remedy}"
        ) from error


def _binary(file: Any) -> Any:
    if isinstance(file, io.TextIOBase):
        raise TypeError("The file is open as text. Open it in binary mode: 'rb' or 'wb'.")
    return file


def _check(manifest: dict[str, Any], kinds: Collection[str], path: object) -> None:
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
