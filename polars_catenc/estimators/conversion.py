"""Between Polars and the tables that scikit-learn passes around. pandas need not be installed."""

import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import timezone
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils import check_array
lazy import pandas

from polars_catenc.errors import SchemaError
from polars_catenc.keys import TEXT
from polars_catenc.matrices import Array

AS_TEXT = ("interval", "period")
"""Types of pandas that Polars lacks. `pd.cut` makes intervals."""


class MixedTypesError(SchemaError, TypeError):
    """scikit-learn's users expect a TypeError for a column of text and numbers."""


def is_pandas(value: object, kind: str = "DataFrame") -> bool:
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def as_table(X: Any) -> Any:
    """A Polars or pandas frame as it is, and anything else as a two-dimensional array."""
    if isinstance(X, pl.LazyFrame):
        return X.collect()
    if isinstance(X, pl.DataFrame) or is_pandas(X):
        return X
    return check_array(
        unlisted(X), dtype=None, ensure_all_finite=False, ensure_min_samples=0, input_name="X"
    )


def unlisted(values: Any) -> Any:
    """A list as an array of objects. NumPy would turn a number or a NaN beside text into text."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    return np.array(values, dtype=object) if isinstance(values, list | tuple) else values


def columns_of(table: Any) -> list[Any]:
    if isinstance(table, pl.DataFrame):
        return table.get_columns()
    return [column for _, column in table.items()] if is_pandas(table) else list(table.T)


def to_frame(table: Any, names: Sequence[str]) -> pl.DataFrame:
    columns = zip(names, columns_of(table), strict=True)
    return pl.DataFrame({name: to_series(name, column) for name, column in columns})


def to_series(name: str, column: Any) -> pl.Series:
    """One column, by position. None, NaN and pandas' NA become null."""
    if isinstance(column, pl.Series):
        return column.alias(name)
    if is_pandas(column, "Series"):
        return _from_pandas(name, column)
    values = np.asarray(unlisted(column))
    if values.ndim != 1:
        raise SchemaError(f"{name} must be one column, but has the shape {values.shape}.")
    if values.dtype.kind == "c":
        raise SchemaError(f"Complex data not supported. Convert the column {name!r}.")
    if values.dtype.kind in "OUT":
        return _from_objects(name, values)
    if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] in ("h", "m", "s"):
        values = values.astype(f"{values.dtype.kind}8[ms]")  # Polars' coarsest unit
    # A copy, since Polars would share the memory and the caller may write to it later.
    return pl.Series(name, values.astype(values.dtype.newbyteorder("=")), nan_to_null=True)


def _from_pandas(name: str, column: Any) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return to_series(name, column.to_numpy())
    if dtype.name == "category":
        levels = _from_pandas(name, dtype.categories.to_series())
        if dtype.ordered and levels.dtype == pl.String:
            levels = levels.cast(pl.Enum(levels))
        elif levels.dtype == pl.String:
            levels = levels.cast(pl.Categorical(pl.Categories.random()))
        return levels.gather(pl.Series(column.cat.codes.to_numpy()).replace(-1, None))
    if isinstance(getattr(dtype, "tz", None), timezone):
        column = column.dt.tz_convert("UTC")  # Polars has no zone for an offset such as +05:30
    if dtype.name.startswith(AS_TEXT):
        return _from_pandas(name, column.astype("string"))
    if "pyarrow" in sys.modules and not is_pandas(dtype, "SparseDtype"):
        return pl.Series(name, column)
    return to_series(name, column.to_numpy(dtype=object))


def _from_objects(name: str, objects: Array) -> pl.Series:
    if any(isinstance(value, str) for value in objects[:100]):
        # Text, with or without NaN for what is missing, needs no loop in Python.
        with suppress(TypeError, ValueError):
            return pl.Series(name, objects.tolist(), pl.String)
        with suppress(TypeError, ValueError):
            with_nulls = np.where(objects != objects, np.array(None), objects)
            return pl.Series(name, with_nulls.tolist(), pl.String)
    return _from_values(name, objects.tolist())


