"""Puts each feature's joins and values together as one query."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import polars as pl
lazy from sqlglot import ErrorLevel, exp

from polars_catenc.engine import (
    Feature,
    State,
    Untranslatable,
    arrange,
    output_type,
    replaced_column,
    towards_parents,
)
from polars_catenc.errors import CatencError, require_choice
from polars_catenc.fitted.export import Export, export, is_tabular, per_level
from polars_catenc.fitted.sql.arithmetic import converted
from polars_catenc.fitted.sql.clock import DIALECTS_IN_TIME, Clock
from polars_catenc.fitted.sql.dialects import DIALECTS, Dialect, DialectName
from polars_catenc.fitted.sql.in_time import LookupInTime
from polars_catenc.fitted.sql.items import DIALECTS_WITH_ITEMS, LookupOfItems, has_plain_items
from polars_catenc.fitted.sql.levels import HELPER, ROWS, number
from polars_catenc.fitted.sql.lookup import Lookup
from polars_catenc.fitted.sql.stages import Sql, Stage, all_columns, chained, side_by_side

_ASK_FOR_LATEST = "For the latest state instead, pass latest=True"

type Names = str | Sequence[str]
type Tier = Lookup | LookupInTime | LookupOfItems


@dataclass(frozen=True)
class Piece:
    """What one feature adds to the query. Its outputs are selected in the last of its stages."""

    stages: Sequence[Stage]
    outputs: Mapping[str, Sql]


def sql_tables(state: State, prefix: str, latest: bool) -> dict[str, pl.DataFrame]:
    if not (isinstance(prefix, str) and prefix):
        raise CatencError(f"The prefix must be a name such as 'encoding', not {prefix!r}.")
    clock = _clock(state, latest)
    tables = [t for own in _tiers(state, clock).values() for tier in own for t in tier.tables]
    return {table.name(prefix): table.frame for table in tables + (clock.tables if clock else [])}


def to_sql(
    state: State,
    table: Names,
    name: DialectName,
    keep: Names | None,
    tables: Names | None,
    latest: bool,
) -> str:
    require_choice("dialect", name, DialectName)
    dialect = DIALECTS[name]
    if keep is None and not dialect.replaces_in_star:
        raise CatencError(f"{name} has no * REPLACE. List the columns to pass on in keep=[...].")
    prefix = None if tables is None else _listed(tables)
    if prefix is not None and not (prefix and all(isinstance(x, str) and x for x in prefix)):
        raise CatencError(f"tables must be a prefix such as 'encoding', not {tables!r}.")
    if (clock := _clock(state, latest)) and name not in DIALECTS_IN_TIME:
        raise CatencError(f"{name} cannot express values as of each row's time. {_ASK_FOR_LATEST}.")
    rows, tiers = _listed(table), _tiers(state, clock)
    pieces = [_piece(state, dialect, f, own, prefix, rows) for f, own in tiers.items()]
    first, kept = (
        clock.stages(dialect, prefix) if clock else [],
        keep if keep is None else _listed(keep),
    )
    query = _query(dialect, state.request.features, first, pieces, rows, kept)
    return query.sql(name, copy=False, pretty=True, unsupported_level=ErrorLevel.RAISE)


def _listed(names: Names) -> list[str]:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def _clock(state: State, latest: bool) -> Clock | None:
    has_times = state.history is not None and state.history.latest is not None
    return Clock(state) if has_times and not latest and state.outlooks else None


def _tiers(state: State, clock: Clock | None) -> dict[Feature, list[Tier]]:
    """For each feature's key and then its ancestors."""
    numbers = count()

    def tier(feature: Feature, found: Export) -> Tier:
        if not (clock and (feature.number, found.key) in state.outlooks):
            if found.key.tokens:
                return LookupOfItems(state, feature, next(numbers))
            return Lookup(state, found, str(next(numbers)))
        try:
            if found.key.tokens:
                raise Untranslatable("a search for each item")
            return LookupInTime(state, feature, found, next(numbers), clock)
        except Untranslatable as error:
            reason = f"as of each row's time it needs {error}. {_ASK_FOR_LATEST}"
            raise _refusal(feature, reason) from None

    for feature in state.request.features:
        _require_expressible(state, feature)
    return {
        feature: [tier(feature, found) for found in export(state, feature) if names]
        for feature, names in state.names.items()
    }


def _refusal(feature: Feature, reason: str) -> CatencError:
    return CatencError(f"SQL cannot express {feature.encoder!r} on {feature.key.name!r}: {reason}.")


def _require_expressible(state: State, feature: Feature) -> None:
    encoder, refuse = feature.encoder, partial(_refusal, feature)
    if any(key.tokens or key.clean for key in feature.keys) and not has_plain_items(state, feature):
        raise refuse(
            "databases split, fold and normalise text differently. If Auto chose it, fit "
            "Auto(without='text')"
        )
    if not is_tabular(per_level(feature)):
        raise refuse("its hash or draws exist only here")
    if "error" in (encoder.unseen, encoder.missing):
        raise refuse("not every database can raise an error. Choose 'null'")
    if feature.ancestors and output_type(state.request, feature).is_integer():
        raise refuse("with parents, its dtype must be a float")
    for key in feature.keys:
        for column, dtype in zip(key.columns, key.dtypes, strict=True):
            if not (dtype.is_numeric() or dtype in (pl.String, pl.Boolean, pl.Date, pl.Null)):
                raise refuse(f"{column!r} is {dtype}")


