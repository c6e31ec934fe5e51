import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.tree import ExtraTreeClassifier

from polars_catenc.estimators import (
    BayesianTargetClassifier,
    BayesianTargetEncoder,
    BayesianTargetRegressor,
    folding,
)


class Spy(ClassifierMixin, BaseEstimator):
    """Keeps what it is shown."""

    def fit(self, X, y, **parameters):
        self.X_, self.y_, self.parameters_ = X, y, parameters
        return self

    def predict(self, X):
        self.new_ = X
        return self.y_[: len(X)]


def shown(X, y, ensemble=BayesianTargetClassifier, members=2, fit=None, **options):
    """Members by rows by columns."""
    model = ensemble(Spy(), BayesianTargetEncoder(**options), members).fit(X, y, **fit or {})
    return np.array([member.X_ for member in model.estimators_])


@pytest.mark.parametrize(
    ("dist", "labels", "posterior"),
    [
        ("bernoulli", [1, 1, 1, 0], stats.beta(3.75, 1.25)),
        ("multinomial", [0, 1, 1, 2], stats.beta(1.25, 3.75)),
        ("normal", [1, 2, 3, 6], stats.norm(3, np.sqrt(14 / 3 / 5))),
        ("exponential", [1, 2, 3, 6], stats.invgamma(6, scale=15)),
    ],
)
def test_draws_follow_the_posterior_independently(dist, labels, posterior):
    levels = np.repeat(np.arange(2_000), 4)
    X, y = np.column_stack([levels, levels]), np.tile(labels, 2_000)
    draws = shown(X, y, BayesianTargetRegressor, dist=dist, folds=None)
    assert_array_equal(draws[:, ::4], draws[:, 3::4])
    # The first class of each column, for each member.
    streams = draws[:, ::4, :: draws.shape[2] // 2].transpose(0, 2, 1).reshape(4, -1)
    assert stats.kstest(streams.ravel(), posterior.cdf).pvalue > 0.001
    next_level = np.roll(streams[:1], 1)
    assert np.abs(np.corrcoef(np.vstack([streams, next_level])) - np.eye(5)).max() < 0.08


def test_each_row_can_have_its_own_draw():
    draws = shown([["a", "a"]] * 1_000, [0, 1] * 500, per="row", folds=None)
    assert len(np.unique(draws)) == draws.size
    assert stats.kstest(draws.ravel(), stats.beta(500.5, 500.5).cdf).pvalue > 0.001


def test_no_member_sees_the_label_of_a_row_or_its_group(shop):
    X, y = shop
    groups = np.arange(300) // 10
    for fit, own in [({}, np.arange(300) == 7), ({"groups": groups}, groups == 0)]:
        before, after = shown(X, y, fit=fit), shown(X, np.where(own, 1 - y, y), fit=fit)
        assert_allclose(before[:, own], after[:, own])
        assert not np.allclose(before, after)


def test_the_statistics_are_aggregated_once(shop, monkeypatch):
    calls, fit_encode = [], folding.fit_encode
    monkeypatch.setattr(
        folding, "fit_encode", lambda *a, **k: calls.append(1) or fit_encode(*a, **k)
    )
    assert len(shown(*shop, members=3)) == 3
    assert len(calls) == 1


def test_members_get_the_weights_and_predict_from_posterior_means(shop):
    X, y = shop
    y, weights = np.array(["x", "y", "z"])[y + np.arange(300) % 2], np.arange(300.0)
    model = BayesianTargetClassifier(Spy(), n_estimators=1).fit(X, y, sample_weight=weights, tag=5)
    model.predict(X.select("price", "shop", "city"))
    (member,), text = model.estimators_, X.drop("price")
    means = BayesianTargetEncoder().fit(text, y, weights).transform(text)
    assert_allclose(member.new_, np.column_stack([X["price"], means]))
    assert_allclose(member.X_[:, 1:4].sum(axis=1), 1)
    assert_array_equal(member.parameters_["sample_weight"], weights)
    assert member.parameters_["tag"] == 5


def test_the_seed_fixes_everything_whatever_the_jobs(shop):
    X, y = shop

    def probabilities(**options):
        model = BayesianTargetClassifier(ExtraTreeClassifier(), n_estimators=3, **options)
        return pickle.loads(pickle.dumps(model.fit(X, y))).predict_proba(X)

    first = probabilities()
    with parallel_config("threading"):
        assert_array_equal(probabilities(n_jobs=2), first)
    assert (probabilities(seed=1) != first).any()


def test_hard_and_soft_votes():
    class Fixed(Spy):
        def predict_proba(self, X):
            return np.array([[1 - self.yes, self.yes]])

        def predict(self, X):
            return np.array(["yes" if self.yes > 0.5 else "no"])

    model = BayesianTargetClassifier(Fixed(), n_estimators=3).fit([[0.5], [1.5]], ["no", "yes"])
    for member, yes in zip(model.estimators_, [0.4, 0.4, 1.0], strict=True):
        member.yes = yes
    assert model.predict([[0.5]]).tolist() == ["no"]
    assert model.set_params(voting="soft").predict([[0.5]]).tolist() == ["yes"]
    assert_allclose(model.predict_proba([[0.5]]), [[0.4, 0.6]])


def test_the_regressor_averages_its_members(shop):
    X, y = shop[0].select("city"), shop[0]["price"]
    model = BayesianTargetRegressor(Ridge(), BayesianTargetEncoder("gamma"), 3).fit(X, y)
    means = BayesianTargetEncoder("gamma").fit(X, y).transform(X)
    assert_allclose(model.predict(X), np.mean([m.predict(means) for m in model.estimators_], 0))


NUMBERS = pd.DataFrame({"zip": [1, 2], "code": [3.0, np.nan], "price": [0.5, 1.0]})


@pytest.mark.parametrize(
    ("X", "categorical_feature", "expected"),
    [
        (NUMBERS, ["price", "zip"], [True, False, True]),
        (NUMBERS, [-1], [False, False, True]),
        (NUMBERS, np.array([False, True, False]), [False, True, False]),
        (NUMBERS.to_numpy(), np.array([1]), [False, True, False]),
        (NUMBERS.astype({"zip": "category"}), "auto", [True, False, False]),
        (NUMBERS.to_numpy(), "auto", [True, True, False]),
    ],
)
def test_which_columns_are_categorical(X, categorical_feature, expected):
    model = BayesianTargetClassifier(Spy(), n_estimators=1).fit(X, [0, 1], categorical_feature)
    assert model.categorical_.tolist() == expected


@pytest.mark.parametrize(
    ("options", "features", "message"),
    [
        ({}, ["cty"], "'cty' is not in the data. Did you mean 'city'"),
        ({}, [3], "categorical_feature 3 is not in the data"),
        ({}, None, "categorical_feature None is not in the data"),
        ({}, [True], "mask of 1, but X has 3"),
        ({"n_estimators": 0}, "auto", "n_estimators must be"),
        ({"voting": "mean"}, "auto", "voting must be"),
        ({"encoder": "bernoulli"}, "auto", "encoder must be"),
        ({"encoder": BayesianTargetEncoder("normal")}, "auto", "classifier's dist"),
        ({"estimator": RidgeClassifier(), "voting": "soft"}, "auto", "needs predict_proba"),
    ],
)
def test_bad_options_are_named(shop, options, features, message):
    with pytest.raises(ValueError, match=message):
        BayesianTargetClassifier(LogisticRegression()).set_params(**options).fit(*shop, features)


def test_a_column_may_have_any_name():
    X = pl.DataFrame({name: ["a", "b"] * 20 for name in ["*", "identity", "mean 0", "y"]})
    X = X.with_columns(identity_mean=0.5)
    model = BayesianTargetClassifier(LogisticRegression(), n_estimators=1).fit(X, [5, 9] * 20)
    assert model.predict(X[:2]).tolist() == [5, 9]
