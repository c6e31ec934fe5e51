"""All that touches Dask, which schedules the tasks and repeats those of a lost worker."""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any
from uuid import uuid4

import dask.config
import polars as pl
from dask.delayed import Delayed, delayed
from dask.sizeof import sizeof
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster

from polars_catenc.engine import History, Table
from polars_catenc.errors import CatencError, require_number

_LOOPBACK = "127.0.0.1"
_THREADS = "POLARS_MAX_THREADS"
PATIENCE = 10
"""Seconds to wait for a first worker."""


@contextmanager
def local(workers: int = 2) -> Iterator[Client]:
    """A client of worker processes that share this machine's cores and listen on loopback only.

    Workers import the main script, so call this under `if __name__ == "__main__":`.
    """
    require_number("workers", workers, least=1, whole=True)
    with (
        _limiting_threads(max(CPU_COUNT // workers, 1)),
        # By default a worker starts another file before it merges the last.
        dask.config.set({"distributed.scheduler.worker-saturation": 1.0}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host=_LOOPBACK,
            dashboard_address=None,
            # Even with no dashboard the scheduler serves HTTP, by default on one fixed port.
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
            silence_logs=logging.CRITICAL,
        ) as processes,
        Client(processes, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def _limiting_threads(count: int) -> Iterator[None]:
    """A worker loads Polars before Dask's `env` takes effect, so it must inherit the limit."""
    pl.thread_pool_size()  # This fixes our own number first.
    earlier = os.environ.get(_THREADS)
    os.environ[_THREADS] = str(count)
    try:
        yield
    finally:
        del os.environ[_THREADS]
        os.environ.update({_THREADS: earlier} if earlier else {})


@contextmanager
def connected(client: Client | str) -> Iterator[Client]:
    """The user's own client, which stays open, or a new one for an address."""
    if isinstance(client, Client):
        yield _with_a_worker(client)
        return
    if not isinstance(client, str) or not client:
        raise CatencError(f"client must be a Dask Client or a scheduler's address, not {client!r}.")
    try:
        opened = Client(client, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CatencError(
            f"Cannot reach a Dask scheduler at {client!r} ({error}). "
            "Check that it runs, and that the address has the form tcp://HOST:PORT."
        ) from error
    with opened:
        yield _with_a_worker(opened)


def _with_a_worker(client: Client) -> Client:
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError:
        raise CatencError(
            f"The scheduler has had no worker for {PATIENCE} seconds. Start one with `dask worker`."
        ) from None
    return client


def task(name: str, function: Callable[..., Any], *arguments: Any) -> Delayed:
    return tasks(name, {0: (function, *arguments)})[0]


def tasks(name: str, calls: Mapping[Any, Sequence[Any]]) -> list[Delayed]:
    """A task for each labelled `(function, *arguments)`, where an argument may be a task.

    Dask holds back tasks that share a name until there is room for their results.
    """
    name, made = f"{name}-{uuid4().hex}", []
    for label, call in calls.items():
        # Dask would take apart and rebuild any dataclass that it sees.
        known = [... if isinstance(item, Delayed) else item for item in call]
        awaited = (item for item in call if isinstance(item, Delayed))
        bound = delayed(partial(_call, known), pure=False)
        made.append(bound(*awaited, dask_key_name=(name, label)))
    return made


def _call(known: Sequence[Any], *awaited: Any) -> Any:
    results = iter(awaited)
    function, *arguments = (next(results) if item is ... else item for item in known)
    return function(*arguments)


def tree(merge: Callable[..., Any], leaves: Sequence[Delayed], workers: int) -> Delayed:
    """A running total for each worker, which so holds few leaves, and then those in pairs."""
    chains = (leaves[start::workers] for start in range(min(workers, len(leaves))))
    leaves = [reduce(partial(task, "merge", merge), chain) for chain in chains]
    while len(leaves) > 1:
        pairs = {i: (merge, *leaves[i : i + 2]) for i in range(0, len(leaves) - 1, 2)}
        leaves = [*tasks("merge", pairs), *leaves[2 * len(pairs) :]]
    return leaves[0]


def run(client: Client, wanted: Sequence[Delayed]) -> list[Any]:
    """The results. The first failure cancels the rest."""
    # A fitted encoder is part of the graph: scattered, it would be lost with its worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        futures = client.compute(list(wanted), optimize_graph=False)
    try:
        return list(client.gather(futures))
    except KilledWorker as error:
        raise CatencError(
            f"Every worker that ran the task {error.task!r} died, most likely for lack of memory. "
            "Give the workers more, or encode fewer columns at a time."
        ) from error
    finally:
        client.cancel(futures)


class PerWorker[T]:
    """A value that each worker builds once for itself. Only the arguments travel.

    Look-up tables hold fingerprints, which another build of Polars would not recognise.
    """

    def __init__(self, build: Callable[..., T], *arguments: Any) -> None:
        self._build, self._arguments = build, arguments
        self._built: list[T] = []
        self._lock = threading.Lock()

    def get(self) -> T:
        with self._lock:
            if not self._built:
                self._built.append(self._build(*self._arguments))
        return self._built[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return PerWorker, (self._build, *self._arguments)

    def __sizeof__(self) -> int:
        return int(sizeof(self._arguments))


# Dask places tasks, and spills their results, by size. It would take a table for a few bytes.
sizeof.register(pl.DataFrame, pl.DataFrame.estimated_size)
sizeof.register(Table, Table.nbytes)
sizeof.register(History, lambda history: sizeof(history.tables))
