"""Encodes new rows from a fitted encoder's tables."""

from functools import cached_property

import polars as pl

from polars_catenc.fitted.state import Place, State
from polars_catenc.plan.build import check_new_rows
from polars_catenc.plan.finish import Finisher
from polars_catenc.plan.lookup import Lookup, look_up, on_rows, prefix
from polars_catenc.plan.source import Source
from polars_catenc.plan.tables import cell_of
from polars_catenc.plan.training import with_literals


class Transformer:
    def __init__(self, state: State) -> None:
        self.state = state

    @cached_property
    def _tables(self) -> dict[Place, pl.DataFrame]:
        state = self.state
        return {
            (number, key): table.select(
                cell_of(key, state.request.slots[key]), *state.unseen[number, key]
            )
            for (number, key), table in state.tables.items()
        }

    def plan(self, source: Source) -> pl.LazyFrame:
        state, request = self.state, self.state.request
        check_new_rows(source, request)
        rows, lookups, fallbacks = source.frame, [], []
        if request.draws_by_row:
            rows = source.reread()
        constants = {name: state.constants[name] for key in request.slots for name in key.edges}
        for number in request.encoders:
            keys = [key for key in request.keys(number) if (number, key) in state.tables]
            for batch in source.batches(keys):
                table = pl.concat([self._tables[number, key] for key in batch])
                names = [
                    {
                        name: on_rows(prefix(number) + name, key)
                        for name in state.unseen[number, key]
                    }
                    for key in batch
                ]
                probes = [key.probe(source, request.slots[key]) for key in batch]
                lookups.append(Lookup(table.lazy(), probes, names))
                fallbacks += [
                    pl.col(renamed[name]).fill_null(value)
                    for key, renamed in zip(batch, names, strict=True)
                    for name, value in state.unseen[number, key].items()
                    if value is not None
                ]
        rows = look_up(
            source,
            with_literals(rows, constants),
            lookups,
            again=lambda: with_literals(source.reread(), constants),
        ).with_columns(fallbacks)
        return Finisher(source, rows, request, new=True).plan(state.levels)
