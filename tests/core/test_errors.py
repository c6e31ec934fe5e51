"""Bad input gets an error that names the column, the cause and the remedy."""

import inspect

import polars as pl
import pytest

import polars_catenc as catenc
from tests.core.samples import sample

FRAME = sample().with_columns(answer=pl.col("y").replace_strict({0: "no", 1: "yes"}))


@pytest.mark.parametrize(
    ("encoder", "options", "message"),
    [
        (catenc.Target("X"), {}, "column 'X' is not in the data. Did you mean 'x'"),
        (catenc.Target("x"), {"target": "label"}, "target 'label' is not"),
        (catenc.Target("x"), {"target": None}, "needs a target"),
        (catenc.Target("y"), {}, "'y' is the target"),
        (catenc.Target("x"), {"weight": "z"}, "weight 'z' is String"),
        (catenc.Target("x"), {"folds": "split"}, "'split' is not in the data"),
        (catenc.Target("x"), {"folds": 1}, "number of folds"),
        (catenc.Target("x"), {"folds": 2.5}, "folds must be"),
        (catenc.Target("x"), {"seed": None}, "seed must be"),
        (catenc.Target("x"), {"positive": "yes"}, "'y' is Int64, but positive= is String"),
        (catenc.Target("x"), {"positive": 1, "classes": [0, 1]}, "not both"),
        (catenc.Target("x", parents={"z": "x"}), {}, "parents names 'z'"),
        (catenc.Target("x", max_columns=3), {"target": "z"}, "over 3 classes"),
        ([catenc.Target("x"), catenc.Count("x")], {}, "two columns named 'x'.*suffix"),
        (catenc.Target(pl.col("x").str.head(1)), {}, "not a selector"),
        (catenc.OneHot("id", max_columns=50), {}, "'id' into 120 columns.*max_columns"),
        (catenc.OneHot("x", levels=[1, 2]), {}, "levels must be"),
        (catenc.GLMM("x"), {"folds": catenc.Ordered()}, "GLMM.*Ordered"),
        (catenc.Quantile("x"), {"folds": catenc.PointInTime("time")}, "Quantile.*PointInTime"),
        (catenc.Quantile("x"), {"weight": "w"}, "cannot use the weight 'w'"),
        (catenc.Quantile("x"), {"target": "z"}, "numeric target"),
        (catenc.Bayesian("x", dist="multinomial"), {}, "classes="),
        (catenc.Target("x"), {"folds": catenc.PointInTime("z")}, "time column 'z' is String"),
        (catenc.Target("x"), {"folds": catenc.PointInTime("time", delay="1d")}, "a number"),
        ("x", {}, "Expected an encoder"),
    ],
)
def test_errors_come_at_the_call(encoder, options, message):
    with pytest.raises(catenc.CatencError, match=message):
        catenc.encode(FRAME.lazy(), encoder, **{"target": "y", **options})


@pytest.mark.parametrize(
    ("column", "value", "encoder", "options", "message"),
    [
        ("y", float("inf"), catenc.Target("x"), {}, "target 'y' has an infinite value. Drop"),
        ("y", float("inf"), catenc.Quantile("x"), {}, "target 'y' has an infinite value"),
        ("y", 2, catenc.WOE("x"), {}, "target 'y' must be binary.*positive=.*Found: 2"),
        ("y", 0, catenc.Bayesian("x", dist="gamma"), {}, "'y' must be above zero"),
        ("y", 2, catenc.Target("x"), {"classes": [0, 1]}, "'y' has a label that is not in"),
        ("w", -1, catenc.Target("x"), {"weight": "w"}, "weight 'w' has a negative"),
        ("w", None, catenc.Count("x"), {"weight": "w"}, "weight 'w' has a negative"),
        ("fold", None, catenc.Target("x"), {"folds": "fold"}, "'fold' has a missing value"),
        ("time", None, catenc.Target("x"), {"folds": catenc.PointInTime("time")}, "'time' has a"),
        ("y", 1, catenc.Target("x"), {"target": "answer", "positive": "Yes"}, "spelling"),
        ("y", 1, catenc.GLMM("x"), {"folds": "id"}, "at most 100 folds"),
    ],
)
def test_bad_values_stop_the_plan(as_file, column, value, encoder, options, message):
    frame = FRAME.with_columns(pl.when(pl.col("id") != 50).then(column).otherwise(value))
    options = {"target": "y", **options}
    for call in (catenc.encode, catenc.fit_encode):
        with pytest.raises(catenc.DataError, match=message):
            call(frame, encoder, **options)
    plan = catenc.encode(as_file(frame), encoder, **options)
    with pytest.raises(pl.exceptions.PolarsError, match=message):
        plan.collect()


@pytest.mark.parametrize(
    "build",
    [
        lambda: catenc.Target(smoothing=-1),
        lambda: catenc.Target(smoothing="high"),
        lambda: catenc.Target(stats=["median"]),
        lambda: catenc.Target(unseen="value"),
        lambda: catenc.Target(dtype="float32"),
        lambda: catenc.Target(parents=["state"]),
        lambda: catenc.Quantile(quantile=50),
        lambda: catenc.Hash(n_components=10**6),
        lambda: catenc.PointInTime("t", delay="soon"),
        lambda: catenc.PointInTime("t", half_life=0),
        lambda: FRAME.catenc.contrast_encode(coding="treatment"),
    ],
)
def test_bad_options(build):
    with pytest.raises(catenc.CatencError):
        build()


def test_methods_have_real_signatures_and_docstrings():
    method = FRAME.lazy().catenc.target_encode
    for name in inspect.signature(method).parameters:
        assert f"\n{name}\n" in method.__doc__
    with pytest.raises(TypeError, match="no option 'smooth'"):
        method(target="y", smooth=3)


def test_the_wrong_kind_of_argument_is_named():
    frame = pl.DataFrame({"x": ["a", "b"], "y": [0, 1]})
    fitted = catenc.fit(frame, catenc.Target(), target="y")
    for values in (frame["y"], frame["y"].to_numpy()):
        with pytest.raises(catenc.CatencError, match="names of columns or expressions"):
            frame.catenc.target_encode(target=values)
    with pytest.raises(TypeError, match=r"not pandas\.DataFrame"):
        fitted.transform(frame.to_pandas())
    with pytest.raises(TypeError, match="A row is a dict"):
        fitted.transform_row(frame.to_pandas().iloc[0])
    with pytest.raises(TypeError, match="call its transform"):
        frame.catenc.target_encode(target="y", fit_on=fitted)
    with pytest.raises(catenc.CatencError, match="repeats is at most 5"):
        catenc.Ordered(repeats=101)


@pytest.mark.parametrize("folds", ["y", catenc.KFold(group="y"), catenc.PointInTime("y")])
def test_the_target_cannot_split_the_rows(folds):
    with pytest.raises(catenc.SchemaError, match="splitting the rows by it would leak"):
        pl.LazyFrame({"x": ["a"], "y": [1]}).catenc.target_encode(target="y", folds=folds)


def test_a_positive_label_may_be_absent_only_where_the_type_lists_it():
    frame = pl.DataFrame({"x": ["a", "b"], "y": ["ok", "pending"], "code": [0, 1]})
    with pytest.raises(catenc.DataError, match="No row of the target 'code' is positive=2"):
        catenc.fit(frame, catenc.Target("x"), target="code", positive=2)
    listed = frame.cast({"y": pl.Enum(["ok", "pending", "fraud"])})
    fitted = catenc.fit(listed, catenc.Target("x"), target="y", positive="fraud")
    assert fitted.transform_row({"x": "a"}) == {"x": 0.0}
