"""The targets of classifiers and regressors, checked as scikit-learn's users expect."""

from typing import Any, Literal

import polars as pl
from sklearn.utils import assert_all_finite, column_or_1d

from polars_catenc.errors import CatencError, DataError
from polars_catenc.estimators.conversion import to_series, unlisted
from polars_catenc.keys import TEXT, level_type
from polars_catenc.matrices import Array

TargetType = Literal["auto", "continuous", "multiclass"]
MOST_CLASS_CODES = 20


def require_target(estimator: object, y: Any) -> None:
    if y is None:
        name = type(estimator).__name__
        raise CatencError(f"{name} requires y to be passed, but the target y is None.")


def distinct_labels(y: pl.Series) -> list[Any]:
    labels = (y.fill_nan(None) if y.dtype.is_float() else y).drop_nulls().unique()
    return labels.cast(level_type(y.dtype)).sort().to_list()


def numbered_classes(y: pl.Series, target_type: TargetType) -> list[Any] | None:
    """The classes that a column of numbers stands for, or None if it is to be averaged."""
    if target_type == "continuous" or not y.dtype.is_numeric():
        return None
    if target_type == "multiclass":
        if y.dtype.is_float() and (y != y.round()).any():
            raise DataError("target_type='multiclass' needs classes, but y has fractions.")
        return distinct_labels(y)
    if not (y.dtype.is_integer() and y.min() == 0 and y.max() in range(2, MOST_CLASS_CODES)):
        return None
    labels = distinct_labels(y)
    return labels if len(labels) == labels[-1] + 1 else None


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
