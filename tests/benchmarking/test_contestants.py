"""Contestants in time, those with a scheme of their own, transformers, and other metrics."""

from datetime import date, datetime

import category_encoders as ce
import numpy as np
import polars as pl
import pytest
from sklearn import metrics, model_selection, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier

import polars_catenc as catenc
from polars_catenc.benchmarking.contestants import line_up
from polars_catenc.benchmarking.dataset import Roles, prepare
from polars_catenc.benchmarking.half_lives import suited_half_lives
from tests.benchmarking.test_benchmark import ORDERS, _one_thread, run  # noqa: F401


def drifting(rows=1_500):
    """Each shop's rate of returns changes every 150 rows. Rows come in pairs, and in no order."""
    random = np.random.default_rng(0)
    shop, number = random.integers(0, 4, rows), np.arange(rows)
    rate = random.choice([0.15, 0.85], (4, rows))[shop, number // 150]
    columns = {"shop": shop.astype(str), "t": number // 2, "returned": random.random(rows) < rate}
    return pl.DataFrame(columns).sample(fraction=1, shuffle=True, seed=0)


def test_half_lives_are_recommended_where_rates_drift(tmp_path):
    result = run(drifting(), time="t", encoders=["half-lives", "PointInTime", "Target"])
    assert result.scores.select("encoder", "validation").row(0) == ("HalfLives", "own")
    assert result.recommendation.startswith("Use HalfLives: test AUC 0.")
    assert "half_life=(1.0, 3.0, 60.0)" in result.recommendation
    assert "updated as each label arrives" in result.recommendation
    result.save_html(tmp_path / "report.html")
    assert "own" in str(result.plot().to_dict())
    assert {"PointInTime", "HalfLives"} == {*line_up(None, False, True)} - {
        *line_up(None, False, False)
    }


@pytest.mark.parametrize("late", [{"delay": 3}, {"known_at": "settled"}])
def test_test_rows_get_what_an_updated_encoder_would_serve(late):
    frame = drifting(100).with_columns(settled=pl.col("t") + pl.row_index() % 7)
    time, encoder = catenc.PointInTime("t", **late), catenc.MEstimate("shop")
    entry = [encoder, catenc.PointInTime("t", half_life=9)]
    frame = frame.with_columns(returned=pl.row_index() % 3 == 0)
    found = run(frame, time=time, encoders={"own": entry}, model=RidgeClassifier()).plan("own")
    data = prepare(frame, Roles("returned", time=time), 0.4, 0, published=False)
    scheme = catenc.PointInTime("t", half_life=9, **late)
    train, test = data.frame.head(60), data.frame.slice(60)
    rows, fitted = train.catenc.fit_encode(encoder, target="returned", folds=scheme)
    served = [rows]
    for moment in test.partition_by("t"):
        served.append(fitted.transform(moment.drop("returned")))
        fitted = fitted.update(moment)
    expected = pl.concat([part["shop"] for part in served])
    np.testing.assert_allclose(found.collect().to_series(), expected)


def test_time_finds_nothing_in_noise_and_the_arrival_of_a_label_is_no_feature():
    noise = drifting().with_columns(pl.col("returned").shuffle(1))
    noise = noise.with_columns(settled=pl.col("t") + 1e4 * pl.col("returned"))
    late = [catenc.MEstimate(), catenc.PointInTime("t", known_at="settled")]
    encoders = {"HalfLives": "HalfLives", "late": late, "Count": "Count"}
    assert run(noise, time="t", encoders=encoders).scores["score"].max() < 0.57


def test_a_contestant_in_time_needs_the_split_by_that_time():
    encoders = {"a": "HalfLives", "b": "Recency", "c": [catenc.Count(), catenc.PointInTime("t")]}
    assert run(drifting(), encoders=encoders).scores["skipped"].str.contains("time=").all()


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (
            pl.datetime_range(datetime(2025, 1, 1), datetime(2026, 1, 1), "1h", eager=True),
            ["3h", "1d", "30d"],
        ),
        (
            pl.date_range(date(2025, 1, 1), date(2026, 1, 1), eager=True).scatter(0, date.min),
            ["1d", "30d"],
        ),
        (pl.int_range(25_000, eager=True), [10, 100, 2_000]),
    ],
)
def test_half_lives_follow_the_span_and_the_step(times, expected):
    assert suited_half_lives(times) == expected


