"""The engine's public steps, from a request to encoded rows or a fitted state."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import polars as pl

from polars_catenc.engine.apply import LevelNames, apply
from polars_catenc.engine.backends import choose_backend
from polars_catenc.engine.backends.carried import Carried, OutOfOrder
from polars_catenc.engine.backends.gathered import Gathered
from polars_catenc.engine.backends.joins import Joins
from polars_catenc.engine.columns import CELL, SHOWN, SLOT, aliased, of_encoder, on_rows
from polars_catenc.engine.gather import gather, gather_levels
from polars_catenc.engine.history import History
from polars_catenc.engine.lookup import Lookup, look_up
from polars_catenc.engine.request import Request
from polars_catenc.engine.rows import Constants, TrainingRows, with_constants
from polars_catenc.engine.tables import State, level_values, unseen_level
from polars_catenc.engine.tasks import batches, tasks
from polars_catenc.engine.timeline import as_of
from polars_catenc.errors import require_columns
from polars_catenc.schemes import Rows, Timeline
from polars_catenc.sources import Source
from polars_catenc.sources.rereading import Files


def encode(source: Source, request: Request, *, now: bool) -> pl.LazyFrame:
    """The training rows, out of fold. Unless `now`, as one native plan."""
    return choose_backend(TrainingRows(source, request), now=now).encode()


def fit(source: Source, request: Request, constants: Constants | None = None) -> State:
    """With the `constants` of an earlier fit, the rows continue it."""
    source.settle(request.read_columns)
    request = replace(request, serving=True)
    if constants is not None:
        constants = TrainingRows(source, request).continued(constants)
    if not request.in_time:
        return state_of(_computing(source, request, constants))
    constants = find_constants(source, request) if constants is None else constants
    return State.after(History.of(TrainingRows(source, request, constants)), constants)


def fit_encode(source: Source, request: Request) -> tuple[pl.LazyFrame, State]:
    files = Files(source.settle().query.files)
    if source.query.streams and request.in_time:
        constants = find_constants(source, request)
        with suppress(OutOfOrder):
            carried = Carried(TrainingRows(source, request, constants))
            state = State.after(carried.history, constants)
            return files.require_unchanged(carried.encode()), state
    if source.query.streams and not request.streams:
        return files.require_unchanged(encode(source, request, now=False)), fit(source, request)
    backend = _computing(source, request)
    plan = backend.encode()
    state = fit(source, request) if request.in_time else state_of(backend)
    return files.require_unchanged(plan) if source.query.streams else plan, state


def find_constants(source: Source, request: Request) -> Constants:
    return TrainingRows(source, request).find_constants()


def _computing(source: Source, request: Request, constants: Constants | None = None) -> Joins:
    if not source.query.streams:
        return choose_backend(TrainingRows(source, request, constants), now=True)
    rows = TrainingRows(source, request, constants or find_constants(source, request))
    if any(scheme.unit is not None for scheme in request.partitions):
        rows.groups = source.collect(rows.deal(rows.find_groups()))
    return Gathered(rows, gather(rows))


def state_of(backend: Joins) -> State:
    request = backend.request
    assert not request.in_time, "Rows in time leave a History."
    found = {(n, key): backend.levels(n, key) for n, keys in request.keys.items() for key in keys}
    if backend.source.query.streams:
        found = {place: backend.source.collect(table.lazy()) for place, table in found.items()}
    return State.of(request, backend.rows.constants or {}, found)


def transform(state: State, source: Source) -> pl.LazyFrame:
    """New rows, from a fitted state."""
    request, lookups = state.request, []
    unseen: dict[str, Any] = {}
    edges = {name: state.constants[name] for key in request.slots for name in key.edges}

    def read() -> pl.LazyFrame:
        return with_constants(source.read(), edges)

    _check_new_rows(source, request)
    rows = read()
    has_time = state.history is not None and request.timeline.columns[0] in source.schema
    outlooks = state.outlooks if has_time else {}
    for number, keys in request.keys.items():
        for batch in batches(source, [key for key in keys if (number, key) not in outlooks]):
            parts = []
            for key in batch:
                values = {of_encoder(number, n): v for n, v in state.unseen[number, key].items()}
                names = {name: on_rows(name, key) for name in values}
                unseen |= {names[name]: v for name, v in values.items() if v is not None}
                probe = key.probe(source, request.slots[key])
                parts.append(
                    Lookup(state.cells[number, key], [probe], [names]).narrowed(source, rows)
                )
            table = pl.concat(cast("list[pl.DataFrame]", [part.table for part in parts]))
            lookups.append(Lookup(table, [x.probes[0] for x in parts], [x.names[0] for x in parts]))

    def complete(rows: pl.LazyFrame) -> pl.LazyFrame:
        for (_, key), outlook in outlooks.items():
            rows = outlook.values(rows, key.probe(source), request.timeline.moment(Rows(source)))
            rows = rows.with_columns(aliased({n: on_rows(n, key) for n in outlook.program[-1]}))
        return rows.with_columns(pl.col(name).fill_null(value) for name, value in unseen.items())

    return _serve(source, read, lookups, complete, request, state.levels)


def encode_new(source: Source, past: Source, request: Request) -> pl.LazyFrame:
    """New rows from the training rows `past`, as one native plan."""
    _check_new_rows(source, request)
    rows = TrainingRows(past, request)
    backend, unseen, timelines = Joins(rows), [], []
    for task in tasks(request):
        if isinstance(task.scheme, Timeline):
            timelines.append(task)
            continue
        for key, names in zip(task.keys, task.names, strict=True):
            levels = gather_levels(rows, key, task.formulas.sums, task.formulas)
            levels = levels.with_columns(key.cell().alias(CELL)).sort(CELL)
            if task.formulas.needs_levels:
                levels = levels.with_columns(key.shown().alias(SHOWN))
            levels = pl.concat([levels, unseen_level(task.formulas).lazy()], how="diagonal")
            levels = rows.broadcast(
                levels.with_columns(pl.lit(0).alias(SLOT)), task.formulas.origins
            )
            table = level_values(levels, task.formulas, [CELL]).cache()
            backend.lookups.append(Lookup(table, [key.probe(source)], [names]))
            unseen.append(table.filter(pl.col(CELL).is_null()).drop(CELL).rename(names))
    backend.add_codings(source)

    def read() -> pl.LazyFrame:
        return rows.keyed() if source is past else rows.broadcast(source.read(), rows.edges)

    def complete(frame: pl.LazyFrame) -> pl.LazyFrame:
        for task in timelines:
            frame = as_of(frame, source, rows, task)
        if not unseen:
            return frame
        values = pl.concat(unseen, how="horizontal")
        frame = with_constants(frame, values.rename(lambda name: f"{name} unseen"))
        return frame.with_columns(pl.coalesce(n, f"{n} unseen") for n in values.collect_schema())

    require_columns([task.scheme.columns[0] for task in timelines], source.schema, "time column")
    return _serve(source, read, backend.lookups, complete, request, backend.level_names)


def _check_new_rows(source: Source, request: Request) -> None:
    for key in request.slots:
        key.check(source)


def _serve(
    source: Source,
    read: Callable[[], pl.LazyFrame],
    lookups: Sequence[Lookup],
    complete: Callable[[pl.LazyFrame], pl.LazyFrame],
    request: Request,
    levels: LevelNames,
) -> pl.LazyFrame:
    return apply(source, complete(look_up(source, read, lookups)), request, levels)
