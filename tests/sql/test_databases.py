"""On real databases, the query gives each row once, with the values of `transform`."""

import re
from datetime import date
from decimal import Decimal
from functools import cache

import polars as pl
import pytest

import polars_catenc as catenc
from tests.core.samples import same
from tests.core.test_fitted import FRAME, NEW, TABULAR, WITH_OPTIONS
from tests.sql.databases import DuckDB

ENCODERS = [*TABULAR, *WITH_OPTIONS, catenc.Count(("x", "z"), dtype=pl.Float32)]
ENCODERS += [catenc.OneHot("z", dtype=pl.Boolean), catenc.Ordinal(unseen_code=-1)]
ENCODERS += [catenc.Joint(["x", "z", "group", ("x", "z")]), catenc.Relative("x", of="time")]
AWKWARD = ["'", "\\", "\\'", "');--", '"', "`", "\n", "a\r\n b", "?", "%s", ":x", "$1", "${a}", ""]
AWKWARD += ["__SQLGLOT__LB__", "é", "e\u0301", "a", "a ", "A", "0", "/*", "🙂", None]


@cache
def fitted_sample(number):
    return catenc.fit(FRAME, ENCODERS[number], target="y")


def numbered(x):
    return pl.DataFrame({"id": range(len(x)), "x": x})


def agree(database, fitted, frame, **options):
    expected = fitted.transform(frame)
    same(database.transform(fitted, frame, **options).cast(expected.schema), expected)


@pytest.mark.parametrize("number", range(len(ENCODERS)), ids=map(repr, ENCODERS))
def test_every_encoder(database, number):
    agree(database, fitted_sample(number), NEW)


def test_look_up_tables_give_the_same_from_a_short_query(database):
    encoders = [
        catenc.Target(["x", ("x", "z")], parents={"x": ["z", "fold"]}),
        catenc.OneHot("group", missing="null"),
        catenc.WOE("time", max_unique=4),
    ]
    fitted = catenc.fit(FRAME, encoders, target="y")
    agree(database, fitted, NEW, tables='my "levels"')
    assert "x3" not in fitted.to_sql("events", database.dialect, keep=[], tables="levels")


@pytest.mark.parametrize("tables", [None, "levels"])
def test_text_stays_text(database, tables):
    name = "a\"; DROP TABLE t; --\\'\n"
    frame = numbered(AWKWARD).rename({"x": name})
    fitted = catenc.fit(frame, [catenc.Ordinal(name), catenc.Count(name, suffix="'")])
    agree(database, fitted, frame, name=name, tables=tables)


def test_a_level_may_hold_nul(database):
    fitted = catenc.fit(frame := numbered(["a", "ab", "a\0b"]), catenc.Ordinal())
    agree(database, fitted, frame.head(2 if database.dialect == "postgres" else 3))


def test_backslashes_do_not_depend_on_a_setting(postgres):
    frame = numbered(AWKWARD)
    with postgres.connection.transaction(force_rollback=True):
        postgres.execute("SET LOCAL standard_conforming_strings = off")
        agree(postgres, catenc.fit(frame, catenc.Ordinal()), frame)


@pytest.mark.parametrize("tables", [None, "levels"])
def test_every_type_of_key(database, tables):
    frame = pl.DataFrame(
        {
            "id": range(8),
            "day": [date(1970, 1, 1), date(2020, 2, 29), None, date(1, 1, 1)] * 2,
            "flag": [True, False, None, True] * 2,
            "size": [0.1, -0.0, 1e-7, float("inf"), float("nan"), None, -3.0, 1e22],
            "code": [0, None, -1, 2**63 - 1, 2**63 - 2, 0, 5, 6],
            "price": pl.Series(["0", "0.1", None, "-12.25"] * 2).cast(pl.Decimal(9, 2)),
            "blank": [None] * 8,
        }
    )
    columns = [*frame.columns[1:], ("day", "flag", "size", "code")]
    new = frame.with_columns(blank=pl.when(id=0).then(pl.lit("")))
    for train in (frame, frame.tail(2), frame.clear()):
        agree(database, catenc.fit(train, catenc.Ordinal(columns)), new, tables=tables)


