"""On a random target, no output predicts its row's label: in any order, after any query."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold

import polars_catenc as catenc
from polars_catenc.estimators import BayesianTargetEncoder, CatEncoder, TargetEncoder
from tests.core.noise import ORDERS, is_clean, noise
from tests.core.samples import RUNNING, SUPERVISED

SCHEMES = [
    ...,
    catenc.KFold(repeats=2),
    catenc.KFold(stratify=True),
    catenc.KFold(stratify="k"),
    catenc.KFold(stratify="place"),
    catenc.KFold(group="place"),
    catenc.KFold(group="place", stratify=True),
    "fold",
]
TIMELINES = [catenc.Ordered(), catenc.PointInTime("time")]
MEAN = catenc.MEstimate("k", suffix="_value")


def together(encoders):
    return [replace(e, columns="k", suffix=f"_value{i}") for i, e in enumerate(encoders)]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("folds", SCHEMES + TIMELINES, ids=repr)
def test_every_encoder_and_scheme_on_sorted_rows(folds, order):
    # Binning thousands of levels is slow, and has its own test.
    encoders = together(RUNNING if folds in TIMELINES else SUPERVISED[:-2])
    assert is_clean(catenc.encode(noise(20_000, order), encoders, target="y", folds=folds))


@pytest.mark.parametrize("order", ORDERS)
def test_binned_encoders_on_sorted_rows(order):
    encoders = [replace(e, select="highest_p") for e in together(SUPERVISED[-2:])]
    assert is_clean(catenc.encode(noise(1_000, order), encoders, target="y"))
    assert not is_clean(catenc.encode(noise(1_000, order), encoders, target="y", folds=None))


def test_the_test_sees_folds_that_are_dealt_in_turn():
    frame = noise(20_000, "label and key").with_columns(fold=pl.row_index() % 5)
    assert not is_clean(catenc.encode(frame, MEAN, target="y", folds="fold"))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("folds", [*SCHEMES, *TIMELINES, None], ids=repr)
def test_every_shape_of_plan(as_file, folds, order):
    frame, options = noise(20_000, order), {"target": "y", "folds": folds}
    for rows in (frame.lazy(), as_file(frame)):
        assert is_clean(catenc.encode(rows, MEAN, **options)) == (folds is not None)
        assert is_clean(catenc.fit_encode(rows, MEAN, **options)[0]) == (folds is not None)


@pytest.mark.parametrize("order", ORDERS)
def test_the_estimators(order):
    frame = noise(20_000, order)

    def is_honest(estimator, **metadata):
        values = estimator.fit_transform(frame[["k"]], frame["y"], **metadata)[:, 0]
        return is_clean(frame.with_columns(value=values))

    assert is_honest(CatEncoder(catenc.MEstimate()))
    assert is_honest(CatEncoder(catenc.MEstimate()), groups=frame["place"])
    assert is_honest(CatEncoder(catenc.MEstimate(), folds=KFold(shuffle=True, random_state=0)))
    assert is_honest(TargetEncoder(max_unique=None))
    assert is_honest(TargetEncoder(max_unique=None, split=[2, 5]))
    assert is_honest(BayesianTargetEncoder())
    assert not is_honest(BayesianTargetEncoder(folds=None))


def halves(rows):
    return [rows.filter(pl.col("id") % 2 == half) for half in (0, 1)]


STEPS = {
    "filter": lambda rows: rows.filter(pl.col("id") % 7 > 0),
    "join": lambda rows: rows.join(rows.select("id"), on="id"),
    "semi join": lambda rows: rows.join(rows.select("id").unique(), on="id", how="semi"),
    "union": lambda rows: pl.union(halves(rows)),
    "concat": lambda rows: pl.concat(halves(rows)),
    "unique": lambda rows: rows.unique("id"),
    "unique of ties": lambda rows: rows.unique(["k", "time"]),
    "group_by": lambda rows: rows.group_by("id").first(),
    "head": lambda rows: rows.head(150_000),
    "ties": lambda rows: rows.sort("fold"),
    "top_k of ties": lambda rows: rows.top_k(150_000, by="fold"),
    "sorted": lambda rows: rows.sort("y", "k"),
    "shuffle": lambda rows: rows.sort(pl.col("id").shuffle()),
    "drawn folds": lambda rows: rows.with_columns(pl.col("fold").shuffle()),
    "pasted folds": lambda rows: rows.with_columns(
        fold=pl.lit(noise(200_000)["fold"]).head(pl.len())
    ),
    "sql": lambda rows: rows.sql(
        "SELECT * FROM self WHERE id % 2 = 0 UNION ALL SELECT * FROM self WHERE id % 2 = 1"
    ),
}


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    steps=st.lists(st.sampled_from(list(STEPS)), min_size=1, max_size=3),
    folds=st.sampled_from([5, "fold", catenc.KFold(group="id"), catenc.Ordered()]),
    from_file=st.booleans(),
    fits=st.booleans(),
    shares=st.booleans(),
)
def test_generated_queries(as_file, steps, folds, from_file, fits, shares):
    frame = noise(200_000)
    rows = as_file(frame) if from_file else frame.lazy()
    for step in steps:
        rows = STEPS[step](rows)
    options = {"target": "y", "folds": folds}
    plan = (
        catenc.fit_encode(rows, MEAN, **options)[0] if fits else rows.catenc.encode(MEAN, **options)
    )
    assert is_clean(plan.collect(optimizations=pl.QueryOptFlags(comm_subplan_elim=shares)))


@pytest.mark.parametrize("step", STEPS)
def test_each_step_before_a_stream(as_file, step):
    rows = STEPS[step](as_file(noise(200_000)))
    assert is_clean(catenc.encode(rows, MEAN, target="y"))
    assert is_clean(catenc.fit_encode(rows, MEAN, target="y", folds="fold")[0])
    assert not is_clean(catenc.encode(rows, MEAN, target="y", folds=None))


def test_a_union_of_two_scans(as_file):
    scans = [as_file(half) for half in halves(noise(600_000))]
    sql = pl.SQLContext(a=scans[0], b=scans[1]).execute("SELECT * FROM a UNION ALL SELECT * FROM b")
    for rows in (pl.union(scans), sql):
        assert is_clean(catenc.encode(rows, MEAN, target="y"))
        assert is_clean(catenc.fit_encode(rows, MEAN, target="y")[0])


def test_a_real_signal_is_not_flattered():
    random = np.random.default_rng(0)
    k = np.arange(100_000) // 10
    y, fresh = random.random((2, len(k))) < random.beta(3, 3, 10_000)[k]
    frame = pl.DataFrame({"k": k, "y": y, "fresh": fresh}).sort("y", "k")
    encoded = frame.catenc.target_encode("k", target="y")
    own, other = encoded.select(pl.corr("k", "y"), other=pl.corr("k", "fresh")).row(0)
    assert own == pytest.approx(other, abs=0.015)
