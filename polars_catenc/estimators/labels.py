"""The targets of classifiers and regressors, checked as scikit-learn's users expect."""

from typing import Any

import polars as pl
from sklearn.utils import assert_all_finite, column_or_1d

from polars_catenc.errors import CatencError, DataError
from polars_catenc.estimators.conversion import to_series, unlisted
from polars_catenc.keys import TEXT
from polars_catenc.matrices import Array


def require_target(estimator: object, y: Any) -> None:
    if y is None:
        name = type(estimator).__name__
        raise CatencError(f"{name} requires y to be passed, but the target y is None.")


def _column(y: Any) -> pl.Series:
    y = unlisted(y)
    if not isinstance(y, pl.Series) and getattr(y, "ndim", None) != 1:
        y = column_or_1d(y, warn=True)
    column = to_series("y", y)
    if column.has_nulls():
        raise DataError("Input y contains NaN or a missing value. Drop those rows.")
    if column.dtype.is_float():
        assert_all_finite(column.to_numpy(), input_name="y")
    return column


def read_numbers(y: Any) -> Array:
    column = _column(y)
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        raise DataError(f"A regressor needs numbers, but y is {column.dtype}. Use the classifier.")
    return column.cast(pl.Float64).to_numpy(writable=True)


def read_classes(y: Any) -> tuple[Array, Array]:
    """The sorted classes, and each row's position among them."""
    column = _column(y)
    if column.dtype.is_float() and (column != column.round()).any():
        raise DataError("Unknown label type: y is continuous, not classes. Use the regressor.")
    if column.dtype in TEXT:
        column = column.cast(pl.String)
    classes = column.unique().sort()
    return classes.to_numpy(writable=True), classes.search_sorted(column).to_numpy()