@pytest.mark.parametrize("cut", ["width", "quantile"])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
@pytest.mark.parametrize("most", [3, 6, 100])
def test_bins(database, cut, dtype, most):
    x = [tenths / 10 for tenths in range(-6, 25)]
    new = numbered(pl.Series([*x, -1e9, float("inf"), float("nan"), None], dtype=dtype))
    for train in (new, new.head(len(x))):
        agree(database, catenc.fit(train, catenc.Ordinal("x", max_unique=most, cut=cut)), new)


def test_a_collation_does_not_multiply_rows(database):
    if database.dialect == "postgres":
        options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        database.execute(f"CREATE COLLATION IF NOT EXISTS nocase ({options})")
    frame = numbered(["Rome", "ROME", "rome", None])
    fitted = catenc.fit(frame.filter(pl.col("id") != 2), catenc.Ordinal())
    agree(database, fitted, frame, x="TEXT COLLATE nocase")


def test_an_enum_is_text(database):
    if database.dialect != "sqlite":
        database.execute("CREATE TYPE city AS ENUM ('Rome', 'Oslo')")
    frame = numbered(["Rome", "Oslo"])
    agree(database, catenc.fit(frame.head(1), catenc.Ordinal()), frame, x="city")


def test_numbers_match_by_value(database):
    fitted = catenc.fit(numbered([0, 7, 2**53, 2**53 + 1, None]), catenc.Ordinal("x"))
    agree(database, fitted, numbered([7.0, 7.2, 0.4, 2.0**53, 1e300, float("nan"), None]))
    agree(
        database,
        catenc.fit(numbered([2**60, -(2**63)]), catenc.Ordinal("x")),
        numbered([2.0**60, -(2.0**63)]),
    )
    agree(database, catenc.fit(numbered([7.0, 7.5]), catenc.Ordinal("x")), numbered([7, 8]))


def test_long_decimals_stay_apart_or_are_refused(database):
    frame = numbered([Decimal("0.1"), Decimal("0.10000000000000000001")])
    fitted = catenc.fit(frame, catenc.Ordinal("x"))
    if database.dialect == "sqlite":
        with pytest.raises(catenc.CatencError, match="'x', which are too long"):
            database.transform(fitted, frame)
    else:
        agree(database, fitted, frame)
        agree(database, fitted, numbered([0.1, 0.2]))


def test_the_wrong_type_is_an_error(database):
    text, numbers = numbered(["007", "7"]), numbered([7, 8])
    with pytest.raises(database.error, match="The column x held text in training"):
        database.transform(catenc.fit(text, catenc.Ordinal("x")), numbers)
    with pytest.raises(database.error, match=r"held numbers|VARCHAR|text \+ integer"):
        database.transform(catenc.fit(numbers, catenc.Ordinal("x")), text)


def test_a_constant_in_a_view_is_no_error(database):
    fitted = catenc.fit(numbered(["a", "b"]), catenc.Ordinal())
    database.execute("CREATE VIEW constant AS SELECT CAST('b' AS TEXT) AS x")
    assert database.query(fitted.to_sql("constant", database.dialect, keep=[])).rows() == [(1,)]


@cache
def many_keys():
    columns = {f"x{i}": [f"a{i % (row + 2)}" for row in range(5)] for i in range(85)}
    frame = pl.DataFrame({"id": range(5), **columns})
    encoders = [catenc.Count(), catenc.OneHot("x1", suffix="_is")]
    return catenc.fit(frame.head(4), encoders), frame


def test_more_keys_than_one_select_can_join(database):
    agree(database, *many_keys())


def test_duckdb_passes_every_column_on():
    for fitted, frame in (many_keys(), (catenc.fit(FRAME, catenc.OneHot()), NEW)):
        (database := DuckDB()).load("events", frame)
        result = database.query(fitted.to_sql(("main", "events"))).sort("id")
        same(result, fitted.transform(frame), check_dtypes=False, check_column_order=False)


