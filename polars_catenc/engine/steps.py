"""The engine's public steps for training rows, from a request to encoded rows or a fitted state."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import polars as pl

from polars_catenc.engine.backends import choose_backend
from polars_catenc.engine.backends.carried import Carried, OutOfOrder
from polars_catenc.engine.backends.gathered import Gathered
from polars_catenc.engine.backends.joins import Joins
from polars_catenc.engine.gather import gather
from polars_catenc.engine.history import History
from polars_catenc.engine.request import Request
from polars_catenc.engine.rows import Constants, TrainingRows
from polars_catenc.engine.tables import State
from polars_catenc.keys import TEXT
from polars_catenc.sources import Source
from polars_catenc.sources.rereading import Files

type Spellings = Mapping[str, pl.DataFrame]
"""By column, the counts from which `table` takes the commonest spelling of a cleaned level."""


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
        return with_spellings(state_of(_computing(source, request, constants)), source)
    constants = find_constants(source, request) if constants is None else constants
    history = History.of(TrainingRows(source, request, constants))
    return with_spellings(State.after(history, constants), source)


def fit_encode(source: Source, request: Request) -> tuple[pl.LazyFrame, State]:
    files = Files(source.settle().query.files)
    if source.query.streams and request.in_time:
        constants = find_constants(source, request)
        with suppress(OutOfOrder):
            carried = Carried(TrainingRows(source, request, constants))
            state = with_spellings(State.after(carried.history, constants), source)
            return files.require_unchanged(carried.encode()), state
    if source.query.streams and not request.streams:
        return files.require_unchanged(encode(source, request, now=False)), fit(source, request)
    backend = _computing(source, request)
    plan = backend.encode()
    state = fit(source, request) if request.in_time else with_spellings(state_of(backend), source)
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
    found = backend.all_levels()
    ordered = not (backend.source.query.streams or any(key.tokens for key in request.slots))
    ordered &= all(encoder.adds_up for encoder in request.encoders.values())
    return State.of(request, backend.rows.constants or {}, found, ordered=ordered)


def with_spellings(state: State, source: Source) -> State:
    return replace(state, spellings=count_spellings(source, state.request))


def count_spellings(source: Source, request: Request) -> Spellings:
    keys = (key for key in request.slots if key.clean and not key.tokens)
    texts = {c: source.column(c) for key in keys for c in key.columns if source.schema[c] in TEXT}
    rows = pl.len().cast(pl.Int64)
    return {
        name: source.collect(source.frame.group_by(spelling=text.cast(pl.String)).agg(rows=rows))
        for name, text in texts.items()
    }


def merge_spellings(*parts: Spellings) -> Spellings:
    return {
        column: pl.concat(x[column] for x in parts if column in x).group_by("spelling").sum()
        for column in {column: None for x in parts for column in x}
    }
