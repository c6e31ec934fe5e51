"""The bounded, seeded sample that a column's imputer learns from."""

import polars as pl

from polars_catenc.errors import DataError
from polars_catenc.hashing import scramble
from polars_catenc.plan.source import ROW, Source

LABELLED_ROWS = 50_000
UNLABELLED_ROWS = 10_000


def present(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The column, with null for NaN."""
    return column.fill_nan(None) if dtype.is_float() else column


def sample(source: Source, column: str, references: list[str], seed: int) -> pl.DataFrame:
    """The column and then its references, in rows that are in random order.

    Rows with and without a label are drawn apart, so that scarce labels are all kept.
    """
    label = present(source.column(column), source.schema[column])
    parts = source.collect(
        [
            source.reread()
            .filter(wanted)
            .select(
                scramble(pl.col(ROW), "impute", seed).alias(ROW),
                label,
                *map(source.column, references),
            )
            .bottom_k(size, by=ROW)
            for wanted, size in [
                (label.is_not_null(), LABELLED_ROWS),
                (label.is_null(), UNLABELLED_ROWS),
            ]
        ]
    )
    if parts[0].is_empty():
        raise no_labels(column)
    return pl.concat(parts).sort(ROW).drop(ROW)


def no_labels(column: str) -> DataError:
    return DataError(
        f"The column {column!r} has no value to learn from: it is empty or all null. "
        "Fit on rows where it is present, with fit_on= or fit_imputer."
    )
