"""`cut="quantile"`, `min_count` as a share, and the code of an unseen level."""

import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.preprocessing import KBinsDiscretizer

import polars_catenc as catenc
from tests.core.samples import same, sample

CUT = {"max_unique": 5, "cut": "quantile"}


def amounts(rows=120, dtype=pl.Float64):
    skewed = np.random.default_rng(1).lognormal(0, 1.5, rows).round(1)
    skewed[::17] = np.nan
    return sample(rows).with_columns(v=pl.Series(skewed).fill_nan(None).cast(dtype))


def bins(values, **options):
    frame = pl.DataFrame({"v": values})
    return catenc.ordinal_encode(frame, "v", **CUT | options)["v"].to_list()


def test_quantile_bins_are_scikit_learns():
    values = np.random.default_rng(0).lognormal(0, 2, 1_000)
    peer = KBinsDiscretizer(20, encode="ordinal").fit_transform(values[:, None])
    assert bins(values, max_unique=20) == peer.ravel().tolist()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0] * 94 + [1, 2, 3, 4, 5, 6], [0] * 94 + [1] * 6),
        ([1, 2, 3, 4, 5, 6] + [9] * 94, [0] * 6 + [1] * 94),
        ([3, 1, 1, 1, 1, 1, 2], [2, 0, 0, 0, 0, 0, 1]),
        ([-math.inf, *map(float, range(6)), math.inf, math.nan], [0, 0, 1, 2, 3, 4, 4, 4, 5]),
        (pl.Series([None, None], dtype=pl.Float64), [0, 0]),
        (pl.Series([], dtype=pl.Float64), []),
    ],
)
def test_ties_few_values_and_missing_ones(values, expected):
    assert bins(values) == expected


@pytest.mark.parametrize(
    ("dtype", "most"), [(pl.Float64, 5), (pl.Float32, 20), (pl.Decimal(8, 1), 5), (pl.Int32, 100)]
)
def test_every_interface_cuts_alike(dtype, most, tmp_path):
    train, cut = amounts(dtype=dtype), CUT | {"max_unique": most}
    new = pl.concat([train, train.with_columns((pl.col("v") * 3 - 2).cast(dtype))])
    encoders = [
        catenc.WOE("v", suffix="_woe", **cut),
        catenc.Target([("v", "z")], **cut),
        catenc.Count("v", max_unique=most, suffix="_wide"),
    ]
    rows, fitted = catenc.fit_encode(train, encoders, target="y")
    same(catenc.encode(train.lazy(), encoders, target="y"), rows)
    expected = fitted.transform(new)
    same(catenc.encode(new.lazy(), encoders, target="y", fit_on=train.lazy()), expected)
    fitted.save(tmp_path / "cut.catenc")
    loaded = catenc.load(tmp_path / "cut.catenc")
    same(loaded.transform(new), expected)
    singly = [loaded.transform_row(row) for row in new.to_dicts()]
    same(pl.DataFrame(singly, expected.schema), expected)


def test_large_files_are_cut_and_pooled_as_frames_are(as_file):
    train, encoders = amounts(), [catenc.Target("v", **CUT), catenc.Target("x", min_count=0.06)]
    expected = catenc.encode(train, encoders, target="y")
    same(catenc.encode(as_file(train), encoders, target="y"), expected)
    same(catenc.fit_encode(as_file(train), encoders, target="y")[0], expected)


def test_the_table_lists_each_bins_lowest_value():
    table = catenc.fit(
        pl.DataFrame({"v": [x**3 for x in range(10)]}), catenc.Count("v", **CUT)
    ).table("v")
    assert table.select("level", "count").rows() == [(0, 2), (8, 2), (64, 2), (216, 2), (512, 2)]


POOLING = [
    catenc.Target(),
    catenc.WOE(),
    catenc.GLMM(),
    catenc.BinnedTarget(),
    catenc.Count(),
    catenc.OneHot(),
    catenc.Ordinal(),
]


@pytest.mark.parametrize("encoder", POOLING, ids=repr)
def test_a_share_is_that_many_of_the_training_rows(encoder):
    train = sample(100)
    assert 7 in train["x"].value_counts()["count"]
    share, count = (replace(encoder, min_count=least) for least in (0.07, 7))
    expected, fitted = catenc.fit_encode(train, count, target="y")
    assert not expected.equals(catenc.encode(train, encoder, target="y"))
    same(catenc.encode(train, share, target="y"), expected)
    same(catenc.encode(train.lazy(), share, target="y"), expected)
    same(catenc.encode(train, share, target="y", fit_on=train), fitted.transform(train))
    first, second = (catenc.fit(half, share, target="y") for half in (train[:50], train[50:]))
    same(first.merge(second).transform(train), fitted.transform(train))


@pytest.mark.parametrize(("code", "expected"), [(-1, [0, 1, -1]), (0, [1, 2, 0]), (99, [0, 1, 99])])
def test_no_level_shares_the_code_of_unseen_ones(code, expected, tmp_path):
    train, new = pl.DataFrame({"x": ["b", "a"]}), pl.DataFrame({"x": ["a", "b", "new"]})
    assert catenc.ordinal_encode(new, fit_on=train, unseen_code=code)["x"].to_list() == expected
    catenc.fit(train, catenc.Ordinal(unseen_code=code)).save(tmp_path / "codes.catenc")
    fitted = catenc.load(tmp_path / "codes.catenc")
    assert fitted.transform(new)["x"].to_list() == expected
    assert [fitted.transform_row(row)["x"] for row in new.to_dicts()] == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: catenc.WOE(cut="quantile"), "max_unique"),
        (lambda: catenc.WOE(max_unique=4, cut="equal"), "cut must be one of"),
        (lambda: catenc.WOE(min_count=1.0), "or a share"),
        (lambda: catenc.WOE(min_count=0.0), "or a share"),
        (lambda: catenc.Ordinal(unseen_code=0.5), "whole number"),
        (lambda: catenc.Ordinal(unseen_code=-1, unseen="error"), "contradicts"),
        (
            lambda: catenc.woe_encode(sample(), target="y", min_count=0.1, folds=catenc.Ordered()),
            "still to come",
        ),
    ],
)
def test_bad_options_are_named(call, message):
    with pytest.raises(catenc.CatencError, match=message):
        call()
