"""Look-up tables that a worker builds once, and uses for any number of files."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import polars as pl

from polars_catenc.cluster.job import Job
from polars_catenc.cluster.parts import Part
from polars_catenc.fitted.fitting import GatheredBuilder
from polars_catenc.fitted.state import State
from polars_catenc.fitted.statistics import Tables
from polars_catenc.fitted.transform import Transformer
from polars_catenc.plan.cells import CELL
from polars_catenc.plan.lookup import Lookup
from polars_catenc.plan.training import with_literals

# A binary search for a row costs about as much as hashing this many cells for a join.
_SEARCH_COST = 4


class TrainingRows(GatheredBuilder):
    """The value of every level in every fold."""

    def __init__(self, job: Job, tables: Tables, groups: pl.DataFrame | None = None) -> None:
        super().__init__(job.training(groups=groups), tables)
        self._sorted: list[tuple[Lookup, pl.DataFrame]] = []
        self.add_encoders()

    def add_lookup(self, lookup: Lookup) -> None:
        table = self.source.collect([lookup.table.sort(CELL)])[0]
        self._sorted.append((replace(lookup, table=table.lazy()), table))

    def __call__(self, part: Part) -> pl.LazyFrame:
        rows, own = self.training.prepare(part.reread(), inputs=False), copy(self)
        own._lookups = [
            replace(lookup, table=_narrowed(table, part, rows, lookup.probes).lazy())
            for lookup, table in self._sorted
        ]
        return own.encoded(rows)


class NewRows(Transformer):
    """The value of every level."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._tables = {place: table.sort(CELL) for place, table in self._tables.items()}

    def __call__(self, part: Part) -> pl.LazyFrame:
        rows, own = with_literals(part.frame, self.state.constants), copy(self)
        slots = self.state.request.slots
        own._tables = {
            (number, key): _narrowed(table, part, rows, [key.probe(part, slots[key])])
            for (number, key), table in self._tables.items()
        }
        return own.plan(part)


def _narrowed(
    table: pl.DataFrame, part: Part, rows: pl.LazyFrame, probes: Sequence[pl.Expr]
) -> pl.DataFrame:
    """The cells that a small file needs, so that time does not grow as files times levels."""
    if part.estimate is None or part.estimate * len(probes) * _SEARCH_COST >= table.height:
        return table
    found = part.collect([rows.select(probe.alias(str(i)) for i, probe in enumerate(probes))])[0]
    wanted = pl.concat(found.get_columns()).drop_nulls().sort()
    return table[table[CELL].search_sorted(wanted).clip(0, table.height - 1).unique()]
