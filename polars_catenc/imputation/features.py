"""Reference columns as one sparse matrix: a block of columns for each way to read each leaf."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from polars_catenc.imputation.arrays import Matrix
from polars_catenc.imputation.leaves import Kind, Leaf, leaves
from polars_catenc.matrices import Floats, Integers

_BINS = 16
_MOST_COLUMNS = 20_000
_FEW_LEVELS = 100
_FARTHEST = 4.0
"""Standard deviations. An outlier counts as this far out, and no farther."""


@dataclass(frozen=True)
class Block:
    """One way to read one leaf."""

    leaf: int
    kind: Kind
    table: pl.DataFrame
    """A row for each column of the matrix: a level, a bin's upper `edge`, or a number's `mean`
    and `spread`. Levels and numbers are kept for each slot."""

    def read(self, leaf: Leaf) -> tuple[Integers, Integers, Floats]:
        """The rows, columns and values of its part of the matrix."""
        if self.kind == "levels":
            found, columns = self._look_up(leaf.levels, [*leaf.slots, "value"])
            rows = leaf.levels["row"].to_numpy()[found]
            # A row of many items weighs as much as a row of one.
            values = np.ones(len(rows)) if leaf.single else np.bincount(rows)[rows] ** -0.5
            return rows, columns, values
        rows = leaf.entries["row"].to_numpy()
        if self.kind == "bins":
            # NaN sorts last, and so has a bin of its own.
            columns = self.table["edge"].to_numpy().searchsorted(leaf.numbers)
            return rows, columns, np.ones(len(rows))
        found, columns = self._look_up(leaf.entries, leaf.slots)
        mean, spread = (self.table[name].to_numpy()[columns] for name in ("mean", "spread"))
        gaps = np.nan_to_num(leaf.numbers[found] - mean)
        return rows[found], columns, gaps.clip(-_FARTHEST * spread, _FARTHEST * spread) / spread

    def _look_up(self, entries: pl.DataFrame, on: list[str]) -> tuple[Integers, Integers]:
        """The entries that are in the table, and where."""
        if not on:
            return np.arange(entries.height), np.zeros(entries.height, np.intp)
        places = entries.with_row_index("entry").join(
            self.table.with_row_index("place"), on=on, nulls_equal=True, maintain_order="left"
        )
        return places["entry"].to_numpy(), places["place"].to_numpy()


def _levels(leaf: Leaf) -> pl.DataFrame:
    counts = leaf.levels.group_by(*leaf.slots, "value", maintain_order=True).len("count")
    if counts.height > max(_FEW_LEVELS, 0.8 * leaf.entries.height):
        # An identifier or a measurement, whose values will hardly come again.
        counts = counts.filter(pl.col("count") > 1)
    return _commonest(counts)


def _bins(leaf: Leaf) -> pl.DataFrame:
    values = np.sort(leaf.numbers[~np.isnan(leaf.numbers)])
    edges = values[len(values) * np.arange(1, _BINS) // _BINS] if len(values) else values
    return pl.DataFrame({"edge": np.append(np.unique(edges), [np.inf, np.nan])})


def _numbers(leaf: Leaf) -> pl.DataFrame:
    entries = leaf.entries.with_columns(pl.Series("value", leaf.numbers, nan_to_null=True))
    value = pl.col("value")
    spread = pl.when(value.min() < value.max()).then(value.std(0))
    summary = {"count": value.count(), "mean": value.mean(), "spread": spread}
    if leaf.slots:
        table = entries.group_by(leaf.slots, maintain_order=True).agg(**summary)
    else:
        table = entries.select(**summary)
    return _commonest(table.filter(pl.col("spread") > 0))


def _commonest(table: pl.DataFrame) -> pl.DataFrame:
    if table.height > _MOST_COLUMNS:
        table = table.sort("count", descending=True, maintain_order=True).head(_MOST_COLUMNS)
    return table.drop("count")


_TABLES = {"levels": _levels, "bins": _bins, "numbers": _numbers}


@dataclass(frozen=True)
class Features:
    """The blocks of some reference columns, which go by position."""

    dtypes: Sequence[pl.DataType]
    blocks: Sequence[Block]

    @classmethod
    def learn(cls, references: pl.DataFrame) -> Features:
        blocks = [
            Block(number, kind, _TABLES[kind](leaf))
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
        rows, columns, values = zip(*(b.read(found[b.leaf]) for b in self.blocks), strict=True)
        shifted = [part + start for part, start in zip(columns, starts, strict=False)]
        places = (np.concatenate(rows, dtype=np.int32), np.concatenate(shifted, dtype=np.int32))
        return sparse.csr_array(
            (np.concatenate(values, dtype=np.float32), places), (height, starts[-1])
        )


def _all_leaves(references: pl.DataFrame, dtypes: Sequence[pl.DataType]) -> Iterator[Leaf]:
    for column, dtype in zip(references, dtypes, strict=True):
        yield from leaves(column, dtype)
