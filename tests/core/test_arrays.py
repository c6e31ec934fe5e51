"""A DataFrame is encoded with NumPy, which must agree with the native plan at every size."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import polars_catenc as catenc
from polars_catenc.encoders.base import Formula
from polars_catenc.engine import Options, Program, Untranslatable, formulas_of, resolve
from polars_catenc.engine.grid import kernels
from polars_catenc.engine.numbering import by_hash
from polars_catenc.sources import Source
from tests.core.samples import COUNTS, RUNNING, same, sample


@given(
    st.sampled_from([0, 50, 5_000, 140_000]), st.integers(1, 20), st.booleans(), st.integers(0, 9)
)
def test_rows_share_a_number_only_if_they_share_a_hash(rows, bits, ordered, seed):
    random = np.random.default_rng(seed)
    levels = (2**bits * random.random(rows) ** 3).astype(int)
    hashes = random.integers(0, 2**64, 2**bits, np.uint64)[np.sort(levels) if ordered else levels]
    found = by_hash(hashes)
    assert np.array_equal(hashes[found.examples[found.codes]], hashes)
    assert found.size == max(len(np.unique(hashes)), 1)


def test_a_frame_that_takes_blocks_and_threads():
    levels = {"few": 5, "some": 3_000, "many": 400_000}
    frame = catenc.synthetic.orders(140_000, levels).with_columns(
        code=pl.row_index() // 2, sparse=pl.row_index() % 9_000 * 13
    )
    keys = [*levels, "code", "sparse"]
    encoders = [catenc.Target(keys), catenc.Ordinal(keys, suffix="_code", min_count=2)]
    rows, fitted = catenc.fit_encode(frame, encoders, target="price")
    same(rows, catenc.encode(frame.lazy(), encoders, target="price"))
    new = frame.head(500)
    same(fitted.transform(new), catenc.encode(new.lazy(), encoders, target="price", fit_on=frame))


@pytest.mark.parametrize("encoder", RUNNING + COUNTS, ids=repr)
@pytest.mark.parametrize("classes", [None, [0, 1, 2]])
def test_our_formulas_of_sums_run_on_arrays(encoder, classes):
    request = resolve(Source(sample()), encoder, Options("y", classes=classes))
    assert kernels(formulas_of(request, [0])) is not None


@dataclass(frozen=True, repr=False)
class NotANumber(Formula):
    def encode(self, level, prior, learned):
        return {"": pl.when((level.mean - 0.5).sqrt() > 0.1).then(level.mean)}


@pytest.mark.parametrize(("encoder", "folds"), [(NotANumber(), 3), (catenc.Target("id"), 200)])
def test_what_a_grid_cannot_do_falls_back_to_polars(encoder, folds):
    frame, options = sample(8_000), {"target": "y", "folds": folds}
    same(catenc.encode(frame, encoder, **options), catenc.encode(frame.lazy(), encoder, **options))


def test_a_categorical_may_have_categories_of_its_own():
    frame = sample().with_columns(label=pl.format("class {}", "y"))
    own = frame.cast(dict.fromkeys(["x", "label"], pl.Categorical(pl.Categories("own"))))
    encoders = [catenc.Target(), catenc.OneHot(suffix="_is")]
    expected, fitted = catenc.fit_encode(frame, encoders, target="label")
    for rows in (own, own.lazy()):
        same(catenc.encode(rows, encoders, target="label").drop("label"), expected.drop("label"))
        same(fitted.transform(rows).drop("label"), fitted.transform(frame).drop("label"))


SOME = pl.when(pl.col("a") > 4).then("a")


@pytest.mark.parametrize(
    "value",
    [
        pl.sum_horizontal(SOME, "a"),
        pl.col("a").cast(pl.Int64) & 1,
        pl.col("a").clip(SOME),
        SOME != 0,
        ~(SOME > 0),
        SOME.fill_nan(7.0),
        SOME**0,
    ],
    ids=str,
)
def test_arithmetic_that_would_differ_from_polars_is_refused(value):
    with pytest.raises(Untranslatable):
        Program(["a"], [{"value": value}])


def test_a_test_for_nan_keeps_what_it_is_joined_with():
    value = pl.when(pl.col("a").is_not_nan() & (pl.col("a") > 4)).then("a").otherwise(99.0)
    assert Program(["a"], [{"value": value}]).as_function()(1.0) == (99.0,)
