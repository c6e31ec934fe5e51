from functools import partial

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from polars_catenc.benchmarking import summary
from polars_catenc.benchmarking.recommendation import recommend
from polars_catenc.benchmarking.scores import Scores, score, standard_error, without_each_block
from tests import datasets


def test_metrics_match_scikit_learn():
    random = np.random.default_rng(0)
    y, shares = random.integers(0, 3, 200), random.dirichlet(np.ones(3), 200)
    tied = shares[:, 0].round(1)
    assert score("binary", y % 2, tied) == pytest.approx(roc_auc_score(y % 2, tied))
    assert score("regression", y, tied) == pytest.approx(r2_score(y, tied))
    expected = roc_auc_score(y, shares, multi_class="ovr")
    assert score("multiclass", y, shares) == pytest.approx(expected)


def test_the_standard_error_of_a_difference_is_its_spread_over_fresh_test_rows():
    random, differences, errors = np.random.default_rng(0), [], []
    for _ in range(200):
        y, common = random.normal(size=(2, 400))
        pair = []
        for predicted in y + common + 0.3 * random.normal(size=(2, 400)):
            blocks = without_each_block(
                partial(score, "regression"), y, predicted, np.arange(400) % 20
            )
            pair.append(Scores(score("regression", y, predicted), [0.0] * 5, blocks, [], 1, 0, 0))
        differences.append(pair[0].test - pair[1].test)
        errors.append(standard_error(*pair))
    assert np.mean(errors) == pytest.approx(np.std(differences), rel=0.15)


@pytest.fixture
def published():
    return pl.read_csv(datasets.path("published_auc.csv")).rename({"auc": "score"})


def test_the_published_scores_give_the_published_rankings(published):
    ranking = summary.ranking(published)
    expected = {
        "none": "Helmert .9517 Sum .9434 Frequency .9176 CatBoost .5728 Target .5174 JamesStein "
        ".5162 Ordinal .4964 WOE .4905 MEstimate .4501 BackwardDifference .4128 LeaveOneOut .0697",
        "single": "CatBoost .9726 Ordinal .9694 Helmert .9558 Sum .9434 WOE .9326 Frequency .9315 "
        "BackwardDifference .9108 Target .8915 JamesStein .8555 MEstimate .8189 LeaveOneOut .0729",
        "double": "JamesStein .9918 CatBoost .9917 Target .9916 LeaveOneOut .9909 WOE .9838 "
        "MEstimate .9686 Frequency .8018",
    }
    for validation, table in expected.items():
        found, words = ranking.filter(validation=validation), table.split()
        assert found["encoder"].to_list() == words[::2]
        np.testing.assert_allclose(found["scaled_score"], np.array(words[1::2], float), atol=3e-4)


def test_the_published_scores_give_the_published_improvements(published):
    top = {name: steps for name, *steps in summary.top_score_improvement(published).rows()}
    assert top["employee"] == pytest.approx([1.98, 0.39], abs=0.011)
    assert top["poverty_C"] == pytest.approx([0.48, -0.54], abs=0.011)
    each = {name: steps for name, *steps in summary.encoder_improvement(published).rows()}
    assert each["CatBoost"] == pytest.approx([20.1, 0.4], abs=0.06)
    assert each["LeaveOneOut"] == pytest.approx([0.2, 53.2], abs=0.06)
    assert each["Ordinal"] == [pytest.approx(24.1, abs=0.06), None]


@pytest.mark.parametrize(
    ("rows", "phrases"),
    [
        ([("A", "double", 0.80, True), ("B", "double", 0.79, True)], ["Use A", "any of them"]),
        ([("A", "double", 0.80, True), ("B", "double", 0.70, False)], ["more than noise"]),
        ([("A", "single", 0.80, True), ("B", "double", 0.79, True)], ["Use B", "own labels"]),
        ([("A", "none", 0.80, True)], ["Use A with no validation", "It leaks"]),
        ([("A", "double", 0.51, True)], ["better than guessing"]),
        ([("A", "double", None, None)], ["No encoder could be scored"]),
    ],
)
def test_the_recommendation_says_what_is_noise_and_what_leaks(rows, phrases):
    names = ["encoder", "validation", "score", "within_noise"]
    scores = pl.DataFrame(rows, names, orient="row").with_columns(
        dataset=pl.lit("data"),
        metric=pl.lit("AUC"),
        recipe=None,
        score_se=0.01,
        behind_best=0.01,
        leak_free=pl.col("validation") == "double",
    )
    for phrase in phrases:
        assert phrase in recommend(scores)
