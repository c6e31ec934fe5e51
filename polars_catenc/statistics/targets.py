"""Works out what kind of target a column is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from polars_catenc.errors import CatencError, DataError, SchemaError
from polars_catenc.keys import TEXT, family
from polars_catenc.sources import Source
from polars_catenc.statistics.outcome import Outcome


def describe_target(
    source: Source,
    name: str,
    positive: Any = None,
    classes: Sequence[Any] | None = None,
    limit: int = 2_000,
) -> Outcome:
    """A text target's classes are read now, unless they are listed. At most `limit` are allowed."""
    if positive is not None and classes is not None:
        raise CatencError("Give positive= for a binary target or classes= for several, not both.")
    outcome, dtype = Outcome(name, weighted=False), source.schema[name]
    if not (dtype.is_numeric() or dtype in TEXT or dtype in (pl.Boolean, pl.Null)):
        raise SchemaError(f"The target {name!r} is {dtype}. Cast it to a number, Boolean or text.")
    if positive is not None:
        return replace(outcome, positive=_labels([positive], "positive", name, dtype)[0])
    if classes is not None:
        classes = _labels(classes, "classes", name, dtype)
    elif isinstance(dtype, pl.Enum):
        classes = dtype.categories.to_list()
    elif dtype in TEXT:
        labels = source.settle().frame.select(source.column(name).cast(pl.String))
        distinct = labels.drop_nulls().unique()
        classes = distinct.head(limit + 1).collect().to_series().sort().to_list()
    else:
        return replace(outcome, positive=True) if dtype == pl.Boolean else outcome
    if not classes:
        raise DataError(f"The target {name!r} has no labels. Name them with positive= or classes=.")
    if len(classes) > limit:
        raise DataError(
            f"The target {name!r} has over {limit:,} classes, each of which makes a column. "
            "Cast it if it holds numbers, name one class with positive=, or raise max_columns."
        )
    if len(classes) == 2 and dtype in TEXT:
        classes = (
            pl.Series(classes, dtype=dtype if dtype == pl.Enum else pl.String).sort().to_list()
        )
    return replace(outcome, classes=tuple(classes))


def _labels(given: Sequence[Any], option: str, name: str, dtype: pl.DataType) -> list[Any]:
    labels = pl.Series(list(given), strict=False)
    if isinstance(given, str) or labels.has_nulls() or labels.is_duplicated().any():
        raise CatencError(f"{option} must be a list of distinct labels, not {given!r}.")
    if dtype == pl.Boolean and labels.dtype.is_integer() and labels.is_in([0, 1]).all():
        labels = labels.cast(pl.Boolean)
    if dtype != pl.Null and family(labels.dtype) != family(dtype):
        raise SchemaError(f"The target {name!r} is {dtype}, but {option}= is {labels.dtype}.")
    if isinstance(dtype, pl.Enum) and not set(labels) <= set(dtype.categories):
        raise SchemaError(f"The target {name!r} is {dtype}, which lacks {option}={given!r}.")
    if dtype.is_float():
        labels = labels.cast(pl.Float64)
    elif dtype.is_integer() and labels.dtype.is_float() and (labels == labels.round()).all():
        labels = labels.cast(pl.Int128)
    return labels.to_list()
