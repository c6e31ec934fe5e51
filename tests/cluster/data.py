from itertools import pairwise

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from polars_catenc.synthetic import orders


def rows(count=600, seed=0):
    """Every kind of column, with nulls. `month` and `price` drift from file to file."""
    rng = np.random.default_rng(seed)
    frame = orders(count, {"channel": 4, "shop": 40, "customer": 150}, seed=seed)
    return frame.with_columns(
        shop=pl.when(pl.Series(rng.random(count)) > 0.05).then("shop"),
        price=pl.col("price") + pl.row_index(),
        month=pl.col("time").dt.month(),
        amount=pl.when(pl.Series(rng.random(count)) > 0.05).then(1e9 + pl.col("price")),
        weight=rng.integers(0, 4, count),
        fold=rng.choice(["north", "south", "east"], count),
        grade=pl.when(pl.row_index() > count - 20)
        .then(pl.lit("late"))
        .otherwise(pl.Series(rng.choice(["good", "bad"], count))),
    )


def split(frame, folder, cuts=(0, 7, 131, 131, 402)):
    """Files of uneven lengths, some of them empty, and enough for two tiers of merging."""
    folder.mkdir()
    for number, (start, end) in enumerate(pairwise([0, *cuts, frame.height])):
        frame[start:end].write_parquet(folder / f"{number:02}.parquet")
    return folder


def read(folder):
    return pl.concat(pl.read_parquet(part) for part in sorted(folder.iterdir()))


def assert_close(ours, theirs):
    assert_frame_equal(ours, theirs, rel_tol=1e-9, abs_tol=1e-9)
