"""Temporary copies of a file, in a form that Polars reads."""

import atexit
import codecs
import gzip
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory, mkdtemp
from typing import IO, Any

lazy import chardet

from polars_catenc.errors import FormatError
from polars_catenc.files.paths import is_gzip
from polars_catenc.locations import Location, Remote

_SAMPLE_BYTES = 2**24
_brief_folder: ContextVar[str | None] = ContextVar("brief_folder", default=None)


def copied(path: Location, convert: Callable[..., object], *options: Any) -> Path:
    """What `convert(path, copy, *options)` writes, once for each version of the file."""
    now = path.version() if isinstance(path, Remote) else (path.stat().st_mtime_ns, path.stat()[6])
    return _copy(path, convert, options, _brief_folder.get() or _lasting_folder(), now)


@contextmanager
def brief_copies() -> Iterator[None]:
    """Copies last only as long as the block, so that they do not fill a worker's disk."""
    with TemporaryDirectory(prefix="catenc-") as folder, _brief_folder.set(folder):
        yield


def unpacked(path: Location) -> Path:
    local = copied(path, _download) if isinstance(path, Remote) else path
    return copied(local, _unzip) if is_gzip(path) else local


def as_utf8(path: Location, encoding: str) -> Path:
    is_utf8 = codecs.lookup(encoding).name.startswith("utf-8")
    return unpacked(path) if is_utf8 else copied(unpacked(path), _decode, encoding)


def detect_encoding(path: Path) -> str:
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if b"\0" not in sample:
        if sample.isascii():
            return "utf-8"
        # Only words with accents tell encodings apart, and the rest of a table drowns them.
        lines = islice((line for line in sample.splitlines() if not line.isascii()), 1_000)
        words = dict.fromkeys(re.findall(rb"[\w\x80-\xff]+", b" ".join(lines)))
        sample = b" ".join(word for word in words if not word.isascii())
        # A stray byte in UTF-8 is an error later, and no reason to garble the rest.
        accents = re.sub("[ -~]", "", sample.decode(errors="replace"))
        if 2 * accents.count("\ufffd") <= len(accents):
            return "utf-8"
    guess = chardet.detect(sample)["encoding"]
    if guess is None:
        raise FormatError("It is not text. Save it as CSV, or end its name with its format.")
    text = sample.decode(guess, "replace")
    if guess.lower().startswith("utf") or text == sample.decode("cp1252", "replace"):
        return guess if b"\0" in sample else "cp1252"
    raise FormatError(
        f"It is not UTF-8. It may be {guess}, which gives {text[:30]!r}, or another code page. "
        "Name its encoding, as in --encoding cp1252."
    )


@cache
def _copy(path: Location, convert: Any, options: Any, folder: str, version: object) -> Path:
    with NamedTemporaryFile(dir=folder, delete=False) as copy:
        convert(path, copy.file, *options)
    return Path(copy.name)


@cache
def _lasting_folder() -> str:
    atexit.register(shutil.rmtree, folder := mkdtemp(prefix="catenc-"), ignore_errors=True)
    return folder


def _download(path: Remote, copy: IO[bytes]) -> None:
    copy.writelines(path.chunks())


def _unzip(path: Path, copy: IO[bytes]) -> None:
    with gzip.open(path) as file:
        shutil.copyfileobj(file, copy)


def _decode(path: Path, copy: IO[bytes], encoding: str) -> None:
    with path.open(encoding=encoding, newline="") as file:
        copy.writelines(map(str.encode, iter(lambda: file.read(2**20), "")))
