"""Typed functions, expressions, splitters, chains of calls, and one `load` for every file."""

import inspect
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)

import polars_catenc as catenc
from polars_catenc.encoders.registry import ENCODERS as REGISTERED
from polars_catenc.sources import query
from tests.core.samples import ENCODERS, PAIRS, same, sample
from tests.test_docs import ROOT

FRAME = sample()
ENUMS = FRAME.cast({"z": pl.Enum(["z0", "z1", "z2", "z3"])})
every_shortcut = pytest.mark.parametrize("name", catenc.shortcuts.__all__)


def needs(name):
    if name == "recency_encode":
        return {"folds": catenc.PointInTime("time")}
    return (
        {"target": "y"} if "target" in inspect.signature(getattr(catenc, name)).parameters else {}
    )


@every_shortcut
def test_a_shortcut_is_a_function_and_a_method_that_explains_each_option(name):
    function = getattr(catenc, name)
    same(function(FRAME, "z", **needs(name)), getattr(FRAME.catenc, name)("z", **needs(name)))
    options = list(inspect.signature(getattr(FRAME.catenc, name)).parameters)
    assert [option for option in options if f"\n{option}\n" not in function.__doc__] == []
    assert set(inspect.signature(function.encoder).parameters) - set(options) <= {
        *("levels", "max_columns", "min_count", "reduce", "unseen")
    }


def test_a_shortcut_refuses_options_that_it_would_ignore():
    for name, option in (("one_hot", "folds"), ("count", "target"), ("quantile", "weight")):
        with pytest.raises(TypeError, match=f"has no option '{option}'"):
            getattr(FRAME.catenc, f"{name}_encode")("x", **{option: "y"})
    with pytest.raises(AttributeError, match="no method 'targt_encode'"):
        FRAME.catenc.targt_encode()


def test_mypy_rejects_a_misspelt_option_or_name(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import polars as pl, polars_catenc as catenc\n"
        "lazy: pl.LazyFrame = catenc.target_encode(pl.LazyFrame(), target='y', smoothing=3)\n"
        "catenc.optimal_bins(lazy, target='y')\n"
        "catenc.target_encode(lazy, target='y', smothing=3)\n"
        "catenc.targt_encode(lazy)\n"
        "catenc.one_hot_encode(lazy, unseen='nul')\n"
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", script]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert {line.split(":")[1] for line in found.splitlines() if "error:" in line} == {
        "4",
        "5",
        "6",
    }


@every_shortcut
def test_an_expression_gives_the_frame_calls_values(name):
    if name == "auto_encode":
        assert name not in dir(pl.col("z").catenc)
        return
    value = getattr(pl.col("z").catenc, name)(**needs(name))
    expected = getattr(catenc, name)(ENUMS, "z", **needs(name)).select("^z.*$")
    for frame in (ENUMS, ENUMS.lazy()):
        found = frame.select(value)
        same(found.unnest("z") if expected.width > 1 else found, expected)


def test_expressions_take_the_options_of_a_call():
    for options in (
        {"folds": "fold", "weight": "w", "stats": ["mean", "std"]},
        {"folds": catenc.PointInTime("time", half_life=9), "parents": {"x": "z"}},
        {"folds": KFold(3), "weight": pl.col("w") ** 2},
        {"fit_on": sample(seed=1)},
    ):
        found = FRAME.select(pl.col("x").catenc.target_encode("y", **options))
        expected = FRAME.catenc.target_encode("x", target="y", **options).select("^x.*$")
        same(found.unnest("x") if "stats" in options else found, expected)
    drawn = FRAME.select(pl.col("x", "z").catenc.bayesian_encode(pl.col("w") > 1, sample=True))
    same(drawn, FRAME.catenc.bayesian_encode(target=pl.col("w") > 1, sample=True).select("x", "z"))


def test_an_expression_over_groups_encodes_each_alone():
    found = FRAME.with_columns(pl.col("x").catenc.target_encode("y").over("z"))
    parts = [part.catenc.target_encode("x", target="y") for part in FRAME.partition_by("z")]
    same(found, pl.concat(parts).sort("id"))


