import pickle

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from sklearn import config_context, model_selection, preprocessing
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import polars_catenc as catenc
from polars_catenc.estimators import CatEncoder
from tests import datasets
from tests.estimators.reference import along

SMOOTHED = catenc.MEstimate("shop", m=3)


def test_it_gives_the_rows_and_the_encoder_of_the_core(shop):
    X, y = shop
    encoders = [catenc.WOE(["shop", ("city", "shop")]), catenc.OneHot(cs.starts_with("c"))]
    rows, fitted = catenc.fit_encode(X.with_columns(y=y), encoders, target="y", folds=3, seed=4)
    encoder = clone(CatEncoder(encoders, folds=3, seed=4).set_output(transform="polars"))
    assert_frame_equal(encoder.fit_transform(X, y), rows.drop("y"))
    assert_frame_equal(pickle.loads(pickle.dumps(encoder)).transform(X), fitted.transform(X))
    assert list(encoder.get_feature_names_out()) == rows.drop("y").columns


def test_it_equals_scikit_learn_on_real_data():
    frame, entry = datasets.load("employee")
    X, y = frame.select(entry["categorical"][:3]).to_numpy(), frame["target"].to_numpy()
    folds = model_selection.StratifiedKFold(4, shuffle=True, random_state=0)
    ours = CatEncoder(catenc.Target(smoothing=5), folds=folds)
    theirs = preprocessing.TargetEncoder(smooth=5, cv=folds)
    assert_allclose(ours.fit_transform(X, y), theirs.fit_transform(X, y))
    assert_allclose(ours.transform(X + 1), theirs.transform(X + 1))


@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.KFold(3),
        model_selection.TimeSeriesSplit(3, gap=10),
        model_selection.ShuffleSplit(3, test_size=0.5, random_state=0),
        model_selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_a_splitter_is_used_as_given(shop, splitter):
    X, y = shop
    encoder = CatEncoder([SMOOTHED, catenc.Count("city")], folds=splitter)
    encoded = encoder.fit_transform(X, y)
    assert_allclose(encoded[:, 1], along(splitter.split(X), X["shop"], y, 3))
    assert_allclose(encoded[:, 0], X.select(pl.len().over("city")).to_series())


@pytest.mark.parametrize("folds", ["auto", 3, model_selection.GroupKFold(3)])
def test_a_group_never_sees_its_own_labels(shop, folds):
    X, y = shop
    groups = np.array(list("abcdef") * 50)
    encoder, own = CatEncoder(catenc.Target(cs.string()), folds=folds), groups == "a"
    before = encoder.fit_transform(X, y, groups=groups)
    after = encoder.fit_transform(X, np.where(own, 1 - y, y), groups=groups)
    assert_allclose(before[own], after[own])
    assert not np.allclose(before, after)
    assert encoder.transform(X).shape == X.shape


def test_splits_may_be_masks_from_a_generator_but_only_once():
    first = np.array([True, True, False, False])
    encoder = CatEncoder(catenc.MEstimate(m=0), folds=iter([(first, ~first), (~first, first)]))
    X, y = [["a"], ["b"], ["a"], ["b"]], [1, 2, 3, 4]
    assert encoder.fit_transform(X, y).tolist() == [[3], [4], [1], [2]]
    with pytest.raises(ValueError, match="folds gave no splits"):
        encoder.fit_transform(X, y)


def test_groups_are_never_ignored(shop):
    with pytest.raises(ValueError, match="groups cannot be used with folds=Ordered"):
        CatEncoder(folds=catenc.Ordered()).fit_transform(*shop, groups=np.arange(300))


def test_nulls_that_were_asked_for_stay():
    encoder = CatEncoder(catenc.Target(unseen="null")).fit([["a"]], [1])
    assert np.isnan(encoder.transform([["b"]])).all()


def test_a_fold_or_time_column_is_no_feature():
    X = pl.DataFrame({"c": list("aaa"), "day": [1, 2, 3]})
    for folds, expected in [("day", [5, 4, 3]), (catenc.PointInTime("day"), [4, 2, 3])]:
        encoder = CatEncoder(catenc.MEstimate(m=0), folds=folds)
        assert encoder.fit_transform(X, [2, 4, 6]).tolist() == [[value] for value in expected]
        assert encoder.transform(X.drop("day")).tolist() == [[4]] * 3


def test_weight_two_is_the_row_twice(shop):
    X, y = shop
    weights = np.arange(300) % 3
    twice = np.repeat(np.arange(300), weights)
    assert_allclose(
        CatEncoder(SMOOTHED).fit(X[:, 1:], y, weights).transform(X),
        CatEncoder(SMOOTHED).fit(X[twice, 1:], y[twice]).transform(X),
    )


