"""The query of `to_sql`, on each database that runs here, beside a join written by hand."""

from contextlib import ExitStack
from functools import partial

import polars as pl

import polars_catenc as catenc
from benchmarks.harness import compare
from tests.sql.databases import DuckDB, PostgreSQL, SQLite, postgres_programs, postgres_server

ROWS, LEVELS = 1_000_000, 100_000
BY_HAND = "SELECT id, value_0 FROM events LEFT JOIN encoding_0 ON x = level_0"


def _store(database, query):
    database.execute("DROP TABLE IF EXISTS encoded")
    database.execute(f"CREATE TABLE encoded AS {query}")


def _rows(levels):
    return pl.select(id=pl.int_range(ROWS)).with_columns(
        x=pl.format("shop_{}", pl.col("id").hash() % levels), y=(pl.col("id").hash(1) % 2).cast(int)
    )


def _in_time(database, levels, pending=20_000):
    """The new rows fall among the arrivals. With few levels, each has thousands of them."""
    rows = _rows(levels).with_columns(t="id")
    scheme = catenc.PointInTime("t", delay=pending, half_life=50_000)
    fitted = catenc.fit(rows, catenc.Target("x"), target="y", folds=scheme)
    database.load("events", rows.with_columns(t=ROWS + pl.col("id").hash(2).mod(pending).cast(int)))
    queries = []
    for latest in (False, True):
        for name, frame in fitted.sql_tables("timed", latest=latest).items():
            database.load(name, frame)
        query = fitted.to_sql("events", database.dialect, ["id"], tables="timed", latest=latest)
        queries.append(partial(_store, database, query))
    compare(
        f"{type(database).__name__}, 1M rows in time, {levels:,} levels, {pending:,} labels due",
        {"": queries[0]},
        {"the latest state": queries[1]},
    )


def _items(database):
    rows = _rows(LEVELS).with_columns(x=pl.format("{}|tag_{}", "x", pl.col("x").hash() % 50))
    fitted = catenc.fit(rows, catenc.Target(catenc.Items("x", separator="|")), target="y")
    for name, frame in {"events": rows, **fitted.sql_tables("encoding")}.items():
        database.load(name, frame)
    query = fitted.to_sql("events", database.dialect, keep=["id"], tables="encoding")
    compare(
        f"{type(database).__name__}, 1M rows of two items, from 100,000 texts",
        {"": partial(_store, database, query)},
        {"a bare join": partial(_store, database, BY_HAND)},
    )


def run():
    rows = _rows(LEVELS)
    fitted, rows = catenc.fit(rows, catenc.Target("x"), target="y"), rows.drop("y")
    with ExitStack() as stack:
        databases = [DuckDB(), SQLite()]
        if postgres_programs():
            databases.append(PostgreSQL(stack.enter_context(postgres_server())))
        for database in databases:
            stack.callback(database.connection.close)
            for name, frame in {"events": rows, **fitted.sql_tables("encoding")}.items():
                database.load(name, frame)
            for where, tables in {"the query": None, "a table": "encoding"}.items():
                query = fitted.to_sql("events", database.dialect, keep=["id"], tables=tables)
                compare(
                    f"{type(database).__name__}, 1M rows against 100,000 levels in {where}",
                    {"": partial(_store, database, query)},
                    {"a bare join": partial(_store, database, BY_HAND)},
                )
            for levels in (3, LEVELS):
                _in_time(database, levels)
            if database.dialect != "sqlite":
                _items(database)