def _piece(
    state: State,
    dialect: Dialect,
    feature: Feature,
    tiers: Sequence[Tier],
    prefix: Sequence[str] | None,
    table: Sequence[str],
) -> Piece:
    if feature.key.tokens and dialect.name not in DIALECTS_WITH_ITEMS:
        raise _refusal(feature, f"items are split only on {' and '.join(DIALECTS_WITH_ITEMS)}")
    names, outputs = state.names[feature], {}
    parts = [
        x.stages(dialect, prefix, table)
        if isinstance(x, LookupOfItems)
        else x.stages(dialect, prefix)
        for x in tiers
    ]
    stages, values = side_by_side([own for own, _ in parts]), [own for _, own in reversed(parts)]
    for i, name in enumerate(names):
        finer = [(tier[i], tier[len(names) + i]) for tier in values[1:]]
        outputs[name] = towards_parents(values[0][i], finer)
        if measure := feature.encoder.relative_of:
            outputs[name] = number(dialect, measure) - outputs[name]
    if not all(isinstance(tier, Lookup) for tier in tiers):
        dtype = output_type(state.request, feature)
        outputs = {name: converted(dialect, value, dtype) for name, value in outputs.items()}
    if any(isinstance(tier, LookupInTime) for tier in tiers):
        stages.append(Stage({}))
    return Piece(stages or [Stage({})], outputs)


def _query(
    dialect: Dialect,
    features: Sequence[Feature],
    first: Sequence[Stage],
    pieces: Sequence[Piece],
    table: Sequence[str],
    keep: Sequence[str] | None,
) -> exp.Select:
    """Until the last stage, outputs go under names of their own."""
    stages, numbers, handed = list(first), count(), []
    for batch in _batches(dialect, pieces):
        chains = []
        for piece in batch:
            handed.append({name: f"{HELPER}_{next(numbers)}" for name in piece.outputs})
            *early, last = piece.stages
            own = dict(zip(handed[-1].values(), piece.outputs.values(), strict=True))
            chains.append([*early, Stage(own, last.joins)])
        *early, last = side_by_side(chains) or [Stage({})]
        stages += [*early, replace(last, stored=True)]
    *early, last = stages

    def value(name: str) -> exp.Expr:
        return last.columns.get(name) or dialect.column(name, ROWS)

    replaced = [c for c in dict.fromkeys(map(replaced_column, features)) if c is not None]
    columns = {name: dialect.column(name, ROWS) for name in [*(keep or ()), *replaced]}
    outputs = [{name: value(held) for name, held in own.items()} for own in handed]
    named, star = arrange(columns, features, outputs), None
    _require_distinct(dialect, list(named))
    if keep is None:
        # A column that keeps its name keeps its place, and new ones go last.
        helpers = [name for stage in early for name in stage.columns]
        gone = [dialect.identifier(name) for name in [*replaced, *helpers] if name not in named]
        swapped = [dialect.aliased(named.pop(name), name) for name in replaced if name in named]
        star = all_columns(gone, swapped)
    query = chained(dialect, table, [*early, Stage(named, last.joins)], star)
    if keep is None and named and dialect.lacks_columns:
        query = query.where(_lacks(dialect, table, named, replaced), copy=False)
    return query


def _lacks(
    dialect: Dialect, table: Sequence[str], new: Iterable[str], replaced: Iterable[str]
) -> exp.Expr:
    """Stops the query if a column that passes through has a `new` name, and so would hide it."""
    names = sorted({*map(str.lower, new)} - {*map(str.lower, replaced)})
    message = "The table already has a column named like an output. Drop it, or pass keep=[...]: "
    return dialect.fill(
        dialect.lacks_columns,
        source=dialect.table(table, ROWS),
        names=exp.Array(expressions=[*map(dialect.literal, names)]),
        message=dialect.literal(message),
    )


def _batches(dialect: Dialect, pieces: Sequence[Piece]) -> list[list[Piece]]:
    """The pieces that can share their SELECTs."""
    batches: list[list[Piece]] = [[]]
    for piece in pieces:
        if sum(len(each.stages[0].joins) for each in [*batches[-1], piece]) > dialect.most_joins:
            batches.append([])
        batches[-1].append(piece)
    return batches


def _require_distinct(dialect: Dialect, names: Sequence[str]) -> None:
    counts = Counter(name.lower() for name in names)
    if dialect.ignores_case and (twins := [name for name in names if counts[name.lower()] > 1]):
        raise CatencError(
            f"{dialect.name} ignores letter case, so it cannot tell {twins[:4]} apart. "
            "Rename the columns or levels."
        )
