"""DuckDB, SQLite and a PostgreSQL server of the tests' own, behind one interface."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import duckdb
import polars as pl
import psycopg

TYPES = {
    pl.String: "TEXT",
    pl.Int64: "BIGINT",
    pl.Float32: "FLOAT4",
    pl.Float64: "DOUBLE PRECISION",
    pl.Boolean: "BOOLEAN",
    pl.Date: "DATE",
}


def sql_type(dtype):
    if dtype == pl.List:
        return f"{sql_type(dtype.inner)}[]"
    if dtype == pl.Datetime:
        return "TIMESTAMPTZ" if dtype.time_zone else "TIMESTAMP"
    return f"DECIMAL(38, {dtype.scale})" if dtype.is_decimal() else TYPES[dtype]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self, connection):
        self.connection, self.execute = connection, connection.execute

    def load(self, name, frame, **declared):
        """`declared` gives some columns another SQL type."""
        types = {column: sql_type(dtype) for column, dtype in frame.schema.items()}
        columns = (f"{quoted(column)} {kind}" for column, kind in (types | declared).items())
        self.execute(f"DROP TABLE IF EXISTS {quoted(name)}")
        self.execute(f"CREATE TABLE {quoted(name)} ({', '.join(columns)})")
        self.insert(quoted(name), frame)

    def query(self, text):
        cursor = self.execute(text)
        names = [column[0] for column in cursor.description]
        return pl.DataFrame(cursor.fetchall(), names, orient="row", infer_schema_length=None)

    def transform(self, fitted, frame, name="events", tables=None, latest=False, **declared):
        """What the query gives for `frame`, in the order of `id`."""
        self.load(name, frame, **declared)
        for table, levels in (fitted.sql_tables(tables, latest=latest) if tables else {}).items():
            self.load(table, levels)
        query = fitted.to_sql(name, self.dialect, keep=frame.columns, tables=tables, latest=latest)
        return self.query(query).sort("id")


class DuckDB(Database):
    dialect, error = "duckdb", duckdb.Error

    def __init__(self):
        super().__init__(duckdb.connect())

    def insert(self, table, frame):
        self.connection.from_arrow(frame.to_arrow()).query(
            "given", f"INSERT INTO {table} FROM given"
        )


class SQLite(Database):
    dialect, error = "sqlite", sqlite3.Error

    def __init__(self):
        super().__init__(sqlite3.connect(":memory:"))

    def insert(self, table, frame):
        rows = frame.with_columns(
            (pl.selectors.temporal() | pl.selectors.decimal()).cast(str)
        ).rows()
        marks = ", ".join("?" * frame.width)
        self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)


class PostgreSQL(Database):
    dialect, error = "postgres", psycopg.Error

    def __init__(self, socket_folder):
        with _without_settings():
            options = {"port": 5432, "user": "tests", "dbname": "postgres", "autocommit": True}
            super().__init__(psycopg.connect(host=socket_folder, **options))

    def insert(self, table, frame):
        item = pl.element().str.replace_all(r'["\\]', r"\$0")
        items = pl.selectors.list().list.eval(('"' + item + '"').fill_null("NULL")).list.join(",")
        frame = frame.with_columns(("{" + items + "}").name.keep())
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
            copy.write(frame.write_csv(include_header=False))
        self.execute(f"ANALYZE {table}")


def _without_settings():
    """Variables such as PGHOSTADDR would lead to another server."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    return mock.patch.dict(os.environ, others, clear=True)


def postgres_programs():
    """The folder of the server's programs, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


@contextmanager
def postgres_server():
    """Gives the private folder that holds its socket. It listens on no port."""
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [postgres_programs() / program, "-D", "data", *arguments]
            with _without_settings():
                subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.PIPE)

        if user:
            shutil.chown(folder, user)
        run("initdb", "-U", "tests", "--auth=trust", "--no-sync", "--no-locale", "-E", "UTF8")
        settings = f"-k {folder} -c listen_addresses= -c fsync=off"
        run("pg_ctl", "start", "--wait", "-l", "log", "-o", settings)
        try:
            yield folder
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")
