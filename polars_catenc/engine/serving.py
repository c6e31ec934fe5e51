"""The engine's public steps for new rows: from a fitted state, or from the training rows."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import polars as pl

from polars_catenc.encoders.base import Formula
from polars_catenc.engine.apply import Codes, apply
from polars_catenc.engine.backends.joins import Joins
from polars_catenc.engine.columns import (
    CELL,
    CLOCK,
    SHOWN,
    SLOT,
    WHOLE,
    aliased,
    of_encoder,
    on_rows,
)
from polars_catenc.engine.gather import gather_levels
from polars_catenc.engine.learn import formulas_of
from polars_catenc.engine.lookup import Lookup, look_up
from polars_catenc.engine.outlook import Outlook
from polars_catenc.engine.request import Place, Request
from polars_catenc.engine.resolve import require_numbers
from polars_catenc.engine.rows import TrainingRows, with_constants
from polars_catenc.engine.tables import State, level_values, unseen_level
from polars_catenc.engine.tasks import Task, batches, tasks
from polars_catenc.engine.timeline import as_of
from polars_catenc.engine.tokens import TOKEN, by_distinct, reduced, spread
from polars_catenc.errors import require_columns
from polars_catenc.schemes import Rows, Timeline
from polars_catenc.sources import ROW, Source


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
        for batch in batches(
            source, [k for k in keys if (number, k) not in outlooks and not k.tokens]
        ):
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
        for number, key in state.tables:
            outlook = outlooks.get((number, key))
            moment = request.timeline.moment(Rows(source)) if outlook else pl.lit(0)
            if key.tokens and isinstance(request.encoders[number], Formula):
                rows = _with_tokens(rows, source, state, (number, key), outlook, moment)
            elif outlook:
                rows = outlook.values(rows, key.probe(source), moment)
                rows = rows.with_columns(aliased({n: on_rows(n, key) for n in outlook.program[-1]}))
        return rows.with_columns(pl.col(name).fill_null(value) for name, value in unseen.items())

    return _serve(source, read, lookups, complete, request, state.codes)


def _with_tokens(
    rows: pl.LazyFrame,
    source: Source,
    state: State,
    place: Place,
    outlook: Outlook | None,
    moment: pl.Expr,
) -> pl.LazyFrame:
    """A callback on each batch, since a native plan would hold the rows to regroup their tokens."""
    (number, key), table = place, state.cells[place]
    formulas = formulas_of(state.request, [number])

    def values(texts: pl.LazyFrame) -> pl.LazyFrame:
        tokens = key.token_cells(pl.col(WHOLE), source.schema).alias(TOKEN)
        entries = texts.with_columns(tokens).explode(TOKEN)
        if outlook:
            entries = outlook.values(entries, pl.col(TOKEN), pl.col(CLOCK))
        else:
            entries = entries.join(
                table.lazy(), left_on=TOKEN, right_on=CELL, how="left", maintain_order="left"
            )
            unseen = {of_encoder(number, n): x for n, x in state.unseen[place].items()}
            entries = entries.with_columns(
                pl.col(n).fill_null(x) for n, x in unseen.items() if x is not None
            )
        return reduced(entries, ROW, formulas).select(
            aliased({n: on_rows(n, key) for n in formulas.reductions})
        )

    inputs = [key.parts(source)[0].alias(WHOLE), moment.alias(CLOCK)]
    dtype = pl.Struct(values(rows.select(ROW, *inputs)).collect_schema())
    return rows.with_columns(by_distinct(inputs, values, dtype).alias(WHOLE)).unnest(WHOLE)


def encode_new(source: Source, past: Source, request: Request) -> pl.LazyFrame:
    """New rows from the training rows `past`, as one native plan."""
    _check_new_rows(source, request)
    rows = TrainingRows(past, request)
    backend, unseen, timelines, split = Joins(rows), [], [], []
    for task in tasks(request):
        if isinstance(task.scheme, Timeline):
            timelines.append(task)
            continue
        for key, names in zip(task.keys, task.names, strict=True):
            levels = gather_levels(rows, key, task.formulas.sums, task.formulas)
            levels = spread(levels, key, task.formulas.parts[0].formula)
            levels = levels.with_columns(key.cell().alias(CELL)).sort(CELL)
            if task.formulas.needs_levels:
                levels = levels.with_columns(key.shown().alias(SHOWN))
            levels = pl.concat([levels, unseen_level(task.formulas).lazy()], how="diagonal")
            levels = rows.broadcast(
                levels.with_columns(pl.lit(0).alias(SLOT)), task.formulas.origins
            )
            table = level_values(levels, task.formulas, [CELL]).cache()
            if task.splits:
                split.append((task, table))
                continue
            backend.lookups.append(Lookup(table, [key.probe(source)], [names]))
            unseen.append(table.filter(pl.col(CELL).is_null()).drop(CELL).rename(names))
    backend.add_codings(source)

    def read() -> pl.LazyFrame:
        return rows.keyed() if source is past else rows.broadcast(source.read(), rows.edges)

    def complete(frame: pl.LazyFrame) -> pl.LazyFrame:
        for task in timelines:
            frame = as_of(frame, source, rows, task)
        for task, table in split:
            frame = _looking_up_tokens(frame.cache(), source, task, table)
        return _or_unseen(frame, pl.concat(unseen, how="horizontal")) if unseen else frame

    require_columns([task.scheme.columns[0] for task in timelines], source.schema, "time column")
    return _serve(source, read, backend.lookups, complete, request, backend.codes)


def _looking_up_tokens(
    rows: pl.LazyFrame, source: Source, task: Task, table: pl.LazyFrame
) -> pl.LazyFrame:
    (key,), (names,) = task.keys, task.names
    tokens = key.token_cells(key.parts(source)[0], source.schema).alias(CELL)
    entries = rows.select(ROW, tokens).explode(CELL)
    entries = entries.join(table, on=CELL, how="left", maintain_order="left")
    entries = _or_unseen(entries, table.filter(pl.col(CELL).is_null()).drop(CELL))
    values = reduced(entries, ROW, task.formulas).select(aliased(names))
    return pl.concat([rows, values], how="horizontal")


def _or_unseen(rows: pl.LazyFrame, unseen: pl.LazyFrame) -> pl.LazyFrame:
    rows = with_constants(rows, unseen.rename(lambda name: f"{name} unseen"))
    return rows.with_columns(pl.coalesce(n, f"{n} unseen") for n in unseen.collect_schema())


def _check_new_rows(source: Source, request: Request) -> None:
    for key in request.slots:
        key.check(source)
    require_numbers(request.measures, source.schema)


def _serve(
    source: Source,
    read: Callable[[], pl.LazyFrame],
    lookups: Sequence[Lookup],
    complete: Callable[[pl.LazyFrame], pl.LazyFrame],
    request: Request,
    codes: Codes,
) -> pl.LazyFrame:
    return apply(source, complete(look_up(source, read, lookups)), request, codes)
