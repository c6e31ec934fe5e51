"""A random target, and the test that nothing predicts it."""

from functools import cache

import numpy as np
import polars as pl

ORDERS = {"key": ["k"], "label": ["y"], "label and key": ["y", "k"], "key and label": ["k", "y"]}


@cache
def noise(rows, order=None):
    """Ten rows a level. `place` numbers the rows after they have been sorted."""
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "id": np.arange(rows),
            "k": random.permutation(rows) // 10,
            "y": random.integers(0, 2, rows),
            "fold": random.integers(0, 5, rows),
            "time": random.integers(0, 100, rows),
        }
    )
    frame = frame.sort(ORDERS[order], maintain_order=True) if order else frame
    return frame.with_row_index("place")


def is_clean(encoded):
    """No value is null, but the first of a timeline, or correlates with the label."""
    encoded = encoded.lazy().collect()
    values = pl.selectors.contains("value")
    assert encoded.select(values).width
    assert max(encoded.select(values.is_null().mean()).row(0)) < 0.012
    ranks = encoded.select(values.round(10).rank().fill_null(strategy="mean"), "y")
    # Two rows of a level each enter the other's value, which doubles the variance.
    bar = 4.5 * (2 / encoded.height) ** 0.5
    return not any(abs(ranks.select(pl.corr(c, "y")).item()) > bar for c in ranks.columns[:-1])
