"""Folds are balanced, stable, and the same wherever a plan needs them."""

import numpy as np
import polars as pl
import pytest

import polars_catenc as catenc
from tests.core.samples import same, sample


def folds_of(frame, scheme, seed=0):
    """Rows of one level share a value exactly if they share a fold."""
    frame = frame.with_columns(one=0, noise=np.random.default_rng(0).random(frame.height))
    encoded = frame.catenc.target_encode("one", target="noise", folds=scheme, seed=seed)
    return encoded.with_columns(fold=pl.col("one").rank("dense"))


def test_folds_are_alike_in_size_and_follow_the_seed():
    first, second = (folds_of(sample(5_000), 5, seed)["fold"] for seed in (0, 1))
    assert first.unique_counts().to_list() == pytest.approx([1_000] * 5, rel=0.1)
    assert pl.DataFrame({"a": first, "b": second}).n_unique() > 5


def test_folds_and_hashes_never_change():
    def mix(x):
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            x = (x ^ x >> shift) * factor % 2**64
        return x ^ x >> 31

    draws = [mix((i * 0x9E3779B97F4A7C15 + 3549529141120505389) % 2**64) for i in range(5, 50)]
    folds = pl.select(catenc.KFold(5).fold(pl.int_range(50), 0, 0)).to_series()
    assert folds.to_list() == [*range(5), *(draw % 5 for draw in draws)]

    def bucket(text, golden=0x9E3779B97F4A7C15):
        data = text.encode()
        first, second = (int.from_bytes(data[start : start + 8], "little") for start in (0, 8))
        tail = sum(mix((byte + i * golden) % 2**64) for i, byte in enumerate(data[16:], 1))
        return (
            mix((mix((first + golden) % 2**64) + (second + tail) * golden + len(data)) % 2**64) % 97
        )

    texts = ["", "a", "é", "x" * 16, "x" * 17, "x" * 40]
    found = pl.DataFrame({"x": [*texts, None]}).catenc.hash_encode(n_components=97)
    assert found.to_numpy().argmax(axis=1).tolist() == [*map(bucket, texts), 49]


def test_hashes_spread_evenly():
    for keys in (pl.int_range(8000), pl.format("a long common beginning {}", pl.int_range(8000))):
        counts = pl.select(x=keys).catenc.hash_encode("x").cast(int).sum().row(0)
        assert 900 < min(counts) < max(counts) < 1100


def test_groups_stay_together_and_fill_every_fold():
    frame = folds_of(sample().with_columns(pl.col("group") % 5), catenc.KFold(5, group="group"))
    assert frame.n_unique(["group", "fold"]) == frame.n_unique("fold") == 5


@pytest.mark.parametrize("column", ["y", "z"])
def test_strata_are_spread_evenly(column):
    frame = folds_of(sample(500), catenc.KFold(5, stratify=column))
    counts = frame.group_by(column, "fold").len().group_by(column)
    assert counts.agg(pl.col("len").max() - pl.col("len").min())["len"].max() <= 2


def test_repeats_are_averaged():
    frame = sample()
    repeated = frame.catenc.target_encode("x", target="y", folds=catenc.KFold(3, repeats=2))["x"]
    singles = [
        frame.with_columns(fold=catenc.KFold(3).fold(pl.col("id"), 0, repeat)).catenc.target_encode(
            "x", target="y", folds="fold"
        )["x"]
        for repeat in (0, 1)
    ]
    assert repeated.to_numpy() == pytest.approx((singles[0] + singles[1]).to_numpy() / 2)


def test_calls_can_be_chained(as_file):
    def chain(rows):
        rows = rows.catenc.target_encode("x", target="y", suffix="_a")
        rows = rows.catenc.count_encode("x", suffix="_b").catenc.woe_encode("x", target="y")
        return rows.catenc.catboost_encode("z", target="y").catenc.ordinal_encode("group")

    same(chain(sample().lazy()), chain(sample()))
    same(chain(as_file(sample())), chain(sample()))
