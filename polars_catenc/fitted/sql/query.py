"""Puts each feature's joins and values together as one query."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import polars as pl
lazy from sqlglot import ErrorLevel, exp

from polars_catenc.engine import (
    Feature,
    State,
    arrange,
    output_type,
    replaced_column,
    towards_parents,
)
from polars_catenc.errors import CatencError, require_choice
from polars_catenc.fitted.export import export, is_tabular
from polars_catenc.fitted.sql.dialects import DIALECTS, Dialect, DialectName
from polars_catenc.fitted.sql.levels import ROWS
from polars_catenc.fitted.sql.lookup import Lookup

type Names = str | Sequence[str]
type Sql = exp.Expr
"""A dataclass reads its annotations, which without this alias would import sqlglot."""


@dataclass(frozen=True)
class Piece:
    """What one feature adds to a SELECT."""

    reads: Sequence[str]
    joins: Sequence[Sql]
    outputs: Mapping[str, Sql]


def sql_tables(state: State, prefix: str) -> dict[str, pl.DataFrame]:
    if not (isinstance(prefix, str) and prefix):
        raise CatencError(f"The prefix must be a name such as 'encoding', not {prefix!r}.")
    lookups = (lookup for own in _lookups(state).values() for lookup in own)
    return {lookup.name(prefix): lookup.table for lookup in lookups if lookup.table.height}


def to_sql(
    state: State, table: Names, name: DialectName, keep: Names | None, tables: Names | None
) -> str:
    require_choice("dialect", name, DialectName)
    dialect = DIALECTS[name]
    if keep is None and not dialect.replaces_in_star:
        raise CatencError(f"{name} has no * REPLACE. List the columns to pass on in keep=[...].")
    prefix = None if tables is None else _listed(tables)
    if prefix is not None and not (prefix and all(isinstance(x, str) and x for x in prefix)):
        raise CatencError(f"tables must be a prefix such as 'encoding', not {tables!r}.")
    pieces = [_piece(state, dialect, f, own, prefix) for f, own in _lookups(state).items()]
    kept = None if keep is None else _listed(keep)
    query = _query(dialect, state.request.features, pieces, _listed(table), kept)
    return query.sql(name, copy=False, pretty=True, unsupported_level=ErrorLevel.RAISE)


def _listed(names: Names) -> list[str]:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def _lookups(state: State) -> dict[Feature, list[Lookup]]:
    """For each feature's key and then its ancestors."""
    numbers = count()
    for feature in state.request.features:
        _require_expressible(state, feature)
    return {
        feature: [Lookup(state, found, next(numbers)) for found in export(state, feature) if names]
        for feature, names in state.names.items()
    }


def _require_expressible(state: State, feature: Feature) -> None:
    encoder = feature.encoder

    def refuse(reason: str) -> CatencError:
        return CatencError(f"SQL cannot express {encoder!r} on {feature.key.name!r}: {reason}.")

    if any(key.tokens or key.clean for key in feature.keys):
        raise refuse("databases split, fold and normalise text differently")
    if not is_tabular(feature):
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
    lookups: Sequence[Lookup],
    tables: Sequence[str] | None,
) -> Piece:
    names, outputs = state.names[feature], {}
    tiers = [lookup.values(dialect) for lookup in reversed(lookups)]
    for i, name in enumerate(names):
        finer = [(tier[i], tier[len(names) + i]) for tier in tiers[1:]]
        outputs[name] = towards_parents(tiers[0][i], finer)
    return Piece(
        reads=[column for key in feature.keys for column in key.columns],
        joins=[lookup.join(dialect, tables) for lookup in lookups if lookup.table.height],
        outputs=outputs,
    )


def _query(
    dialect: Dialect,
    features: Sequence[Feature],
    pieces: Sequence[Piece],
    table: Sequence[str],
    keep: Sequence[str] | None,
) -> exp.Select:
    """Each stage but the last hands its outputs on, under names of its own."""
    replaced = [c for c in dict.fromkeys(map(replaced_column, features)) if c is not None]
    *early, last = stages = _stages(dialect, pieces)
    source, steps = dialect.table(table, ROWS), []
    outputs: list[Mapping[str, exp.Expr]] = []
    handed: list[str] = []
    for number, stage in enumerate(early, 1):
        needed = [column for later in stages[number:] for p in later for column in p.reads]
        passed = [name for name in keep or () if name not in replaced]
        names = dict.fromkeys([*passed, *needed, *handed])
        selected = [_star()] if keep is None else [dialect.column(name, ROWS) for name in names]
        for piece in stage:
            own = {name: f"catenc_{i}" for i, name in enumerate(piece.outputs, len(handed))}
            selected += map(dialect.aliased, piece.outputs.values(), own.values())
            outputs.append({name: dialect.column(own[name], ROWS) for name in own})
            handed += own.values()
        name = f"catenc_stage_{number}"
        step, alias = _select(dialect, selected, source, stage), dialect.identifier(name)
        steps.append(exp.CTE(this=step, alias=exp.TableAlias(this=alias), materialized=True))
        source = dialect.table([name], ROWS)

    columns = {name: dialect.column(name, ROWS) for name in [*(keep or ()), *replaced]}
    arranged = arrange(columns, features, [*outputs, *(piece.outputs for piece in last)])
    _require_distinct(dialect, list(arranged))
    named = {name: dialect.aliased(value, name) for name, value in arranged.items()}
    selected = []
    if keep is None:
        # A column that keeps its name keeps its place, and new ones go last.
        gone = [dialect.identifier(name) for name in [*replaced, *handed] if name not in named]
        selected = [_star(gone, [named.pop(name) for name in replaced if name in named])]
    query = _select(dialect, [*selected, *named.values()], source, last)
    query.set("with_", exp.With(expressions=steps) if steps else None)
    return query


def _stages(dialect: Dialect, pieces: Sequence[Piece]) -> list[list[Piece]]:
    stages: list[list[Piece]] = [[]]
    for piece in pieces:
        if sum(len(each.joins) for each in [*stages[-1], piece]) > dialect.most_joins:
            stages.append([])
        stages[-1].append(piece)
    return stages


def _star(gone: Sequence[exp.Expr] = (), swapped: Sequence[exp.Expr] = ()) -> exp.Expr:
    star = exp.Star(except_=list(gone), replace=list(swapped))
    return exp.Column(this=star, table=exp.to_identifier(ROWS))


def _select(
    dialect: Dialect, selected: list[exp.Expr], source: exp.Expr, stage: Sequence[Piece]
) -> exp.Select:
    if not selected:
        raise CatencError("The query would have no columns. List some in keep=[...].")
    if len(selected) > dialect.most_columns:
        raise CatencError(
            f"{dialect.name} allows {dialect.most_columns:,} columns, and the query needs "
            f"{len(selected):,}. Keep or encode fewer, or pool levels with min_count."
        )
    joins = [join for piece in stage for join in piece.joins]
    return exp.Select(expressions=selected, from_=exp.From(this=source), joins=joins)


def _require_distinct(dialect: Dialect, names: Sequence[str]) -> None:
    counts = Counter(name.lower() for name in names)
    if dialect.ignores_case and (twins := [name for name in names if counts[name.lower()] > 1]):
        raise CatencError(
            f"{dialect.name} ignores letter case, so it cannot tell {twins[:4]} apart. "
            "Rename the columns or levels."
        )
