"""The back end for a LazyFrame in memory.

One window both adds up each cell and points its rows at the cell's first entry, so that the look-up
is a gather. Joining on a large table would take twice as long.
"""

import polars as pl

from polars_catenc.engine.backends.joins import Joins
from polars_catenc.engine.columns import CELL, FOLD, LEVEL, SLOT
from polars_catenc.engine.lookup import stack, unstack
from polars_catenc.engine.tasks import Task
from polars_catenc.engine.view import cell_values
from polars_catenc.sources import ROW
from polars_catenc.statistics.base import add

_ENTRY, _FIRST = "entry", "first entry"
_IS_FIRST = pl.col(_ENTRY) == pl.col(_FIRST)


class Windows(Joins):
    def add_sums(self, task: Task) -> None:
        formulas = task.formulas
        # A sum that matters only overall is added up once, and given to its fold's first row.
        opens_fold = pl.col(ROW) == pl.col(ROW).min().over(FOLD)
        rows = task.with_fold(self.rows.labelled(), self.rows).with_columns(
            *[
                pl.when(opens_fold).then(add(name, FOLD)).otherwise(0.0)
                for name in formulas.sums
                if name not in formulas.by_level
            ],
            # Windows add up narrow counts faster.
            pl.col(outcome.name("rows") for outcome in formulas.outcomes).cast(pl.UInt32),
        )
        batches = task.batches(self.source)
        rows = rows.cache() if len(batches) > 1 else rows
        self.columns += [self._values(rows, batch) for batch in batches]

    def _values(self, rows: pl.LazyFrame, task: Task) -> pl.LazyFrame:
        formulas, slots = task.formulas, self.request.slots
        probes = [key.identity(self.source, slots[key]) + pl.col(FOLD) for key in task.keys]
        entries = (
            stack(rows, probes, FOLD, *formulas.sums, *formulas.origins)
            .with_row_index(_ENTRY)
            .with_columns(
                *[add(name, CELL) for name in formulas.by_level],
                pl.col(_ENTRY).min().over(CELL).alias(_FIRST),
            )
            .cache()
        )
        cells = entries.filter(_IS_FIRST).with_columns(
            (pl.col(_ENTRY) % len(probes)).alias(SLOT),
            (pl.col(CELL) - pl.col(FOLD)).alias(LEVEL),
            pl.col(formulas.sums).cast(pl.Float64),
        )
        values = cell_values(cells, task.scheme, formulas, [_ENTRY]).sort(_ENTRY).drop(_ENTRY)
        # A cumulative sum is slow, so stop at the last row that starts a new cell.
        last = pl.col(_ENTRY) <= pl.col(_FIRST).max()
        early = entries.filter(last) if len(probes) == 1 else entries
        places = early.select(_IS_FIRST.cast(pl.UInt32).cum_sum() - 1)
        return unstack(values.gather(places).gather(entries.select(_FIRST)), task.names)
