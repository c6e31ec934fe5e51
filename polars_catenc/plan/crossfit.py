"""The two shapes of plan for rows in folds: windows in memory, and joins for a stream."""

from collections.abc import Sequence

import polars as pl

from polars_catenc.hashing import u64
from polars_catenc.plan.cells import CELL, FOLD, SLOT, evaluate
from polars_catenc.plan.evaluator import Evaluators
from polars_catenc.plan.keys import Key
from polars_catenc.plan.lookup import Lookup, names_on_rows
from polars_catenc.plan.source import let_aggregations_grow
from polars_catenc.plan.stacking import stack, unstack
from polars_catenc.plan.training import Training, fold_name
from polars_catenc.schemes import InSample, Partition

_ENTRY, _FIRST = "entry", "first entry"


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
        self.fold = u64(0) if scheme == InSample() else pl.col(fold_name(repeat))
        source, slots = training.source, training.request.slots
        self.probes = [key.probe(source, slots[key]) + self.fold for key in keys]
        self.names = [names_on_rows(formulas.outputs, key, repeat) for key in keys]

    def _entries(self) -> pl.LazyFrame:
        carried = [*self.formulas.statistics, *self.formulas.origins]
        return stack(self.training.rows(), self.probes, self.fold.alias(FOLD), *carried)

    def by_windows(self) -> pl.LazyFrame:
        """The values, row for row.

        One window both adds up each cell and points its rows at its first entry, so that the
        look-up is a gather. Joining on a large table would take twice as long.
        """
        entry, first = pl.col(_ENTRY), pl.col(_FIRST)
        entries = (
            self._entries()
            .with_row_index(_ENTRY)
            .with_columns(
                pl.col(self.formulas.statistics).sum().over(CELL),
                entry.min().over(CELL).alias(_FIRST),
            )
            .cache()
        )
        values = evaluate(entries.filter(entry == first), self.scheme, self.formulas)
        places = entries.select(((entry == first).cum_sum() - 1).gather(first))
        return unstack(values.drop(CELL).gather(places), self.names)

    def by_joins(self) -> Lookup:
        let_aggregations_grow()
        cells = (
            self._entries()
            .group_by(CELL)
            .agg(
                pl.col(FOLD, SLOT, *self.formulas.origins).first(),
                pl.col(self.formulas.statistics).sum(),
            )
        )
        return self.lookup(cells)

    def lookup(self, cells: pl.LazyFrame) -> Lookup:
        return Lookup(evaluate(cells, self.scheme, self.formulas), self.probes, self.names)
