"""Where a file is: on a disk, or in an object store. Either is written whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

lazy from obstore import exceptions, store

from polars_catenc.errors import CatencError, require_extra

StorageOptions = Mapping[str, Any] | None
_CLIENT_OPTION = re.compile(
    r"(?:aws_|azure_|google_)?((?:allow|http\d|pool|proxy)_\w+|\w*timeout|user_agent)"
)


@dataclass(frozen=True, order=True)
class Remote:
    """An object, or a prefix of objects. obstore and Polars take the same options for it."""

    bucket: str
    key: str
    options: StorageOptions = field(repr=False, compare=False)

    def __str__(self) -> str:
        return f"{self.bucket}/{self.key}"

    def __truediv__(self, name: str) -> Remote:
        return replace(self, key=f"{self.key}/{name}".lstrip("/"))

    def objects(self) -> list[Remote]:
        """Those below this prefix."""
        with self._store() as bucket:
            found = bucket.list(self.key or None).collect()
        return [replace(self, key=item["path"]) for item in found]

    def version(self) -> str | None:
        with self._store() as bucket:
            return bucket.head(self.key)["e_tag"]

    def exists(self) -> bool:
        try:
            return bool(self.key and self.version())
        except FileNotFoundError:
            return False

    def chunks(self) -> Iterator[bytes]:
        with self._store() as bucket:
            yield from map(bytes, bucket.get(self.key))

    def read_bytes(self) -> bytes:
        return b"".join(self.chunks())

    def upload(self, content: Path | bytes) -> None:
        with self._store() as bucket:
            bucket.put(self.key, content)

    def unlink(self) -> None:
        with self._store() as bucket:
            bucket.delete(self.key)

    @contextmanager
    def _store(self) -> Iterator[store.ObjectStore]:
        # Polars takes the options of the HTTP client among the store's, and obstore apart.
        client: Any = {"allow_http": True, "timeout": "1d", "read_timeout": "1m"}
        config: Any = {}
        for key, value in (self.options or {}).items():
            if of_client := _CLIENT_OPTION.fullmatch(key):
                client[of_client[1]] = value
            else:
                config[key] = value
        try:
            yield store.from_url(self.bucket, config=config, client_options=client)
        except FileNotFoundError:
            raise FileNotFoundError(f"{self} does not exist, or its bucket does not.") from None
        except exceptions.BaseError as error:
            # The store's own answer may quote the request, with its key.
            cause = str(error).partition("\n")[0].partition("<?xml")[0]
            raise OSError(f"Cannot reach {self}. {cause}") from None


Location = Path | Remote
PathLike = str | os.PathLike[str]


def locate(path: PathLike | Remote, storage_options: StorageOptions = None) -> Location:
    if isinstance(path, Remote):
        return path
    url = re.fullmatch(r"(\w+://[^/]+)/?(.*?)/?", os.fspath(path))
    if url is None:
        return Path(path).expanduser()
    if re.search(r"://[^/]*:[^@]*@|\?[\w-]+=", url[0]):
        raise CatencError(
            "A URL must hold no password or token, since messages show it. "
            "Give them in storage_options, or in the environment."
        )
    if "//" in url[2]:
        raise CatencError(f"The URL {url[0]} has two slashes in a row. Remove one.")
    require_extra("obstore", "cloud")
    return Remote(url[1], url[2], storage_options)


@contextmanager
def atomic(path: PathLike | Remote, storage_options: StorageOptions = None) -> Iterator[Path]:
    """A scratch path that replaces `path` if the block succeeds, and is removed if it fails."""
    final = locate(path, storage_options)
    if isinstance(final, Remote):
        # A store has no rename, but shows an object only once its upload is complete.
        with TemporaryDirectory(prefix="catenc-") as folder:
            yield Path(folder, "upload")
            final.upload(Path(folder, "upload"))
        return
    final = final.resolve()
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
