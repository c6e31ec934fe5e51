"""Numbers the levels of rows in memory, from 0, so that arrays can stand in for hash tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_catenc.hashing import GOLDEN
from polars_catenc.keys import CODED
from polars_catenc.matrices import Array, Integers

# Numbers of which this share have rows are used as they are.
_FULL = 0.7
# Sorting so few rows is faster than a table.
_FEW, _SAMPLE = 4_000, 65_536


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
    """Rows whose leading bits lead to another level get a round of their own."""
    if len(hashes) < _FEW:
        distinct, codes = np.unique(hashes, return_inverse=True)
        return Numbering(codes, max(len(distinct), 1))
    # If a few rows repeat their levels, a sample will hold nearly all of them.
    step, probe = len(hashes) // _SAMPLE, hashes[:: len(hashes) // (_FEW // 2)]
    step = step if step > 1 and len(np.unique(probe)) < 0.9 * len(probe) else 1
    bits = (len(hashes) // step).bit_length()
    buckets = (hashes >> np.uint64(64 - bits)).view(np.intp)
    first = _packed(buckets, _owners(buckets[::step], 1 << bits))
    codes, examples = first.codes, first.examples * step
    if len(clashes := np.flatnonzero(hashes[examples].take(codes) != hashes)):
        others = by_hash(hashes[clashes] * np.uint64(GOLDEN))
        codes[clashes] = others.codes + len(examples)
        examples = np.concatenate([examples, clashes[others.examples]])
    return Numbering(codes, len(examples), examples)


def by_value(column: pl.Series) -> Numbering | None:
    """From the column's own numbers, if they span no more than its length."""
    dtype = column.dtype
    numbered = dtype.is_integer() or dtype in CODED or dtype in (pl.Boolean, pl.Date)
    if not (numbered and column.count()):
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
    owners = _owners(codes, size)
    if np.count_nonzero(owners >= 0) > size * _FULL:
        return Numbering(codes, size, owners)
    return _packed(codes, owners)


def _packed(values: Integers, owners: Array) -> Numbering:
    """By each value's place among the distinct ones."""
    used, places = np.flatnonzero(owners >= 0), np.zeros(len(owners), np.intp)
    places[used] = np.arange(len(used))
    return Numbering(places.take(values), len(used), owners[used])


def _owners(values: NDArray[np.integer], size: int) -> NDArray[np.integer]:
    table: Array = np.full(size, -1, np.int32 if len(values) < 2**31 else np.int64)
    table[values] = np.arange(len(values), dtype=table.dtype)
    return table
