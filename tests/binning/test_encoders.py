import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal, assert_series_equal
from sklearn.metrics import roc_auc_score

import polars_catenc as catenc
from polars_catenc.encoders.binned import BinnedTarget, BinnedWOE
from tests import datasets
from tests.binning.reference import sample

PAIRS = [(BinnedWOE, catenc.WOE("x"), "b"), (BinnedTarget, catenc.Target("x", smoothing=0), "y")]


@pytest.mark.parametrize("options", [{}, {"select": "bic", "min_bin_size": 60}, {"max_bins": 2}])
@pytest.mark.parametrize(("kind", "plain", "target"), PAIRS)
def test_each_fold_is_binned_and_encoded_from_the_others(kind, plain, target, options):
    frame = sample(9, 600).with_columns(fold=pl.int_range(600) % 3)
    found = catenc.encode(frame, kind("x", **options), target=target, folds="fold")
    for fold in range(3):
        own, others = frame.filter(fold=fold), frame.remove(fold=fold)
        binning = catenc.optimal_bins(others, "x", target=target, **options)
        expected = catenc.encode(
            binning.transform(own), plain, target=target, fit_on=binning.transform(others)
        )
        assert 1 < expected["x"].n_unique() < 9
        assert_series_equal(found.filter(fold=fold)["x"], expected["x"])


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    "encoder",
    [
        BinnedWOE("x", test="likelihood_ratio"),
        BinnedWOE("x", select="highest_p", min_bin_size=5),
        BinnedTarget("x", select="bic"),
    ],
    ids=repr,
)
def test_a_label_never_moves_its_own_row(encoder, weight):
    frame = sample(12, 60, spread=3)
    before = catenc.encode(frame, encoder, target="b", weight=weight)["x"]
    for row in range(0, 60, 7):
        flipped = frame.with_columns(frame["b"].scatter(row, 1 - frame["b"][row]))
        after = catenc.encode(flipped, encoder, target="b", weight=weight)["x"]
        assert after[row] == pytest.approx(before[row])


def test_noise_teaches_nothing_unlike_binning_first():
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"x": random.integers(0, 500, 3_000), "y": random.integers(0, 2, 3_000)})
    safe = catenc.encode(frame, BinnedWOE("x", select="bic"), target="y")
    two_steps = catenc.bin_levels(frame, "x", target="y", select="bic").catenc.woe_encode(
        target="y"
    )
    assert abs(roc_auc_score(frame["y"], safe["x"]) - 0.5) < 0.04
    assert roc_auc_score(frame["y"], two_steps["x"]) > 0.65


@pytest.mark.parametrize("change", [{"x": pl.int_range(50)}, {"b": 1}, {"x": 0}])
def test_no_evidence_gives_one_bin(change):
    frame = sample(5, 50).with_columns(**change)
    found = catenc.encode(frame, BinnedTarget("x"), target="b", folds=None)
    assert found["x"].to_list() == pytest.approx([frame["b"].mean()] * 50)


def test_fitted_encoder_saves_merges_and_writes_sql(tmp_path):
    frame, encoder = sample(9, 600), BinnedWOE("x", max_bins=3)
    fitted, new = catenc.fit(frame, encoder, target="b"), pl.DataFrame({"x": range(10)})
    expected = fitted.transform(new)
    assert expected["x"].n_unique() == 4
    fitted.save(tmp_path / "model")
    assert_frame_equal(catenc.load(tmp_path / "model").transform(new), expected)
    first, second = (catenc.fit(half, encoder, target="b") for half in frame.iter_slices(300))
    assert_frame_equal(first.merge(second).transform(new), expected)
    assert_frame_equal(duckdb.sql(fitted.to_sql("new")).pl(), expected, check_row_order=False)


def test_a_few_bins_keep_nearly_all_that_real_levels_know():
    frame, _ = datasets.load("adult")
    train, test = frame.head(30_000), frame.tail(-30_000)
    binned, plain = (
        catenc.encode(test, kind("occupation"), target="target", fit_on=train)["occupation"]
        for kind in (BinnedWOE, catenc.WOE)
    )
    assert binned.n_unique() <= plain.n_unique() / 2
    assert roc_auc_score(test["target"], binned) > roc_auc_score(test["target"], plain) - 0.005


def test_options_are_checked():
    with pytest.raises(catenc.CatencError, match="regularization"):
        BinnedWOE(regularization=0)
    with pytest.raises(catenc.CatencError, match="unseen"):
        BinnedWOE(unseen="zero")
    with pytest.raises(catenc.DataError, match="must be binary"):
        catenc.encode(sample(3), BinnedWOE("x"), target="y")
