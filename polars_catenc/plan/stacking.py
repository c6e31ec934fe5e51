"""Runs several keys through one pipeline, by giving each row an entry for each key."""

from collections.abc import Mapping, Sequence

import polars as pl

from polars_catenc.plan.cells import CELL


def stack(rows: pl.LazyFrame, cells: Sequence[pl.Expr], *carried: str | pl.Expr) -> pl.LazyFrame:
    """The entries of a row are next to each other, in the order of `cells`."""
    if len(cells) == 1:
        return rows.select(cells[0].alias(CELL), *carried)
    return rows.select(pl.concat_arr(cells).alias(CELL), *carried).explode(CELL)


def unstack(entries: pl.LazyFrame, names: Sequence[Mapping[str, str]]) -> pl.LazyFrame:
    """One row again, given for each key the new names of its columns."""
    if len(names) == 1:
        return entries.select(pl.col(old).alias(new) for old, new in names[0].items())
    return entries.select(
        pl.col(old).gather_every(len(names), offset).alias(new)
        for offset, renamed in enumerate(names)
        for old, new in renamed.items()
    )
