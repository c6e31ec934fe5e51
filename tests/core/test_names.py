"""Generated names suit LightGBM and XGBoost, and files of format 1 keep theirs."""

import io
from pathlib import Path

import lightgbm
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import polars_catenc as catenc

LEVELS = ["Tea, coffee", "Tea: coffee", "Tea__coffee", "a b", "a_b", '{"x"}', "[0, 5)", "<5", "\n"]
FRAME = pl.DataFrame({"x": LEVELS * 5, "y": range(45)})


@pytest.mark.parametrize(
    ("encoder", "target"), [(catenc.OneHot("x"), "y"), (catenc.Target("y"), "x")], ids=repr
)
def test_lightgbm_trains_on_awkward_levels_and_classes(encoder, target):
    rows, fitted = FRAME.catenc.fit_encode(encoder, target=target)
    rows = rows.drop(target)
    assert sorted(fitted.features["label"]) == sorted(LEVELS)
    assert (
        rows.columns
        == FRAME.lazy().catenc.encode(encoder, target=target).drop(target).collect().columns
    )
    model = lightgbm.LGBMRegressor(n_estimators=1, n_jobs=1, verbose=-1).fit(rows, FRAME["y"])
    reloaded = lightgbm.Booster(model_str=model.booster_.model_to_string())
    assert reloaded.feature_name() == [name.replace(" ", "_") for name in rows.columns]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text("a_ ,[]<", max_size=3), min_size=1, unique=True))
def test_names_stay_unique_and_plain_ones_stay(levels):
    frame = pl.DataFrame({"x": levels})
    fitted = frame.catenc.fit(catenc.OneHot())
    names = dict(fitted.features.select("label", "output").rows())
    assert len({name.replace(" ", "_") for name in names.values()}) == len(levels)
    assert not set("".join(names.values())) & set(",[]<")
    assert all(names[x] == f"x_{x}" for x in levels if set(x) <= set("a_"))
    assert fitted.inverse_transform(fitted.transform(frame)).equals(frame)


def test_a_file_of_format_1_keeps_its_names_when_merged_and_saved_again():
    old = catenc.load(Path(__file__).parents[1] / "fixtures" / "format-1-names.catenc")
    frame, file = pl.DataFrame({"x": ["Tea, coffee", "a b", "a_b"]}), io.BytesIO()
    old.merge(frame.catenc.fit(catenc.OneHot())).save(file)
    for fitted in (old, catenc.load(io.BytesIO(file.getvalue()))):
        assert fitted.transform(frame).columns == ["x_Tea, coffee", "x_a b", "x_a_b"]
    frame.catenc.fit(catenc.OneHot()).save(file := io.BytesIO())
    new = catenc.load(io.BytesIO(file.getvalue()))
    assert new.transform(frame).columns == ["x_Tea_ coffee", "x_a b_", "x_a_b"]
