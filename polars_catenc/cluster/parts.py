"""One of many files, read as if it were its stretch of all their rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import polars as pl
from dask.delayed import Delayed
from distributed import Client

from polars_catenc.cluster.scheduling import run, tasks
from polars_catenc.errors import CatencError, FormatError, plain_errors
from polars_catenc.files import CsvOptions, File, Inputs, Types, open_files
from polars_catenc.files.text import brief_copies
from polars_catenc.sources import Source


@dataclass(frozen=True)
class Parts:
    """The files of a run, in order. Only workers open them."""

    client: Client
    files: Sequence[File]
    first_rows: Sequence[int]

    @classmethod
    def open(
        cls, client: Client, paths: Inputs, csv: CsvOptions | None, schema: Types = None
    ) -> Parts:
        def on_workers(inspect: Callable[..., File], *columns: Sequence[Any]) -> list[File]:
            calls = {str(row[0]): (_inspect, inspect, *row) for row in zip(*columns, strict=True)}
            return run(client, tasks("inspect", calls))

        files = open_files(paths, csv, schema, map=on_workers)
        return cls(client, files, [0] * len(files))

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema(self.files[0].schema)

    def tasks(
        self,
        name: str,
        work: Callable[..., Any],
        *arguments: Any,
        each: Sequence[Sequence[Any]] = (),
    ) -> list[Delayed]:
        """For each file, a task that calls `work` with its rows, its item of `each`, and more."""
        calls = {
            str(file.path): (_on_file, file, first_row, work, *own, *arguments)
            for file, first_row, *own in zip(self.files, self.first_rows, *each, strict=True)
        }
        return tasks(name, calls)

    def map[T](self, work: Callable[..., T], *arguments: Any) -> list[T]:
        return run(self.client, self.tasks("survey", work, *arguments))

    def numbered(self) -> Parts:
        return replace(self, first_rows=[0, *accumulate(self.map(_count_rows))][:-1])


def _inspect(inspect: Callable[..., File], *arguments: Any) -> File:
    with brief_copies():
        return inspect(*arguments)


def _count_rows(part: Source) -> int:
    return int(part.collect(part.frame.select(pl.len())).item())


def _on_file[T](file: File, first_row: int, work: Callable[..., T], *arguments: Any) -> T:
    try:
        with brief_copies(), plain_errors():
            return work(Source(file.scan(), first_row), *arguments)
    except CatencError as error:
        raise type(error)(f"In {file.path}: {error}") from error
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise FormatError(f"Cannot process {file.path}. {cause}") from error
