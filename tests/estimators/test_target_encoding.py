"""The estimators for users of the target_encoding package."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from polars_catenc.estimators import TargetEncoder, TargetEncoderClassifier, TargetEncoderRegressor
from tests import datasets
from tests.estimators.reference import along, smoothed


@pytest.fixture(scope="module")
def cancer():
    return train_test_split(*load_breast_cancer(return_X_y=True), test_size=0.2, random_state=42)


def test_the_classifier_reaches_the_published_auc(cancer):
    X, new, y, truth = cancer
    scores = TargetEncoderClassifier().fit(X, y).predict_proba(new)[:, 1]
    assert roc_auc_score(truth, scores) == pytest.approx(0.99738, abs=5e-6)


def test_a_forest_on_the_encoded_features(cancer):
    X, new, y, truth = cancer
    encoder = TargetEncoder()
    forest = RandomForestClassifier(random_state=42).fit(encoder.transform_train(X, y), y)
    assert roc_auc_score(truth, forest.predict_proba(encoder.transform_test(new))[:, 1]) > 0.993


def test_no_split_is_in_sample(shop):
    X, y = shop
    encoded = TargetEncoder(split=[]).transform_train(X, y)
    assert_allclose(encoded[:, 1], smoothed(X["shop"], y, X["shop"], 10))


def test_folds_within_folds(shop):
    X, y = shop
    outer, inner = KFold(2), StratifiedKFold(3)
    splits = [(p[a], p[b]) for _, p in outer.split(X) for a, b in inner.split(p, y[p])]
    encoded = TargetEncoder(alpha=2, split=[outer, inner]).transform_train(X.select("city"), y)
    assert_allclose(encoded[:, 0], along(splits, X["city"], y, 2))


def seen_by_each_row(split, count, **metadata):
    """Each label is its own bit, so that a mean shows which rows it was taken over."""
    encoder = TargetEncoder(alpha=0, split=split)
    means = encoder.transform_train([["a"]] * 30, 2.0 ** np.arange(30), **metadata)[:, 0]
    return (np.rint(means * count).astype(int)[:, None] >> np.arange(30)) & 1


@pytest.mark.parametrize(
    ("split", "count", "groups"),
    [([5], 24, np.arange(30) % 15), ([5, 3], 4, np.arange(30) % 15), ([5, 3], 4, None)],
)
def test_how_many_rows_a_row_learns_from(split, count, groups):
    seen = seen_by_each_row(split, count, groups=groups)
    assert (seen.sum(axis=1) == count).all()
    own = np.eye(30, dtype=bool) if groups is None else groups[:, None] == groups
    assert not seen[own].any()


def test_only_a_column_with_too_many_numbers_is_binned():
    X = np.column_stack([np.arange(8), [0, 0, 0, 0, 0, 0, 0, 1]])
    encoder = TargetEncoder(alpha=0, max_unique=2).fit(X, np.arange(8.0))
    assert encoder.transform([[-5, 0], [6.5, 1], [99, 0.1]]).tolist() == [
        [1.5, 3],
        [5.5, 7],
        [5.5, 3.5],
    ]


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (TargetEncoder(split=5), "split must list"),
        (TargetEncoder(split=[2, 2, 2]), "split must list"),
        (TargetEncoder(split=[None]), "split must list"),
        (TargetEncoder(split=[1]), "number of folds"),
        (TargetEncoder(alpha=-1), "alpha must be"),
        (TargetEncoderRegressor(used_features=0), "used_features must be"),
    ],
)
def test_bad_options_are_named(shop, estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*shop)


def test_features_are_chosen_in_training_not_in_the_batch():
    X = pl.DataFrame({"weak": list("aaab"), "strong": list("aabb")})
    model = TargetEncoderRegressor(alpha=0, used_features=1).fit(X, [0, 0, 6, 6])
    assert list(model.used_features_) == ["strong"]
    assert model.predict(pl.DataFrame({"weak": list("ab"), "strong": list("aa")})).tolist() == [
        0,
        0,
    ]


def test_an_unused_column_may_be_named_like_an_output():
    X = pl.DataFrame({"c": list("abc"), "c_0": list("aaa")})
    model = TargetEncoderClassifier(used_features=1).fit(X, [7, 8, 9])
    assert model.predict(X).tolist() == [7, 8, 9]


def test_nine_text_classes_of_real_data():
    frame, entry = datasets.load("midwest_survey")
    X, y = frame.select(entry["categorical"][:3]), frame[entry["target"]]
    model = TargetEncoderClassifier(used_features=1).fit(X, y)
    (used,), probabilities = model.used_features_, model.predict_proba(X[:5])
    expected = [smoothed(X[used], y == label, X[used][:5], 10) for label in model.classes_]
    assert_allclose(probabilities, np.transpose(expected))
    assert list(model.predict(X[:5])) == list(model.classes_[probabilities.argmax(axis=1)])


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (TargetEncoderClassifier(), ["a", np.nan], "missing value"),
        (TargetEncoderClassifier(), pl.Series([1.0, np.nan]), "NaN"),
        (TargetEncoderClassifier(), [0.5, 1.5], "Unknown label type"),
        (TargetEncoderRegressor(), ["a", "b"], "needs numbers"),
    ],
)
def test_bad_labels_are_named(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit([["a"], ["b"]], y)
