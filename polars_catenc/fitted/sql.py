"""Writes a fitted encoder as one SELECT. Every name and level is quoted, so it stays text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any, Literal

import polars as pl

from polars_catenc.engine import (
    Feature,
    State,
    arrange,
    output_type,
    replaced_column,
    towards_parents,
)
from polars_catenc.errors import CatencError, require_choice
from polars_catenc.fitted.export import Export, export, is_tabular, with_widened_floats
from polars_catenc.keys import EDGE

Dialect = Literal["duckdb", "sqlite"]


@dataclass(frozen=True)
class Sql:
    """An expression, with the arithmetic that `towards_parents` needs."""

    text: str

    def __add__(self, other: Sql) -> Sql:
        return Sql(f"({self.text} + {other.text})")

    def __mul__(self, other: Sql) -> Sql:
        return Sql(f"({self.text} * {other.text})")


def to_sql(
    state: State, table: str | Sequence[str], dialect: Dialect, keep: Sequence[str] | None
) -> str:
    require_choice("dialect", dialect, Dialect)
    features, writer = state.request.features, _Writer(state, dialect)
    for feature in features:
        _require_expressible(feature)
    outputs = [dict(zip(state.names[f], writer.values(f), strict=True)) for f in features]
    replaced = [
        column for column in dict.fromkeys(map(replaced_column, features)) if column is not None
    ]
    if keep is None and dialect != "duckdb":
        raise CatencError(f"{dialect} has no * EXCLUDE. List the columns to pass on in keep=[...].")
    kept = [keep] if isinstance(keep, str) else list(keep or ())
    columns = {name: f"src.{_name(name)}" for name in [*kept, *replaced]}
    arranged = arrange(columns, features, outputs)
    if len({name.lower() for name in arranged}) < len(arranged):
        folded = [name.lower() for name in arranged]
        twins = [name for name in arranged if folded.count(name.lower()) > 1]
        raise CatencError(f"SQL ignores letter case, so it cannot tell {twins[:4]} apart.")
    selected = [f"{value} AS {_name(name)}" for name, value in arranged.items()]
    if keep is None:
        selected = _star(replaced, dict(zip(arranged, selected, strict=True)))
    source = ".".join(map(_name, [table] if isinstance(table, str) else table))
    return "\n".join(["SELECT " + ",\n  ".join(selected), f"FROM {source} AS src", *writer.joins])


def _star(replaced: list[str], selected: dict[str, str]) -> list[str]:
    """All the table's columns. One that keeps its name keeps its place, and new ones go last."""
    gone = [_name(column) for column in replaced if column not in selected]
    swapped = [selected.pop(column) for column in replaced if column in selected]
    star = "src.*" + (f" EXCLUDE ({', '.join(gone)})" if gone else "")
    return [star + (f" REPLACE ({', '.join(swapped)})" if swapped else ""), *selected.values()]


def _require_expressible(feature: Feature) -> None:
    encoder, subject = feature.encoder, f"{feature.encoder!r} on {feature.key.name!r}"
    if not is_tabular(feature):
        raise CatencError(f"SQL cannot express {subject}: its hash or draws exist only here.")
    if "error" in (encoder.unseen, encoder.missing):
        raise CatencError(f"SQL cannot express {subject}: a SELECT cannot raise. Choose 'null'.")
    for key in feature.keys:
        for column, dtype in zip(key.columns, key.dtypes, strict=True):
            if not (dtype.is_numeric() or dtype in (pl.String, pl.Boolean, pl.Date, pl.Null)):
                raise CatencError(f"SQL cannot express {subject}: {column!r} is {dtype}.")


def _name(name: str) -> str:
    if "\0" in name or not name:
        raise CatencError(f"SQL cannot express the name {name!r}. Rename it.")
    return '"' + name.replace('"', '""') + '"'


