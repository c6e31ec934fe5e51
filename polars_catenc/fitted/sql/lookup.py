"""A table of one key's levels and values, and the join that brings them to the rows."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import polars as pl
lazy from sqlglot import exp

from polars_catenc.engine import State
from polars_catenc.errors import CatencError
from polars_catenc.fitted.export import Export, with_widened_floats
from polars_catenc.fitted.sql.bins import bins_of, with_numbered_bins
from polars_catenc.fitted.sql.dialects import Dialect, cast
from polars_catenc.fitted.sql.levels import is_missing, level


class Lookup:
    """Its `table` has `level_i` for each column of the key, then `value_i`.

    Databases hash only plain equalities, under which null equals nothing. So a missing level is
    held as a stand-in of its type, with a 1 in `missing_i`.
    """

    def __init__(self, state: State, found: Export, number: int) -> None:
        self.key, self.number, self._alias = found.key, number, f"t{number}"
        self._bins = bins_of(state, found.key)
        self._found = with_widened_floats(with_numbered_bins(found, self._bins))
        columns = []
        for i, levels in enumerate(self._found.levels):
            held = _portable(levels, self.key.columns[i])
            columns.append(held.fill_null(_stand_in(held.dtype)).alias(f"level_{i}"))
            if levels.has_nulls():
                columns.append(levels.is_null().cast(pl.Int64).alias(f"missing_{i}"))
        for i, values in enumerate(self._found.values):
            columns.append(_portable(values, self.key.name).alias(f"value_{i}"))
        self.table = pl.DataFrame(columns)

    def name(self, prefix: str) -> str:
        return f"{prefix}_{self.number}"

    def join(self, dialect: Dialect, tables: Sequence[str] | None) -> exp.Expr:
        """`tables` is the prefix of the loaded tables, after any schema."""
        if not dialect.has_decimals:
            self._require_distinct_floats(dialect)
        if tables is None:
            table = self._written_out(dialect)
        else:
            table = dialect.table([*tables[:-1], self.name(tables[-1])], self._alias)
        equalities = [x for i in range(len(self.key.columns)) for x in self._equalities(dialect, i)]
        return exp.Join(this=table, side="LEFT", on=exp.and_(*equalities, copy=False))

    def values(self, dialect: Dialect) -> list[exp.Expr]:
        """After the join, which an empty table does without."""
        found, values = self._found, []
        columns = zip(self.key.columns, self.key.dtypes, strict=True)
        missing = exp.or_(*(is_missing(dialect, *column) for column in columns))
        unseen = dialect.column("level_0", self._alias).is_(exp.Null())
        for i, unseen_value in enumerate(found.unseen):
            dtype, value = self.table.schema[f"value_{i}"], dialect.literal(unseen_value)
            if self.table.is_empty():
                value = cast(value, dtype)
            else:
                own = cast(dialect.column(f"value_{i}", self._alias), dtype)
                value = exp.case().when(unseen, value).else_(own)
            if found.missing is not None:
                value = exp.case().when(missing, dialect.literal(found.missing[i])).else_(value)
            values.append(value)
        return values

    def _equalities(self, dialect: Dialect, i: int) -> list[exp.Expr]:
        column, dtype = self.key.columns[i], self.key.dtypes[i]
        ours = level(dialect, column, dtype, self._bins.get(column))
        theirs, flags = dialect.column(f"level_{i}", self._alias), []
        if f"missing_{i}" in self.table:
            missing = is_missing(dialect, column, dtype)
            stand_in = dialect.literal(_stand_in(self.table.schema[f"level_{i}"]))
            ours = exp.case().when(missing, stand_in).else_(ours)
            flag = exp.case().when(missing, "1").else_("0")
            flags = [flag.eq(dialect.column(f"missing_{i}", self._alias))]
        if dtype == pl.String:
            ours, theirs = (dialect.fill(dialect.bytewise, x=side) for side in (ours, theirs))
        return [exp.EQ(this=ours, expression=theirs), *flags]

    def _written_out(self, dialect: Dialect) -> exp.Expr:
        literal = lru_cache(None, typed=True)(dialect.literal)
        rows = [exp.Tuple(expressions=[*map(literal, row)]) for row in self.table.iter_rows()]
        # PostgreSQL reads 0.5e0 as a decimal, and cannot plan a join on a column that it must cast.
        first = zip(rows[0].expressions, self.table.dtypes, strict=True)
        rows[0].set("expressions", [cast(x, t) if t.is_float() else x for x, t in first])
        values, names = exp.Values(expressions=rows), self.table.columns
        alias = exp.TableAlias(this=exp.to_identifier(self._alias))
        if dialect.names_values:
            alias.set("columns", [*map(dialect.identifier, names)])
            values.set("alias", alias)
            return values
        named = [dialect.aliased(exp.column(f"column{i}"), n) for i, n in enumerate(names, 1)]
        return exp.Subquery(this=exp.select(*named).from_(values, copy=False), alias=alias)

    def _require_distinct_floats(self, dialect: Dialect) -> None:
        levels = self.table.select(pl.selectors.starts_with("level", "missing"))
        floats = levels.with_columns(pl.selectors.decimal().cast(pl.String).cast(pl.Float64))
        if floats.is_duplicated().any():
            raise CatencError(
                f"{dialect.name} cannot express the levels of {self.key.name!r}, which are too "
                "long to tell apart as floats. Cast them to text."
            )


def _portable(column: pl.Series, name: str) -> pl.Series:
    """In a type that every database and driver has."""
    if column.dtype.is_float():
        return column.cast(pl.Float64)
    if not (column.dtype.is_integer() or column.dtype == pl.Null):
        return column
    for dtype in (pl.Int64(), pl.Decimal(38, 0)):
        if (held := column.cast(dtype, strict=False)).null_count() == column.null_count():
            return held
    raise CatencError(f"SQL cannot express {name!r}: it has over 38 digits. Cast it to text.")


def _stand_in(dtype: pl.DataType) -> Any:
    return pl.Series([0]).cast(dtype).item()
