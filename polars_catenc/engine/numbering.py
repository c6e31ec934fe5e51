"""Numbers the levels of rows in memory, from 0, so that arrays can stand in for hash tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_catenc.hashing import GOLDEN
from polars_catenc.matrices import Array, Integers

_NUMBERED = (pl.Categorical, pl.Enum, pl.Boolean, pl.Date)


@dataclass(frozen=True)
class Numbering:
    codes: Integers
    """For each row, a number that is equal where the level is."""
    size: int
    """They are below this, which is at least 1. Some may have no rows."""
    known: NDArray[np.integer] | None = None

    @cached_property
    def examples(self) -> NDArray[np.integer]:
        """A row for each number, or -1."""
        return _owners(self.codes, self.size) if self.known is None else self.known


def by_hash(hashes: NDArray[np.uint64]) -> Numbering:
    """Rows that share their leading bits with another level get a round of their own."""
    if not len(hashes):
        return Numbering(np.empty(0, np.intp), 1)
    bits = max(len(hashes).bit_length(), 12)
    codes, examples = _packed((hashes >> np.uint64(64 - bits)).view(np.intp), 1 << bits)
    if len(clashes := np.flatnonzero(hashes[examples].take(codes) != hashes)):
        others = by_hash(hashes[clashes] * np.uint64(GOLDEN))
        codes[clashes] = others.codes + len(examples)
        examples = np.concatenate([examples, clashes[others.examples]])
    return Numbering(codes, len(examples), examples)


def by_value(column: pl.Series) -> Numbering | None:
    """From the column's own numbers, if they span no more than its length."""
    if not (column.dtype.is_integer() or column.dtype in _NUMBERED) or not column.count():
        return None
    numbers = column.to_physical()
    low, high = int(numbers.min()), int(numbers.max())  # type: ignore[arg-type]
    if high - low > len(column) or max(-low, high) >= 2**62:
        return None
    size = high - low + 1 + numbers.has_nulls()
    if low or numbers.has_nulls() or numbers.dtype in (pl.Int128, pl.UInt128):
        numbers = numbers.cast(pl.Int64) - low
    codes = (numbers.fill_null(size - 1) if numbers.has_nulls() else numbers).to_numpy()
    codes = codes.astype(np.intp, copy=False)
    if size * 20 < len(codes):
        return Numbering(codes, size)
    codes, examples = _packed(codes, size)
    return Numbering(codes, len(examples), examples)


def _packed(values: Integers, size: int) -> tuple[Integers, NDArray[np.integer]]:
    """Each value's place among the distinct ones, and a row for each of those."""
    table = _owners(values, size)
    used = np.flatnonzero(table >= 0)
    examples, table[used] = table[used], np.arange(len(used))
    return table.take(values).astype(np.intp), examples


def _owners(values: NDArray[np.integer], size: int) -> NDArray[np.integer]:
    table: Array = np.full(size, -1, np.int32 if len(values) < 2**31 else np.int64)
    table[values] = np.arange(len(values), dtype=table.dtype)
    return table
