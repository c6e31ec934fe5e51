"""The steps against naive references, and the whole against known answers and a peer."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_moons
from sklearn.linear_model import Ridge

import polars_catenc as catenc
from benchmarks.imputer_quality import calibration_error, hide, measure
from polars_catenc.imputation import embedding
from polars_catenc.imputation.arrays import UNLABELLED, tally
from polars_catenc.imputation.clustering import nearest, snap
from polars_catenc.imputation.voting import vote
from tests import datasets


def imputed(frame):
    """Whether each hidden value of `c` comes back, and with what probability."""
    masked, hidden = hide(frame, "c")
    result = catenc.impute(masked, "c")[hidden]
    right = result["predicted_feature_c"] == frame["c"][hidden]
    return right.to_numpy(), result["feature_probability_c"].to_numpy()


def test_nearest_is_exact_and_takes_the_first_in_a_tie():
    rng = np.random.default_rng(0)
    points, centres = (snap(rng.integers(0, 3, (rows, 6)) / 7) for rows in (700, 50))
    squares = np.square(points.astype(float)[:, None] - centres).sum(axis=2)
    assert (nearest(points, centres) == squares.argmin(axis=1)).all()


def test_ridge_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 5, (300, 3)) + np.array([0, 5, 10])
    matrix, targets = (
        tally(np.arange(900) // 3, levels.ravel(), (300, 15)),
        rng.normal(size=(300, 2)),
    )
    expected = Ridge(4.0, fit_intercept=False).fit(matrix.toarray(), targets).coef_.T
    solution = embedding._ridge(matrix, targets, np.full(15, 4.0))
    np.testing.assert_allclose(matrix @ solution, matrix @ expected, atol=1e-3)


def test_share_counts_labelled_rows_and_ties_go_by_sort_order():
    frame = pl.DataFrame({"x": [0] * 5 + [9] * 3, "c": [*"bba", None, None, *"zy", None]})
    result = frame.catenc.impute("c")
    assert result.row(3)[2:] == ("b", pytest.approx(2 / 3))
    assert result.row(7)[2:] == ("y", 0.5)


def test_propagation_is_the_fixed_point_of_neighbour_averaging():
    rng = np.random.default_rng(0)
    centres, labels = snap(rng.random((30, 2))), rng.integers(0, 3, 24)
    clusters = np.arange(24) % 8
    squares = np.square(centres.astype(float)[:, None] - centres).sum(axis=2)
    near = squares.argsort().argsort() <= 6
    np.fill_diagonal(near, False)
    weights = (near | near.T) * np.exp(-squares / np.median(squares[near]))
    shares = np.zeros((30, 3))
    np.add.at(shares, (clusters, labels), 1 / 3)
    for _ in range(2_000):
        shares[8:] = (weights @ shares / weights.sum(axis=1, keepdims=True))[8:]
    votes = vote(centres, clusters, labels)
    np.testing.assert_allclose(votes.share, shares.max(axis=1), atol=1e-4)
    assert (votes.label == shares.argmax(axis=1)).all()


def test_clusters_out_of_reach_take_the_overall_distribution():
    centres = snap(np.r_[np.arange(10), 200 + np.arange(10)][:, None] / 100)
    labels = np.array([1, 1, 1, *[UNLABELLED] * 6, 0, *[UNLABELLED] * 10])
    votes = vote(centres, np.arange(20), labels)
    assert (votes.label[10:] == 1).all()
    np.testing.assert_allclose(votes.share[10:], 0.75, atol=1e-4)


def test_labels_travel_along_clusters_that_have_none():
    points, moon = make_moons(600, noise=0.04, random_state=0)
    tips = [points[:, 0].argmin(), points[:, 0].argmax()]
    frame = pl.DataFrame(points).with_columns(c=pl.when(pl.row_index().is_in(tips)).then(moon))
    nearer_tip = np.linalg.norm(points[:, None] - points[tips], axis=2).argmin(axis=1)
    assert (nearer_tip == moon).mean() < 0.85
    assert (frame.catenc.impute("c", in_place=True)["c"].to_numpy() == moon).mean() > 0.99


def test_irrelevant_references_do_not_drown_the_relevant_one():
    rng = np.random.default_rng(0)
    code = rng.integers(0, 40, 1_500)
    frame = pl.DataFrame(rng.normal(size=(1_500, 15))).with_columns(
        id=pl.row_index().cast(pl.String), code=code, c=rng.integers(0, 5, 40)[code]
    )
    assert imputed(frame)[0].mean() > 0.98


def test_a_label_that_no_single_reference_explains():
    points = np.random.default_rng(0).normal(size=(2_000, 3))
    frame = pl.DataFrame(points).with_columns(c=points[:, 0] * points[:, 1] > 0)
    assert imputed(frame)[0].mean() > 0.88


def test_a_random_label_gets_no_confidence():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.integers(0, 500, (4_000, 3))).with_columns(c=rng.integers(0, 4, 4_000))
    right, probability = imputed(frame)
    assert probability.mean() == pytest.approx(0.25, abs=0.03)
    assert calibration_error(probability, right) < 0.05


@pytest.mark.parametrize(("name", "column"), [("telecom", "Contract"), ("adult", "relationship")])
def test_real_data_beside_nearest_neighbours(name, column):
    frame, entry = datasets.load(name)
    figures = measure(frame.head(6_000), column, entry["categorical"], calibrated_rows=1_000)
    assert figures["impute"] >= figures["5 neighbours"]
    assert figures["impute"] > figures["most frequent"] + 0.1
    assert figures["calibration error"] < 0.05
