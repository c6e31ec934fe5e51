"""A DataFrame is encoded with NumPy, which must agree with the native plan at every size."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import polars_catenc as catenc
from polars_catenc.encoders.base import Formula
from polars_catenc.engine.numbering import by_hash
from tests.core.samples import same, sample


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


@dataclass(frozen=True, repr=False)
class Rounded(Formula):
    def encode(self, level, prior, learned):
        return {"": level.mean.round(1)}


@pytest.mark.parametrize(("encoder", "folds"), [(Rounded(), 3), (catenc.Target("id"), 200)])
def test_what_a_grid_cannot_do_falls_back_to_polars(encoder, folds):
    frame, options = sample(8_000), {"target": "y", "folds": folds}
    same(catenc.encode(frame, encoder, **options), catenc.encode(frame.lazy(), encoder, **options))
