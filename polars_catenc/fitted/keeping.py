"""Encodes training rows that are in memory, and keeps the levels' statistics on the way."""

import polars as pl

from polars_catenc.fitted.state import Place
from polars_catenc.plan.build import Builder
from polars_catenc.plan.cells import leads, total
from polars_catenc.plan.crossfit import ENTRY, Batch
from polars_catenc.plan.keys import Key
from polars_catenc.plan.tables import measures
from polars_catenc.plan.training import Training


class KeepingBuilder(Builder):
    def __init__(self, training: Training) -> None:
        self._held = training.hold_rows()
        super().__init__(training)
        self.kept: dict[Place, pl.DataFrame] = {}
        self._needs = [
            (number, set(self.request.keys(number)), list(measures(self.request, encoder)))
            for number, encoder in self.request.encoders.items()
        ]

    def add_batch(self, batch: Batch) -> None:
        names, width = batch.formulas.statistics, len(batch.keys)
        entries = self._run(batch.entries()).lazy()
        totals = [total(name).alias(name) for name in names]
        first = leads(batch.formulas.outcomes[0]).alias("first")
        cells = self._run(
            batch.cells(entries).select(*batch.formulas.outputs, *totals, ENTRY, first)
        )
        self.add_beside(self._run(batch.on_rows(entries, cells.lazy())).lazy())

        levels = cells.lazy().filter("first")
        levels = levels.select(*names, slot=pl.col(ENTRY) % width, row=pl.col(ENTRY) // width)
        for table in self._run(levels).partition_by("slot"):
            key = batch.keys[table["slot"][0]]
            examples = self._held[key.inputs(self.source)][table["row"]]
            self._keep(key, examples.select(**key.levels(self.source)).hstack(table))

    def statistics(self, key: Key, aggregations: dict[str, pl.Expr]) -> pl.LazyFrame:
        table = self._run(super().statistics(key, aggregations))
        self._keep(key, table)
        return table.lazy()

    def _keep(self, key: Key, table: pl.DataFrame) -> None:
        for number, keys, names in self._needs:
            if key in keys and set(names) <= set(table.columns):
                self.kept[number, key] = table[key.fields + names]

    def _run(self, plan: pl.LazyFrame) -> pl.DataFrame:
        return self.source.collect([plan])[0]
