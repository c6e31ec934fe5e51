"""Reference columns as one sparse matrix: a block of columns for each way to read each leaf."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from polars_catenc.imputation.arrays import Floats, Integers, Matrix
from polars_catenc.imputation.leaves import Kind, Leaf, leaves, quantities, tokens

_BINS = 16
_MOST_TOKENS = 20_000
_FEW_TOKENS = 100
_FARTHEST = 4.0
"""Standard deviations. An outlier counts as this far out, and no farther."""


@dataclass(frozen=True)
class Block:
    """One way to read one leaf."""

    leaf: int
    kind: Kind
    table: pl.DataFrame
    """A row for each column of the matrix, in the order of `key`: a level's token, a bin's upper
    edge, or a number's slot with its `mean` and `spread`."""

    @classmethod
    def learn(cls, number: int, kind: Kind, entries: pl.DataFrame) -> "Block":
        learn = {"levels": _levels, "bins": _bins, "numbers": _numbers}[kind]
        return cls(number, kind, learn(entries).sort("key"))

    def read(self, entries: pl.DataFrame) -> tuple[Integers, Integers, Floats]:
        """The rows, columns and values of its part of the matrix."""
        rows, keys = entries["row"].to_numpy(), self.table["key"].to_numpy()
        if self.kind == "bins":
            # NaN sorts last, and so has a bin of its own.
            return rows, keys.searchsorted(quantities(entries).to_numpy()), np.ones(len(rows))
        sought = (tokens(entries) if self.kind == "levels" else entries["slot"]).to_numpy()
        columns = keys.searchsorted(sought).clip(max=len(keys) - 1)
        known = keys[columns] == sought
        rows, columns = rows[known], columns[known]
        if self.kind == "levels":
            return rows, columns, np.bincount(rows)[rows] ** -0.5
        mean, spread = (self.table[name].to_numpy()[columns] for name in ("mean", "spread"))
        scores = (quantities(entries).to_numpy()[known] - mean) / spread
        return rows, columns, np.nan_to_num(scores).clip(-_FARTHEST, _FARTHEST)


def _levels(entries: pl.DataFrame) -> pl.DataFrame:
    counts = tokens(entries).alias("key").value_counts()
    if counts.height > max(_FEW_TOKENS, 0.8 * entries.height):
        # An identifier or a measurement, whose values will hardly come again.
        counts = counts.filter(pl.col("count") > 1)
    return counts.top_k(_MOST_TOKENS, by=["count", "key"]).select("key")


def _bins(entries: pl.DataFrame) -> pl.DataFrame:
    values = quantities(entries).drop_nulls().to_numpy()
    edges = np.quantile(values, np.arange(1, _BINS) / _BINS) if len(values) else []
    return pl.DataFrame({"key": [*np.unique(edges), np.inf, np.nan]})


def _numbers(entries: pl.DataFrame) -> pl.DataFrame:
    value = pl.col("value")
    return (
        pl.DataFrame({"key": entries["slot"], "value": quantities(entries)})
        .group_by("key")
        .agg(
            count=value.count(),
            mean=value.mean(),
            spread=value.std(0),
            varies=value.min() < value.max(),
        )
        .filter(pl.col("varies") & (pl.col("spread") > 0))
        .top_k(_MOST_TOKENS, by=["count", "key"])
        .select("key", "mean", "spread")
    )


@dataclass(frozen=True)
class Features:
    """The blocks of some reference columns, which go by position."""

    dtypes: Sequence[pl.DataType]
    blocks: Sequence[Block]

    @classmethod
    def learn(cls, references: pl.DataFrame) -> "Features":
        blocks = [
            Block.learn(number, kind, leaf.entries)
            for number, leaf in enumerate(_all_leaves(references, references.dtypes))
            for kind in leaf.kinds
        ]
        return cls(references.dtypes, [block for block in blocks if block.table.height])

    @property
    def starts(self) -> Integers:
        """Each block's first column in the matrix, and then the number of columns."""
        return np.cumsum([0, *(block.table.height for block in self.blocks)])

    def matrix(self, references: pl.DataFrame, height: int) -> Matrix:
        found, starts = list(_all_leaves(references, self.dtypes)), self.starts
        if not self.blocks:
            return sparse.csr_array(np.zeros((height, 0), np.float32))
        rows, columns, values = zip(
            *(b.read(found[b.leaf].entries) for b in self.blocks), strict=True
        )
        shifted = [part + start for part, start in zip(columns, starts, strict=False)]
        places = (np.concatenate(rows, dtype=np.int32), np.concatenate(shifted, dtype=np.int32))
        return sparse.csr_array(
            (np.concatenate(values, dtype=np.float32), places), (height, starts[-1])
        )


def _all_leaves(references: pl.DataFrame, dtypes: Sequence[pl.DataType]) -> Iterator[Leaf]:
    for column, dtype in zip(references, dtypes, strict=True):
        yield from leaves(column, dtype)
