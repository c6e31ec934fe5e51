"""Seeded, realistic data for the demo, the examples and the benchmarks."""

from collections.abc import Mapping
from datetime import datetime

import numpy as np
import polars as pl

ORDER_LEVELS = {
    "channel": 10,
    "country": 50,
    "category": 200,
    "brand": 1_000,
    "city": 5_000,
    "shop": 20_000,
    "product": 50_000,
    "customer": 100_000,
}


def orders(
    rows: int, levels: Mapping[str, int] = ORDER_LEVELS, *, seed: int = 0, skew: float = 2.0
) -> pl.DataFrame:
    """Orders in time order, with a text column for each of `levels` and the 0/1 target `returned`.

    Each level has its own effect on the odds of a return, which is the same for every `seed`, so
    that frames with different seeds are samples of one population. With `skew=1` all levels are
    equally common, and with more, a few of them hold most of the rows.

    Examples
    --------
    >>> orders(1_000, {"shop": 20}).columns
    ['shop', 'time', 'price', 'returned']
    """
    population, sample = np.random.default_rng(0), np.random.default_rng([1, seed])
    price = sample.lognormal(3.0, 0.8, rows).round(2)
    log_odds, columns = -1.2 + 0.4 * (np.log(price) - 3.0), []
    for name, count in levels.items():
        codes = (count * sample.random(rows) ** skew).astype(np.int64)
        log_odds += population.normal(0.0, 1.2 / np.sqrt(len(levels)), count)[codes]
        labels = pl.select(pl.format("{}_{}", pl.lit(name[:4]), pl.int_range(count))).to_series()
        columns.append(labels.gather(codes).alias(name))
    seconds = np.sort(sample.integers(0, 365 * 86_400, rows))
    return pl.DataFrame(columns).with_columns(
        time=datetime(2025, 1, 1) + pl.duration(seconds=pl.lit(pl.Series(seconds))),
        price=price,
        returned=(sample.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(np.int64),
    )
