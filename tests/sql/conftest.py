import pytest

from tests.sql.databases import DuckDB, PostgreSQL, SQLite, postgres_programs, postgres_server


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs():
        pytest.skip("PostgreSQL's server is not installed; on Debian, `apt install postgresql`")
    with postgres_server() as folder:
        database = PostgreSQL(folder)
        yield database
        database.connection.close()


@pytest.fixture(scope="session", params=["duckdb", "sqlite", "postgres"])
def database(request):
    if request.param == "postgres":
        yield request.getfixturevalue("postgres")
    else:
        database = DuckDB() if request.param == "duckdb" else SQLite()
        yield database
        database.connection.close()
