"""The plan's features, against fitting one encoder at a time."""

import category_encoders as ce
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold

import polars_catenc as catenc
from polars_catenc.benchmarking.contestants import Contestant
from polars_catenc.benchmarking.dataset import Roles, prepare
from polars_catenc.benchmarking.features import Limits, RefittedPlan, feature_plan, fit_prefix
from polars_catenc.benchmarking.shared import SharedPlan
from polars_catenc.synthetic import orders

ORDERS = orders(200, {"shop": 30, "city": 4})


def features(data, encoder, validation, fold=0):
    contestant = Contestant((encoder,)).on(data)
    frame = feature_plan(data, contestant, validation, Limits()).collect(engine="in-memory")
    return frame.select(pl.selectors.starts_with(fit_prefix(fold))).to_numpy()


def study(frame, make, validation, fold):
    """The study's procedure on category_encoders, for the training rows and then the test rows."""
    x, y = frame.select("city").to_pandas(), frame["returned"].to_numpy()
    own = np.arange(int(0.6 * len(x)))
    if validation != "none":
        own = list(StratifiedKFold(5, shuffle=True, random_state=42).split(own, y[own]))[fold][0]
    if validation != "double":
        encoder = make().fit(x.iloc[own], y[own])
        values = np.array(encoder.transform(x))
        values[own] = encoder.transform(x.iloc[own], y[own])
        return values
    values, outside = np.zeros(x.shape), np.setdiff1d(np.arange(len(x)), own)
    for seen, held in RepeatedStratifiedKFold(n_repeats=3, random_state=0).split(own, y[own]):
        encoded = make().fit(x.iloc[own[seen]], y[own[seen]]).transform(x).to_numpy()
        values[own[held]] += encoded[own[held]] / 3
        values[outside] += encoded[outside] / 15
    return values


@pytest.mark.parametrize(
    ("ours", "peer", "validation"),
    [
        (catenc.JamesStein(), ce.JamesSteinEncoder, "double"),
        (catenc.WOE(), ce.WOEEncoder, "double"),
        (catenc.MEstimate(), ce.MEstimateEncoder, "none"),
        (catenc.MEstimate(), ce.MEstimateEncoder, "single"),
        (catenc.LeaveOneOut(), ce.LeaveOneOutEncoder, "none"),
        (catenc.CatBoost(), ce.CatBoostEncoder, "single"),
    ],
    ids=str,
)
def test_matches_the_study_on_category_encoders(ours, peer, validation):
    data = prepare(ORDERS, Roles("returned", "city"), 0.4, 0, published=True)
    fold = 0 if validation == "none" else 3
    expected = study(ORDERS, peer, validation, fold)
    np.testing.assert_allclose(features(data, ours, validation, fold), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("encoder", "target"),
    [
        (catenc.Target(("shop", "city"), stats=["mean", "std"]), "price"),
        (catenc.Target("shop", min_count=3), "city"),
        (catenc.GLMM("shop"), "price"),
        (catenc.Frequency("shop"), "returned"),
    ],
    ids=str,
)
def test_shared_aggregation_equals_refitting(encoder, target):
    data = prepare(ORDERS, Roles(target), 0.4, 0, published=False)
    fits = data.fits("double")[2:3]
    shared, refitted = (
        kind(data, fits, encoder).plans()[0][0].collect(engine="in-memory").to_numpy()
        for kind in (SharedPlan, RefittedPlan)
    )
    np.testing.assert_allclose(shared, refitted, rtol=1e-5, atol=1e-5)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(
    levels=st.lists(st.sampled_from(["a", "b", "c", "d", "", None]), min_size=40, max_size=60),
    seed=st.integers(0, 99),
)
def test_double_validation_equals_a_row_by_row_reference(levels, seed):
    y = np.random.default_rng(seed).normal(50, 3, len(levels))
    frame = pl.DataFrame({"x": pl.Series(levels, dtype=pl.String), "y": y})
    data = prepare(frame, Roles("y"), 0.4, seed, published=False)
    x, (rows, inner) = data.frame["x"].to_list(), data.fits("double")[1]

    def value(row, seen):
        labels = [data.y[other] for other in seen if x[other] == x[row]]
        return (sum(labels) + 2 * data.y[seen].mean()) / (len(labels) + 2)

    views = [rows[repeat != fold] for repeat in inner for fold in range(5)]
    expected = [np.mean([value(r, v) for v in views if r not in v]) for r in range(len(x))]
    found = features(data, catenc.MEstimate(m=2), "double", fold=1)
    np.testing.assert_allclose(found[:, 0], expected)


@pytest.mark.parametrize("validation", ["none", "single", "double"])
def test_a_label_reaches_only_the_rows_that_the_validation_allows(validation):
    def changed_by(row):
        before, after = (
            features(prepare(f, Roles("price", "city"), 0.4, 0, True), catenc.Target(), validation)
            for f in (priced, priced.with_columns(priced["price"].clone().scatter(row, 500.0)))
        )
        return ~np.isclose(before, after)[:, 0]

    priced = ORDERS.with_columns(price=pl.col("price") + 40 * pl.col("city").rank("dense"))
    folds = prepare(priced, Roles("price"), 0.4, 0, True).model_folds
    trained, validated = int(np.argmax(folds != 0)), int(np.argmax(folds == 0))
    assert not changed_by(priced.height - 1).any()
    assert changed_by(validated).any() == (validation == "none")
    assert changed_by(trained)[trained] == (validation != "double")


def test_the_plan_is_native_and_aggregates_each_column_once():
    data = prepare(ORDERS, Roles("returned"), 0.4, 0, published=False)
    plan = feature_plan(data, Contestant((catenc.Target(),)).on(data), "double", Limits())
    text = plan.explain()
    assert plan.collect_schema().names()[:2] == ["fold 0: shop", "fold 1: shop"]
    assert len(plan.collect_schema()) == 10
    assert "python" not in text.lower()
    assert 'BY [col("level and view")]' in text
