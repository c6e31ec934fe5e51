"""A text file as Polars reads it: uncompressed UTF-8."""

import atexit
import codecs
import gzip
import io
import shutil
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

import chardet

from polars_catenc.files.paths import is_gzip

_SAMPLE_BYTES = 2**24
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def open_bytes(path: Path) -> io.BufferedReader | gzip.GzipFile:
    return gzip.open(path) if is_gzip(path) else path.open("rb")


def detect_encoding(path: Path) -> str | None:
    with open_bytes(path) as file:
        sample = file.read(_SAMPLE_BYTES)
    return chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)["encoding"]


def as_utf8(path: Path, encoding: str) -> Path:
    """The file itself, or else a temporary copy that lasts as long as this process."""
    if not is_gzip(path) and codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        return path
    status = path.stat()
    return _copy(path, encoding, version=(status.st_mtime_ns, status.st_size))


@cache
def _copy(path: Path, encoding: str, version: object) -> Path:
    with (
        io.TextIOWrapper(open_bytes(path), encoding, newline="") as text,
        NamedTemporaryFile(
            "w", encoding="utf-8", newline="", dir=scratch_folder().name, delete=False
        ) as copy,
    ):
        shutil.copyfileobj(text, copy, 2**20)
    return Path(copy.name)


@cache
def scratch_folder() -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(prefix="catenc-")
    atexit.register(folder.cleanup)
    return folder
