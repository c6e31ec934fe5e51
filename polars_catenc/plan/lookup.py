"""Brings the values of a table to the rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from polars_catenc.plan.cells import CELL
from polars_catenc.plan.keys import Key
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
    for a slow sink. So each join gets only its keys, from a new scan (`again`) if that is cheap.
    """
    if again is not None and source.rereads_columns:
        branches = [again() for _ in lookups]
    elif source.streams and sum(len(lookup.probes) for lookup in lookups) <= MOST_PIPELINES:
        return _chain(pl.concat([rows, *beside], how="horizontal") if beside else rows, lookups)
    else:
        rows = rows.cache() if lookups else rows
        branches = [rows] * len(lookups)
    found = [
        unstack(_join(stack(branch, lookup.probes), lookup.table, CELL), lookup.names)
        for branch, lookup in zip(branches, lookups, strict=True)
    ]
    return pl.concat([rows, *beside, *found], how="horizontal")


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
