"""Brings the values of tables to the rows, by joins."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from polars_catenc.engine.columns import CELL, aliased
from polars_catenc.sources import ROW, AnyFrame, Source
from polars_catenc.sources.rereading import TICKET, require_agreement, ticket

_MOST_CHAINED = 16
# A binary search for a row costs about as much as hashing this many cells for a join.
_SEARCH_COST = 4


@dataclass(frozen=True)
class Lookup:
    table: AnyFrame
    """`CELL`, which is unique, and the values."""
    probes: Sequence[pl.Expr]
    """For each key that the table holds, a row's cell."""
    names: Sequence[Mapping[str, str]]
    """For each key, the names of the values on the rows."""

    def narrowed(self, source: Source, rows: pl.LazyFrame) -> Lookup:
        """Of a large table in the order of `CELL`, only the cells that a small DataFrame needs."""
        table, cost = self.table, (source.query.height or 0) * len(self.probes) * _SEARCH_COST
        if not (source.eager and isinstance(table, pl.DataFrame)) or table.height < max(
            cost, 10_000
        ):
            return self
        wanted = source.collect(stack(rows, self.probes))[CELL].drop_nulls().sort()
        places = table[CELL].search_sorted(wanted).clip(0, table.height - 1).unique()
        return replace(self, table=table[places])


def look_up(
    source: Source, read: Callable[[], pl.LazyFrame], lookups: Sequence[Lookup]
) -> pl.LazyFrame:
    """The rows that `read` gives, with the values of `lookups`."""
    rows, query = read(), source.query
    probes = [probe for lookup in lookups for probe in lookup.probes]
    names = [own for lookup in lookups for own in lookup.names]
    if not lookups:
        return rows
    tickets = [ticket(pl.col(ROW)) <= pl.col(own[TICKET]) for own in names if TICKET in own]
    # New rows' branches may share a scan, since none waits for its table while the scan piles up.
    ready = query.columnar and not tickets and all(type(x.table) is pl.DataFrame for x in lookups)
    if not query.is_long_chain and (ready or not query.streams or len(probes) > _MOST_CHAINED):
        rows = rows.cache()
        found = [unstack(_join(stack(rows, x.probes), x.table, CELL), x.names) for x in lookups]
        rows = pl.concat([rows, *found], how="horizontal")
    elif query.columnar:
        # An ordered join copies the columns that pass through it, and queues over a million such
        # rows for a slow sink. So the joins get only their keys, from a scan of their own.
        values = _chain(read().with_columns(first=probes[0]), lookups)
        values = values.select("first", *(name for own in names for name in own.values()))
        rows = pl.concat([rows, values], how="horizontal")
        rows = require_agreement(rows, probes[0].eq_missing(pl.col("first")))
    else:
        rows = _chain(rows, lookups)
    return require_agreement(rows, pl.all_horizontal(tickets)) if tickets else rows


def _chain(rows: pl.LazyFrame, lookups: Sequence[Lookup]) -> pl.LazyFrame:
    """Joins in a row. A plan that branches would buffer whatever a slow sink has yet to write."""
    steps = [(x.table, *pair) for x in lookups for pair in zip(x.probes, x.names, strict=True)]
    rows = rows.with_columns(probe.alias(f"probe {i}") for i, (_, probe, _) in enumerate(steps))
    for i, (table, _, names) in enumerate(steps):
        values = table.lazy().select(CELL, *aliased(dict(names)))
        rows = _join(rows, values, f"probe {i}").drop(f"probe {i}")
    return rows


def _join(rows: pl.LazyFrame, table: AnyFrame, probe: str) -> pl.LazyFrame:
    return rows.join(
        table.lazy(),
        left_on=probe,
        right_on=CELL,
        how="left",
        maintain_order="left",
        build_side="force_right",
    )


def stack(rows: pl.LazyFrame, cells: Sequence[pl.Expr], *carried: str) -> pl.LazyFrame:
    """An entry for each row and key, so that several keys go through one pipeline."""
    if len(cells) == 1:
        return rows.select(cells[0].alias(CELL), *carried)
    return rows.select(pl.concat_arr(cells).alias(CELL), *carried).explode(CELL)


def unstack(entries: pl.LazyFrame, names: Sequence[Mapping[str, str]]) -> pl.LazyFrame:
    """One row again, given for each key the new names of its columns."""
    if len(names) == 1:
        return entries.select(aliased(dict(names[0])))
    return entries.select(
        pl.col(old).gather_every(len(names), offset).alias(new)
        for offset, renamed in enumerate(names)
        for old, new in renamed.items()
    )
