"""From names, folders and globs to files, and from a file's name to its format."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from polars_catenc.errors import CatencError
from polars_catenc.storage import PathLike

Paths = PathLike | Iterable[PathLike]
Format = Literal["csv", "parquet", "ipc", "ndjson"]

SUFFIXES: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "ipc",
    ".ipc": "ipc",
    ".feather": "ipc",
    ".ndjson": "ndjson",
    ".jsonl": "ndjson",
}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def suffix(path: Path) -> str:
    """The ending that names the format, under any `.gz`."""
    return (path.with_suffix("") if is_gzip(path) else path).suffix.lower()


def input_format(path: Path) -> Format:
    """Spark ends NDJSON files with .json, and CSV goes by any name."""
    return "ndjson" if suffix(path) == ".json" else SUFFIXES.get(suffix(path), "csv")


def find(paths: Paths) -> dict[Path, dict[str, str | None]]:
    """Each file once, with the columns that its `key=value` folders stand for.

    Paths keep their order, and the files of a folder or glob are sorted by name.
    """
    found: dict[Path, dict[str, str | None]] = {}
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = Path(given).expanduser()
        matches = (
            [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))
        )
        files = [file for match in matches for file in _data_files(match)]
        if not files:
            cause = "holds no data file" if matches else "does not exist"
            raise FileNotFoundError(f"{given} {cause}.")
        for file in files:
            folders = [part for part in file.parent.parts if part not in path.parts]
            found[file.absolute()] = _partition(folders)
    if not found:
        raise FileNotFoundError("No file was named.")
    return found


def _data_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise CatencError(f"{path} is a pipe or device, which cannot be read twice. Save it first.")
    return sorted(
        file
        for file in path.rglob("*")
        if file.is_file()
        and suffix(file) in SUFFIXES
        # Spark and others keep logs and unfinished output under such names.
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
    )


def _partition(folders: Iterable[str]) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs}
