"""A table of one key's levels and values, and the join that brings them to the rows."""

from collections.abc import Sequence
from typing import Any

import polars as pl
lazy from sqlglot import exp

from polars_catenc.engine import State
from polars_catenc.errors import CatencError
from polars_catenc.fitted.export import Export, with_widened_floats
from polars_catenc.fitted.sql.bins import bins_of, with_numbered_bins
from polars_catenc.fitted.sql.dialects import Dialect, cast
from polars_catenc.fitted.sql.levels import is_missing, level
from polars_catenc.fitted.sql.stages import Stage
from polars_catenc.fitted.sql.table import Table


class Lookup:
    """Its `table` has `level_i` for each column of the key, then `value_i`.

    Databases hash only plain equalities, under which null equals nothing. So a missing level is
    held as a stand-in of its type, with a 1 in `missing_i`.
    """

    def __init__(self, state: State, found: Export, ending: str) -> None:
        self.key = found.key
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
        self.table = Table(ending, pl.DataFrame(columns))

    @property
    def tables(self) -> list[Table]:
        return [self.table] if self.table.frame.height else []

    def stages(
        self, dialect: Dialect, prefix: Sequence[str] | None
    ) -> tuple[list[Stage], list[exp.Expr]]:
        """And the values, which are selected in the stage that joins."""
        return [Stage({}, [self.join(dialect, prefix) for _ in self.tables])], self.values(dialect)

    def join(self, dialect: Dialect, prefix: Sequence[str] | None) -> exp.Expr:
        if not dialect.has_decimals:
            self._require_distinct_floats(dialect)
        equalities = [x for i in range(len(self.key.columns)) for x in self._equalities(dialect, i)]
        return self.table.join(dialect, prefix, equalities)

    def is_missing(self, dialect: Dialect) -> exp.Expr:
        columns = zip(self.key.columns, self.key.dtypes, strict=True)
        return exp.or_(*(is_missing(dialect, *column) for column in columns))

    def values(self, dialect: Dialect) -> list[exp.Expr]:
        """After the join, which an empty table does without."""
        found, missing, values = self._found, self.is_missing(dialect), []
        unseen = self.table.column(dialect, "level_0").is_(exp.Null())
        for i, unseen_value in enumerate(found.unseen):
            dtype, value = self.table.frame.schema[f"value_{i}"], dialect.literal(unseen_value)
            if self.table.frame.is_empty():
                value = cast(value, dtype)
            else:
                own = cast(self.table.column(dialect, f"value_{i}"), dtype)
                value = exp.case().when(unseen, value).else_(own)
            if found.missing is not None:
                value = exp.case().when(missing, dialect.literal(found.missing[i])).else_(value)
            values.append(value)
        return values

    def _equalities(self, dialect: Dialect, i: int) -> list[exp.Expr]:
        column, dtype = self.key.columns[i], self.key.dtypes[i]
        ours = level(dialect, column, dtype, self._bins.get(column))
        theirs, flags = self.table.column(dialect, f"level_{i}"), []
        if f"missing_{i}" in self.table.frame:
            missing = is_missing(dialect, column, dtype)
            stand_in = dialect.literal(_stand_in(self.table.frame.schema[f"level_{i}"]))
            ours = exp.case().when(missing, stand_in).else_(ours)
            flag = exp.case().when(missing, "1").else_("0")
            flags = [flag.eq(self.table.column(dialect, f"missing_{i}"))]
        if dtype == pl.String:
            ours, theirs = (dialect.fill(dialect.bytewise, x=side) for side in (ours, theirs))
        return [exp.EQ(this=ours, expression=theirs), *flags]

    def _require_distinct_floats(self, dialect: Dialect) -> None:
        levels = self.table.frame.select(pl.selectors.starts_with("level", "missing"))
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
