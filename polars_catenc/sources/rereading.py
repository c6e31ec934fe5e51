"""Checks at run time that two reads of the input gave the same rows.

Folds follow the row number, so reads that disagree would put a row's label in its own value.
"""

import glob
import os
from collections.abc import Sequence

import polars as pl

from polars_catenc.errors import DataError, checked

DISAGREEMENT = (
    "Two reads of the input gave different rows, so it changed in between or has no fixed order. "
    "Encode it again, or write the rows to a file first."
)
TICKET = "ticket"
"""A pseudo-random number for each row. A cell keeps the highest among the rows that it counts.

A row that a cell of n rows did not count beats that ticket with the chance 1 / (n + 1), which is
also the most that its own label could weigh there. So a leak of any size is all but sure to show.
"""


def ticket(row: pl.Expr) -> pl.Expr:
    return row.cast(pl.UInt32, wrap_numerical=True) * pl.lit(0x9E3779B1, pl.UInt32)


def require_agreement(rows: pl.LazyFrame, agree: pl.Expr) -> pl.LazyFrame:
    """A filter, since a column that no later step reads would not be evaluated."""
    return rows.filter(checked(pl.lit(True), agree.ne_missing(True), DISAGREEMENT))


class Files:
    """The local files behind a query, as they are now."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [os.path.expanduser(pattern) for pattern in patterns]
        self._versions = self._look()

    def _look(self) -> dict[str, tuple[int, int]]:
        paths: list[str] = []
        for pattern in self._patterns:
            if os.path.exists(pattern):
                pattern = glob.escape(pattern) + "/**" * os.path.isdir(pattern)
            paths += filter(os.path.isfile, glob.glob(pattern, recursive=True))
        return {path: (os.path.getsize(path), os.stat(path).st_mtime_ns) for path in paths}

    def require_unchanged(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        def check(true: pl.Series) -> pl.Series:
            now = self._look()
            for path in (p for p, version in self._versions.items() if now.get(p) != version):
                raise DataError(f"{DISAGREEMENT} The file {path} has changed since the call.")
            return true

        return rows.filter(pl.lit(True).map_batches(check, pl.Boolean))