def _from_values(name: str, values: list[Any]) -> pl.Series:
    kinds = set(map(type, values))
    if kinds == {float}:
        return to_series(name, np.array(values))
    marks = {kind for kind in kinds if kind.__name__ in ("NAType", "NaTType")}
    floats = {kind for kind in kinds if issubclass(kind, float | np.floating)}
    if marks or floats:
        values = [None if type(v) in marks or (type(v) in floats and v != v) else v for v in values]
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {dict}:
        return _from_dicts(name, values)
    if kinds and kinds <= {list, tuple, np.ndarray}:
        lists = [None if value is None else list(value) for value in values]
        items = _from_values(name, [item for value in lists for item in value or ()])
        return pl.Series(name, lists, pl.List(items.dtype), strict=False)
    if len(kinds) > 1 or any(issubclass(kind, np.generic) for kind in kinds):
        plain = _common_type(name, kinds)
        values = [None if value is None else plain(value) for value in values]
    return pl.Series(name, values)


def _from_dicts(name: str, dicts: list[Any]) -> pl.Series:
    """A map, so that new rows may have other keys. Values of several types make a struct."""
    keys = _from_values(name, [key for row in dicts for key in row or ()])
    if keys.is_empty():
        return pl.Series(name, [None] * len(dicts))
    try:
        values = _from_values(name, [value for row in dicts if row for value in row.values()])
    except MixedTypesError:
        return pl.Series(name, dicts, strict=False)
    return pl.Series(name, dicts, pl.Map(keys.dtype, values.dtype), strict=False)


def _common_type(name: str, kinds: set[type]) -> Callable[[Any], Any]:
    families = {str: str, bool: (bool, np.bool_), int: Integral, float: Real}
    for plain, family in families.items():
        if all(issubclass(kind, family) for kind in kinds):  # type: ignore[arg-type]
            return plain
    raise MixedTypesError(
        f"The column {name!r} holds {sorted(kind.__name__ for kind in kinds)}. Each column of the "
        "argument must be all strings or all numbers: convert it, with astype(str) perhaps."
    )


def categorical_columns(table: Any, frame: pl.DataFrame) -> list[str]:
    """Those whose type says so. Only pandas can say it of numbers."""
    given = table.dtypes if is_pandas(table) else frame.dtypes
    return [
        column.name
        for column, dtype in zip(frame, given, strict=True)
        if column.dtype in TEXT or is_pandas(dtype, "CategoricalDtype")
    ]


def declared_levels(table: Any, frame: pl.DataFrame) -> dict[str, list[Any]]:
    """pandas' categories in order, for each column whose Polars type does not hold them."""
    return {
        column.name: _from_pandas(column.name, dtype.categories.to_series()).to_list()
        + [None] * column.has_nulls()
        for column, dtype in zip(frame, table.dtypes if is_pandas(table) else (), strict=False)
        if is_pandas(dtype, "CategoricalDtype") and column.dtype != pl.Enum
    }


def subset(frame: pl.DataFrame, names: Collection[str]) -> pl.DataFrame:
    """`select`, for names that may look like patterns."""
    return pl.DataFrame({name: frame.get_column(name) for name in names})


def to_array(frame: pl.DataFrame) -> Array:
    if not any(dtype.is_temporal() or dtype.is_nested() for dtype in frame.dtypes):
        return frame.to_numpy(writable=True)
    # Polars would turn dates into numbers, in a unit that nobody chose.
    return np.column_stack([_to_values(column).astype(object) for column in frame])


def _to_values(column: pl.Series) -> Array:
    """Polars would spread a struct or an array, drop a time zone, and refuse 128 bits."""
    dtype = column.dtype
    if dtype.is_nested() or getattr(dtype, "time_zone", None) or dtype in (pl.Int128, pl.UInt128):
        return np.fromiter(column.to_list(), object)
    return column.to_numpy()


def to_pandas(frame: pl.DataFrame, table: Any, untouched: dict[str, Any]) -> Any:
    """A frame with the index of `table`. `untouched` pandas columns keep their own types."""
    columns = {
        c.name: untouched[c.name].array if c.name in untouched else _to_values(c) for c in frame
    }
    index = table.index if is_pandas(table) else None
    return pandas.DataFrame(columns, index=index)
