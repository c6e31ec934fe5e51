"""From names, folders, globs and URLs to files, and from a file's name to its format."""

import glob
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePath
from urllib.parse import unquote

from polars_catenc.errors import CatencError
from polars_catenc.locations import Location, PathLike, Remote, StorageOptions, locate

Paths = PathLike | Remote | Iterable[PathLike | Remote]
Partition = dict[str, str | None]

SUFFIXES = {
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".arrow", ".ipc", ".feather"], "ipc"),
    **dict.fromkeys([".ndjson", ".jsonl"], "ndjson"),
}
UNFINISHED = "_UNFINISHED"
"""Marks a folder in an object store until its last part is written."""
_ONLY_READ = {".json": "ndjson", **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "workbook")}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def is_gzip(path: object) -> bool:
    return str(path).lower().endswith(".gz")


def suffix(path: object) -> str:
    """The ending that names the format, under any `.gz`."""
    return PurePath(str(path).lower().removesuffix(".gz")).suffix


def input_format(path: Location) -> str:
    return (SUFFIXES | _ONLY_READ).get(suffix(path), "csv")


def find(paths: Paths, storage_options: StorageOptions = None) -> dict[Location, Partition]:
    """Each file once, in order, with the columns that its `key=value` folders stand for."""
    found: dict[Location, Partition] = {}
    for given in [paths] if isinstance(paths, str | os.PathLike | Remote) else paths:
        path = locate(given, storage_options)
        matches = _in_store(path) if isinstance(path, Remote) else _on_disk(path)
        if any(below.name == UNFINISHED for _, below in matches):
            raise CatencError(f"{given} is the output of a run that has not finished.")
        if not (files := [file for file, below in matches if _is_data(below)]):
            raise FileNotFoundError(f"{given} does not exist, or holds no data file.")
        for file in files:
            folders = [
                f for f in PurePath(str(file)).parts[:-1] if f not in PurePath(str(path)).parts
            ]
            pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
            partition = {key: None if value == _HIVE_NULL else value for key, value in pairs}
            found[file.absolute() if isinstance(file, Path) else file] = partition
    if not found:
        raise FileNotFoundError("No file was named.")
    return found


def _on_disk(path: Path) -> list[tuple[Location, PurePath]]:
    """Each file, with its path below the folder that was named."""
    tops = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))
    if not all(top.is_file() or top.is_dir() for top in tops):
        raise CatencError(f"{path} is a pipe or device, which cannot be read twice. Save it first.")
    below = ((file, top) for top in tops for file in [top, *sorted(top.rglob("*"))])
    return [(file, file.relative_to(top)) for file, top in below if file.is_file()]


def _in_store(path: Remote) -> list[tuple[Location, PurePath]]:
    if path.exists():
        return [(path, PurePath())]
    folder = replace(path, key=re.sub(r"/?[^/]*[*?[].*", "", path.key))
    found: list[tuple[Location, PurePath]] = []
    for file in sorted(folder.objects(), key=lambda file: PurePath(file.key)):
        key = PurePath(file.key)
        tops = [top for top in [key, *key.parents] if top.full_match(path.key)]
        if tops or key.name == UNFINISHED:
            found.append((file, key.relative_to(tops[0] if tops else key.parent)))
    return found


def _is_data(below: PurePath) -> bool:
    # Spark and others keep logs and unfinished output under such names.
    hidden = any(part.startswith((".", "_")) for part in below.parts)
    return not below.parts or (suffix(below) in SUFFIXES and not hidden)
