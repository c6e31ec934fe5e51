"""Large tables of sums, held compressed and worked on a share of their levels at a time.

An aggregation or a window takes several times the room of its rows, so it never gets them all.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_catenc.keys import Key

LARGE = 1_000_000
"""Tables with more rows than this between them are taken in shares."""
_SHARES = 32


@dataclass(frozen=True)
class Table:
    """Rows for a key's levels. Each level has the same share in every table."""

    key: Key
    height: int
    rows: pl.DataFrame | Sequence[bytes]
    """A frame, or its shares as compressed Arrow."""

    @classmethod
    def of(cls, key: Key, frame: pl.DataFrame) -> Table:
        return cls(key, frame.height, frame)

    @classmethod
    def packed(cls, key: Key, shares: Iterable[pl.DataFrame]) -> Table:
        height, files = 0, []
        for share in shares:
            height += share.height
            share.write_ipc(file := io.BytesIO(), compression="zstd")
            files.append(file.getvalue())
        return cls(key, height, files)

    def shares(self) -> Iterator[pl.DataFrame]:
        if not isinstance(self.rows, pl.DataFrame):
            return map(pl.read_ipc, self.rows)
        frame, numbers = self.rows, _share_numbers(self.key, self.rows)
        return (frame.filter(numbers == number) for number in range(_SHARES))

    def whole(self) -> pl.DataFrame:
        return self.rows if isinstance(self.rows, pl.DataFrame) else pl.concat(self.shares())

    def nbytes(self) -> int:
        rows = self.rows
        return int(rows.estimated_size()) if isinstance(rows, pl.DataFrame) else sum(map(len, rows))

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.key, self.height, self.rows)


def is_large(*tables: Table) -> bool:
    return sum(table.height for table in tables) > LARGE


def in_shares(tables: Sequence[Table]) -> Iterator[Sequence[pl.DataFrame]]:
    """The tables side by side, for some of the levels at a time if they are large."""
    if is_large(*tables):
        return zip(*(table.shares() for table in tables), strict=True)
    return iter([[table.whole() for table in tables]])


def combine(tables: Sequence[Table], how: Callable[..., pl.DataFrame]) -> Table:
    """One table from several, by a function of their frames that treats each level by itself."""
    key, made = tables[0].key, map(how, in_shares(tables))
    return Table.packed(key, made) if any(map(is_large, tables)) else Table.of(key, pl.concat(made))


def _share_numbers(key: Key, frame: pl.DataFrame) -> pl.Series:
    return frame.select((key.cell() % _SHARES).cast(pl.UInt8)).to_series()


def _received(key: Key, height: int, rows: pl.DataFrame | Sequence[bytes]) -> Table:
    """Shares follow fingerprints, so those from another build of Polars are dealt again."""
    table = Table(key, height, rows)
    if isinstance(rows, pl.DataFrame):
        return table
    numbered = enumerate(_share_numbers(key, pl.read_ipc(file, n_rows=100)) for file in rows)
    if all((found == number).all() for number, found in numbered):
        return table
    return Table.packed(key, Table.of(key, table.whole()).shares())
