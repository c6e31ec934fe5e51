"""The items of a text or a list give `transform`'s values, and other tokens are refused."""

from itertools import product

import polars as pl
import pytest

import polars_catenc as catenc
from tests.sql.test_databases import AWKWARD, agree

ITEMS = [*(x for x in AWKWARD if x), "B", "b"]
LISTS = [*([a, b, a] for a, b in zip(ITEMS, ITEMS[3:], strict=False)), [], None, [None], ["", None]]
NEW = [*LISTS, ["new"], ["new", "a"], ["a", "A"], ["\u3000a\x85", " ", "\x1fa", "a|"], ["NULL"]]


def frames(separator):
    for lists in (LISTS, NEW):
        frame = pl.DataFrame({"id": range(len(lists)), "x": lists})
        yield frame.with_columns(pl.col("x").list.join(separator)) if separator else frame


@pytest.fixture
def splitting(database):
    if database.dialect == "sqlite":
        pytest.skip("SQLite has no lists")
    return database


@pytest.mark.parametrize(("separator", "tables"), [("|", None), ("\\'", "enc"), (None, None)])
def test_items(splitting, separator, tables):
    key, (train, new) = catenc.Items("x", separator=separator), frames(separator)
    encoders = [
        catenc.Target(key, suffix="_t", stats=["mean", "var"], dtype=pl.Float32),
        catenc.Count(key, suffix="_n", reduce=["sum", "mean"]),
        catenc.OneHot(key, suffix="_is", max_levels=3, dtype=pl.Boolean),
    ]
    for unseen, missing in product(["prior", "null"], ["level", "prior", "null"]):
        options = {"unseen": unseen, "missing": missing, "suffix": f"_{unseen}_{missing}"}
        encoders.append(catenc.MEstimate(key, reduce=["sum", "min"], **options))
        encoders.append(catenc.OneHot(key, levels=["a", "'", "%s"], **options))
    fitted = catenc.fit(train.with_columns(y=pl.col("id") ** 0.5), encoders, target="y")
    agree(splitting, fitted, new, tables=tables)


def test_a_collation_merges_no_items(splitting):
    if splitting.dialect == "postgres":
        options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        splitting.execute(f"CREATE COLLATION IF NOT EXISTS nocase ({options})")
    frame = pl.DataFrame({"id": range(4), "x": ["a|A", "a|a", "A|A", "a"]})
    fitted = catenc.fit(frame, catenc.Count(catenc.Items("x", separator="|"), reduce="sum"))
    agree(splitting, fitted, frame, x="TEXT COLLATE nocase")


def test_text_is_no_list(splitting):
    fitted = catenc.fit(next(frames(None)), catenc.Count("x"))
    with pytest.raises(splitting.error, match=r"held lists of text|array_cat"):
        splitting.transform(fitted, next(frames("|")))


@pytest.mark.parametrize(
    ("encoder", "dialect"),
    [
        (catenc.Count(catenc.Words("x")), "duckdb"),
        (catenc.Count(catenc.Items("x", separator="|"), clean_text=True), "duckdb"),
        (catenc.Hash(catenc.Items("x", separator="|")), "duckdb"),
        (catenc.Count(catenc.Items("x", separator="|")), "sqlite"),
        (catenc.Recency(catenc.Items("x", separator="|")), "duckdb"),
    ],
)
def test_other_tokens_are_refused_by_name(encoder, dialect):
    folds = catenc.PointInTime("id") if encoder.name == "Recency" else ...
    fitted = catenc.fit(next(frames("|")), encoder, folds=folds)
    with pytest.raises(catenc.CatencError, match=f"cannot express {encoder.name}.* on 'x"):
        fitted.to_sql("events", dialect, keep=[])
