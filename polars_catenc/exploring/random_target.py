"""Labels drawn at random cannot be predicted, so a column that predicts them has read them."""

from math import isqrt
from statistics import NormalDist

import numpy as np
import polars as pl

from polars_catenc.exploring.runs import Outputs
from polars_catenc.matrices import Floats

# The chance that a test of this kind accuses any column of an honest function.
FALSE_ALARM = 1e-4
_MOST_CLASSES = 20
_LEAST_PAIRS = 10
# This many rows must bear out a pattern before it is more than a coincidence.
_LEAST_REPEATS = 40


def findings(
    keys: Outputs, labels: pl.Series, outputs: Outputs, random: np.random.Generator, runs: int = 1
) -> dict[str, str | None]:
    """For each column made from the random `labels`, how it gives them away, if it does.

    `keys` are the columns that went in, and `runs` share the chance of a false alarm.
    """
    codes = (labels.rank("dense") - 1).to_numpy()
    # Classes are pooled until like labels are often neighbours by chance, as the bar assumes.
    pools = min(int(codes.max()) + 1, _MOST_CLASSES, max(isqrt(len(codes) // _LEAST_PAIRS), 2))
    classes = [codes % pools == pool for pool in range(pools - 1)]
    indicators = _standard(np.array(classes, dtype=np.float64).reshape(-1, len(codes)))
    bar = NormalDist().inv_cdf(1 - FALSE_ALARM / (1 + 3 * runs * len(outputs) * len(indicators)))

    def finding(name: str, values: Floats) -> str | None:
        # Rounding errors depend on the labels too, but no model sees them.
        values = (values / (np.abs(values).max() or 1.0)).round(10)
        order = np.lexsort([random.random(len(values)), values])
        ranks = _standard(pl.Series(values).rank().to_numpy())
        # Two rows of a level each enter the other's value, which doubles the variance.
        correlation = np.abs(indicators @ ranks).max(initial=0.0) / len(values)
        if correlation * np.sqrt(len(values) / 2) > bar:
            return f"correlates {correlation:.2f} with the label"
        sources = [key for key in keys if key in name] or list(keys)
        for key in (key for key in sources if _reveals(keys[key], codes, values)):
            return f"gives the label away within each level of {key!r}"
        agreement = (indicators[:, order[1:]] * indicators[:, order[:-1]]).sum(axis=1)
        if agreement.max(initial=0.0) / np.sqrt(2 * len(values)) > bar:
            return "rows with like values have like labels"
        return None

    return {name: finding(name, values) for name, values in outputs.items()}


def _reveals(key: Floats, labels: Floats, values: Floats) -> bool:
    """Whether, where a level has several labels, each has a value of its own: leave-one-out."""
    rows = pl.DataFrame({"key": key, "label": labels, "value": values})
    rows = rows.filter(pl.col("label").n_unique().over("key") > 1)
    cells = rows.n_unique()
    one_to_one = cells == rows.n_unique(["key", "label"]) == rows.n_unique(["key", "value"])
    return one_to_one and rows.height - cells >= _LEAST_REPEATS


def _standard(values: Floats) -> Floats:
    centred = values - values.mean(axis=-1, keepdims=True)
    spread = centred.std(axis=-1, keepdims=True)
    standard: Floats = centred / np.where(spread > 0, spread, 1.0)
    return standard