@pytest.mark.parametrize("tables", [None, "levels"])
def test_joins_are_hashed_or_indexed(database, tables):
    frame = pl.select(id=pl.int_range(500)).with_columns(
        x=pl.when(pl.col("id") > 0).then(pl.col("id").cast(str)),
        code=pl.when(pl.col("id") > 1).then("id"),
    )
    fitted = catenc.fit(frame, catenc.Count(["x", "code", ("x", "code")]))
    database.transform(fitted, frame, tables=tables)
    explain, quick = {
        "duckdb": ("EXPLAIN (FORMAT json)", "HASH_JOIN"),
        "sqlite": ("EXPLAIN QUERY PLAN", "USING AUTOMATIC"),
        "postgres": ("EXPLAIN", "(Hash|Merge) Cond"),
    }[database.dialect]
    query = fitted.to_sql("events", database.dialect, keep=[], tables=tables)
    assert len(re.findall(quick, str(database.execute(f"{explain} {query}").fetchall()))) == 3


@pytest.mark.parametrize("tables", [None, "levels"])
@pytest.mark.parametrize("dtype", [pl.String, pl.Int64, pl.Float64])
def test_postgres_expects_no_more_rows_than_go_in(postgres, dtype, tables):
    """Else it sorts the rows for each join."""
    frame = numbered(pl.int_range(1_000, eager=True).cast(dtype))
    fitted = catenc.fit(frame, catenc.Count("x"))
    postgres.transform(fitted, frame, tables=tables)
    query = fitted.to_sql("events", "postgres", keep=[], tables=tables)
    assert " rows=1000 " in postgres.execute(f"EXPLAIN {query}").fetchone()[0]


@pytest.mark.parametrize("stale", ["x_n", "X_N"])
def test_a_stale_column_cannot_hide_an_output(stale):
    frame, database = numbered(["a", "b"]), DuckDB()
    query = catenc.fit(frame, catenc.Count("x", suffix="_n")).to_sql("events")
    database.load("events", frame)
    database.execute(f"CREATE VIEW encoded AS {query}")
    assert database.query("SELECT x_n FROM encoded").rows() == [(1,), (1,)]
    database.load("events", frame.with_columns(pl.lit(5.0).alias(stale)))
    with pytest.raises(database.error, match=f"already has a column.*{stale}"):
        database.query(f"SELECT x_n FROM ({query})")


def test_stages_leave_the_users_columns_alone(database):
    fitted, frame = many_keys()
    agree(database, fitted, frame.with_columns(catenc_0=pl.col("id") + 77))


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP", "JSONB", "BYTEA"])
def test_postgres_takes_no_other_type_for_text(postgres, kind):
    frame = numbered(['"a"' if kind == "JSONB" else "2020-01-01"])
    with pytest.raises(postgres.error, match="held text in training"):
        postgres.transform(catenc.fit(frame, catenc.Ordinal("x")), frame, x=kind)


@pytest.mark.parametrize("kind", ["UUID", "VARCHAR(40)", "CHAR(40)"])
def test_other_types_of_text_are_text(postgres, kind):
    frame = numbered(["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"])
    agree(postgres, catenc.fit(frame, catenc.Ordinal("x")), frame, x=kind)


@pytest.mark.parametrize(
    ("trained", "given"), [(1, date(2020, 1, 1)), (True, "t"), (date(2020, 1, 1), "2020-01-01")]
)
def test_duckdb_converts_no_wrong_type(trained, given):
    with pytest.raises(DuckDB.error, match=r"in training|\(DATE, "):
        DuckDB().transform(catenc.fit(numbered([trained]), catenc.Ordinal("x")), numbered([given]))


@pytest.mark.parametrize("step", [0.01, 100.0])
def test_the_ends_of_the_floats_fall_in_bins(database, step):
    fitted = catenc.fit(numbered([i * step for i in range(20)]), catenc.Ordinal("x", max_unique=4))
    agree(database, fitted, numbered([1.7e308, -1.7e308, 5e-324, -5e-324]))
