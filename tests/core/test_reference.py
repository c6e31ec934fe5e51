"""The plans agree with a naive reference on generated frames."""

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import polars_catenc as catenc
from tests.core import reference
from tests.core.reference import Row
from tests.core.samples import sample

quick = settings(
    max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
NAMES = ["*", "^a.*$", "", "a b", "row", "row 0", "fold 0", "cell", "column 1", "é'\"", "level 0"]
rows = st.builds(
    Row,
    level=st.sampled_from([None, "", "a", "b", "c", "null"]),
    y=st.sampled_from([None, float("nan"), 0.0, 1.0, 2.5, -7.0, 40.0]),
    w=st.sampled_from([0.0, 0.25, 1.0, 3.0]),
    parent=st.sampled_from([None, "p", "q"]),
)
tables = st.lists(st.tuples(rows, st.integers(0, 4)), max_size=30)
smoothings = st.sampled_from(["auto", "auto", 0, 2.5, catenc.Sigmoid(2, 1)])


def frame_of(table, names):
    dtypes = [pl.String, pl.Float64, pl.Float64, pl.String, pl.Int64]
    schema = dict(zip(names, dtypes, strict=False))
    return pl.DataFrame([(*row, extra) for row, extra in table], schema, orient="row")


@quick
@given(tables, st.permutations(NAMES), smoothings, st.booleans(), st.booleans(), st.integers(1, 3))
def test_out_of_fold(as_file, table, names, smoothing, weighted, parents, min_count):
    x, y, w, parent, fold = names[:5]
    frame = frame_of(table, names)
    table = [(row if weighted else row._replace(w=1.0), own) for row, own in table]
    expected = [
        reference.value(row, [r for r, f in table if f != own], smoothing, min_count, parents)
        for row, own in table
    ]
    encoder = catenc.Target(
        x,
        smoothing=smoothing,
        parents={x: parent} if parents else None,
        min_count=min_count if min_count > 1 else None,
    )
    options = {"target": y, "folds": fold, "weight": w if weighted else None}
    results = [catenc.fit_encode(frame, encoder, **options)[0]]
    for lazy in (frame.lazy(), as_file(frame)):
        plan = catenc.encode(lazy, encoder, **options)
        results += [plan.collect(engine=engine) for engine in ("in-memory", "streaming")]
    for result in results:
        assert result.columns == frame.columns
        assert result.to_series(0).to_list() == pytest.approx(expected, abs=1e-7)


@quick
@given(tables, tables, smoothings, st.sampled_from([0, 1]), st.sampled_from([None, 1.5]))
def test_point_in_time(table, new, smoothing, delay, half_life):
    def expected(asking):
        return [
            reference.value(
                row,
                [
                    r._replace(w=r.w * (0.5 ** ((now - then) / half_life) if half_life else 1))
                    for r, then in table
                    if then + delay < now
                ],
                smoothing,
            )
            for row, now in asking
        ]

    names = ["x", "y", "w", "parent", "time"]
    train = frame_of(table, names).lazy()
    scheme = catenc.PointInTime("time", delay=delay, half_life=half_life)
    options = {"target": "y", "weight": "w", "folds": scheme, "smoothing": smoothing}
    own = train.catenc.target_encode("x", **options).collect()
    assert own["x"].to_list() == pytest.approx(expected(table), abs=1e-6)
    later = frame_of(new, names).select("x", "time")
    later = later.catenc.target_encode("x", fit_on=train, **options)
    assert later["x"].to_list() == pytest.approx(expected(new), abs=1e-6)


@quick
@given(tables, tables, smoothings, st.booleans())
def test_new_rows(table, new, smoothing, parents):
    names = ["x", "y", "w", "parent", "other"]
    train, batch = frame_of(table, names), frame_of(new, names).select("x", "parent")
    encoder = catenc.Target("x", smoothing=smoothing, parents={"x": "parent"} if parents else None)
    visible = [row for row, _ in table]
    expected = [reference.value(row, visible, smoothing, parents=parents) for row, _ in new]
    lazy = catenc.encode(batch.lazy(), encoder, target="y", weight="w", fit_on=train).collect()
    fitted = catenc.fit(train, encoder, target="y", weight="w")
    one_by_one = [fitted.transform_row(row)["x"] for row in batch.iter_rows(named=True)]
    for values in (lazy["x"].to_list(), fitted.transform(batch)["x"].to_list(), one_by_one):
        assert values == pytest.approx(expected, abs=1e-7)


def test_out_of_fold_quantiles():
    frame = sample().with_columns(y=pl.when(pl.col("id") % 9 > 0).then(pl.col("time") ** 2))
    encoded = frame.catenc.quantile_encode("x", target="y", folds="fold", quantile=0.3, m=2)
    for row, value in zip(frame.iter_rows(named=True), encoded["x"], strict=True):
        others = frame.filter(pl.col("fold") != row["fold"]).drop_nulls("y")
        own = others.filter(pl.col("x").eq_missing(row["x"]))["y"]
        total = len(own) * np.quantile(own, 0.3) if len(own) else 0
        assert value == pytest.approx((total + 2 * np.quantile(others["y"], 0.3)) / (len(own) + 2))


@pytest.mark.parametrize("folds", ["fold", catenc.PointInTime("time"), None])
def test_a_large_mean_does_not_cancel(as_file, folds):
    frame = sample()
    plain = frame.catenc.target_encode("x", target="y", folds=folds)["x"]
    lifted = frame.with_columns(pl.col("y") + 1e9)
    for lazy in (lifted.lazy(), as_file(lifted)):
        values = lazy.catenc.target_encode("x", target="y", folds=folds).collect()["x"] - 1e9
        assert values.to_list() == pytest.approx(plain.to_list(), abs=1e-6)