class _Writer:
    def __init__(self, state: State, dialect: Dialect) -> None:
        self.state, self.duckdb = state, dialect == "duckdb"
        self.joins: list[str] = []

    def literal(self, value: Any) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, str):
            pieces = ["'" + piece.replace("'", "''") + "'" for piece in value.split("\0")]
            return (" || chr(0) || " if self.duckdb else " || char(0) || ").join(pieces)
        if isinstance(value, date):
            return f"{'DATE ' if self.duckdb else ''}'{value.isoformat()}'"
        if isinstance(value, Decimal):
            return f"{value:f}"
        if isinstance(value, float):
            # With an exponent it is a double, where DuckDB would read a decimal.
            if math.isinf(value):
                return f"'{value}'::DOUBLE" if self.duckdb else f"{'-' * (value < 0)}9e999"
            return repr(value) if "e" in repr(value) else f"{value!r}e0"
        return str(value).upper()

    def values(self, feature: Feature) -> list[str]:
        width = len(self.state.names[feature])
        if not width:
            return []
        tiers = map(with_widened_floats, export(self.state, feature))
        coarsest, *finer = reversed([self._join(found) for found in tiers])
        values = [
            towards_parents(coarsest[i], [(tier[i], tier[width + i]) for tier in finer]).text
            for i in range(width)
        ]
        if finer and output_type(self.state.request, feature).is_integer():
            raise CatencError(
                f"SQL cannot express an integer dtype with parents on {feature.key.name!r}."
            )
        return values

    def _level(self, found: Export, column: str, dtype: pl.DataType) -> str:
        key, value = found.key, f"src.{_name(column)}"
        if dtype.is_numeric() and self.duckdb:
            # The addition refuses a text column, which a comparison would silently cast.
            value = f"(CASE WHEN NOT isnan(({value} + 0)::DOUBLE) THEN {value} END)"
        if column not in key.binned or key.max_unique is None:
            return value
        low, width = (self.state.constants[name] for name in key.bin_names(column))
        if width is None:
            return value
        scaled = f"(({value} - {self.literal(low)}) / {self.literal(width)} + {self.literal(EDGE)})"
        last = key.max_unique - 1
        whole = f"floor({scaled})" if self.duckdb else f"CAST({scaled} AS INTEGER)"
        return (
            f"(CASE WHEN {scaled} < 0 THEN 0 WHEN {scaled} > {last} THEN {last} ELSE {whole} END)"
        )

    def _numbered(self, found: Export) -> pl.DataFrame:
        """The levels, with each bin as its number: SQL may round a midpoint differently."""
        key, levels = found.key, found.levels
        for column, field in zip(key.columns, key.fields, strict=True):
            if column in key.binned:
                low, width = (self.state.constants[name] for name in key.bin_names(column))
                if width is not None:
                    levels = levels.with_columns(((pl.col(field) - low) / width).cast(pl.Int64))
        return levels

    def _join(self, found: Export) -> list[Sql]:
        key, alias = found.key, f"t{len(self.joins)}"
        levels = [self._level(found, *pair) for pair in zip(key.columns, key.dtypes, strict=True)]
        missing = " OR ".join(f"{level} IS NULL" for level in levels)
        rows = [
            "(" + ", ".join(map(self.literal, (1, *level, *values))) + ")"
            for level, values in zip(
                self._numbered(found).iter_rows(), found.values.iter_rows(), strict=True
            )
        ]
        fields = [f"column{i + 1}" for i in range(1 + len(levels) + len(found.unseen))]
        if rows:
            same = "IS NOT DISTINCT FROM" if self.duckdb else "IS"
            on = " AND ".join(
                f"{level} {same} {alias}.{fields[1 + i]}" for i, level in enumerate(levels)
            )
            named = f"({', '.join(fields)})" if self.duckdb else ""
            self.joins.append(f"LEFT JOIN (VALUES {', '.join(rows)}) AS {alias}{named} ON {on}")
        values = []
        for i, field in enumerate(fields[1 + len(levels) :]):
            cases = (
                []
                if found.missing is None
                else [f"WHEN {missing} THEN {self.literal(found.missing[i])}"]
            )
            cases += [f"WHEN {alias}.column1 = 1 THEN {alias}.{field}"] * bool(rows)
            unseen = self.literal(found.unseen[i])
            values.append(Sql(f"CASE {' '.join(cases)} ELSE {unseen} END" if cases else unseen))
        return values
