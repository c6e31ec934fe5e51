"""Which groupings are allowed."""

from typing import NamedTuple

import numpy as np

from polars_catenc.matrices import Floats
from polars_catenc.partitions.models import Grouping


class Limits(NamedTuple):
    min_rows: float = 0
    in_order: int = 0
    """So many levels, from the first, merge only with neighbours. One more may join any bin."""
    trends: tuple[int, ...] = ()
    """If any, the means step with one of these signs. All levels are then in order."""

    def allow(self, grouping: Grouping, bins: int, rows: Floats) -> bool:
        ranked = grouping[: self.in_order]
        runs = np.count_nonzero(np.diff(ranked)) + 1
        large = np.bincount(grouping, rows, bins).min() >= max(self.min_rows, 1)
        return bool(large and (not self.in_order or runs == len(np.unique(ranked))))
