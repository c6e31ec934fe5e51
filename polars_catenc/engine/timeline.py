"""Puts the rows in a timeline's order and back again, around its running sums."""

import polars as pl

from polars_catenc.engine.rows import TrainingRows
from polars_catenc.engine.tasks import Task
from polars_catenc.engine.view import timeline_values
from polars_catenc.schemes import Rows, Timeline
from polars_catenc.schemes.base import TICKS
from polars_catenc.sources import ROW, Source

_CLOCK, _KNOWN_AT, _TEACHES = "clock", "known at", "teaches"


def along_timeline(frame: pl.LazyFrame, rows: TrainingRows, task: Task) -> pl.LazyFrame:
    """`frame`, which holds the training rows, with the task's values."""
    return _values(_taught(frame, rows, task), task)


def as_of(frame: pl.LazyFrame, source: Source, rows: TrainingRows, task: Task) -> pl.LazyFrame:
    """`frame`, which holds new rows, with the values that the training rows give at their times."""
    new, sums = _timed(frame, Rows(source), task), task.formulas.sums
    past = _taught(rows.labelled(), rows, task)
    past = past.select(_KNOWN_AT, *sums, *(f"level {i}" for i in range(len(task.keys))))
    line = pl.concat([new, past], how="diagonal_relaxed")
    return _values(rows.broadcast(line, task.formulas.origins), task)


def _timed(frame: pl.LazyFrame, rows: Rows, task: Task) -> pl.LazyFrame:
    assert isinstance(task.scheme, Timeline)
    levels = {f"level {i}": key.probe(rows.source) for i, key in enumerate(task.keys)}
    return frame.with_columns(task.scheme.clock(rows, task.repeat).alias(_CLOCK), **levels)


def _taught(frame: pl.LazyFrame, rows: TrainingRows, task: Task) -> pl.LazyFrame:
    assert isinstance(task.scheme, Timeline)
    frame, known_at = _timed(frame, rows.columns, task), task.scheme.known_at(rows.columns)
    if known_at is None:
        return frame
    frame = frame.with_columns(known_at.alias(_KNOWN_AT))
    return rows.decayed(frame, pl.col(_KNOWN_AT) - pl.col(_CLOCK))


def _values(line: pl.LazyFrame, task: Task) -> pl.LazyFrame:
    scheme, teaches, names = task.scheme, pl.col(_TEACHES), line.collect_schema().names()
    assert isinstance(scheme, Timeline)
    if _KNOWN_AT in names:
        # A row comes twice: to be looked up at its own time, and later to add its label.
        roles = pl.LazyFrame({_TEACHES: [False, True]})
        line = roles.join(line, how="cross", maintain_order="left_right").with_columns(
            pl.when(teaches).then(_KNOWN_AT).otherwise(_CLOCK).alias(_CLOCK),
            pl.when(~teaches).then(ROW),
            *[pl.when(teaches).then(name).otherwise(0.0) for name in task.formulas.sums],
        )
        line = line.drop_nulls(_CLOCK)
    line = line.sort(_CLOCK, maintain_order=True)
    line = line.with_columns(scheme.ticks(pl.col(_CLOCK)).alias(TICKS))
    keys = {f"level {i}": own for i, own in enumerate(task.names)}
    line = timeline_values(line, scheme, task.formulas, keys).drop_nulls(ROW).sort(ROW)
    kept = [name for name in names if name != _KNOWN_AT]
    return line.select(*kept, *(name for own in task.names for name in own.values()))
