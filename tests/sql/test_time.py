"""After `PointInTime`, the query gives `transform`'s values at each row's own time."""

import math
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from itertools import product

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_catenc as catenc
from polars_catenc.encoders.base import Shrinkage
from polars_catenc.engine import Program
from polars_catenc.fitted.sql.arithmetic import calculation
from polars_catenc.fitted.sql.dialects import DIALECTS
from polars_catenc.fitted.sql.stages import Stage, chained
from tests.core.samples import RUNNING, same
from tests.core.test_time import ENCODERS, SCHEMES, events
from tests.sql.databases import DuckDB

TRAIN = events(75).with_columns(good=pl.col("y") > 4, kind=(pl.col("t") % 3).cast(str))
LAST = TRAIN["t"].max()
GAPS = [60, 790, 1_070, 1_100, 2_120, 2_148, 2_790, 3_700, 7_480, 7_520, 19_900, 53_600, 10**6]
FEW = [catenc.MEstimate("x", suffix="_rate"), catenc.Recency("x", suffix="_ago")]


def rows_at(times):
    """Each time with each level, an unseen one and a missing one."""
    levels = pl.DataFrame({"x": [*"012345678", "new", None], "z": [*"pqrpqrp", None, "s", *"pq"]})
    return (
        pl.DataFrame({"t": times}).join(levels, how="cross").with_columns(id=pl.int_range(pl.len()))
    )


NEW = rows_at([None, 0, *range(LAST - 1, LAST + 14), *(LAST + gap for gap in GAPS)])


def agree(database, fitted, frame, **options):
    """In all but the time itself, which SQLite gives back as text."""
    expected = fitted.transform(frame).drop("t", strict=False)
    found = database.transform(fitted, frame, **options).drop("t", strict=False)
    assert_frame_equal(found.cast(expected.schema), expected, rel_tol=1e-7, abs_tol=1e-12)


@cache
def fitted_under(scheme):
    return catenc.fit(TRAIN, ENCODERS, target="y", folds=scheme, weight="w")


@pytest.mark.parametrize("scheme", SCHEMES, ids=repr)
def test_serving_equals_training(database, scheme):
    agree(database, fitted_under(scheme), NEW, tables="enc" if scheme.delay else None)


def test_every_formula_that_runs_in_time(database):
    encoders = [
        replace(encoder, columns="x", suffix=f"_{i}")
        for i, encoder in enumerate(RUNNING)
        if encoder.draws_per is None and not encoder.clean_text
    ]
    agree(database, catenc.fit(TRAIN, encoders, target="good", folds=SCHEMES[2]), NEW)


def test_policies_types_bins_and_classes(database):
    encoders = [
        catenc.MEstimate("x", parents={"x": "z"}, unseen=a, missing=b, suffix=f"_{a}_{b}")
        for a, b in product(["prior", "null"], ["prior", "null"])
    ]
    encoders += [
        catenc.Count("x", suffix="_n", dtype=pl.Int16, unseen="null"),
        catenc.Count("z", suffix="_any", dtype=pl.Boolean),
        catenc.Count("t", suffix="_bin", max_unique=3),
    ]
    scheme = catenc.PointInTime("t", known_at="settled")
    agree(database, catenc.fit(TRAIN, encoders, target=["kind", "y"], folds=scheme), NEW)


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_a_history_with_next_to_nothing(database, rows):
    train = TRAIN.head(rows).with_columns(settled=pl.when(pl.col("x") == "never").then("t"))
    agree(database, catenc.fit(train, FEW, target="y", folds=SCHEMES[2]), NEW)


@pytest.mark.parametrize("tables", [None, "enc"])
def test_the_latest_state_needs_no_time(database, tables):
    agree(database, fitted_under(SCHEMES[2]), NEW.drop("t"), tables=tables, latest=True)


def test_duckdb_passes_every_column_on():
    (database := DuckDB()).load("events", NEW)
    expected = (fitted := fitted_under(SCHEMES[2])).transform(NEW)
    same(database.query(fitted.to_sql("events")).sort("id").cast(expected.schema), expected)


@pytest.mark.parametrize(("pending", "tables"), [(16, None), (17, None), (300, "enc")])
def test_many_pending_labels(database, pending, tables):
    train = events(pending).with_columns(t=0, settled=pl.int_range(pl.len()) * 2)
    fitted = catenc.fit(train, FEW[0], target="y", folds=SCHEMES[2])
    new = pl.select(id=pl.int_range(2 * pending + 3)).with_columns(
        t="id", x=(pl.col("id") % 9).cast(str)
    )
    agree(database, fitted, new, tables=tables)


@pytest.mark.parametrize("start", [-LAST - 3, 2**60])
def test_integers_are_not_rounded(database, start):
    train = TRAIN.with_columns(pl.col("t", "settled") + start)
    fitted = catenc.fit(train, FEW, target="y", folds=SCHEMES[2])
    agree(database, fitted, NEW.with_columns(pl.col("t") + start))


