from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import polars_catenc as catenc
from polars_catenc.estimators import CategoricalImputer, CatEncoder

X = pl.DataFrame({"u": [1, 0, 1], "v": [0, 1, 0], "c": ["a", "b", None]})


def test_it_gives_what_impute_does():
    imputer = CategoricalImputer("c", ["u"]).set_output(transform="polars")
    expected = catenc.impute(X, "c", reference=["u"])
    assert_frame_equal(imputer.fit_transform(X), expected)
    assert imputer.imputer_.references == {"c": ["u"]}
    assert list(imputer.get_feature_names_out()) == expected.columns


def test_an_array_is_filled_and_named():
    imputer = CategoricalImputer().fit(X.to_numpy())
    assert imputer.transform([[0, 1, np.nan]])[0, 3:].tolist() == ["b", 1.0]
    assert list(imputer.get_feature_names_out(X.columns)[3:]) == [
        "predicted_feature_c",
        "feature_probability_c",
    ]


def test_a_pandas_category_stays_one_and_gains_the_label():
    imputer = CategoricalImputer(in_place=True).set_output(transform="pandas").fit(X)
    new = pd.DataFrame({"c": pd.Categorical(["a", None]), "v": [0, 1], "u": [1, 0]}, index=[8, 2])
    expected = new.assign(c=pd.Categorical(["a", "b"]))[X.columns]
    pd.testing.assert_frame_equal(imputer.transform(new), expected)


def test_the_intervals_of_pd_cut_stay_intervals():
    train = X.to_pandas().assign(c=pd.cut([1, 7, np.nan], [0, 5, 10]))
    imputer = CategoricalImputer(in_place=True).set_output(transform="pandas")
    expected = train.assign(c=pd.cut([1, 7, 1], [0, 5, 10]))
    pd.testing.assert_frame_equal(imputer.fit_transform(train), expected)


@pytest.mark.parametrize(
    "labels",
    [
        pd.array([1, 2, None], "Int8"),
        pd.to_datetime(["2020-01-01", "2020-07-01", None]).tz_localize("Europe/Rome"),
        [date(2020, 1, 1), date(2020, 1, 2), None],
        [["p"], ["q", "r"], None],
        [{"n": 1, "s": "p"}, {"n": 2, "s": "q"}, None],
        [{"p": 1}, {"q": 2}, None],
    ],
)
def test_pandas_labels_keep_their_type_and_new_dicts_may_have_other_keys(labels):
    train = pd.DataFrame({"words": [{"a": 1}, {"b": 2}, {"b": 2}], "c": labels})
    imputer = CategoricalImputer("c", in_place=True).fit(train)
    assert imputer.transform(train)[2, 1] == labels[1]
    new = train.assign(words=[{}, None, {"b": 2, "unseen": 0.5}])
    filled = imputer.set_output(transform="pandas").transform(new)
    assert filled["c"].tolist() == [labels[0], labels[1], labels[1]]
    assert filled["c"].dtype == train["c"].dtype
    assert imputer.transform(train[:1].assign(words=[{}]))["c"].tolist() == [labels[0]]


def test_it_leads_a_pipeline():
    model = make_pipeline(CategoricalImputer(in_place=True), CatEncoder(), LogisticRegression())
    assert model.fit(pl.concat([X] * 10), [1, 0, 1] * 10).predict(X).tolist() == [1, 0, 1]


def test_a_column_without_labels_is_named():
    with pytest.raises(ValueError, match="'c'"):
        CategoricalImputer("c").fit(X[2:])
