import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import polars_catenc as catenc
from polars_catenc.estimators import BayesianTargetEncoder
from tests import datasets
from tests.estimators import bayte_shim

needs_bayte = pytest.mark.skipif(not bayte_shim.INSTALLED, reason="pip install --no-deps bayte")


@needs_bayte
def test_bernoulli_equals_bayte_in_the_core_and_here():
    frame, _ = datasets.load("adult")
    X, y = frame.select("occupation", "native-country")[:1_500], frame["target"][:500].to_numpy()
    train, new = X[:500], X[500:]
    assert not new["native-country"].is_in(train["native-country"].implode()).all()
    expected = (
        bayte_shim.bayte_encoder("bernoulli").fit(train.to_numpy(), y).transform(new.to_numpy())
    )
    core = catenc.encode(
        new, catenc.Bayesian(dist="bernoulli"), target="y", fit_on=train.with_columns(y=y)
    )
    assert_allclose(core.to_numpy(), expected, rtol=1e-12)
    assert_allclose(BayesianTargetEncoder().fit(train, y).transform(new), expected, rtol=1e-12)


@needs_bayte
def test_multinomial_equals_bayte_with_its_heavy_prior(shop):
    X, y = shop[0].select("city").to_numpy(), shop[1] + (np.arange(300) % 2)
    expected = bayte_shim.bayte_encoder("multinomial").fit_transform(X, y)
    ours = BayesianTargetEncoder("multinomial", m=len(y), folds=None)
    assert_allclose(ours.fit_transform(X, y), expected, rtol=1e-12)


def test_draws_are_those_of_the_core_and_follow_the_seed(shop):
    X, y = shop[0].select("city"), shop[1]
    encoder = catenc.Bayesian(dist="bernoulli", sample=True)
    expected = catenc.encode(X.with_columns(y=y), encoder, target="y", seed=3).drop("y").to_numpy()
    assert_allclose(BayesianTargetEncoder(sample=True, seed=3).fit_transform(X, y), expected)
    assert not np.isclose(BayesianTargetEncoder(sample=True).fit_transform(X, y), expected).any()


def test_unknown_levels_can_be_an_error_but_not_in_training():
    encoder = BayesianTargetEncoder(handle_unknown="error", folds=2)
    assert encoder.fit_transform([["a"], ["b"]], [0, 1]).tolist() == [[1], [0]]
    with pytest.raises(ValueError, match=r"'x0' has a level that was unseen.*Found: c"):
        encoder.transform([["c"]])


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"dist": "bernoulli"}, [0, 1, 3], "must be binary"),
        ({"dist": "bernoulli"}, [0, 1, 2], "needs two classes"),
        ({"dist": "bernoulli"}, ["a", "b", "c"], "needs two classes"),
        ({"dist": "multinomial"}, [0.5, 1, 2], "has fractions"),
        ({"dist": "exponential"}, [-1, 1, 2], "zero or more"),
        ({"dist": "gamma"}, [0, 1, 2], "above zero"),
        ({"dist": "invgamma"}, [0, 1, 2], "above zero"),
        ({"dist": "normal"}, ["a", "b", "c"], "needs a numeric target"),
        ({"dist": "poisson"}, [0, 1, 2], "dist must be one of"),
        ({"handle_unknown": "prior"}, [0, 1, 1], "handle_unknown must be one of"),
        ({}, np.eye(3), "y must be one column"),
    ],
)
def test_bad_input_is_named(options, y, message):
    with pytest.raises(ValueError, match=message):
        BayesianTargetEncoder(**options).fit(pl.DataFrame({"c": list("abc")}), y)
