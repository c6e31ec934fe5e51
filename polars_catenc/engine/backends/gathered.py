"""The back end for files whose statistics have been gathered already, here or on a cluster."""

from dataclasses import replace

import polars as pl

from polars_catenc.engine.apply import apply
from polars_catenc.engine.backends.joins import Joins
from polars_catenc.engine.columns import CELL, FOLD, SHOWN, SLOT, WHOLE
from polars_catenc.engine.gather import Statistics, as_cells, merge_tables
from polars_catenc.engine.lookup import look_up
from polars_catenc.engine.rows import TrainingRows
from polars_catenc.engine.tasks import Task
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
        table = self.statistics[key, fold][key.fields + request.sums(number)]
        return table if fold is None else merge_tables([table], key)

    def add_sums(self, task: Task) -> None:
        for batch in task.batches(self.source):
            tables = [
                self.statistics[key, task.fold_column]
                .lazy()
                .select(
                    (key.cell(self.request.slots[key]) + task.fold).alias(CELL),
                    task.fold.alias(FOLD),
                    pl.lit(slot).alias(SLOT),
                    TICKET,
                    *task.formulas.sums,
                    *[key.shown().alias(SHOWN)] * task.formulas.needs_levels,
                    *[pl.col(key.fields[0]).alias(WHOLE)] * task.splits,
                )
                for slot, key in enumerate(batch.keys)
            ]
            self.add_cells(batch, as_cells(pl.concat(tables)))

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
