"""What sqlglot does not translate: how each database compares values, and what it refuses."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache, reduce
from typing import Any, Literal

import polars as pl
lazy import sqlglot
lazy from sqlglot import exp

from polars_catenc.errors import CatencError

DialectName = Literal["duckdb", "sqlite", "postgres", "spark", "bigquery", "snowflake"]

_LINE_BREAK = "_(?=_SQLGLOT__LB__)"
"""sqlglot writes a line break in place of this word."""
_STAGE = 40
"""SQLite joins at most 64 tables, and DuckDB and PostgreSQL take 15 s to plan 300 joins."""
_DIGITS = "TRY_CAST(CAST(:x AS VARCHAR) AS DECIMAL(38, {scale}))"


@dataclass(frozen=True)
class Dialect:
    """The templates are in the dialect itself, with `:x` for a value."""

    name: DialectName
    bytewise: str
    """Text that equals only the same bytes, whatever its collation."""
    text: str = ":x"
    """A column as text. For another type, it stops the query, with `:message` if it can."""
    number: str = ":x + 0"
    date: str = ":x"
    boolean: str = ":x"
    as_integer: str = (
        f"CASE WHEN NOT :x BETWEEN {-(2**63)} AND {2**63 - 1} THEN NULL "
        "WHEN CAST(:x AS BIGINT) = :x THEN CAST(:x AS BIGINT) END"
    )
    """The same number in that type, or null. Compared as floats, two long ids would be equal."""
    as_decimal: str = f"CASE WHEN {_DIGITS} = :x THEN {_DIGITS} END"
    is_nan: str = ":x = CAST('NaN' AS DOUBLE)"
    floor: str = "CAST(FLOOR(:x) AS BIGINT)"
    lacks_columns: str = ""
    """Stops if `:source` has any of `:names`, where a name given twice would be no error."""
    spelt_out: str = r"\x00"
    """The characters that cannot be trusted between quotes, and are written by their number."""
    not_in_names: str = r"\x00"
    not_in_columns: str = r"\x00"
    most_name_bytes: float = math.inf
    most_columns: float = math.inf
    most_joins: float = math.inf
    """In one SELECT. More are split into stages."""
    merges_selects: bool = False
    """Whether, without an OFFSET, it repeats a subquery's expression for each use of its column."""
    stops_out_of_range: bool = False
    """Whether a float that overflows or underflows is an error."""
    ignores_case: bool = True
    replaces_in_star: bool = True
    names_values: bool = True
    """Whether the alias of VALUES can name its columns."""
    has_nul: bool = True
    has_nan: bool = True
    has_decimals: bool = True

    def fill(self, template: str, **values: exp.Expr) -> exp.Expr:
        return exp.replace_placeholders(_parsed(template, self.name), **values)

    def identifier(self, name: str, banned: str | None = None) -> exp.Identifier:
        refusal = f"{self.name} cannot express the name {name!r}"
        if not name:
            raise CatencError(f"{refusal}. Rename it.")
        if found := re.search(f"{banned or self.not_in_names}|{_LINE_BREAK}", name):
            raise CatencError(f"{refusal}, which holds {found[0]!r}. Rename it, or its level.")
        if len(name.encode()) > self.most_name_bytes:
            raise CatencError(f"{refusal}: it keeps {self.most_name_bytes} bytes. Shorten it.")
        return exp.to_identifier(name, quoted=True)

    def column(self, name: str, table: str) -> exp.Expr:
        return exp.column(self.identifier(name), table)

    def aliased(self, value: exp.Expr, name: str) -> exp.Expr:
        banned = f"{self.not_in_names}|{self.not_in_columns}"
        return exp.Alias(this=value, alias=self.identifier(name, banned))

    def table(self, parts: Sequence[str], alias: str) -> exp.Expr:
        if not 1 <= len(parts) <= 3:
            raise CatencError(f"A table's name has one to three parts, unlike {parts!r}.")
        names = zip(("this", "db", "catalog"), map(self.identifier, reversed(parts)), strict=False)
        return exp.Table(**dict(names), alias=exp.TableAlias(this=exp.to_identifier(alias)))

    def literal(self, value: Any) -> exp.Expr:
        match value:
            case None:
                return exp.Null()
            case bool():
                return exp.Boolean(this=value)
            case str():
                return self._text(value)
            case date():
                return exp.cast(exp.Literal.string(value.isoformat()), "date")
            case Decimal():
                scale = -int(value.as_tuple().exponent)
                return exp.cast(exp.Literal.string(f"{value:f}"), f"decimal(38, {scale})")
            case float():
                return self._float(value)
        return _number(str(value))

    def _float(self, value: float) -> exp.Expr:
        if math.isfinite(value):
            # With an exponent it is a double, where DuckDB and Spark would read a decimal.
            return _number(repr(value) if "e" in repr(value) else f"{value!r}e0")
        if self.has_nan:
            return exp.cast(exp.Literal.string(value), "double")
        return exp.Null() if math.isnan(value) else _number("9e999" if value > 0 else "-9e999")

    def _text(self, value: str) -> exp.Expr:
        if "\0" in value and not self.has_nul:
            return exp.Null()
        pieces: list[exp.Expr] = [
            exp.Chr(expressions=[_number(str(ord(piece)))]) if i % 2 else exp.Literal.string(piece)
            for i, piece in enumerate(re.split(f"({self.spelt_out}|{_LINE_BREAK})", value))
        ]
        return reduce(lambda left, right: exp.DPipe(this=left, expression=right), pieces)


