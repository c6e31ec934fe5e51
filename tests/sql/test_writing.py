"""Every dialect's query parses with its text intact, and what cannot be written is named."""

import subprocess
import sys
from typing import get_args

import polars as pl
import pytest
import sqlglot
from sqlglot import exp

import polars_catenc as catenc
from polars_catenc.fitted.sql import DialectName
from tests.core.test_fitted import FRAME
from tests.sql.test_databases import AWKWARD


def spelt(node):
    """The text of a literal, or of literals and characters joined by ||."""
    if isinstance(node, exp.DPipe):
        return spelt(node.left) + spelt(node.right)
    return chr(node.expressions[0].to_py()) if isinstance(node, exp.Chr) else node.this


@pytest.mark.parametrize("dialect", get_args(DialectName))
def test_levels_and_names_are_read_back(dialect):
    levels, table = AWKWARD[:-1], "a`b\"c\\'; --"
    fitted = catenc.fit(pl.DataFrame({"x y": levels}), catenc.Count())
    (query,) = sqlglot.parse(fitted.to_sql(table, dialect, keep=[]), dialect=dialect)
    rows = [row.expressions[0] for row in query.find_all(exp.Tuple, exp.Struct)]
    found = [spelt(x.expression if isinstance(x, exp.PropertyEQ) else x) for x in rows]
    assert sorted(found) == sorted(levels)
    assert (query.named_selects, query.find(exp.Table).name) == (["x y"], table)


@pytest.mark.parametrize("tables", [None, ("models", "levels")])
@pytest.mark.parametrize("dialect", ["spark", "bigquery", "snowflake"])
def test_warehouses_get_plain_equalities(dialect, tables):
    encoders = [
        catenc.Target(["x", ("x", "w")], parents={"x": "z"}),
        catenc.OneHot("fold", missing="null"),
        catenc.WOE("time", max_unique=4),
    ]
    fitted = catenc.fit(FRAME, encoders, target="y")
    text = fitted.to_sql("events", dialect, keep=FRAME.columns, tables=tables)
    query = sqlglot.parse_one(text, dialect=dialect)
    assert query.named_selects == fitted.output_columns(FRAME.columns)
    for on in (join.args["on"] for join in query.args["joins"]):
        assert {type(x) for x in (on.flatten() if isinstance(on, exp.And) else [on])} == {exp.EQ}
    loaded = {table.name for table in query.find_all(exp.Table) if table.db == "models"}
    assert loaded == (set(fitted.sql_tables("levels")) if tables else set())


def test_spark_finds_no_variable_to_substitute():
    fitted = catenc.fit(pl.DataFrame({"x": ["${a}"]}), catenc.Count())
    assert "${" not in fitted.to_sql("events", "spark", keep=[])
    with pytest.raises(catenc.CatencError, match=r"holds '\$\{'"):
        fitted.to_sql("${a}", "spark", keep=[])


@pytest.mark.parametrize(
    "encoder", [catenc.Hash(), catenc.Bayesian(sample=True), catenc.Target(unseen="error")]
)
def test_what_sql_cannot_express_is_named(encoder):
    with pytest.raises(catenc.CatencError, match=f"cannot express {encoder.name}.* on 'x'"):
        catenc.fit(FRAME, encoder, target="y").to_sql("events")


@pytest.mark.parametrize(
    ("levels", "options", "message"),
    [
        (["a"], {"dialect": "oracle"}, "dialect must be one of"),
        (["a"], {"dialect": "postgres", "keep": None}, "List the columns to pass on"),
        (["a"], {"tables": True}, "tables must be a prefix"),
        (["a"], {"table": ""}, "cannot express the name ''"),
        (["a"], {"table": [*"abcd"]}, "one to three parts"),
        (["a", "A"], {}, "ignores letter case"),
        (["é" * 31], {"dialect": "postgres"}, "it keeps 63 bytes"),
        (["0.5"], {"dialect": "bigquery"}, r"'x_0\.5', which holds '\.'"),
        (["a"], {"dialect": "sqlite", "keep": map(str, range(2_000))}, "allows 2,000 columns"),
    ],
)
def test_what_a_database_would_refuse_is_named(levels, options, message):
    fitted = catenc.fit(pl.DataFrame({"x": levels}), catenc.OneHot())
    with pytest.raises(catenc.CatencError, match=message):
        fitted.to_sql(**{"table": "events", "keep": [], **options})


def test_importing_the_package_does_not_load_sqlglot():
    script = "import sys, polars_catenc; assert 'sqlglot' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
