"""Runs several keys through one pipeline, by giving each row an entry for each key."""

from collections.abc import Mapping, Sequence

import polars as pl

from polars_catenc.plan.cells import CELL, SLOT


def stack(rows: pl.LazyFrame, cells: Sequence[pl.Expr], *carried: str | pl.Expr) -> pl.LazyFrame:
    if len(cells) == 1:
        return rows.select(cells[0].alias(CELL), pl.lit(0, pl.UInt32).alias(SLOT), *carried)
    entries = rows.select(pl.concat_arr(cells).alias(CELL), *carried).explode(CELL)
    return entries.with_row_index(SLOT).with_columns(pl.col(SLOT) % len(cells))


def unstack(entries: pl.LazyFrame, names: Sequence[Mapping[str, str]]) -> pl.LazyFrame:
    """One row again, given for each key the new names of its columns."""
    if len(names) == 1:
        return entries.select(pl.col(old).alias(new) for old, new in names[0].items())
    return entries.select(
        pl.col(old).gather_every(len(names), offset).alias(new)
        for offset, renamed in enumerate(names)
        for old, new in renamed.items()
    )