def test_an_expression_names_what_it_cannot_do():
    with pytest.raises(catenc.CatencError, match="an Enum or give levels="):
        FRAME.select(pl.col("x").catenc.one_hot_encode())
    with pytest.raises(catenc.CatencError, match="positive= or classes="):
        FRAME.select(pl.col("x").catenc.target_encode("z"))
    with pytest.raises(catenc.SchemaError, match="would leak"):
        (pl.col("y") + 1).catenc.target_encode("y")


def test_target_and_weight_may_be_expressions(as_file):
    y, w = pl.col("z") == "z1", pl.col("w").sqrt()
    expected = FRAME.with_columns(a=y, b=w).catenc.target_encode("x", target="a", weight="b")
    for frame in (FRAME, FRAME.lazy(), as_file(FRAME)):
        same(frame.catenc.target_encode(target=y, weight=w), expected.drop("a", "b"))
        rows, fitted = frame.catenc.fit_encode(catenc.Target(), target=y, weight=w)
        same(rows, expected.drop("a", "b"))
        same(fitted.transform(FRAME), frame.catenc.target_encode(target=y, weight=w, fit_on=frame))
    with pytest.raises(catenc.SchemaError, match="would leak"):
        FRAME.catenc.target_encode("z", target=y)


@pytest.mark.parametrize(
    "splitter",
    [KFold(3), TimeSeriesSplit(4), ShuffleSplit(4, random_state=0), GroupKFold(3)],
    ids=str,
)
@pytest.mark.parametrize("encoder", [catenc.Target("x"), catenc.Quantile("x")], ids=repr)
def test_each_split_is_encoded_from_its_training_rows(as_file, encoder, splitter):
    group = "group" if isinstance(splitter, GroupKFold) else None
    splits = list(splitter.split(FRAME, groups=group and FRAME[group]))
    parts = [catenc.encode(FRAME[b], encoder, target="w", fit_on=FRAME[a]) for a, b in splits]
    means = pl.concat(parts).group_by("id").agg(pl.mean("x"))
    expected = FRAME.select("id").join(means, on="id", how="left", maintain_order="left")
    for folds in (splits, catenc.Splits(splitter, group=group) if group else splitter):
        for frame in (FRAME, FRAME.lazy(), as_file(FRAME)):
            options = {"target": "w", "folds": folds}
            same(catenc.encode(frame, encoder, **options).select("id", "x"), expected)
            rows, fitted = catenc.fit_encode(frame, encoder, **options)
            same(rows.select("id", "x"), expected)
            same(fitted.table("x"), catenc.fit(FRAME, encoder, target="w").table("x"))


def test_bad_splits_are_named():
    rows = np.arange(FRAME.height)
    purged = [(np.delete(rows, [i - 1, i]), [i]) for i in rows]
    for folds, message in (
        ([(rows, rows)], "would leak"),
        ([([0], [999])], "positions among the 120 rows"),
        ([0, 1, 0], "pair of positions"),
        (purged, "leave-one-out"),
    ):
        with pytest.raises(catenc.CatencError, match=message):
            FRAME.catenc.target_encode("x", target="y", folds=folds)


@pytest.mark.parametrize(("encoder", "folds"), PAIRS + [(e, ...) for e in ENCODERS], ids=repr)
def test_a_long_chain_gives_the_same_values(monkeypatch, encoder, folds):
    expected = catenc.encode(FRAME, encoder, target="y", folds=folds)
    monkeypatch.setattr(query.Query, "is_long_chain", True)
    same(catenc.encode(FRAME.lazy(), encoder, target="y", folds=folds), expected)


@pytest.mark.parametrize(
    ("encoder", "folds"),
    [
        *[
            (e, ...)
            for e in (catenc.Target(), catenc.Quantile(), catenc.Ordinal(), catenc.CatBoost())
        ],
        (catenc.Bayesian(sample=True), catenc.KFold(group="group")),
        (catenc.Target(), catenc.PointInTime("time")),
    ],
    ids=repr,
)
def test_chained_calls_stop_multiplying_the_paths_to_plan(encoder, folds):
    eager, lazy, paths = FRAME, FRAME.lazy(), []
    for call in range(12):
        own = replace(encoder, columns="x", suffix=f"_{call}")
        eager, lazy = (catenc.encode(f, own, target="y", folds=folds) for f in (eager, lazy))
        paths.append(query.inspect(lazy).paths)
    assert paths[-1] <= paths[-4] + 3 < 1_000
    same(lazy, eager)


