"""A text file as Polars reads it: uncompressed UTF-8."""

import atexit
import codecs
import gzip
import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

import chardet

from polars_catenc.errors import FormatError
from polars_catenc.files.paths import is_gzip

_SAMPLE_BYTES = 2**24
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]

_brief_folder: ContextVar[str | None] = ContextVar("brief_folder", default=None)


def detect_encoding(path: Path) -> str:
    with _open_bytes(path) as file:
        sample = file.read(_SAMPLE_BYTES)
    found = chardet.detect(
        sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS, prefer_superset=False
    )["encoding"]
    if found is None:
        raise FormatError("It is not text. Save it as CSV, or end its name with its format.")
    return found


def as_utf8(path: Path, encoding: str, *, allow_bom: bool = True) -> Path:
    """The file itself, or else a temporary copy that lasts as long as this process."""
    # A file that starts as ASCII may go on as UTF-8.
    encoding = codecs.lookup(encoding).name.replace("ascii", "utf-8")
    if not is_gzip(path) and (encoding == "utf-8" or (encoding == "utf-8-sig" and allow_bom)):
        return path
    status, folder = path.stat(), _brief_folder.get() or _lasting_folder().name
    return _copy(path, encoding, folder, version=(status.st_mtime_ns, status.st_size))


@contextmanager
def brief_copies() -> Iterator[None]:
    """Copies last only as long as the block, so that they do not fill a worker's disk."""
    with TemporaryDirectory(prefix="catenc-") as folder:
        token = _brief_folder.set(folder)
        try:
            yield
        finally:
            _brief_folder.reset(token)


def _open_bytes(path: Path) -> io.BufferedReader | gzip.GzipFile:
    return gzip.open(path) if is_gzip(path) else path.open("rb")


@cache
def _copy(path: Path, encoding: str, folder: str, version: object) -> Path:
    with (
        io.TextIOWrapper(_open_bytes(path), encoding, newline="") as text,
        NamedTemporaryFile("w", encoding="utf-8", newline="", dir=folder, delete=False) as copy,
    ):
        shutil.copyfileobj(text, copy, 2**20)
    return Path(copy.name)


@cache
def _lasting_folder() -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(prefix="catenc-")
    atexit.register(folder.cleanup)
    return folder
