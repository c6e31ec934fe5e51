"""Builds the fitted encoder, and with it the out-of-fold rows, from one aggregation."""

from collections.abc import Mapping

import polars as pl

from polars_catenc.encoders import Hash, Quantile
from polars_catenc.fitted.encoder import FittedEncoder
from polars_catenc.fitted.keeping import KeepingBuilder
from polars_catenc.fitted.state import Place, State
from polars_catenc.fitted.statistics import Grouping, Tables, find_constants, gather, totals
from polars_catenc.hashing import u64
from polars_catenc.plan.build import Builder
from polars_catenc.plan.cells import CELL, FOLD
from polars_catenc.plan.crossfit import Batch
from polars_catenc.plan.keys import Key
from polars_catenc.plan.lookup import Lookup
from polars_catenc.plan.request import Request
from polars_catenc.plan.rereading import TICKET, Files
from polars_catenc.plan.source import Source
from polars_catenc.plan.tables import by_level, cell_of, measures, with_slot
from polars_catenc.plan.training import Training, fold_name
from polars_catenc.schemes import InSample


def fit(source: Source, request: Request) -> FittedEncoder:
    training = Training(source.settle(), request, find_constants(source, request))
    return fitted_from(training, gather(training))


def fit_encode(source: Source, request: Request) -> tuple[pl.LazyFrame, FittedEncoder]:
    if source.settle().streams:
        files = Files(source.query.files)
        training = Training(source, request, find_constants(source, request))
        tables = gather(training, by_fold=True)
        rows = GatheredBuilder(training, tables).plan()
        return files.require_unchanged(rows), fitted_from(training, tables)
    if isinstance(source.original, pl.LazyFrame):
        source = Source(source.collect([source.original])[0])
    training = Training(source, request, find_constants(source, request))
    builder = KeepingBuilder(training)
    rows = builder.plan()
    return rows, fitted_from(training, gather(training, skip=builder.kept), builder.kept)


def fitted_from(
    training: Training, tables: Tables, kept: Mapping[Place, pl.DataFrame] | None = None
) -> FittedEncoder:
    request, source = training.request, training.source
    statistics = {}
    for number, encoder in request.encoders.items():
        wanted = measures(request, encoder)
        for key in () if isinstance(encoder, Hash) else request.keys(number):
            if kept and (number, key) in kept:
                statistics[number, key] = kept[number, key]
            elif isinstance(encoder, Quantile):
                plan = by_level(training.rows(folds=False), source, key, wanted)
                statistics[number, key] = source.collect([plan])[0]
            else:
                statistics[number, key] = totals(tables, key, list(wanted))
    fitted = FittedEncoder(State.of(request, training.known or {}, statistics))
    fitted.output_columns(source.schema.names())
    return fitted


class GatheredBuilder(Builder):
    """Encodes streaming training rows from statistics that have been gathered already."""

    def __init__(self, training: Training, tables: Tables) -> None:
        super().__init__(training)
        self.tables = tables

    def add_batch(self, batch: Batch) -> None:
        fold = None if batch.scheme == InSample() else fold_name(batch.repeat)
        parts = []
        for slot, key in enumerate(batch.keys):
            own = u64(0) if fold is None else pl.col(fold)
            cell = cell_of(key, self.request.slots[key]) + own
            table = self.tables[Grouping(key, fold)].lazy()
            table = table.select(
                cell.alias(CELL), own.alias(FOLD), TICKET, *batch.formulas.statistics
            )
            parts.append(with_slot(table, slot))
        lookup = batch.lookup(pl.concat(parts))
        values = self.source.collect([lookup.table])[0]
        self.add_lookup(Lookup(values.lazy(), lookup.probes, lookup.names))

    def statistics(self, key: Key, aggregations: dict[str, pl.Expr]) -> pl.LazyFrame:
        table = self.tables.get(Grouping(key))
        if table is None or not set(aggregations) <= set(table.columns):
            return super().statistics(key, aggregations)
        return table.lazy().select(*key.fields, *aggregations)
