"""Puts the rows in a timeline's order and back again, around its running sums."""

from collections.abc import Iterator

import polars as pl

from polars_catenc.engine.columns import ARRIVAL, CLOCK, aliased
from polars_catenc.engine.history import History, exact
from polars_catenc.engine.rows import TrainingRows, later
from polars_catenc.engine.tasks import Task
from polars_catenc.engine.tokens import reduced
from polars_catenc.engine.view import timeline_values
from polars_catenc.schemes import Rows, Timeline
from polars_catenc.schemes.base import TICKS
from polars_catenc.sources import ROW, Source

_TEACHES = "teaches"


def along_timeline(
    frame: pl.LazyFrame, rows: TrainingRows, task: Task, past: History | None = None
) -> pl.LazyFrame:
    """`frame`, which holds training rows that follow `past`, with the task's values."""
    return _values(_taught(frame, rows, task), rows, task, past)


def as_of(frame: pl.LazyFrame, source: Source, rows: TrainingRows, task: Task) -> pl.LazyFrame:
    """`frame`, which holds new rows, with the values that the training rows give at their times."""
    new, sums = _timed(frame, Rows(source), task), task.formulas.sums
    past = _taught(rows.labelled(), rows, task).select(ARRIVAL, *sums, *_levels(task))
    line = pl.concat([new, past], how="diagonal_relaxed")
    line = _values(rows.broadcast(line, task.formulas.origins), rows, task)
    return line.select(*frame.collect_schema(), *task.outputs)


def _levels(task: Task) -> list[str]:
    return [f"level {i}" for i in range(len(task.keys))]


def _timed(frame: pl.LazyFrame, rows: Rows, task: Task) -> pl.LazyFrame:
    assert isinstance(task.scheme, Timeline)
    source = rows.source
    frame = frame.with_columns(task.scheme.clock(rows, task.repeat).alias(CLOCK))
    if task.splits:
        (key,), (level,) = task.keys, _levels(task)
        tokens = key.token_cells(key.parts(source)[0], source.schema)
        return frame.with_columns(tokens.alias(level)).explode(level)
    probes = (key.probe(source) for key in task.keys)
    return frame.with_columns(**dict(zip(_levels(task), probes, strict=True)))


def _taught(frame: pl.LazyFrame, rows: TrainingRows, task: Task) -> pl.LazyFrame:
    assert isinstance(task.scheme, Timeline)
    frame, arrival = _timed(frame, rows.columns, task), task.scheme.arrival(rows.columns)
    if arrival is None and task.splits and not task.scheme.leaks:
        # A row's tokens must not see each other, through the prior.
        arrival = pl.col(CLOCK)
    if arrival is None:
        return frame
    return _on_arrival(frame.with_columns(arrival.alias(ARRIVAL)), pl.col(CLOCK), task)


def _on_arrival(frame: pl.LazyFrame, since: pl.Expr, task: Task) -> pl.LazyFrame:
    assert isinstance(task.scheme, Timeline)
    elapsed = (pl.col(ARRIVAL) - since).fill_null(0)
    return frame.with_columns(
        later(task.scheme, name, degree, pl.col(name), elapsed)
        for name, degree in task.formulas.degrees.items()
    )


def _carried(past: History, rows: TrainingRows, task: Task) -> Iterator[pl.LazyFrame]:
    """A history as rows that only teach. Each has a level for one key, and null for the others."""
    numbers = dict.fromkeys(part.number for part in task.formulas.parts)
    for key, level in zip(task.keys, _levels(task), strict=True):
        # Encoders that share a task have the same levels and arrivals, but may have other sums.
        tables = [past.tables[number, key] for number in numbers]
        table = tables[0].lazy()
        for other in tables[1:]:
            if extra := [name for name in other.columns if name not in table.collect_schema()]:
                on = [*key.fields, ARRIVAL]
                table = table.join(other.lazy().select(*on, *extra), on=on, nulls_equal=True)
        table = table.select(key.cell().alias(level), ARRIVAL, *task.formulas.sums)
        table = _on_arrival(table.sort(level, ARRIVAL), exact(past.latest), task)
        table = table.with_columns(pl.col(ARRIVAL).fill_null(exact(past.latest)).alias(CLOCK))
        yield rows.broadcast(table, task.formulas.origins)


def _values(
    line: pl.LazyFrame, rows: TrainingRows, task: Task, past: History | None = None
) -> pl.LazyFrame:
    scheme, teaches, names = task.scheme, pl.col(_TEACHES), line.collect_schema().names()
    assert isinstance(scheme, Timeline)
    if ARRIVAL in names:
        # A row comes twice: to be looked up at its own time, and later to add its label.
        roles = pl.LazyFrame({_TEACHES: [False, True]})
        line = roles.join(line, how="cross", maintain_order="left_right").with_columns(
            pl.when(teaches).then(ARRIVAL).otherwise(CLOCK).alias(CLOCK),
            pl.when(~teaches).then(ROW),
            *[pl.when(teaches).then(name).otherwise(0.0) for name in task.formulas.sums],
        )
        line = line.drop_nulls(CLOCK)
    if past is not None:
        # At equal times, what was due already goes before the rows, and the rest after them.
        carried = pl.concat(_carried(past, rows, task), how="diagonal")
        due = pl.col(ARRIVAL).is_null()
        line = pl.concat([carried.filter(due), line, carried.filter(~due)], how="diagonal_relaxed")
    line = line.sort(CLOCK, maintain_order=True)
    line = line.with_columns(scheme.ticks(pl.col(CLOCK)).alias(TICKS))
    keys = dict(zip(_levels(task), [{}] if task.splits else task.names, strict=True))
    line = timeline_values(line, scheme, task.formulas, keys, partial=past is not None)
    kept = [name for name in names if name != ARRIVAL]
    line = line.drop_nulls(ROW).sort(ROW, maintain_order=task.splits)
    if task.splits:
        line = reduced(line, ROW, task.formulas, *(name for name in kept if name != ROW))
        line = line.with_columns(aliased(task.names[0]))
    return line.select(*kept, *task.outputs)
