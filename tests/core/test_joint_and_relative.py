"""The encoders that combine several look-ups, or a look-up and a number."""

import io

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import OneHotEncoder

import polars_catenc as catenc
from tests.core.samples import same, sample

FRAME = sample(300).with_columns(
    v=pl.when(pl.col("id") % 11 > 0).then(pl.col("time") * 0.5 + pl.col("y")),
    amount=pl.col("y") * 3.5 + pl.col("w"),
)
NEW = sample(40, seed=1).with_columns(
    pl.col("x").replace("x1", "unseen"), v=pl.when(pl.col("id") % 7 > 0).then(pl.col("w"))
)
JOINT = catenc.Joint(["x", "z", "group", ("x", "z"), ("z", "group")], smoothing=5)
RELATIVE = catenc.Relative(["x", ("x", "z")], of="v")
SCORE = "x_x_z_x_group_joint"

both = pytest.mark.parametrize(
    "encoder",
    [JOINT, RELATIVE, catenc.Joint(["x", "z", ("x", "z")]), catenc.Joint("x", dtype=pl.Float32)],
    ids=repr,
)


def test_joint_is_a_ridge_regression():
    def terms(frame):
        keys = [pl.struct(key).struct.json_encode().alias(str(key)) for key in JOINT.columns]
        return frame.select(keys).to_numpy()

    indicators = OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(terms(FRAME))
    y = FRAME["amount"] - FRAME["amount"].mean()
    model = Ridge(alpha=5, fit_intercept=False).fit(indicators.transform(terms(FRAME)), y)
    ours = catenc.fit(FRAME, JOINT, target="amount").transform(NEW)[SCORE]
    np.testing.assert_allclose(ours, model.predict(indicators.transform(terms(NEW))), atol=1e-4)


def test_a_binary_joint_score_is_in_log_odds():
    rows = pl.DataFrame({"x": ["a"] * 10 + ["b"] * 10, "y": [1] * 9 + [0] * 10 + [1]})
    fitted = catenc.fit(rows, catenc.Joint(smoothing=1e-6), target="y")
    assert fitted.transform_row({"x": "a"})["x_joint"] == pytest.approx(np.log(9), abs=1e-4)


@pytest.mark.parametrize("target", ["y", "amount", "z"])
def test_a_joint_fold_is_encoded_as_new_rows_from_the_others(target):
    own, encoder = pl.col("fold") == 1, catenc.Joint(["x", "group", ("x", "group")])
    options = {"target": target, "weight": "w"}
    encoded = catenc.encode(FRAME, encoder, folds="fold", **options).filter(own)
    same(catenc.fit(FRAME.filter(~own), encoder, **options).transform(FRAME.filter(own)), encoded)


@pytest.mark.parametrize("label", [0.0, 1e15])
def test_a_row_does_not_move_its_own_joint_score(label):
    changed = FRAME.with_columns(FRAME["amount"].clone().scatter(5, label))
    before, after = (catenc.encode(f, JOINT, target="amount")[SCORE] for f in (FRAME, changed))
    assert after[5] == pytest.approx(before[5], abs=1e-9)
    assert not after.equals(before)


def test_nothing_to_learn_from_gives_no_joint_score():
    alone = catenc.encode(FRAME.with_columns(fold=0), JOINT, target="y", folds="fold")
    assert alone[SCORE].null_count() == FRAME.height
    assert catenc.fit(FRAME.clear(), JOINT, target="y").transform(NEW)[SCORE].is_null().all()


def test_a_term_may_be_named_like_a_pattern():
    rows, fitted = catenc.fit_encode(FRAME.rename({"x": "^a$"}), catenc.Joint(), target="y")
    same(
        rows[:, -1:],
        catenc.encode(FRAME, catenc.Joint(), target="y")[:, -1:].rename(
            {"x_x_z_joint": "^a$_x_z_joint"}
        ),
    )
    assert fitted.transform(NEW.rename({"x": "^a$"})).height == NEW.height


def test_relative_is_the_number_less_its_levels_mean():
    rows = FRAME.with_columns(FRAME["v"].clone().scatter([1, 2], [np.inf, np.nan]))
    mean = pl.col("v").filter(pl.col("v").is_finite()).mean().over("x")
    expected = rows.with_columns(x_v_relative=pl.col("v").fill_nan(None) - mean)
    same(catenc.encode(rows, catenc.Relative("x", of="v")), expected)


def test_relative_in_time_sees_only_earlier_rows(as_file):
    rows = pl.DataFrame({"x": list("aaba"), "t": [0, 1, 2, 3], "v": [2, 4, 9, 6]})
    options = {"encoders": catenc.Relative("x", of="v"), "folds": catenc.PointInTime("t")}
    for frame in (rows, as_file(rows)):
        encoded, fitted = catenc.fit_encode(frame, **options)
        assert encoded.lazy().collect()["x_v_relative"].to_list() == [None, 2, 6, 3]
        new = {"x": "a", "t": 9, "v": 5}
        assert fitted.transform_row(new)["x_v_relative"] == 1
        assert fitted.transform(pl.DataFrame([new]))["x_v_relative"].item() == 1


@both
def test_every_route_agrees(as_file, encoder):
    eager, fitted = catenc.fit_encode(FRAME, encoder, target="y")
    for lazy in (FRAME.lazy(), as_file(FRAME)):
        same(catenc.encode(lazy, encoder, target="y"), eager)
        rows, other = catenc.fit_encode(lazy, encoder, target="y")
        same(rows, eager)
        same(other.transform(NEW), expected := fitted.transform(NEW))
        same(catenc.encode(NEW.lazy(), encoder, target="y", fit_on=lazy), expected)
    fitted.save(saved := io.BytesIO())
    loaded = catenc.load(io.BytesIO(saved.getvalue()))
    same(
        pl.DataFrame([*map(loaded.transform_row, NEW.rows(named=True))], expected.schema), expected
    )
    first, second = (catenc.fit(f, encoder, target="y") for f in (FRAME[:100], FRAME[100:]))
    same(first.merge(second).transform(NEW), expected)
    same(first.update(FRAME[100:]).transform(NEW), expected)
    assert fitted.drift(NEW).height
    assert fitted.table(fitted.state.request.features[0].key.columns).height


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: catenc.Relative("x"), "Give it as of="),
        (lambda: catenc.encode(FRAME, catenc.Relative("x", of="z")), "'z' is String"),
        (lambda: catenc.encode(FRAME, catenc.Relative("x", of="y"), target="y"), "would leak"),
        (lambda: catenc.fit(FRAME, RELATIVE).transform(NEW.drop("v")), "'v' is not in"),
        (lambda: catenc.fit(FRAME, RELATIVE).transform_row({"x": "", "z": "", "v": "1"}), "is str"),
        (lambda: catenc.fit(FRAME, RELATIVE).update(FRAME.with_columns(v="z")), "'v' is String"),
        (lambda: catenc.Joint(min_count=3), "no min_count"),
        (lambda: catenc.encode(FRAME, catenc.Joint(catenc.Words("x")), target="y"), "several"),
        (lambda: catenc.encode(FRAME, JOINT, target="y", folds=catenc.Ordered()), "refitted"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(catenc.CatencError, match=message):
        call()