def test_load_opens_every_kind_of_file(tmp_path):
    for fitted in (
        catenc.fit(FRAME, catenc.Target(), target="y"),
        catenc.optimal_bins(FRAME, target="y"),
        catenc.fit_imputer(FRAME, "x"),
    ):
        fitted.save(tmp_path / "saved")
        same(catenc.load(tmp_path / "saved").transform(FRAME), fitted.transform(FRAME))


def test_every_exported_encoder_is_registered():
    kinds = (getattr(catenc, name) for name in catenc.__all__)
    exported = {k for k in kinds if isinstance(k, type) and issubclass(k, catenc.Encoder)}
    assert exported - {catenc.Encoder} <= set(REGISTERED.values())


def test_a_value_too_large_for_its_dtype_is_named():
    with pytest.raises(catenc.DataError, match="'id' does not fit dtype=Int8"):
        sample(300).catenc.ordinal_encode("id", dtype=pl.Int8)


YES_NO = pl.DataFrame({"x": list("abab") * 5, "y": ["no", "yes", "yes", "no"] * 5})


@pytest.mark.parametrize("label", [pl.last(), pl.nth(1), pl.col("^y$"), pl.exclude("x")], ids=str)
def test_a_target_made_from_a_selector_is_not_encoded(label):
    expected = YES_NO.catenc.target_encode(target=pl.col("y") == "yes")
    same(YES_NO.catenc.target_encode(target=label == "yes"), expected)
    value = pl.col("x").catenc.target_encode(label == "yes", weight=pl.lit(2.0))
    same(
        YES_NO.with_columns(value),
        YES_NO.catenc.target_encode(target=label == "yes", weight=pl.lit(2.0)),
    )
    for key in (label.str.to_uppercase(), pl.col("x") + label, pl.col(pl.String) + "!"):
        with pytest.raises(catenc.SchemaError, match="would leak"):
            YES_NO.select(key.catenc.target_encode("y", positive="yes"))


def test_groups_cannot_choose_their_own_positive_class():
    with pytest.raises(catenc.CatencError, match="positive= or classes="):
        YES_NO.select(pl.col("x").catenc.target_encode("y"))
    value = pl.col("x").catenc.target_encode("y", positive="yes", dtype=pl.Float32)
    found = YES_NO.with_columns(g=pl.col("y") == "yes").with_columns(value.over("g"))
    assert found["x"].equals(found["g"].cast(pl.Float32), check_dtypes=True)


def test_a_computed_key_is_computed_on_the_training_rows_too():
    key, past = pl.col("x").str.head(2), sample(seed=1)
    expected = FRAME.with_columns(key).catenc.target_encode(
        "x", target="y", fit_on=past.with_columns(key)
    )
    same(FRAME.with_columns(key.catenc.target_encode("y", fit_on=past)), expected)


def test_a_key_may_be_computed_from_the_time_column():
    options = {"stats": ["mean", "count"], "folds": catenc.PointInTime("time")}
    found = FRAME.select((pl.col("time") % 7).catenc.target_encode("y", **options)).unnest("time")
    expected = FRAME.with_columns(k=pl.col("time") % 7).catenc.target_encode(
        "k", target="y", **options
    )
    same(found, expected.select(time_mean="k_mean", time_count="k_count"))


def test_splitters_take_missing_labels_and_groups():
    rows = FRAME.with_columns(pl.when(pl.col("id") % 9 > 0).then(pl.col(n)) for n in ("y", "z"))
    for folds in (StratifiedKFold(2), catenc.Splits(GroupKFold(3), group="z")):
        assert not rows.catenc.target_encode("x", target="y", folds=folds)["x"].has_nulls()
    with pytest.raises(catenc.CatencError, match=r"Splits\(splitter, group"):
        rows.catenc.target_encode("x", target="y", folds=GroupKFold(3))


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt128])
def test_dense_codes_may_have_128_bits(dtype):
    codes = pl.DataFrame({"x": pl.Series([0, 1, 0], dtype=dtype)})
    assert codes.catenc.ordinal_encode("x")["x"].to_list() == [0, 1, 0]
