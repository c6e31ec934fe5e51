"""The bounded, seeded samples that the imputer learns from."""

from collections.abc import Iterator, Mapping

import polars as pl

from polars_catenc.errors import DataError
from polars_catenc.hashing import scramble, u64
from polars_catenc.imputation.leaves import leaves
from polars_catenc.sources import ROW, Source

LABELLED_ROWS = 50_000
UNLABELLED_ROWS = 10_000
_MOST_VALUES = 4_000_000
"""Wide rows make a smaller sample, down to a tenth."""


def present(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The column, with null for NaN."""
    return column.fill_nan(None) if dtype.is_float() else column


def samples(
    source: Source, references: Mapping[str, list[str]], seed: int
) -> Iterator[pl.DataFrame]:
    """For each imputed column, that column and then its references, from two passes in all.

    Rows with and without a label are drawn apart, so that scarce labels are all kept.
    """
    labels = {name: present(source.column(name), source.schema[name]) for name in references}
    used = dict.fromkeys(name for column in references for name in [column, *references[column]])
    counts = source.frame.select(pl.len(), *(label.count() for label in labels.values()))
    height, *labelled = source.collect(counts).row(0)
    wanted = [
        pl.when(label.is_null())
        .then(_drawn(UNLABELLED_ROWS, height - count))
        .otherwise(_drawn(LABELLED_ROWS, count))
        for label, count in zip(labels.values(), labelled, strict=True)
    ]
    drawn = (
        source.read()
        .select(scramble(pl.col(ROW), "impute", seed).alias(ROW), *map(source.column, used))
        .filter(pl.any_horizontal(wanted))
    )
    pool = source.collect(drawn).sort(ROW)
    for name, label in labels.items():
        if not pool.select(label.count()).item():
            raise no_labels(name)
    for name, label in labels.items():
        yield _thinned(pool.select(label, *map(source.column, references[name])))


def _drawn(size: int, among: int) -> pl.Expr:
    """True for about `size` rows, or for all if there are no more."""
    return pl.col(ROW) <= u64((2**64 - 1) * size // max(among, size))


def _thinned(rows: pl.DataFrame) -> pl.DataFrame:
    """The first rows with a label and the first without, as many as their width allows."""
    top = rows.head(UNLABELLED_ROWS // 10)
    values = sum(leaf.entries.height for column in top for leaf in leaves(column, column.dtype))
    affordable = _MOST_VALUES * top.height / max(values, 1)
    share = min(max(affordable / (LABELLED_ROWS + UNLABELLED_ROWS), 0.1), 1)
    missing = pl.nth(0).is_null()
    return pl.concat(
        [
            rows.filter(~missing).head(int(share * LABELLED_ROWS)),
            rows.filter(missing).head(int(share * UNLABELLED_ROWS)),
        ]
    )


def no_labels(column: str) -> DataError:
    return DataError(
        f"The column {column!r} has no value to learn from: it is empty or all null. "
        "Fit on rows where it is present, with fit_on= or fit_imputer."
    )
