"""Files, or stretches of large ones, each read as if it were its part of all the rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import polars as pl
from dask.delayed import Delayed
from distributed import Client

from polars_catenc.cluster.scheduling import run, task, tasks, tree
from polars_catenc.errors import CatencError, FormatError, plain_errors
from polars_catenc.files import CsvOptions, File, Inputs, Types, concat, open_files
from polars_catenc.files.copies import brief_copies
from polars_catenc.files.paths import input_format
from polars_catenc.locations import StorageOptions
from polars_catenc.sources import Source

SMALLEST_STRETCH = 1_000_000


@dataclass(frozen=True)
class Part:
    file: File
    stretch: slice | None = None
    first_row: int = 0
    """Its place among the rows of all the parts."""

    def __str__(self) -> str:
        rows = f", from row {self.stretch.start + 1:,}" if self.stretch else ""
        return f"{self.file.path}{rows}"

    def run[T](self, work: Callable[..., T], *arguments: Any) -> T:
        with _naming(self):
            rows = self.file.scan()[self.stretch] if self.stretch else self.file.scan()
            return work(Source(rows, self.first_row), *arguments)


def open_on_workers(
    client: Client,
    paths: Inputs,
    csv: CsvOptions | None,
    schema: Types = None,
    storage_options: StorageOptions = None,
) -> list[File]:
    def on_workers(inspect: Callable[..., File], *columns: Sequence[Any]) -> list[File]:
        calls = {str(row[0]): (_inspect, inspect, *row) for row in zip(*columns, strict=True)}
        return run(client, tasks("inspect", calls))

    return open_files(paths, csv, schema, storage_options, map=on_workers)


@dataclass(frozen=True)
class Parts:
    """The parts of a run, in order. Only workers open them."""

    client: Client
    parts: Sequence[Part]

    @classmethod
    def of(cls, client: Client, files: Sequence[File]) -> Parts:
        """A Parquet file that is more than one worker's share is split."""
        parquet = [Part(file) for file in files if input_format(file.path) == "parquet"]
        heights = dict(zip(map(str, parquet), cls(client, parquet).map(_count_rows), strict=True))
        share = max(sum(heights.values()) / _workers(client), SMALLEST_STRETCH)
        parts = []
        for file in files:
            height = heights.get(str(file.path), 0)
            count = max(round(height / share), 1)
            stretches = (
                slice(height * i // count, height * (i + 1) // count) for i in range(count)
            )
            parts += [Part(file, stretch if count > 1 else None) for stretch in stretches]
        return cls(client, parts)

    def __len__(self) -> int:
        return len(self.parts)

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema(self.parts[0].file.schema)

    def tasks(
        self,
        name: str,
        work: Callable[..., Any],
        *arguments: Any,
        each: Sequence[Sequence[Any]] = (),
    ) -> list[Delayed]:
        """For each part, a task that calls `work` with its rows, its item of `each`, and more."""
        calls = {
            str(part): (part.run, work, *own, *arguments)
            for part, *own in zip(self.parts, *each, strict=True)
        }
        return tasks(name, calls)

    def merged(
        self, name: str, work: Callable[..., Any], merge: Callable[..., Any], *arguments: Any
    ) -> Delayed:
        return tree(merge, self.tasks(name, work, *arguments), _workers(self.client))

    def map[T](self, work: Callable[..., T], *arguments: Any) -> list[T]:
        return run(self.client, self.tasks("survey", work, *arguments))

    def on_all_rows[T](self, work: Callable[..., T], *arguments: Any) -> T:
        """One worker streams every file."""
        files = [part.file for part in self.unsplit().parts]
        whole = task("sample", _on_all_rows, files, work, *arguments)
        result: T = run(self.client, [whole])[0]
        return result

    def unsplit(self) -> Parts:
        return replace(self, parts=list({p.file.path: Part(p.file) for p in self.parts}.values()))

    def numbered(self) -> Parts:
        starts = accumulate(self.map(_count_rows), initial=0)
        return replace(self, parts=[replace(part, first_row=next(starts)) for part in self.parts])


def _workers(client: Client) -> int:
    return max(len(client.nthreads()), 1)


def _inspect(inspect: Callable[..., File], *arguments: Any) -> File:
    with brief_copies():
        return inspect(*arguments)


def _count_rows(part: Source) -> int:
    return int(part.collect(part.frame.select(pl.len())).item())


def _on_all_rows[T](files: Sequence[File], work: Callable[..., T], *arguments: Any) -> T:
    with _naming("the files"):
        return work(Source(concat(files)), *arguments)


@contextmanager
def _naming(what: object) -> Iterator[None]:
    try:
        with brief_copies(), plain_errors():
            yield
    except CatencError as error:
        raise type(error)(f"In {what}: {error}") from error
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise FormatError(f"Cannot process {what}. {cause}") from error