def test_default_columns_follow_the_types():
    X = pd.DataFrame({"zip": pd.Categorical([1, 2]), "age": [30, 40]})
    encoder = CatEncoder(catenc.MEstimate(m=0))
    assert encoder.fit(X, [0, 1]).transform(X).tolist() == [[0, 30], [1, 40]]
    X = X.astype(int)
    assert encoder.fit(X, [0, 1]).transform(X).tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("y", "options", "expected"),
    [
        ([0, 1, 2], {"target_type": "continuous"}, {"c": 0}),
        ([0, 1, 2], {"classes": [0, 1, 2]}, {"c_0": 1, "c_1": 0, "c_2": 0}),
        (["u", "v", "w"], {}, {"c_u": 1, "c_v": 0, "c_w": 0}),
        (["no", "yes", "yes"], {"positive": "no"}, {"c": 1}),
        (pd.DataFrame({"click": [1, 0, 0], "buy": [0, 1, 1]}), {}, {"c_click": 1, "c_buy": 0}),
        (np.array([[3], [1], [1]]), {}, {"c": 3}),
    ],
)
def test_kinds_of_target(y, options, expected):
    X = pl.DataFrame({"c": list("abb")})
    encoder = CatEncoder(catenc.MEstimate(m=0), **options).set_output(transform="polars")
    assert encoder.fit(X, y).transform(X).row(0, named=True) == expected


def test_a_refit_forgets_the_last(shop):
    X, y = shop
    encoder, column = CatEncoder().fit(X, y), X.select("city").to_numpy()
    assert_allclose(encoder.fit_transform(column, y), CatEncoder().fit_transform(column, y))
    assert list(encoder.get_feature_names_out()) == ["x0"]


def test_an_array_takes_its_names_from_the_step_before():
    encoder = CatEncoder([catenc.OneHot("x1"), catenc.Count(("x0", "x1"))]).fit([[1, "x0"]])
    assert list(encoder.get_feature_names_out(["n", "c"])) == ["n", "c_x0", "n_x_c"]


def test_a_search_over_a_column_transformer(shop):
    X, y = shop
    columns = ColumnTransformer([("text", CatEncoder(), ["shop"])], remainder="passthrough")
    model = make_pipeline(columns, LogisticRegression())
    candidates = [catenc.Count(), catenc.WOE()]
    search = model_selection.GridSearchCV(
        model, {"columntransformer__text__encoders": candidates}, cv=2, error_score="raise"
    )
    search.fit(X.drop("city").with_columns(shop=pl.Series(y[::-1]).cast(pl.String)), y[::-1])
    assert search.best_score_ == 1
    assert list(search.best_estimator_[0].get_feature_names_out()) == [
        "text__shop",
        "remainder__price",
    ]


def test_a_search_over_the_options_of_encoders(shop):
    encoders = [catenc.Count("city"), catenc.MEstimate(cs.matches("shop"))]
    model = make_pipeline(CatEncoder(encoders), LogisticRegression(max_iter=500))
    search = model_selection.GridSearchCV(
        model, {"catencoder__encoders__m": [0, 50]}, cv=2, scoring="neg_log_loss"
    ).fit(*shop)
    assert search.best_estimator_[0].encoders[1].m == search.best_params_["catencoder__encoders__m"]
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert encoders[1].m == 1
    with pytest.raises(ValueError, match="Invalid parameter 'smoothing'"):
        model.set_params(catencoder__encoders__smoothing=1)


def test_a_pipeline_routes_weights_and_groups(shop):
    X, y = shop
    metadata = {"sample_weight": np.arange(300), "groups": np.arange(300) // 10}
    expected = CatEncoder().fit_transform(X, y, **metadata)
    with config_context(enable_metadata_routing=True):
        encoder = CatEncoder().set_fit_request(sample_weight=True, groups=True)
        assert_allclose(make_pipeline(encoder).fit_transform(X, y, **metadata), expected)


def test_only_a_missing_value_gives_nan_in_rows_without_history():
    X, y = pd.DataFrame({"b": ["p", None, *"qpqpqpqpqp"]}), [0, 1, 1] * 4
    folds = model_selection.TimeSeriesSplit(3)
    found = CatEncoder(catenc.Target("b", missing="null"), folds=folds).fit_transform(X, y)
    assert np.flatnonzero(np.isnan(np.asarray(found, float))).tolist() == [1]
