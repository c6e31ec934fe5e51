"""Brings the values of a table to the rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from polars_catenc.plan.cells import CELL
from polars_catenc.plan.keys import Key
from polars_catenc.plan.rereading import TICKET, require_agreement
from polars_catenc.plan.source import MOST_PIPELINES, Source
from polars_catenc.plan.stacking import stack, unstack


def on_rows(output: str, key: Key, repeat: int = 0) -> str:
    """The name under which a row holds an evaluator's output for a key."""
    return f"{output} @{key.columns} {repeat}"


def names_on_rows(outputs: Iterable[str], key: Key, repeat: int = 0) -> dict[str, str]:
    return {output: on_rows(output, key, repeat) for output in outputs}


def prefix(number: int) -> str:
    """Starts the name of every output of the encoder with this number."""
    return f"{number} "


@dataclass(frozen=True)
class Lookup:
    table: pl.LazyFrame
    """`CELL`, which is unique, and the values."""
    probes: Sequence[pl.Expr]
    """For each key that the table holds, a row's cell."""
    names: Sequence[Mapping[str, str]]
    """For each key, the names of the values on the rows."""


def look_up(
    source: Source,
    rows: pl.LazyFrame,
    lookups: Sequence[Lookup],
    beside: Sequence[pl.LazyFrame] = (),
    again: Callable[[], pl.LazyFrame] | None = None,
) -> pl.LazyFrame:
    """`rows` with the values of `lookups`, and the columns of the frames `beside` them.

    An ordered join copies the columns that pass through it, and queues over a million such rows
    for a slow sink. So the joins get only their keys, from a new scan (`again`) if that is cheap.
    """
    probes = [probe for lookup in lookups for probe in lookup.probes]
    if not source.streams or len(probes) > MOST_PIPELINES:
        rows = _stacked(rows.cache() if lookups else rows, lookups)
    elif again is not None and source.query.columnar and lookups:
        found = [name for lookup in lookups for names in lookup.names for name in names.values()]
        values = _chain(again().with_columns(first=probes[0]), lookups).select("first", *found)
        rows = pl.concat([rows, values], how="horizontal")
        rows = require_agreement(rows, probes[0].eq_missing(pl.col("first")))
    else:
        rows = _chain(rows, lookups)
    rows = pl.concat([rows, *beside], how="horizontal") if beside else rows
    tickets = [names[TICKET] for lookup in lookups for names in lookup.names if TICKET in names]
    if not tickets:
        return rows
    return require_agreement(rows, pl.all_horizontal(pl.col(TICKET) <= pl.col(t) for t in tickets))


def _stacked(rows: pl.LazyFrame, lookups: Sequence[Lookup]) -> pl.LazyFrame:
    found = [
        unstack(_join(stack(rows, lookup.probes), lookup.table, CELL), lookup.names)
        for lookup in lookups
    ]
    return pl.concat([rows, *found], how="horizontal")


def _chain(rows: pl.LazyFrame, lookups: Sequence[Lookup]) -> pl.LazyFrame:
    """Joins in a row. A plan that branches would buffer whatever a slow sink has yet to write."""
    steps = [
        (lookup.table, probe, names)
        for lookup in lookups
        for probe, names in zip(lookup.probes, lookup.names, strict=True)
    ]
    rows = rows.with_columns(probe.alias(f"probe {i}") for i, (_, probe, _) in enumerate(steps))
    for i, (table, _, names) in enumerate(steps):
        values = table.select(CELL, *[pl.col(old).alias(new) for old, new in names.items()])
        rows = _join(rows, values, f"probe {i}").drop(f"probe {i}")
    return rows


def _join(rows: pl.LazyFrame, table: pl.LazyFrame, probe: str) -> pl.LazyFrame:
    return rows.join(
        table,
        left_on=probe,
        right_on=CELL,
        how="left",
        maintain_order="left",
        build_side="force_right",
    )
