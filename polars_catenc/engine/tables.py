"""Tables with a row for each level, which is what new rows look up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import polars as pl

from polars_catenc.encoders.base import Formula, LevelCoding, Linear
from polars_catenc.engine.apply import Codes
from polars_catenc.engine.codes import CODE, coded_levels, level_names
from polars_catenc.engine.columns import CELL, FOLD, SHOWN, SLOT, of_encoder, overall
from polars_catenc.engine.history import History
from polars_catenc.engine.layout import output_names
from polars_catenc.engine.learn import Formulas, formulas_of
from polars_catenc.engine.outlook import Outlook
from polars_catenc.engine.request import Feature, Place, Request
from polars_catenc.engine.rows import Constants, with_constants
from polars_catenc.engine.terms import term_tables, with_terms
from polars_catenc.engine.view import cell_values
from polars_catenc.hashing import u64
from polars_catenc.schemes import Scheme, Timeline
from polars_catenc.sources import AnyFrame, collect
from polars_catenc.statistics import Outcome
lazy from polars_catenc.engine.grid import kernels, table_values


def unseen_level(formulas: Formulas) -> pl.DataFrame:
    """A level without rows. It goes last in a table, and gets the values of an unseen one."""
    return pl.DataFrame({name: [0.0] for name in formulas.sums})


def level_values(
    levels: pl.LazyFrame, formulas: Formulas, kept: Sequence[str] = ()
) -> pl.LazyFrame:
    """The outputs, row for row, for levels that come with their `SLOT` and the origins."""
    cells = levels.with_columns(u64(0).alias(FOLD), pl.row_index("level"))
    return cell_values(cells, Scheme(), formulas, kept)


@dataclass(frozen=True)
class State:
    """What a fitted encoder holds."""

    request: Request
    constants: Constants
    tables: Mapping[Place, pl.DataFrame]
    """For each level, its statistics and its values (for a coding, its code)."""
    unseen: Mapping[Place, Mapping[str, Any]]
    """The values of a level that is not in the table."""
    history: History | None = None
    """For rows in time, what gives later rows their values. The tables are its latest state."""
    spellings: Mapping[str, pl.DataFrame] = frozendict()
    """For each column whose text is cleaned, the number of `rows` with each `spelling`."""

    @classmethod
    def after(cls, history: History, constants: Constants) -> State:
        found = {place: history.levels(place) for place in history.tables}
        state = cls.of(history.request, constants, found)
        return replace(state, history=replace(history, request=state.request))

    @classmethod
    def of(
        cls,
        request: Request,
        constants: Constants,
        found: Mapping[Place, AnyFrame],
        *,
        ordered: bool = False,
    ) -> State:
        """From the statistics of each level, which are `ordered` if every run lists them alike."""
        request = replace(request, folds=request.folds if request.in_time else None, serving=True)
        request = replace(request, features=tuple(map(with_terms, request.features)))
        # An aggregation gives its rows in any order, and a sum of floats depends on it.
        plans = {p: x if ordered else x.lazy().sort(p[1].cell()) for p, x in found.items()}
        unseen: dict[Place, Mapping[str, Any]] = {}
        for feature in (f for f in request.features if isinstance(f.encoder, LevelCoding)):
            place = feature.number, feature.key
            plans[place] = coded_levels(feature, found[place])
            unseen[place] = {CODE: None}
        tables = dict(zip(plans, collect(list(plans.values()), 0), strict=True))
        for feature in (f for f in request.features if isinstance(f.encoder, Linear)):
            number, formulas = feature.number, formulas_of(request, [feature.number])
            tiers = term_tables(feature, formulas, tables[number, feature.key], constants)
            for key, tier in zip(feature.keys, tiers, strict=True):
                tables[number, key], unseen[number, key] = tier
        for number, encoder in request.encoders.items():
            if not isinstance(encoder, Formula) or isinstance(encoder, Linear):
                continue
            places = [(number, key) for key in request.keys[number]]
            formulas = formulas_of(request, [number])
            batches = [[tables[place] for place in places]]
            if formulas.needs_levels:
                batches = [[tables[n, k].with_columns(k.shown().alias(SHOWN))] for n, k in places]
            values = pl.concat(_values(batch, formulas, constants) for batch in batches)
            values.columns = [name.partition(" ")[2] for name in values.columns]
            ends = accumulate(tables[place].height + 1 for place in places)
            for place, end in zip(places, ends, strict=True):
                table = tables[place]
                if formulas.aggregates:
                    table = table.drop(map(overall, formulas.aggregates))
                tables[place] = table.hstack(values.slice(end - 1 - table.height, table.height))
                unseen[place] = values.row(end - 1, named=True)
        return cls(request, constants, tables, unseen)

    def labelled_rows(self, outcome: Outcome) -> int:
        name = outcome.name("rows")
        return next((int(table[name].sum()) for table in self.tables.values() if name in table), 0)

    @cached_property
    def levels(self) -> dict[Feature, Sequence[str]]:
        """The names of the levels in `codes`."""
        return {feature: level_names(feature, table) for feature, table in self.codes.items()}

    @cached_property
    def codes(self) -> Codes:
        return {
            feature: self.tables[feature.number, feature.key]
            for feature in self.request.features
            if isinstance(feature.encoder, LevelCoding) and not feature.one_column
        }

    @cached_property
    def names(self) -> dict[Feature, list[str]]:
        """The output columns of each feature."""
        features = self.request.features
        return {f: output_names(self.request, f, self.levels.get(f, ())) for f in features}

    @cached_property
    def cells(self) -> dict[Place, pl.DataFrame]:
        """The values by fingerprint, in its order."""
        return {
            (number, key): table.select(
                key.cell(0 if key.tokens else self.request.slots[key]).alias(CELL),
                *(pl.col(n).alias(of_encoder(number, n)) for n in self.unseen[number, key]),
            ).sort(CELL)
            for (number, key), table in self.tables.items()
        }

    @cached_property
    def outlooks(self) -> dict[Place, Outlook]:
        """For the encoders whose values move with time."""
        history, schemes = self.history, self.request.schemes
        timed = (place for place in self.tables if isinstance(schemes[place[0]], Timeline))
        return {x: Outlook.of(history, self.constants, x) for x in timed} if history else {}

    def __reduce__(self) -> tuple[Any, ...]:
        # Without the caches, whose fingerprints hold only for this version of Polars.
        return State, (
            self.request,
            self.constants,
            self.tables,
            self.unseen,
            self.history,
            self.spellings,
        )


def _values(
    tables: Sequence[pl.DataFrame], formulas: Formulas, constants: Constants
) -> pl.DataFrame:
    """The values for each table and then for an unseen level, all from one query."""
    if kernels(formulas):
        return table_values(tables, formulas, constants)
    names = [*formulas.sums, *formulas.aggregates, *map(overall, formulas.aggregates)]
    names += [SHOWN] * formulas.needs_levels
    parts = [part for table in tables for part in (table[names], unseen_level(formulas))]
    ends = pl.Series(accumulate(table.height + 1 for table in tables), dtype=pl.UInt32)
    slots = pl.lit(ends).search_sorted(pl.row_index(), "right").alias(SLOT)
    levels = pl.concat(parts, how="diagonal").lazy().with_columns(slots)
    levels = with_constants(levels, {name: constants[name] for name in formulas.origins})
    return collect([level_values(levels, formulas)], ends[-1])[0]