def _number(digits: str) -> exp.Expr:
    return exp.Literal(this=digits, is_string=False)


@cache
def _parsed(template: str, dialect: str) -> exp.Expr:
    return sqlglot.parse_one(template, dialect=dialect)


def cast(value: exp.Expr, dtype: pl.DataType) -> exp.Expr:
    """To the type of a column of values in a look-up table."""
    if isinstance(dtype, pl.Decimal):
        return exp.cast(value, f"decimal(38, {dtype.scale})")
    return exp.cast(
        value, "double" if dtype.is_float() else "bigint" if dtype.is_integer() else "boolean"
    )


def checked(condition: str, value: str, failure: str) -> str:
    return f"CASE WHEN :x IS NULL OR {condition} THEN {value} ELSE {failure} END"


# SQLite and PostgreSQL have no function that raises, but their errors quote the bad input.
BAD_PATH = "json_extract('{}', :message)"
# The subquery keeps the planner from trying the cast on a constant.
BAD_INTEGER = "CAST(CAST((SELECT :message) || CAST(pg_typeof(:x) AS TEXT) AS INTEGER) AS TEXT)"
_POSTGRES_IS_TEXT = (
    "pg_typeof(:x) = ANY(ARRAY(SELECT oid FROM pg_catalog.pg_type "
    "WHERE typcategory IN ('S', 'E') OR typname = 'uuid'))"
)
"""Strings and enums, with any domain over them."""
_SQLITE_TEXT = checked("typeof(:x) = 'text'", ":x", BAD_PATH)
_SQLITE_NUMBER = checked("typeof(:x) IN ('integer', 'real')", ":x", BAD_PATH)

DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect(
            "duckdb",
            bytewise="encode(:x)",
            text=checked(
                "regexp_matches(typeof(:x), '^(VARCHAR|ENUM|UUID)')",
                "CAST(:x AS VARCHAR)",
                "error(:message)",
            ),
            number=":x * 1",  # A date can be added to.
            date=checked(
                "regexp_matches(typeof(:x), '^(DATE|TIMESTAMP)')", ":x", "error(:message)"
            ),
            boolean=checked("typeof(:x) = 'BOOLEAN'", ":x", "error(:message)"),
            lacks_columns=(
                "NOT EXISTS (SELECT 1 FROM (DESCRIBE SELECT * FROM :source) WHERE CASE WHEN "
                "list_contains(:names, lower(column_name)) THEN error(:message || column_name) END)"
            ),
            as_integer="CASE WHEN TRY_CAST(:x AS BIGINT) = :x THEN TRY_CAST(:x AS BIGINT) END",
            most_joins=_STAGE,
        ),
        Dialect(
            "sqlite",
            bytewise=":x COLLATE BINARY",
            text=_SQLITE_TEXT,
            number=_SQLITE_NUMBER,
            date=_SQLITE_TEXT,
            boolean=_SQLITE_NUMBER,
            as_integer=":x",
            as_decimal=":x",
            floor="CAST(:x AS INTEGER)",
            most_columns=2_000,
            most_joins=_STAGE,
            merges_selects=True,
            replaces_in_star=False,
            names_values=False,
            has_nan=False,
            has_decimals=False,
        ),
        Dialect(
            "postgres",
            bytewise=':x COLLATE "C"',
            text=checked(_POSTGRES_IS_TEXT, "CAST(:x AS TEXT)", BAD_INTEGER),
            as_decimal="CAST(CAST(:x AS TEXT) AS NUMERIC)",
            spelt_out=r"\\",  # Its meaning depends on standard_conforming_strings.
            most_name_bytes=63,
            most_columns=1_664,
            most_joins=_STAGE,
            merges_selects=True,
            stops_out_of_range=True,
            ignores_case=False,
            replaces_in_star=False,
            has_nul=False,
        ),
        Dialect(
            "spark",
            bytewise="CAST(:x AS BINARY)",
            text=checked(
                "typeof(:x) RLIKE '^(string|char|varchar)'", ":x", "raise_error(:message)"
            ),
            number=checked(
                "typeof(:x) RLIKE 'int$|^(float|double|decimal)'", ":x", "raise_error(:message)"
            ),
            spelt_out=r"\x00|\$(?=\{)",  # Spark substitutes ${variables}, even between quotes.
            not_in_names=r"\x00|\$\{",
            replaces_in_star=False,
        ),
        Dialect(
            "bigquery",
            bytewise="CAST(:x AS BYTES)",
            as_decimal="SAFE_CAST(CAST(:x AS STRING) AS BIGNUMERIC)",
            is_nan="IS_NAN(:x)",
            not_in_columns=r'[\x00-\x1f!"$()*,./;?@\[\\\]^`{}~]',
            most_columns=10_000,
        ),
        Dialect("snowflake", bytewise="COLLATE(:x, 'utf8')", ignores_case=False),
    )
}
