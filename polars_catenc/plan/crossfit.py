"""The two shapes of plan for rows in folds: windows in memory, and joins for a stream."""

from collections.abc import Sequence

import polars as pl

from polars_catenc.hashing import u64
from polars_catenc.plan.cells import CELL, FOLD, SLOT, evaluate
from polars_catenc.plan.evaluator import Evaluators
from polars_catenc.plan.keys import Key
from polars_catenc.plan.lookup import Lookup, names_on_rows
from polars_catenc.plan.outcomes import add
from polars_catenc.plan.rereading import TICKET
from polars_catenc.plan.source import let_aggregations_grow
from polars_catenc.plan.stacking import stack, unstack
from polars_catenc.plan.training import Training, fold_name
from polars_catenc.schemes import InSample, Partition

ENTRY, _FIRST = "entry", "first entry"
_IS_FIRST = pl.col(ENTRY) == pl.col(_FIRST)


class Batch:
    """Keys that go through one pipeline, under one split into folds."""

    def __init__(
        self,
        training: Training,
        keys: Sequence[Key],
        formulas: Evaluators,
        scheme: Partition,
        repeat: int,
    ) -> None:
        self.training, self.keys, self.formulas = training, keys, formulas
        self.scheme, self.repeat = scheme, repeat
        self.fold_column = None if scheme == InSample() else fold_name(repeat)
        self.fold = u64(0) if self.fold_column is None else pl.col(self.fold_column)
        source, slots = training.source, training.request.slots
        level = Key.probe if source.streams else Key.identity
        self.probes = [level(key, source, slots[key]) + self.fold for key in keys]
        self.names = [names_on_rows(formulas.outputs, key, repeat) for key in keys]

    def by_windows(self) -> pl.LazyFrame:
        """The values, row for row.

        One window both adds up each cell and points its rows at its first entry, so that the
        look-up is a gather. Joining on a large table would take twice as long.
        """
        formulas = self.formulas
        by_fold = tuple(name for name in formulas.statistics if name not in formulas.by_level)
        entries = self.entries(by_fold).cache()
        return self.on_rows(entries, self.cells(entries, by_fold))

    def entries(self, by_fold: tuple[str, ...] = ()) -> pl.LazyFrame:
        """Each row once for each key, with its cell's sums, or its fold's for those `by_fold`."""
        formulas, rows = self.formulas, self.training.for_windows(by_fold, self.fold_column)
        by_cell = [name for name in formulas.statistics if name not in by_fold]
        return (
            stack(rows, self.probes, self.fold.alias(FOLD), *formulas.statistics, *formulas.origins)
            .with_row_index(ENTRY)
            .with_columns(
                *[add(name, CELL) for name in by_cell], pl.col(ENTRY).min().over(CELL).alias(_FIRST)
            )
        )

    def cells(self, entries: pl.LazyFrame, by_fold: tuple[str, ...] = ()) -> pl.LazyFrame:
        cells = entries.filter(_IS_FIRST).with_columns(
            (pl.col(ENTRY) % len(self.keys)).alias(SLOT),
            pl.col(self.formulas.statistics).cast(pl.Float64),
        )
        return evaluate(cells, self.scheme, self.formulas, by_fold=by_fold)

    def on_rows(self, entries: pl.LazyFrame, cells: pl.LazyFrame) -> pl.LazyFrame:
        # A running sum is slow, and few levels have all made their first entry early on.
        early = (
            entries.filter(pl.col(ENTRY) <= pl.col(_FIRST).max())
            if len(self.keys) == 1
            else entries
        )
        places = early.select(_IS_FIRST.cast(pl.UInt32).cum_sum() - 1)
        values = cells.select(*self.formulas.outputs).gather(places)
        return unstack(values.gather(entries.select(_FIRST)), self.names)

    def by_joins(self) -> Lookup:
        let_aggregations_grow()
        statistics, slot = self.formulas.statistics, pl.lit(0, pl.UInt32).alias(SLOT)
        entries = stack(
            self.training.rows(), self.probes, self.fold.alias(FOLD), TICKET, *statistics
        )
        carried = [FOLD]
        if len(self.keys) > 1:
            entries = entries.with_row_index(SLOT).with_columns(pl.col(SLOT) % len(self.keys))
            carried.append(SLOT)
        cells = entries.group_by(CELL).agg(
            pl.col(carried).min(), pl.col(TICKET).max(), *map(add, statistics)
        )
        return self.lookup(cells if SLOT in carried else cells.with_columns(slot))

    def lookup(self, cells: pl.LazyFrame) -> Lookup:
        cells = self.training.with_constants(cells.sort(CELL), self.formulas.origins)
        found = [*self.formulas.outputs, TICKET]
        values = evaluate(cells, self.scheme, self.formulas).select(CELL, *found)
        tickets = [f"{TICKET} {next(iter(names.values()))}" for names in self.names]
        names = [{**n, TICKET: t} for n, t in zip(self.names, tickets, strict=True)]
        return Lookup(values, self.probes, names)
