"""Writes a fitted encoder as one query, from the same export as single rows."""

from polars_catenc.fitted.sql.dialects import DialectName
from polars_catenc.fitted.sql.query import sql_tables, to_sql

__all__ = ["DialectName", "sql_tables", "to_sql"]
