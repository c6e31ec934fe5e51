"""What scikit-learn's and pandas' users take for granted."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, preprocessing
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, TimeSeriesSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import polars_catenc as catenc
from polars_catenc.estimators import (
    BayesianTargetEncoder,
    BayesianTargetRegressor,
    CatEncoder,
    TargetEncoder,
)

RANDOM = np.random.default_rng(0)
X = RANDOM.choice(list("abcdef"), (200, 1))
CODES = np.arange(200) % 4
KINDS = [CatEncoder, TargetEncoder, BayesianTargetEncoder]


def test_class_codes_are_encoded_as_scikit_learn_does():
    ours = CatEncoder(catenc.Target(smoothing=5)).fit(X, CODES)
    theirs = preprocessing.TargetEncoder(smooth=5.0).fit(X, CODES)
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("y", "target_type", "width"),
    [
        (CODES, "auto", 4),
        (np.arange(200) % 20, "auto", 20),
        (np.arange(200) % 21, "auto", 1),
        (CODES % 2, "auto", 1),
        (CODES + 1, "auto", 1),
        (CODES * 2, "auto", 1),
        (CODES * 1.0, "auto", 1),
        (CODES, "continuous", 1),
        (CODES * 2.0, "multiclass", 4),
    ],
)
def test_which_numbers_are_classes(kind, y, target_type, width):
    assert kind(target_type=target_type).fit_transform(X, y).shape == (200, width)


@pytest.mark.parametrize(
    "encoder", [CatEncoder(catenc.Quantile()), BayesianTargetEncoder("normal")]
)
def test_an_encoder_of_numbers_keeps_them_numbers(encoder):
    assert encoder.fit_transform(X, CODES).shape == (200, 1)


@pytest.mark.parametrize(
    "encoder",
    [
        catenc.Target(),
        catenc.Target(stats=["mean", "std"], dtype=pl.Float32),
        catenc.Target("x0", parents={"x0": "x1"}),
    ],
    ids=repr,
)
def test_a_row_without_history_is_like_an_unseen_level(encoder):
    rows, salary = np.hstack([X, X[::-1]]), RANDOM.normal(70_000, 5_000, 200)
    model = CatEncoder(encoder, folds=TimeSeriesSplit(4))
    first = model.fit_transform(rows, salary)[:40, 0].astype(float)
    assert_allclose(first, model.transform([["new", "new"]])[0, 0])
    assert_allclose(first, salary.mean(), rtol=1e-6)


def test_a_text_without_history_is_like_an_unseen_word():
    model = CatEncoder(
        catenc.Target(catenc.Words("x0"), stats=["mean", "std"]), folds=[([0, 1], [2])]
    )
    encoded = model.fit_transform([["a b"], ["b c"], ["a"]], [1.0, 2.0, 6.0])
    assert_allclose(encoded[0], model.transform([["new"]])[0])


def test_new_rows_that_have_a_time_are_served_as_of_it():
    train = pl.DataFrame({"card": ["a", "a"], "day": [0, 1]})
    model = CatEncoder(catenc.Recency("card"), folds=catenc.PointInTime("day")).fit(train, [0, 1])
    assert model.transform(pl.DataFrame({"card": ["a"], "day": [30]})).tolist() == [[29]]


class Recorder(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.X_ = X
        return self


def test_members_draw_from_the_prior_for_a_row_without_history():
    encoder = BayesianTargetEncoder(folds=TimeSeriesSplit(4))
    model = BayesianTargetRegressor(Recorder(), encoder, 1).fit(X, RANDOM.normal(70_000, 100, 200))
    assert_allclose(model.estimators_[0].X_, 70_000, rtol=0.02)


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(
    "categories",
    [
        [30, 20, 10],
        ["web", "app", "kiosk"],
        [0.5, -1.0, 0.25],
        pd.to_datetime(["2022", "2020", "2021"]),
    ],
)
def test_declared_categories_give_the_order(categories, ordered):
    column = pd.Categorical.from_codes([2, 0, 1, -1], categories, ordered)
    frame = pd.DataFrame({"c": column})
    assert CatEncoder(catenc.Ordinal()).fit_transform(frame).ravel().tolist() == [2, 0, 1, 3]
    assert_array_equal(
        CatEncoder(catenc.OneHot()).fit_transform(frame)[:, :3], pd.get_dummies(column)
    )
    own = CatEncoder(catenc.Ordinal(levels={"c": list(categories[::-1])}))
    assert own.fit_transform(frame).ravel().tolist() == [0, 2, 1, 3]


def test_a_timestamp_with_an_offset_passes_through():
    frame = pd.DataFrame({"c": X[:, 0], "at": pd.Timestamp("2024-01-01T10:00+05:30")})
    assert CatEncoder().fit_transform(frame, CODES % 2)[0, 1] == frame["at"][0]
    encoded = CatEncoder().set_output(transform="pandas").fit_transform(frame, CODES % 2)
    pd.testing.assert_series_equal(encoded["at"], frame["at"])


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(CatEncoder(folds=GroupKFold(3)), Ridge()),
        make_pipeline(TargetEncoder(split=[GroupKFold(3)]), Ridge()),
        make_pipeline(BayesianTargetEncoder(folds=GroupKFold(3)), Ridge()),
        BayesianTargetRegressor(Ridge(), BayesianTargetEncoder(folds=GroupKFold(3)), 1),
    ],
)
def test_groups_reach_a_splitter_without_a_request(model):
    groups = {"groups": np.arange(200) // 10}
    with config_context(enable_metadata_routing=True):
        scores = cross_validate(model, X, CODES * 1.0, cv=2, params=groups, error_score="raise")
    assert np.isfinite(scores["test_score"]).all()


@pytest.mark.parametrize("y", [CODES, CODES % 2, CODES * 1.5, np.array(list("pqrs"))[CODES]])
@pytest.mark.parametrize("weighted", [False, True])
def test_batches_add_up_to_one_fit(y, weighted):
    rows, weights = np.sort(X, axis=0), np.r_[np.arange(100) % 3, np.ones(100)]
    encoders = [catenc.Target(suffix="_te"), catenc.OneHot()]
    whole = CatEncoder(encoders).fit(rows, y, weights if weighted else None)
    batched = CatEncoder(encoders).partial_fit(
        rows[:100], y[:100], weights[:100] if weighted else None
    )
    batched.partial_fit(rows[100:], y[100:])
    assert_allclose(batched.transform(X), whole.transform(X))
    assert_array_equal(batched.get_feature_names_out(), whole.get_feature_names_out())


def test_a_batch_that_cannot_be_added_changes_nothing():
    encoder = CatEncoder().partial_fit(X, CODES % 2)
    before = encoder.transform(X)
    with pytest.raises(catenc.DataError, match=r"classes \[0, 1, 2, 3\]"):
        encoder.partial_fit(X, CODES)
    with pytest.raises(catenc.CatencError, match="no sample_weight"):
        encoder.partial_fit(X, CODES % 2, np.ones(200))
    assert_array_equal(encoder.transform(X), before)


def test_sparse_indicators_are_scikit_learns():
    ours = CatEncoder(catenc.OneHot(), sparse_output=True)
    found, expected = ours.fit_transform(X), preprocessing.OneHotEncoder().fit_transform(X)
    assert type(found) is type(expected)
    assert (found.nnz, (found != expected).nnz) == (200, 0)
    assert DecisionTreeClassifier().fit(found, X[:, 0]).score(ours.transform(X), X[:, 0]) == 1
    assert_array_equal(ours.inverse_transform(found), X)


def test_sparse_output_keeps_other_numbers_and_their_gaps():
    frame = pl.DataFrame({"c": ["a", "b", "a"], "n": [0.0, None, 2.5], "b": [True, False, True]})
    dense, sparse = (CatEncoder(catenc.OneHot(), sparse_output=s) for s in (False, True))
    assert_array_equal(sparse.fit_transform(frame).toarray(), dense.fit_transform(frame))


@pytest.mark.parametrize("coding", [catenc.Ordinal, catenc.OneHot, catenc.Binary, catenc.Helmert])
@pytest.mark.parametrize("container", ["default", "pandas", "polars"])
def test_inverse_transform_restores_the_rows(coding, container):
    frame = pd.DataFrame({"n": CODES, "c": X[:, 0], "d": X[::-1, 0]}, index=np.arange(200) * 2)
    encoder = CatEncoder(coding()).set_output(transform=container)
    encoded = encoder.fit_transform(frame)
    restored = encoder.inverse_transform(encoded)
    assert type(restored) is type(encoded)
    assert np.asarray(restored).tolist() == frame.to_numpy().tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CatEncoder(target_type="binary").fit(X, CODES), "target_type must be"),
        (lambda: CatEncoder(target_type="multiclass").fit(X, CODES / 2), "fractions"),
        (lambda: CatEncoder(target_type="continuous").fit(X, X[:, 0]), "needs numbers"),
        (lambda: CatEncoder().fit(X, CODES % 2).inverse_transform([[0.5]]), "no inverse"),
        (lambda: CatEncoder(catenc.OneHot()).fit(X).inverse_transform([[1]]), "gives 6"),
        (
            lambda: CatEncoder(catenc.OneHot("x0"), sparse_output=True).fit_transform([["a", "b"]]),
            "'x1' is String",
        ),
        (
            lambda: (
                CatEncoder(catenc.OneHot(), sparse_output=True)
                .set_output(transform="pandas")
                .fit_transform(X)
            ),
            "set_output",
        ),
        (lambda: pl.DataFrame({"x": [1], "y": [1]}).catenc.describe(target="y"), "^describe found"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(catenc.CatencError, match=message):
        call()
