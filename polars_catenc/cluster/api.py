"""The three runs, as graphs of tasks."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import polars as pl
from dask.delayed import Delayed
from distributed import Client

from polars_catenc.cluster.agreement import agree
from polars_catenc.cluster.job import Job, merge_groups
from polars_catenc.cluster.output import check_destination, whole_folder
from polars_catenc.cluster.parts import Parts, open_on_workers
from polars_catenc.cluster.scheduling import PerWorker, connected, run, task
from polars_catenc.cluster.timeline import in_sequence, pasts
from polars_catenc.encoders.base import Encoder, LevelCoding
from polars_catenc.engine import (
    History,
    Options,
    count_spellings,
    merge_spellings,
    merge_statistics,
    transform,
)
from polars_catenc.files import CsvOptions, Inputs, write
from polars_catenc.fitted.encoder import FittedEncoder
from polars_catenc.locations import Location, PathLike, Remote, StorageOptions, locate
from polars_catenc.schemes import Folds
from polars_catenc.sources import Source


def fit(
    files: Inputs,
    encoders: Encoder | Iterable[Encoder],
    *,
    client: Client | str,
    target: str | Sequence[str] | None = None,
    folds: Folds = ...,
    seed: int = 0,
    weight: str | None = None,
    positive: Any = None,
    classes: Sequence[Any] | None = None,
    csv: CsvOptions | None = None,
    storage_options: StorageOptions = None,
) -> FittedEncoder:
    """What `catenc.fit` gives for the rows of all the files. The other arguments are its own.

    Parameters
    ----------
    files
        A folder, a glob, or a list of files: URLs, or paths that are the same on every machine.
    client
        A Dask client, or the address of a scheduler.
    csv
        The separator and so on, for CSV files that are ambiguous.
    storage_options
        For URLs, as in Polars. They are sent to the workers.

    Examples
    --------
    >>> folder = getfixture("tmp_path")
    >>> _ = (folder / "may.csv").write_text("city,y\\nRome,1\\nOslo,0\\n")
    >>> _ = (folder / "june.csv").write_text("city,y\\nRome,0\\n")
    >>> with catenc.cluster.local(workers=1) as client:
    ...     fitted = fit(folder, catenc.Target(smoothing=0), target="y", client=client)
    >>> fitted.transform_row({"city": "Rome"})
    {'city': 0.5}
    """
    options = Options(target, folds, seed, weight, positive, classes)
    with connected(client) as client:
        parts = Parts.of(client, open_on_workers(client, files, csv, None, storage_options))
        job = agree(parts, encoders, options, serving=True)
        if job.request.in_time:
            tables = parts.merged("statistics", job.history, History.merge)
        else:
            tables = parts.merged("statistics", job.count, merge_statistics)
        fitted: FittedEncoder = run(client, [_fitted(parts, job, tables)])[0]
    return fitted


def encode(
    files: Inputs,
    encoders: Encoder | Iterable[Encoder],
    output: PathLike | Remote,
    *,
    client: Client | str,
    target: str | Sequence[str] | None = None,
    folds: Folds = ...,
    seed: int = 0,
    weight: str | None = None,
    positive: Any = None,
    classes: Sequence[Any] | None = None,
    csv: CsvOptions | None = None,
    storage_options: StorageOptions = None,
    format: str = "parquet",
) -> FittedEncoder:
    """Write the training rows out of fold, and return the encoder for new rows.

    Both are what `catenc.fit_encode` gives for the rows of all the files, in order. The other
    arguments are those of `fit`.

    Parameters
    ----------
    output
        A new folder, which appears once it holds all its parts: `part-00000.parquet`, ….
    format
        The ending of the parts: "parquet", "csv", "ipc", "ndjson", "csv.gz" and so on.
    """
    options = Options(target, folds, seed, weight, positive, classes)
    check_destination(folder := locate(output, storage_options), format)
    with connected(client) as client:
        parts = Parts.of(client, open_on_workers(client, files, csv, None, storage_options))
        job = agree(parts, encoders, options, serving=False)
        parts, order = in_sequence(parts, job) if job.request.in_time else (parts, None)
        with whole_folder(folder, len(parts), format) as paths:
            tables, writes = (
                _in_time(parts, job, paths, order) if order else _in_folds(parts, job, paths)
            )
            fitted: FittedEncoder = run(client, [_fitted(parts, job, tables), *writes])[0]
    return fitted


def apply(
    fitted: FittedEncoder,
    files: Inputs,
    output: PathLike | Remote,
    *,
    client: Client | str,
    csv: CsvOptions | None = None,
    storage_options: StorageOptions = None,
    format: str = "parquet",
) -> None:
    """Write what `fitted.transform` gives for new rows. The arguments are those of `encode`."""
    if not isinstance(fitted, FittedEncoder):
        raise TypeError(
            f"Expected a FittedEncoder, not {type(fitted).__name__}. Open a file with catenc.load."
        )
    check_destination(folder := locate(output, storage_options), format)
    with connected(client) as client:
        parts = Parts.of(client, open_on_workers(client, files, csv, fitted, storage_options))
        fitted.transform(pl.LazyFrame(schema=parts.schema))
        if fitted.state.request.draws_by_row:
            parts = parts.numbered()
        plan = task("values", PerWorker, partial, transform, fitted.state)
        with whole_folder(folder, len(parts), format) as paths:
            run(client, parts.tasks("write", _write, plan, each=[paths]))


def _fitted(parts: Parts, job: Job, tables: Delayed) -> Delayed:
    if not any(key.clean for key in job.request.slots):
        return task("fit", job.fitted, tables, {})
    spellings = parts.merged("spellings", count_spellings, merge_spellings, job.request)
    return task("fit", job.fitted, tables, spellings)


def _in_folds(parts: Parts, job: Job, paths: Sequence[Location]) -> tuple[Delayed, list[Delayed]]:
    """The statistics of all the rows, and the tasks that write them."""
    partitions, groups = job.request.partitions, []
    if any(scheme.unit is not None for scheme in partitions):
        found = parts.merged("groups", job.groups, merge_groups)
        groups = [task("deal", job.deal, found)]
    if (partitions and not groups) or job.request.draws_by_row:
        parts = parts.numbered()
    tables = parts.merged("statistics", job.count, merge_statistics, *groups)
    plan = task("values", PerWorker, job.encoder, tables, *groups)
    return tables, parts.tasks("write", _write, plan, each=[paths])


def _in_time(
    parts: Parts, job: Job, paths: Sequence[Location], order: Sequence[int]
) -> tuple[Delayed, list[Delayed]]:
    parts = parts.numbered() if job.request.draws_by_row else parts
    before, whole = pasts(parts.tasks("statistics", job.history), order)
    # Only a coding makes a part wait for the later ones, whose levels it numbers too.
    codes = any(isinstance(encoder, LevelCoding) for encoder in job.request.encoders.values())
    later = whole if codes else None
    return whole, parts.tasks("write", _write_in_time, later, job, each=[paths, before])


def _write_in_time(
    part: Source, path: Location, past: History | None, whole: History | None, job: Job
) -> None:
    write(job.encode_in_time(past, whole, part), path)


def _write(part: Source, path: Location, plan: PerWorker[Callable[[Source], pl.LazyFrame]]) -> None:
    # Held in memory, a small file looks up just its own cells, whatever the size of the tables.
    write(plan.get()(part if part.query.streams else part.hold()), path)
