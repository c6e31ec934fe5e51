import numpy as np
import polars as pl
import pytest


def planted(rows, seed=0):
    """y depends on a and on its rarity, and on b and c together. d and flag are noise."""
    population, sample = np.random.default_rng(0), np.random.default_rng([1, seed])
    a, b, c, d, flag = (sample.integers(0, levels, rows) for levels in (600, 12, 15, 20, 3))
    together = population.normal(size=(12, 15))
    together -= together.mean(axis=0) + together.mean(axis=1, keepdims=True)
    a = a**2 // 600
    signal = (
        population.normal(size=600)[a]
        - 0.3 * np.log1p(a)
        + together[b, c]
        + sample.normal(size=rows)
    )
    frame = pl.DataFrame({"a": a, "b": b, "c": c, "d": d, "flag": flag}).cast(pl.String)
    return frame.with_columns(y=signal - signal.mean())


@pytest.fixture(scope="package")
def train():
    return planted(2_000)


@pytest.fixture(scope="package")
def new():
    return planted(1_000, seed=1)