def test_every_exported_encoder_is_known():
    exported = (getattr(catenc, name) for name in catenc.__all__)
    kinds = [k for k in exported if isinstance(k, type) and issubclass(k, catenc.Encoder)]
    names = [kind.__name__ for kind in kinds if kind not in (catenc.Encoder, catenc.Relative)]
    options = {"validations": "none", "time": "t", "model": RidgeClassifier()}
    scores = run(drifting(600), encoders=names, **options).scores
    assert sorted(scores.drop_nulls("score")["encoder"]) == sorted({*names} - {"Quantile"})


def test_a_single_token_scores_as_its_level_does():
    frame = ORDERS.with_columns(pl.col("shop").str.replace("_", ""))
    keys = {"level": "shop", "words": catenc.Words("shop"), "items": "shops"}
    encoders = {
        name: catenc.MEstimate(key, **({} if name == "level" else {"reduce": "mean"}))
        for name, key in keys.items()
    }
    frame = frame.with_columns(shops=pl.concat_list("shop"))
    scores = run(frame, encoders=encoders, model=RidgeClassifier()).scores["score"]
    assert scores.to_list() == pytest.approx([scores[0]] * 3)


def in_fold(result, name, fold=2):
    columns = pl.selectors.starts_with(f"fold {fold}")
    return result.plan(name).collect().select(columns).to_numpy()


def test_a_scheme_or_transformer_is_fitted_on_each_folds_training_part():
    cv = model_selection.KFold(5, shuffle=True, random_state=0)
    encoders = {
        "ordered": [catenc.MEstimate(), catenc.Ordered()],
        "crossed": preprocessing.TargetEncoder(cv=cv),
        "in sample": ce.TargetEncoder(),
        "sparse": make_column_transformer((preprocessing.OneHotEncoder(), ["shop"])),
        "broken": preprocessing.StandardScaler(),
    }
    result = run(encoders=encoders, validations=["none", "double"], model=RidgeClassifier())
    scores = result.scores.drop_nulls("score")
    assert scores["validation"].to_list() == ["own"] * 4
    assert scores.filter(leak_free=False)["encoder"].to_list() == ["in sample"]
    assert "could not convert string" in result.scores["skipped"][-1]

    data = prepare(ORDERS, Roles("returned"), 0.4, 0, published=False)
    own = data.fits("single")[2].rows
    train, test = data.frame[own], data.frame.tail(240)
    rows, fitted = train.catenc.fit_encode(
        catenc.MEstimate(), target="returned", folds=catenc.Ordered()
    )
    peer = encoders["crossed"]
    expected = {
        "ordered": (rows[["shop"]], fitted.transform(test)[["shop"]]),
        "crossed": (
            peer.fit_transform(train[["shop"]], train["returned"]),
            peer.transform(test[["shop"]]),
        ),
    }
    for name, (trained, served) in expected.items():
        np.testing.assert_allclose(in_fold(result, name)[own], trained)
        np.testing.assert_allclose(in_fold(result, name)[-240:], served)


@pytest.mark.parametrize(
    ("metric", "model", "target"),
    [
        ("neg_log_loss", LogisticRegression(), "returned"),
        ("balanced_accuracy", RidgeClassifier(class_weight="balanced"), "returned"),
        ("neg_log_loss", LogisticRegression(), "band"),
        (metrics.make_scorer(metrics.max_error, greater_is_better=False), Ridge(), "band number"),
    ],
    ids=str,
)
def test_a_scorer_gives_what_it_gives_on_the_model_itself(metric, model, target):
    band = pl.col("price").rank("ordinal") % 3
    frame = ORDERS.with_columns(**{"band": band.cast(pl.String), "band number": band})
    frame = frame.select("shop", target)
    result = run(frame, target=target, metric=metric, model=model, validations="none")
    data = prepare(frame, Roles(target), 0.4, 0, published=False)
    x = result.plan("MEstimate", "none").collect().to_numpy()[:360]
    folds = model_selection.PredefinedSplit(data.model_folds)
    expected = model_selection.cross_val_score(model, x, data.y[:360], scoring=metric, cv=folds)
    assert result.scores["validation_score"].item() == pytest.approx(expected.mean())
    assert result.scores["metric"].item() == str(metric)
    assert result.scores["score"].item() == pytest.approx(expected.mean(), abs=0.2)
