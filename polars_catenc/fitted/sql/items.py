"""The values of a key of `Items`: each distinct text or list is split, looked up and reduced."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import polars as pl
lazy from sqlglot import exp

from polars_catenc.encoders.base import Formula
from polars_catenc.encoders.one_hot import OneHot
from polars_catenc.engine import Feature, State, output_type
from polars_catenc.fitted.export import Values, export
from polars_catenc.fitted.sql.arithmetic import converts_to
from polars_catenc.fitted.sql.dialects import Dialect, checked
from polars_catenc.fitted.sql.levels import ROWS, read
from polars_catenc.fitted.sql.lookup import Lookup
from polars_catenc.fitted.sql.stages import Stage
from polars_catenc.keys import Items, Key

_SPACES = "".join(c for c in map(chr, range(0x3001)) if c.isspace() and not "\x1c" <= c <= "\x1f")
"""What Polars strips, which is Unicode's white space."""
_ITEM = "NULLIF(TRIM(part, :spaces), '')"
_LIST_AS_JSON = {
    "duckdb": checked(
        r"regexp_matches(typeof(:x), '^(VARCHAR|ENUM\(.*\))\[\d*\]$')",
        "COALESCE(CAST(to_json(:x) AS VARCHAR), '[]')",
        "error(:message)",
    ),
    "postgres": "CAST(to_json(array_cat(:x, CAST('{}' AS TEXT[]))) AS TEXT)",
}
_PARTS_OF_JSON = {
    "duckdb": """UNNEST(from_json(decode(whole), '["VARCHAR"]'))""",
    "postgres": "json_array_elements_text(CAST(whole AS JSON))",
}
_PARTS_OF_TEXT = {
    "duckdb": "UNNEST(string_split(decode(whole), :separator))",
    "postgres": "UNNEST(string_to_array(whole, :separator))",
}
_ENTRIES = """
SELECT DISTINCT whole, item, :exact AS exact
FROM (SELECT DISTINCT :whole AS whole FROM :source) AS wholes
LEFT JOIN LATERAL (SELECT {item} AS item FROM {parts} AS parts(part) WHERE {item} IS NOT NULL)
AS items ON TRUE
"""
"""A value without items keeps one row, for the missing level."""
_REDUCTIONS = {"mean": "SUM(:x) / COUNT(:x)", "min": "MIN(:x)", "max": "MAX(:x)", "sum": "SUM(:x)"}
DIALECTS_WITH_ITEMS = tuple(_PARTS_OF_TEXT)


def has_plain_items(state: State, feature: Feature) -> bool:
    key = feature.key
    as_written = isinstance(key.tokens, Items) and key.dtypes[0] == pl.String and not key.clean
    reducible = isinstance(feature.encoder, Formula | OneHot)
    return as_written and reducible and converts_to(output_type(state.request, feature))


def _floats(values: Values) -> Values:
    return tuple(None if value is None else float(value) for value in values)


class LookupOfItems:
    def __init__(self, state: State, feature: Feature, number: int) -> None:
        assert isinstance(feature.key.tokens, Items)
        self._items, self._alias = feature.key.tokens, f"r{number}"
        self._reduce: Sequence[str] = ["max"]
        if isinstance(encoder := feature.encoder, Formula):
            self._reduce = encoder.reduce
            feature = replace(feature, encoder=replace(encoder, dtype=pl.Float64))
        (found,) = export(state, feature)
        found = replace(
            found,
            key=Key(("item",), found.key.dtypes),
            values=found.values.cast(pl.Float64),
            unseen=_floats(found.unseen),
            missing=found.missing and _floats(found.missing),
        )
        self._lookup = Lookup(state, found, str(number))
        self.tables = self._lookup.tables

    def stages(
        self, dialect: Dialect, prefix: Sequence[str] | None, table: Sequence[str]
    ) -> tuple[list[Stage], list[exp.Expr]]:
        """And the values, as floats. It reads the rows' `table` a second time."""
        (inner,), values = self._lookup.stages(dialect, prefix)
        reduced = {
            f"value_{i}": dialect.fill(_REDUCTIONS[how], x=value)
            for i, (value, how) in enumerate(product(values, self._reduce))
        }
        whole = exp.column("whole", ROWS)
        query = exp.select(whole, *map(dialect.aliased, reduced.values(), reduced), copy=False)
        query.set("joins", list(inner.joins))
        query = query.from_(self._entries(dialect, table), copy=False).group_by(whole, copy=False)
        on = self._whole(dialect).eq(exp.column("whole", self._alias))
        join = exp.Join(this=query.subquery(self._alias, copy=False), side="LEFT", on=on)
        return [Stage({}, [join])], [dialect.column(name, self._alias) for name in reduced]

    def _whole(self, dialect: Dialect) -> exp.Expr:
        """A row's text or list in a form that is never null, and equals only the same bytes."""
        if self._items.reads_lists:
            whole = read(dialect, self._items.column, _LIST_AS_JSON[dialect.name], "lists of text")
        else:
            whole = read(dialect, self._items.column, f"COALESCE({dialect.text}, '')", "text")
        return dialect.fill(dialect.bytewise, x=whole)

    def _entries(self, dialect: Dialect, table: Sequence[str]) -> exp.Expr:
        item, parts = (
            ("part", _PARTS_OF_JSON) if self._items.reads_lists else (_ITEM, _PARTS_OF_TEXT)
        )
        entries = dialect.fill(
            _ENTRIES.format(item=item, parts=parts[dialect.name]),
            exact=dialect.fill(dialect.bytewise, x=exp.column("item")),
            whole=self._whole(dialect),
            source=dialect.table(table, ROWS),
            separator=exp.paren(dialect.literal(self._items.separator)),
            spaces=dialect.literal(_SPACES),
        )
        return exp.Subquery(this=entries, alias=exp.TableAlias(this=exp.to_identifier(ROWS)))
