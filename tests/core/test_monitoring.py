"""`features` traces each output to its source, and `drift` tells change from chance."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import entropy

import polars_catenc as catenc
from tests.core.samples import ENCODERS, same, sample

FRAME = sample()


def test_features_name_each_outputs_source():
    encoders = [
        catenc.Target(["x", ("x", "z")]),
        catenc.Quantile("group", quantile=[0.25, 0.5], suffix="_q"),
        catenc.OneHot("z", max_levels=2),
    ]
    fitted = catenc.fit(FRAME, encoders, target="y")
    assert fitted.features.drop("output").rows() == [
        (["x"], "Target", None),
        (["x", "z"], "Target", None),
        (["group"], "Quantile", "25"),
        (["group"], "Quantile", "50"),
        (["z"], "OneHot", FRAME["z"].mode().item()),
        (["z"], "OneHot", "other"),
    ]
    added = set(fitted.transform(FRAME).columns) - set(FRAME.drop("x").columns)
    assert set(fitted.features["output"]) == added


def repeated(**counts):
    levels = [None if x == "null" else x for x, n in counts.items() for _ in range(n)]
    return pl.DataFrame({"x": levels}, {"x": pl.String})


def test_psi_is_the_textbook_one(as_file):
    fitted = repeated(a=500, b=300, null=200).catenc.fit(catenc.Count())
    new, before, now = repeated(a=20, b=50, null=30), [5, 3, 2], [2, 5, 3]
    for rows in (new, new.lazy().cast(pl.Categorical), as_file(new)):
        assert fitted.drift(rows).row(0, named=True) == pytest.approx(
            {
                "column": "x",
                "psi": entropy(before, now) + entropy(now, before),
                "psi_by_chance": 2 * (1 / 1000 + 1 / 100),
                "unseen": 0,
                "unseen_by_chance": 0,
                "missing": 0.3,
                "missing_in_training": 0.2,
            }
        )


@pytest.mark.parametrize("power", [1.1, 1.5, 3])
def test_many_rare_levels_are_no_drift_until_they_change(power):
    random = np.random.default_rng(0)
    train, new = (pl.DataFrame({"x": random.zipf(power, rows)}) for rows in (20_000, 5_000))
    fitted = train.catenc.fit(catenc.Count("x"))
    assert fitted.drift(train)["psi"].item() == 0
    calm = fitted.drift(new).row(0, named=True)
    assert calm["psi"] < 0.02
    assert calm["unseen"] == new["x"].is_in(train["x"].implode(), nulls_equal=True).not_().mean()
    assert calm["unseen"] == pytest.approx(calm["unseen_by_chance"], abs=0.02)
    renamed = new.select(x=pl.when(pl.row_index() % 2 == 0).then(-pl.col("x")).otherwise("x"))
    assert fitted.drift(renamed)["psi"].item() > 0.25


def test_chance_is_the_mean_over_samples_of_one_population():
    random = np.random.default_rng(0)
    samples = (pl.DataFrame({"x": random.integers(20, size=2_000)}) for _ in range(60))
    found = pl.concat(train.catenc.fit(catenc.Count("x")).drift(next(samples)) for train in samples)
    assert found["psi"].mean() == pytest.approx(found["psi_by_chance"].mean(), rel=0.15)


def test_a_shift_among_rare_levels_shows():
    train = pl.DataFrame({"zip": np.random.default_rng(0).integers(1_000, size=20_000)})
    fitted = train.catenc.fit(catenc.Count("zip"))
    assert fitted.drift(train.head(2_000))["psi"].item() < 0.02
    assert fitted.drift(train // 2)["psi"].item() > 1


@pytest.mark.parametrize(
    "encoder", [e for e in ENCODERS if e.learns_levels and not e.columns], ids=repr
)
def test_every_encoder_has_the_same_counts(encoder):
    new = sample(60, seed=1).drop("y")
    expected = catenc.fit(FRAME, catenc.Count()).drift(new)
    same(catenc.fit(FRAME, encoder, target="y").drift(new), expected)


def test_bins_interactions_and_parents_of_a_loaded_file(tmp_path):
    encoders = [
        catenc.Target(["x", ("x", "z")], parents={"x": "z"}),
        catenc.Count("time", max_unique=4),
    ]
    catenc.fit(FRAME, encoders, target="y", weight="w").save(tmp_path / "model")
    found = catenc.load(tmp_path / "model").drift(FRAME.with_columns(pl.col("time") + 30.5))
    psi = dict(found.select("column", "psi").rows())
    assert list(psi) == ["x", "z", "x_x_z", "time"]
    assert psi["z"] == 0
    assert psi["time"] > 1


def test_several_half_lives_are_labelled_and_counts_do_not_decay():
    folds = catenc.PointInTime("time", half_life=[5, 50])
    fitted = catenc.fit(FRAME, catenc.Target("x"), target="y", folds=folds)
    assert fitted.features.select("output", "label").rows() == [("x_5", "5"), ("x_50", "50")]
    assert fitted.drift(FRAME).select("column", "psi").rows() == [("x", 0)]


def test_rows_that_a_coding_did_not_count_are_no_drift():
    frame = repeated(a=40, b=30, c=20, null=10)
    listed = frame.catenc.fit(catenc.OneHot(levels=["a", "b"])).drift(frame)
    assert listed.drop("column", "psi_by_chance").row(0) == (0, 0.2, None, 0.1, None)
    without_null = frame.catenc.fit(catenc.OneHot(missing="null")).drift(frame)
    assert without_null.drop("column", "psi_by_chance").row(0) == (0, 0, 0, 0.1, None)


def test_what_has_no_drift_is_named():
    fitted = catenc.fit(FRAME, catenc.Count())
    for encoder, rows, message in (
        (fitted, FRAME.clear(), "no rows"),
        (fitted, FRAME.drop("x"), "'x' is not in the data"),
        (fitted, FRAME.with_columns(x=1), "'x' was String in training"),
        (catenc.fit(FRAME, catenc.Hash()), FRAME, "needs the counts"),
    ):
        with pytest.raises(catenc.CatencError, match=message):
            encoder.drift(rows)