@pytest.mark.parametrize("scale", [1, 0.1])
def test_fractions_meet_integers(database, scale):
    train = TRAIN.with_columns(pl.col("t") * scale)
    scheme = catenc.PointInTime("t", delay=4 * scale, half_life=3)
    fitted = catenc.fit(train, FEW, target="y", folds=scheme)
    times = [(LAST + i / 2) * scale for i in range(-2, 12)]
    for dtype in (pl.Float64, pl.Float32):
        odd = [math.nan, math.inf, -math.inf, 1e30, -1e30]
        agree(database, fitted, rows_at(pl.Series([*times, *odd], dtype=dtype)))
    agree(database, fitted, rows_at(range(45)))


def as_times(frame, start, unit):
    names = [name for name in ("t", "settled") if name in frame]
    tick = {"ns": "nanoseconds", "us": "microseconds", "ms": "hours"}[unit]
    origin = pl.lit(start).dt.cast_time_unit(unit)
    return frame.with_columns(
        **{n: origin + pl.duration(**{tick: n}, time_unit=unit) for n in names}
    )


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        (datetime(2026, 3, 27, 9, tzinfo=UTC), "ms"),
        (datetime(2026, 3, 27, 9, tzinfo=UTC), "ns"),
        (datetime(1969, 5, 5), "us"),
        (datetime(1969, 5, 5), "ns"),
    ],
)
def test_zones_and_units(database, start, unit):
    scheme = catenc.PointInTime("t", known_at="settled", half_life="7h" if unit == "ms" else "9us")
    fitted = catenc.fit(as_times(TRAIN, start, unit), FEW, target="y", folds=scheme)
    new, declared = as_times(NEW, start, unit), {}
    if unit == "ns" and database.dialect == "duckdb" and not start.tzinfo:
        declared = {"t": "TIMESTAMP_NS"}
    elif unit == "ns" and database.dialect != "sqlite":
        new = new.with_columns(pl.col("t").dt.cast_time_unit("us"))
    if start.tzinfo:
        new = new.with_columns(pl.col("t").dt.convert_time_zone("Europe/Rome"))
    if database.dialect != "sqlite":
        database.execute("SET TimeZone = 'Asia/Kolkata'")
    agree(database, fitted, new, **declared)


def test_a_date_is_its_midnight_and_a_zone_must_match(database):
    start, scheme = datetime(2026, 3, 27), catenc.PointInTime("t", delay="2d", half_life="1d")
    fitted = catenc.fit(as_times(TRAIN, start, "ms"), FEW, target="y", folds=scheme)
    days = rows_at([start.date().replace(day=day) for day in range(27, 32)])
    agree(database, fitted, days)
    with pytest.raises(database.error, match="t held times without a zone"):
        database.transform(fitted, as_times(NEW, start.replace(tzinfo=UTC), "ms"))
    with pytest.raises(database.error, match=r"t held times|epoch_us|bigint \+ interval"):
        database.transform(fitted, NEW)


def test_arithmetic_at_the_limits_of_floats(database):
    sizes = [5e-324, 1e-200, 1e-40, 0.3, 1.0, 2.0, 800.0, 1e200, 1e300, math.inf]
    numbers = [0.0, *sizes, *(-size for size in sizes)]
    frame = pl.DataFrame(list(product(numbers, numbers)), ["a", "b"], orient="row")
    frame = frame.with_columns(id=pl.int_range(pl.len()))
    a, b = pl.col("a"), pl.col("b")
    formulas = [a * b, a / b, a / (b - b), (a / b).clip(0.0, 5.0).fill_nan(7.0), a.exp(), a.log()]
    formulas += [a.sqrt(), pl.lit(0.5).pow(a), a.cast(pl.Float32), -(a - b), (a > b) * a.abs()]
    outputs = {f"v{i}": formula for i, formula in enumerate(formulas)}
    dialect = DIALECTS[database.dialect]
    columns = {name: dialect.column(name, "src") for name in frame.columns}
    stages, values = calculation(dialect, Program(["a", "b"], [outputs]), columns, "step")
    last = Stage({"id": columns["id"], **dict(zip(outputs, values, strict=True))})
    database.load("numbers", frame)
    found = database.query(chained(dialect, ["numbers"], [*stages, last], None).sql(dialect.name))
    expected = frame.select(**outputs).cast(pl.Float64).fill_nan(None)
    assert_frame_equal(found.sort("id").drop("id"), expected, rel_tol=1e-12, abs_tol=1e-322)


@dataclass(frozen=True, repr=False)
class Wave(Shrinkage):
    def prior_share(self, level, learned):
        return level.weight.sin().abs()


def test_what_cannot_run_in_time_is_named():
    for encoder, dialect, message in (
        (Wave("x"), "duckdb", r"cannot express Wave\(\) on 'x': as of each row's time"),
        (FEW[0], "spark", "spark cannot express values as of each row's time"),
    ):
        fitted = catenc.fit(TRAIN, encoder, target="y", folds=SCHEMES[2])
        with pytest.raises(catenc.CatencError, match=f"{message}.*latest=True"):
            fitted.to_sql("events", dialect, keep=[])
        assert "JOIN" in fitted.to_sql("events", dialect, keep=[], latest=True)
