"""We agree with other libraries, on generated data and on public data."""

import importlib
import warnings

import category_encoders as ce
import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.model_selection import PredefinedSplit
from sklearn.preprocessing import TargetEncoder

import polars_catenc as catenc
from tests import datasets
from tests.core.samples import same, sample


@pytest.fixture(params=["generated", "public"])
def data(request):
    return generated if request.param == "generated" else public


def generated(name, columns=4):
    """Long-tailed levels, with the kind of target that the public dataset of this name has."""
    random = np.random.default_rng(list(name.encode()))
    sizes = {f"c{i}": size for i, size in enumerate([400, 15, 40, 3][:columns])}
    codes = {c: (size * random.random(8000) ** 3).astype(int) for c, size in sizes.items()}
    y = sum(random.normal(0, 0.5, sizes[c])[codes[c]] for c in codes) + random.normal(size=8000)
    if name == "midwest_survey":
        y = np.array(["low", "middle", "high"])[np.digitize(y, [-0.5, 0.5])]
    elif name not in ("flights", "ames"):
        y = (y > np.median(y)).astype(int)
    return pl.DataFrame({**{c: codes[c].astype(str) for c in codes}, "y": y})


def public(name, columns=4):
    frame, entry = datasets.load(name)
    frame = frame.drop_nulls(entry["target"]).sample(min(frame.height // 2, 8000), seed=0)
    chosen = sorted(entry["categorical"], key=lambda c: -frame[c].n_unique())[:columns]
    text = [pl.col(c).cast(str).fill_null("(missing)").alias(f"c{i}") for i, c in enumerate(chosen)]
    return frame.select(*text, y=entry["target"]).cast({pl.selectors.integer(): pl.Int64})


def peer_values(peer, train, new):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peer.fit(train.drop("y").to_pandas(), train["y"].to_pandas())
        return peer.transform(new.drop("y").to_pandas()).to_numpy(float)


@pytest.mark.parametrize("name", ["kick", "employee", "flights", "midwest_survey", "open_payments"])
def test_scikit_learn(data, name):
    frame = data(name).with_columns(fold=pl.int_range(pl.len()) % 5)
    kind = "continuous" if name == "flights" else "auto"
    peer = TargetEncoder(smooth=7.0, cv=PredefinedSplit(frame["fold"]), target_type=kind)
    expected = peer.fit_transform(frame.drop("y", "fold").to_numpy(), frame["y"].to_numpy())
    ours = frame.catenc.target_encode(target="y", folds="fold", smoothing=7).drop("y", "fold")
    np.testing.assert_allclose(ours.to_numpy(), expected, rtol=0, atol=1e-9)


SUPERVISED = [
    (catenc.Target(smoothing=catenc.Sigmoid()), ce.TargetEncoder(), 1e-9),
    (catenc.MEstimate(), ce.MEstimateEncoder(), 1e-9),
    (catenc.CatBoost(), ce.CatBoostEncoder(), 1e-9),
    (catenc.LeaveOneOut(), ce.LeaveOneOutEncoder(), 1e-9),
    (catenc.Quantile(), ce.QuantileEncoder(), 1e-9),
    (catenc.JamesStein(), ce.JamesSteinEncoder(), 1e-9),
    (catenc.JamesStein(model="pooled"), ce.JamesSteinEncoder(model="pooled"), 1e-9),
]
BINARY = [
    (catenc.WOE(), ce.WOEEncoder(), 1e-9),
    (catenc.JamesStein(model="beta"), ce.JamesSteinEncoder(model="beta"), 1e-9),
    (catenc.JamesStein(model="binary"), ce.JamesSteinEncoder(model="binary"), 1e-5),
]


@pytest.mark.parametrize(
    ("name", "ours", "peer", "tolerance"),
    [(name, *pair) for name in ("kick", "flights") for pair in SUPERVISED]
    + [(name, *pair) for name in ("adult", "employee") for pair in BINARY],
    ids=lambda value: repr(value)[:40],
)
def test_category_encoders_on_new_rows(data, name, ours, peer, tolerance):
    frame = data(name)
    train, new = frame.head(6000), frame.tail(2000)
    values = catenc.encode(new, ours, target="y", fit_on=train).drop("y").to_numpy()
    compared = new.catenc.count_encode(fit_on=train).drop("y").to_numpy() != 1
    expected = peer_values(peer, train, new)
    np.testing.assert_allclose(values[compared], expected[compared], rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("ours", "peer"),
    [(catenc.CatBoost(), ce.CatBoostEncoder()), (catenc.LeaveOneOut(), ce.LeaveOneOutEncoder())],
)
def test_classic_training_rows(data, ours, peer):
    frame = data("kick")
    expected = peer.fit_transform(frame.drop("y").to_pandas(), frame["y"].to_pandas())
    values = catenc.encode(frame, ours, target="y", folds=None).drop("y")
    np.testing.assert_allclose(values.to_numpy(), expected.to_numpy(), rtol=0, atol=1e-9)


@pytest.mark.parametrize(("name", "tolerance"), [("ames", 1e-3), ("adult", 5e-3)])
def test_mixed_models(data, name, tolerance):
    frame = data(name, 2).drop("c0").head(3000)
    scale = frame["y"].std() if name == "ames" else 1
    values = frame.catenc.glmm_encode(target="y", folds=None).drop("y").to_numpy()
    np.random.seed(0)  # noqa: NPY002  (the peer starts from the global generator)
    expected = peer_values(ce.GLMMEncoder(), frame, frame)
    np.testing.assert_allclose(values, expected, rtol=0, atol=tolerance * scale)


@pytest.mark.parametrize(
    ("ours", "peer", "offset"),
    [
        (catenc.Ordinal(), ce.OrdinalEncoder(), 1),
        (catenc.OneHot(), ce.OneHotEncoder(), 0),
        (catenc.Binary(), ce.BinaryEncoder(), 0),
        (catenc.Sum(), ce.SumEncoder(), 0),
        (catenc.Helmert(), ce.HelmertEncoder(), 0),
        (catenc.BackwardDifference(), ce.BackwardDifferenceEncoder(), 0),
        (catenc.Polynomial(), ce.PolynomialEncoder(), 0),
        (catenc.Count(), ce.CountEncoder(), 0),
        (catenc.Frequency(), ce.CountEncoder(normalize=True), 0),
    ],
)
def test_codings(data, ours, peer, offset):
    frame = data("adult", 2).drop("c0").sort("c1")
    values = catenc.encode(frame, ours).drop("y").to_numpy() + offset
    np.testing.assert_allclose(values, peer_values(peer, frame, frame), rtol=0, atol=1e-9)


def posterior(dist, y, own, m):
    """From the conjugate updates, for the level that holds the labels `own` of two levels."""
    levels, n = y.reshape(2, -1), len(own) + m
    total, freedom = own.sum() + m * y.mean(), len(y) - 2
    if dist == "bernoulli":
        return stats.beta(total, n - total)
    if dist == "normal":
        return stats.norm(total / n, np.sqrt(levels.var(axis=1).sum() * len(y) / 2 / freedom / n))
    x = 1 / levels if dist == "invgamma" else levels
    shape = freedom / (x.var(axis=1) * len(y) / 2 / x.mean(axis=1) ** 2).sum()
    if dist == "invgamma":
        rate = m * x.mean() + (1 / own).sum()
        return stats.gamma(shape * n, scale=1 / rate / (shape - 1))
    shape = 1 if dist == "exponential" else shape
    return stats.invgamma(shape * n + 1, scale=shape * total)


@pytest.mark.parametrize("dist", ["bernoulli", "normal", "exponential", "gamma", "invgamma"])
def test_draws_follow_the_posterior(dist):
    y = np.array([1.0, 0, 0, 1, 0, 0, 0, 1] if dist == "bernoulli" else [2.0, 3, 5, 4, 9, 7, 12, 8])
    train = pl.DataFrame({"x": list("aaaabbbb"), "y": y})
    options = {"target": "y", "fit_on": train, "dist": dist, "m": 0.8}
    for levels, own, per in (("'a'", y[:4], "row"), ("CAST(i AS VARCHAR)", y[:0], "level")):
        new = pl.select(i=pl.int_range(20_000)).select(x=pl.sql_expr(levels), z=pl.col("i"))
        draws = new.catenc.bayesian_encode("x", sample=True, per=per, **options)["x"]
        expected = posterior(dist, y, own, 0.8)
        assert stats.kstest(draws, expected.cdf).pvalue > 0.001
        assert new.head(1).catenc.bayesian_encode("x", **options)["x"][0] == pytest.approx(
            expected.mean()
        )


def test_draws_are_seeded_shared_by_a_level_and_independent_between_columns():
    frame = pl.select(x=pl.int_range(6000) // 2, y=pl.int_range(6000) % 2 == 0).with_columns(z="x")
    options = {"target": "y", "folds": None, "sample": True}
    draws = frame.catenc.bayesian_encode(["x", "z"], **options)
    assert draws["x"].n_unique() == 3000
    assert abs(draws.select(pl.corr("x", "z")).item()) < 0.06
    assert draws["x"].equals(frame.catenc.bayesian_encode("x", **options)["x"])
    assert not draws["x"].equals(frame.catenc.bayesian_encode("x", seed=1, **options)["x"])


@pytest.mark.parametrize("target", ["y", "z"])
def test_drawing_once_a_level_equals_drawing_on_every_row(target, monkeypatch):
    frame, options = sample(), {"target": target, "sample": True, "missing": "prior"}
    columns = ["x", ("x", "group")]
    on_rows = frame.catenc.bayesian_encode(columns, **options)
    monkeypatch.setattr(importlib.import_module("polars_catenc.engine.apply"), "TINY", 0)
    same(frame.catenc.bayesian_encode(columns, **options), on_rows)
