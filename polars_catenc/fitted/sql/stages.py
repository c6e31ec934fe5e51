"""Chains SELECTs, each of which adds columns to the rows and hands on those still needed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

lazy from sqlglot import exp

from polars_catenc.errors import CatencError
from polars_catenc.fitted.sql.dialects import Dialect
from polars_catenc.fitted.sql.levels import HELPER, ROWS

type Sql = exp.Expr
"""A dataclass reads its annotations, which without this alias would import sqlglot."""


@dataclass(frozen=True)
class Stage:
    """One SELECT."""

    columns: Mapping[str, Sql]
    joins: Sequence[Sql] = ()
    stored: bool = False
    """Whether its rows are worked out in full before the next stage begins."""

    @property
    def reads(self) -> Iterator[str]:
        for value in [*self.columns.values(), *(join.args["on"] for join in self.joins)]:
            yield from (x.name for x in value.find_all(exp.Column) if x.table == ROWS)


def side_by_side(chains: Sequence[Sequence[Stage]]) -> list[Stage]:
    return [
        Stage(
            {name: value for stage in stages for name, value in stage.columns.items()},
            [join for stage in stages for join in stage.joins],
        )
        for stages in zip_longest(*chains, fillvalue=Stage({}))
    ]


def chained(
    dialect: Dialect, table: Sequence[str], stages: Sequence[Stage], star: Sql | None
) -> exp.Select:
    """The last stage gives the result, after `star` if every column is to pass through."""
    *early, last = stages
    steps, needed = [], dict.fromkeys(last.reads)

    def source(number: int) -> exp.Expr:
        return dialect.table([_name(number)] if number else table, ROWS)

    for number, stage in reversed(list(enumerate(early))):
        passed = [name for name in needed if name not in stage.columns]
        selected = [all_columns()] if star else [dialect.column(name, ROWS) for name in passed]
        step = _select(dialect, selected, stage, source(number))
        if dialect.merges_selects and not stage.stored:
            step = step.offset(0, copy=False)
        alias = exp.TableAlias(this=dialect.identifier(_name(number + 1)))
        steps.append(exp.CTE(this=step, alias=alias, materialized=stage.stored or None))
        needed = dict.fromkeys([*passed, *stage.reads])
    query = _select(dialect, [star] if star else [], last, source(len(early)))
    query.set("with_", exp.With(expressions=steps[::-1]) if steps else None)
    return query


def all_columns(gone: Sequence[exp.Expr] = (), swapped: Sequence[exp.Expr] = ()) -> exp.Expr:
    star = exp.Star(except_=list(gone), replace=list(swapped))
    return exp.Column(this=star, table=exp.to_identifier(ROWS))


def _name(number: int) -> str:
    return f"{HELPER}_stage_{number}"


def _select(dialect: Dialect, passed: list[exp.Expr], stage: Stage, source: exp.Expr) -> exp.Select:
    selected = [*passed, *map(dialect.aliased, stage.columns.values(), stage.columns)]
    if not selected:
        raise CatencError("The query would have no columns. List some in keep=[...].")
    if len(selected) > dialect.most_columns:
        raise CatencError(
            f"{dialect.name} allows {dialect.most_columns:,} columns, and the query needs "
            f"{len(selected):,}. Keep or encode fewer, or pool levels with min_count."
        )
    return exp.Select(expressions=selected, from_=exp.From(this=source), joins=list(stage.joins))
