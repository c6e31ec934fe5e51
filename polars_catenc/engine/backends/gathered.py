"""The back end for files whose statistics have been gathered already, here or on a cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from polars_catenc.engine.apply import apply
from polars_catenc.engine.backends.joins import Joins
from polars_catenc.engine.columns import CELL, FOLD, SHOWN, SLOT, WHOLE
from polars_catenc.engine.gather import Statistics, as_cells, merge_tables
from polars_catenc.engine.lookup import look_up
from polars_catenc.engine.rows import TrainingRows
from polars_catenc.engine.shares import Table, in_shares, is_large
from polars_catenc.engine.tasks import Task
from polars_catenc.engine.view import cell_values, fold_totals
from polars_catenc.keys import Key
from polars_catenc.sources import AnyFrame, Source, collect
from polars_catenc.sources.rereading import TICKET


class Gathered(Joins):
    def __init__(self, rows: TrainingRows, statistics: Statistics) -> None:
        super().__init__(rows)
        self.statistics = statistics

    def wholes(self, number: int, key: Key) -> AnyFrame:
        request = self.request
        if not request.encoders[number].adds_up:
            return super().wholes(number, key)
        fold = request.fold_column(request.schemes[number], 0)
        table, names = self.statistics[key, fold], key.fields + request.sums(number)
        if fold is None:
            return table.whole()[names]
        return pl.concat(merge_tables([share[names]], key) for (share,) in in_shares([table]))

    def add_sums(self, task: Task) -> None:
        # These look at all the levels at once, and not only at sums over them.
        at_once = task.splits or task.formulas.solutions or task.formulas.sizes
        for batch in task.batches(self.source):
            tables = [self.statistics[key, task.fold_column] for key in batch.keys]
            if at_once or not is_large(*tables):
                self.add_cells(batch, self._cells(batch, [table.whole() for table in tables]))
            else:
                self.add_values(batch, self._values_in_shares(batch, tables).lazy())

    def _values_in_shares(self, task: Task, tables: Sequence[Table]) -> pl.DataFrame:
        scheme, formulas = task.scheme, task.formulas

        def shares() -> Iterator[pl.LazyFrame]:
            for frames in in_shares(tables):
                yield self.rows.broadcast(self._cells(task, frames), formulas.origins)

        totals = fold_totals(shares(), scheme, formulas)
        plans = (cell_values(cells, scheme, formulas, [CELL, TICKET], totals) for cells in shares())
        return pl.concat(collect([plan], None)[0] for plan in plans)

    def _cells(self, task: Task, tables: Sequence[pl.DataFrame]) -> pl.LazyFrame:
        cells = (
            table.lazy().select(
                (key.cell(self.request.slots[key]) + task.fold).alias(CELL),
                task.fold.alias(FOLD),
                pl.lit(slot).alias(SLOT),
                TICKET,
                *task.formulas.sums,
                *[key.shown().alias(SHOWN)] * task.formulas.needs_levels,
                *[pl.col(key.fields[0]).alias(WHOLE)] * task.splits,
            )
            for slot, (key, table) in enumerate(zip(task.keys, tables, strict=True))
        )
        return as_cells(pl.concat(cells))

    add_shown = add_sums

    def prepare(self) -> None:
        super().prepare()
        tables = collect([lookup.table.sort(CELL) for lookup in self.lookups], None)
        self.lookups = [replace(x, table=t) for x, t in zip(self.lookups, tables, strict=True)]

    def encode_part(self, part: Source) -> pl.LazyFrame:
        """After `prepare`, the plan for some of the rows that were gathered."""
        rows = TrainingRows(part, self.request, self.rows.constants, self.rows.groups)

        def read() -> pl.LazyFrame:
            return rows.prepare_keys(part.read())

        lookups = [lookup.narrowed(part, read()) for lookup in self.lookups]
        return apply(part, look_up(part, read, lookups), self.request, self.codes)
