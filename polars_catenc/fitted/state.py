"""What a fitted encoder holds, and how its values follow from its statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import polars as pl

from polars_catenc.encoders import Ordinal
from polars_catenc.encoders.base import Formula, LevelCoding
from polars_catenc.plan.cells import SLOT
from polars_catenc.plan.codes import CODE, code_table, level_names
from polars_catenc.plan.evaluator import Evaluator
from polars_catenc.plan.finish import Levels
from polars_catenc.plan.keys import Key
from polars_catenc.plan.layout import output_names
from polars_catenc.plan.outcomes import Outcome
from polars_catenc.plan.request import Feature, Request
from polars_catenc.plan.source import collect
from polars_catenc.plan.tables import cell_of, level_values, measures, table_constants
from polars_catenc.plan.training import Constants, with_literals

Place = tuple[int, Key]
"""An encoder's number and one of its keys."""


@dataclass(frozen=True)
class State:
    request: Request
    constants: Constants
    tables: Mapping[Place, pl.DataFrame]
    """For each level, its statistics and its values (for a coding, its code)."""
    unseen: Mapping[Place, Mapping[str, Any]]
    """The values of a level that is not in the table."""

    @classmethod
    def of(
        cls, request: Request, constants: Constants, statistics: Mapping[Place, pl.DataFrame]
    ) -> State:
        # Aggregations give their rows in any order, and a sum of floats depends on it.
        statistics = {p: table.sort(cell_of(p[1], 0)) for p, table in statistics.items()}
        tables: dict[Place, pl.DataFrame] = {}
        unseen: dict[Place, Mapping[str, Any]] = {}
        for number, encoder in request.encoders.items():
            if isinstance(encoder, Formula):
                places = [(number, key) for key in request.keys(number)]
                evaluator = Evaluator(encoder, request.outcomes(encoder))
                names = list(measures(request, encoder))
                values = _values([statistics[p][names] for p in places], evaluator, constants)
                for place, own in zip(places, values, strict=True):
                    tables[place] = statistics[place].hstack(own.head(-1))
                    unseen[place] = own.row(-1, named=True)
        coded = {
            (f.number, f.key): code_table(f, statistics[f.number, f.key].lazy())
            for f in request.features
            if isinstance(f.encoder, LevelCoding)
        }
        largest = max((statistics[place].height for place in coded), default=0)
        tables |= zip(coded, collect(list(coded.values()), largest), strict=True)
        unseen |= {place: {CODE: None} for place in coded}
        return cls(request, constants, tables, unseen)

    def statistics(self, place: Place) -> pl.DataFrame:
        number, key = place
        names = measures(self.request, self.request.encoders[number])
        return self.tables[place].select(*key.fields, *names)

    def labelled_rows(self, outcome: Outcome) -> int:
        name = outcome.name("rows")
        return next((int(table[name].sum()) for table in self.tables.values() if name in table), 0)

    @cached_property
    def levels(self) -> Levels:
        return {
            feature: level_names(feature, self.tables[feature.number, feature.key])
            for feature in self.request.features
            if isinstance(feature.encoder, LevelCoding) and not isinstance(feature.encoder, Ordinal)
        }

    @cached_property
    def names(self) -> dict[Feature, list[str]]:
        """The output columns of each feature."""
        features = self.request.features
        return {f: output_names(self.request, f, self.levels.get(f, ())) for f in features}


def _values(
    tables: Sequence[pl.DataFrame], evaluator: Evaluator, constants: Constants
) -> list[pl.DataFrame]:
    """The values for each table, then for a level with no rows. All tables share one query."""
    empty = pl.DataFrame({name: [0.0] for name in evaluator.statistics})
    heights = [table.height + 1 for table in tables]
    starts = list(accumulate(heights, initial=0))
    slots = pl.lit(pl.Series(starts[1:], dtype=pl.UInt32)).search_sorted(pl.row_index(), "right")
    levels = pl.concat([part for table in tables for part in (table, empty)], how="diagonal")
    known = {name: constants[name] for name in table_constants(evaluator)}
    plan = with_literals(levels.lazy().with_columns(slots.alias(SLOT)), known)
    (values,) = collect([level_values(plan, evaluator)], levels.height)
    return list(map(values.slice, starts, heights))
