"""`inverse_transform` undoes the codings, as scikit-learn's does."""

from dataclasses import replace
from datetime import date

import polars as pl
import pytest
from sklearn.preprocessing import OneHotEncoder

import polars_catenc as catenc
from tests.core.samples import same, sample

FRAME = sample()
CODINGS = [
    catenc.Ordinal(),
    catenc.OneHot(),
    catenc.OneHot(drop_first=True, dtype=pl.Boolean),
    catenc.Binary(),
    catenc.Sum(),
    catenc.Helmert(),
    catenc.BackwardDifference(),
    catenc.Polynomial(),
]


@pytest.mark.parametrize("encoder", CODINGS, ids=repr)
def test_the_rows_come_back(encoder, as_file):
    frame = FRAME.with_columns(pl.lit(date(2020, 1, 1)).alias("^day$") + pl.duration(days="fold"))
    columns = ["x", "z", "time", "^day$"]
    fitted = catenc.fit(frame, replace(encoder, columns=columns))
    encoded = fitted.transform(frame)
    for rows in (encoded, encoded.lazy(), as_file(encoded), encoded.clear()):
        restored = fitted.inverse_transform(rows)
        assert type(restored) is type(rows)
        same(restored, frame.head(rows.lazy().collect().height))
    narrowed = encoded.select(pl.selectors.starts_with("time").cast(pl.Float32))
    same(fitted.inverse_transform(narrowed), frame.select("time"))


@pytest.mark.parametrize("policies", [{}, {"unseen": "null", "missing": "null"}])
@pytest.mark.parametrize("encoder", [e for e in CODINGS if not e.dtype], ids=repr)
def test_unseen_and_pooled_levels_are_null(encoder, policies):
    fitted = catenc.fit(pl.DataFrame({"x": [*"aabbcd"]}), replace(encoder, min_count=2, **policies))
    encoded = fitted.transform(pl.DataFrame({"x": ["b", "c", "new", None]}))
    for rows in (encoded, encoded.cast(pl.Float64).fill_null(float("nan"))):
        assert fitted.inverse_transform(rows)["x"].to_list() == ["b", None, None, None]


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize("drop", [None, "first"])
def test_it_agrees_with_scikit_learn(drop):
    train, new = FRAME.select("z"), pl.DataFrame({"z": ["z2", "z0", "new"]})
    peer = OneHotEncoder(drop=drop, handle_unknown="ignore").fit(train)
    fitted = catenc.fit(train, catenc.OneHot(drop_first=bool(drop)))
    expected = peer.inverse_transform(peer.transform(new))[:, 0].tolist()
    assert fitted.inverse_transform(fitted.transform(new))["z"].to_list() == expected


def test_a_chosen_code_for_unseen_levels_is_null():
    fitted = catenc.fit(pl.DataFrame({"x": ["a", "b"]}), catenc.Ordinal(unseen_code=0))
    assert fitted.inverse_transform(pl.DataFrame({"x": [2, 0, 1]})).rows() == [
        ("b",),
        (None,),
        ("a",),
    ]


def test_added_columns_are_dropped_or_restore_their_sources():
    encoders = [catenc.Ordinal(("x", "z")), catenc.Target("x", suffix="_rate")]
    fitted = catenc.fit(FRAME, encoders, target="y")
    encoded = fitted.transform(FRAME)
    same(fitted.inverse_transform(encoded), FRAME)
    same(fitted.inverse_transform(encoded.select("x_x_z")), FRAME.select("x", "z"))


def test_a_constant_column_comes_back_from_no_columns_only_if_no_other_level_could_pass():
    frame = pl.DataFrame({"id": [1, 2], "x": ["a", "a"]})
    fitted = catenc.fit(frame, catenc.Helmert(unseen="error"))
    same(fitted.inverse_transform(fitted.transform(frame)), frame)
    fitted, new = catenc.fit(frame, catenc.Sum()), frame.with_columns(x=pl.Series(["a", "new"]))
    assert fitted.inverse_transform(fitted.transform(new))["x"].to_list() == [None, None]


def test_what_cannot_be_restored_is_named():
    fitted = catenc.fit(FRAME, [catenc.Target("x"), catenc.OneHot("z")], target="y")
    encoded = fitted.transform(FRAME).drop("x")
    same(fitted.inverse_transform(encoded), FRAME.drop("x"))
    for rows, message in (
        (fitted.transform(FRAME), "Target on 'x' has no inverse"),
        (encoded.drop("z_z1"), "'z_z1' is not in the data"),
        (encoded.select("id"), "none of the encoded columns"),
        (encoded.cast({"z_z1": str}), "'z_z1' is String"),
        (encoded.with_columns(z_z1=1), "no level of 'z'"),
    ):
        with pytest.raises(catenc.CatencError, match=message):
            fitted.inverse_transform(rows)
