"""The back end for streams: `group_by` on the cells, then joins. The others refine it."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from polars_catenc.encoders.base import Formula, LevelCoding
from polars_catenc.engine.apply import apply
from polars_catenc.engine.codes import CODE, coded_levels
from polars_catenc.engine.columns import CELL, FOLD, of_encoder, on_rows
from polars_catenc.engine.gather import for_each_fold, gather_cells, gather_levels, with_overall
from polars_catenc.engine.learn import formulas_of
from polars_catenc.engine.lookup import Lookup, look_up
from polars_catenc.engine.request import Feature, Place
from polars_catenc.engine.rows import TrainingRows
from polars_catenc.engine.tasks import Task, tasks
from polars_catenc.engine.timeline import along_timeline
from polars_catenc.engine.tokens import spread, token_cell_values
from polars_catenc.engine.view import cell_values
from polars_catenc.keys import Key
from polars_catenc.schemes import Partition, Timeline
from polars_catenc.sources import ROW, AnyFrame, Source, collect
from polars_catenc.sources.rereading import TICKET, ticket


class Joins:
    def __init__(self, rows: TrainingRows) -> None:
        self.rows, self.source, self.request = rows, rows.source, rows.request
        self.lookups: list[Lookup] = []
        self.columns: list[pl.LazyFrame] = []
        """Values that are in the order of the rows already."""
        self.codes: dict[Feature, pl.DataFrame] = {}
        """The tables of the codings whose columns depend on the levels."""
        self._spread: dict[tuple[int, Key], AnyFrame] = {}

    def encode(self) -> pl.LazyFrame:
        self.prepare()
        rows = look_up(self.source, self.read, self.lookups)
        rows = pl.concat([rows, *self.columns], how="horizontal") if self.columns else rows
        return apply(self.source, rows, self.request, self.codes)

    def read(self) -> pl.LazyFrame:
        return self.rows.keyed()

    def prepare(self) -> None:
        for task in tasks(self.request):
            if isinstance(task.scheme, Timeline):
                self.add_timeline(task)
            elif task.formulas.aggregates:
                self.add_aggregates(task)
            elif task.splits or task.formulas.needs_levels:
                self.add_shown(task)
            else:
                self.add_sums(task)
        self.add_codings(self.source)

    def levels(self, number: int, key: Key) -> AnyFrame:
        """An encoder's statistics for each level or token of a key, over all folds."""
        if key.tokens is None:
            return self.wholes(number, key)
        if (number, key) not in self._spread:
            encoder = self.request.encoders[number]
            self._spread[number, key] = spread(self.wholes(number, key), key, encoder)
        return self._spread[number, key]

    def all_levels(self) -> dict[Place, AnyFrame]:
        found = {
            (n, key): self.levels(n, key) for n, keys in self.request.keys.items() for key in keys
        }
        return {place: self.source.collect(table) for place, table in found.items()}

    def wholes(self, number: int, key: Key) -> AnyFrame:
        """As `levels`, before any value is split."""
        formula = isinstance(self.request.encoders[number], Formula)
        formulas = formulas_of(self.request, [number]) if formula else None
        return gather_levels(self.rows, key, self.request.sums(number), formulas)

    def add_sums(self, task: Task) -> None:
        for batch in task.batches(self.source):
            rows = self.with_tickets(batch.with_fold(self.rows.labelled(), self.rows))
            self.add_cells(batch, self.gather(rows, batch, self.probes(batch)))

    def add_shown(self, task: Task) -> None:
        """Sums whose cells keep their levels, which windows and arrays would lose."""
        Joins.add_sums(self, task)

    def add_aggregates(self, task: Task) -> None:
        # Fingerprints are cheaper to copy than the keys.
        names = {key: f"level {i}" for i, key in enumerate(task.keys)}
        rows = self.rows.labelled().with_columns(
            **dict(zip(names.values(), self.probes(task), strict=True))
        )
        rows = self.copies(self.with_tickets(rows), task, TICKET).cache()
        for batch in task.batches(self.source):
            self.add_cells(batch, self.gather(rows, batch, [pl.col(names[k]) for k in batch.keys]))

    def with_tickets(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.with_columns(ticket(pl.col(ROW)).alias(TICKET))

    def copies(self, rows: pl.LazyFrame, task: Task, own: str) -> pl.LazyFrame:
        rows = task.with_fold(rows, self.rows)
        if task.formulas.aggregates and isinstance(task.scheme, Partition):
            return with_overall(for_each_fold(rows, task.formulas, own), task.formulas, FOLD)
        return with_overall(rows, task.formulas)

    def gather(self, rows: pl.LazyFrame, task: Task, levels: Sequence[pl.Expr]) -> pl.LazyFrame:
        cells = [level + pl.col(FOLD) for level in levels]
        shown = task.shown(self.source)
        kept = {TICKET: pl.col(TICKET).max()} | {name: pl.col(name).first() for name in shown}
        return gather_cells(
            rows.with_columns(**shown) if shown else rows, cells, task.formulas, **kept
        )

    def probes(self, task: Task) -> list[pl.Expr]:
        return [key.probe(self.source, self.request.slots[key]) for key in task.keys]

    def add_cells(self, task: Task, cells: pl.LazyFrame) -> None:
        with_origins = partial(self.rows.broadcast, names=task.formulas.origins)
        if task.splits:
            table = token_cell_values(cells, task, with_origins)
        else:
            table = cell_values(with_origins(cells), task.scheme, task.formulas, [CELL, TICKET])
        self.add_values(task, table)

    def add_values(self, task: Task, table: pl.LazyFrame) -> None:
        names = [own | {TICKET: f"{TICKET} {next(iter(own.values()))}"} for own in task.names]
        probes = [level + task.fold for level in self.probes(task)]
        self.lookups.append(Lookup(table.cache() if len(probes) > 1 else table, probes, names))

    def add_timeline(self, task: Task) -> None:
        line = along_timeline(self.rows.labelled(), self.rows, task)
        self.columns.append(line.select(task.outputs))

    def add_codings(self, source: Source) -> None:
        """For the rows of `source`. Codings whose columns depend on the levels find them now."""
        tables: dict[Feature, AnyFrame] = {}
        for feature in self.codings():
            counts = self.levels(feature.number, feature.key) if feature.counts_levels else None
            tables[feature] = coded_levels(feature, counts)
        named = [feature for feature in tables if not feature.one_column]
        found = collect([tables[feature] for feature in named], self.source.size)
        self.codes |= zip(named, found, strict=True)
        for feature in (feature for feature in tables if not feature.key.tokens):
            key, name = feature.key, on_rows(of_encoder(feature.number, CODE), feature.key)
            codes = self.codes.get(feature, tables[feature]).lazy()
            table = codes.select(key.cell().alias(CELL), CODE)
            self.lookups.append(Lookup(table, [key.probe(source)], [{CODE: name}]))

    def codings(self) -> list[Feature]:
        return [f for f in self.request.features if isinstance(f.encoder, LevelCoding)]
