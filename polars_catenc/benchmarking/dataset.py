"""A user's frame made ready: its task, its columns' roles, and its rows in split order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from polars_catenc.benchmarking import splits
from polars_catenc.benchmarking.splits import FOLDS, Fit, Splits, Validation
from polars_catenc.engine import Options
from polars_catenc.errors import CatencError, DataError, SchemaError, require_columns
from polars_catenc.keys import TEXT, Columns, Key, canonical, select_columns
from polars_catenc.matrices import Floats, Integers
from polars_catenc.schemes import PointInTime
from polars_catenc.sources import Source
from polars_catenc.statistics import describe_target

Task = Literal["binary", "multiclass", "regression"]

_LEAST_ROWS = 2 * FOLDS
_PUBLISHED_SEEDS = (42, 0)


class Roles(NamedTuple):
    """The arguments that may differ between datasets."""

    target: str
    columns: Columns = None
    positive: Any = None
    classes: Sequence[Any] | None = None
    time: str | PointInTime | None = None
    group: str | None = None
    withheld: Sequence[str] = ()
    """What contestants' schemes read. The time of a label's arrival is no feature for anyone."""

    @property
    def timeline(self) -> PointInTime | None:
        return PointInTime(self.time) if isinstance(self.time, str) else self.time

    @property
    def required(self) -> list[str]:
        times = self.timeline.columns if self.timeline else ()
        return [name for name in (self.target, *times, self.group) if name is not None]

    @property
    def reserved(self) -> list[str]:
        return [*self.required, *self.withheld]


@dataclass(frozen=True, eq=False)
class Dataset:
    """The training rows, then the test rows. Classes are numbered from 0."""

    frame: pl.DataFrame
    roles: Roles
    columns: list[tuple[str, ...]]
    task: Task
    splits: Splits
    positions: Integers | None
    """The row numbers in the user's frame, if the model gets them as a feature."""
    seed: int

    def __str__(self) -> str:
        roles, training = self.roles, self.splits.training
        split = "shuffled" if self.positions is None else "published protocol"
        split = f"split by the time {roles.timeline.time!r}" if roles.timeline else split
        split = split if roles.group is None else f"split by the group {roles.group!r}"
        return (
            f"{self.task} target {roles.target!r}; {training:,} training and "
            f"{self.frame.height - training:,} test rows, {split}"
        )

    @cached_property
    def y(self) -> Floats:
        return self.frame.get_column(self.roles.target).alias("").to_numpy()

    @cached_property
    def classes(self) -> int:
        return 0 if self.task == "regression" else int(self.y.max()) + 1

    @cached_property
    def options(self) -> Options:
        classes = list(range(self.classes)) if self.task == "multiclass" else None
        positive = 1 if self.task == "binary" else None
        return Options(self.roles.target, seed=self.seed, positive=positive, classes=classes)

    @cached_property
    def model_folds(self) -> Integers:
        return self.splits.model_folds()

    @cached_property
    def _fits(self) -> dict[Validation, list[Fit]]:
        return {}

    def fits(self, validation: Validation) -> list[Fit]:
        if validation not in self._fits:
            self._fits[validation] = self.splits.fits(validation)
        return self._fits[validation]

    def numbers(self, without: Collection[str]) -> list[Floats]:
        """The features that the model gets as they are."""
        left_out = {*without, *self.roles.reserved, *(c[0] for c in self.columns if len(c) == 1)}
        numbers = [
            (column.alias("").to_physical() if column.dtype.is_temporal() else column).cast(
                pl.Float64
            )
            for column in self.frame
            if column.name not in left_out and _is_number(column.dtype)
        ]
        positions = [] if self.positions is None else [self.positions.astype(np.float64)]
        return [*positions, *(column.to_numpy() for column in numbers)]


def prepare(
    frame: pl.DataFrame | pl.LazyFrame, roles: Roles, test_size: float, seed: int, published: bool
) -> Dataset:
    source = Source(frame)
    if not isinstance(roles.target, str):
        raise CatencError(f"target must be the name of one column, not {roles.target!r}.")
    require_columns([roles.target], source.schema, "target")
    if not isinstance(roles.time, str | PointInTime | None):
        raise CatencError(f"time is the name of a column or a PointInTime, not {roles.time!r}.")
    require_columns(roles.required, source.schema, "time or group column")
    if (roles.time is not None) + (roles.group is not None) + published > 1:
        raise CatencError("Give only one of time=, group= and protocol='published'.")
    columns = select_columns(roles.columns, source.schema, set(roles.reserved))

    rows = source.collect(frame.lazy())
    task, y = _labels(Source(rows), roles)
    rows = rows.with_columns(y.alias(roles.target)).filter(y.is_not_null())
    y = y.drop_nulls()
    if y.n_unique() < 2:
        raise DataError(f"The target {roles.target!r} needs at least two different values.")
    strata = None if task == "regression" else y.to_numpy()
    groups = None if roles.group is None else _ranks(rows, roles.group)
    if published:
        train, test = np.split(np.arange(rows.height), [int(rows.height * (1 - test_size))])
    elif roles.timeline is not None:
        train, test = splits.by_time(_times(rows, roles.timeline.time), test_size)
    elif groups is not None:
        train, test = splits.by_group(groups, test_size, seed)
    else:
        train, test = splits.shuffled(rows.height, strata, test_size, seed)
    order = np.concatenate([train, test])
    folds = Splits(
        len(train),
        None if strata is None else strata[order],
        None if groups is None else groups[order],
        roles.time is not None,
        _PUBLISHED_SEEDS if published else (seed, seed + 1),
    )
    data = Dataset(rows[order], roles, columns, task, folds, order if published else None, seed)
    _check_size(data)
    return data


def _is_number(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean


def _labels(source: Source, roles: Roles) -> tuple[Task, pl.Series]:
    outcome = describe_target(source, roles.target, roles.positive, roles.classes)
    if (check := outcome.check_positive(source)) is not None:
        source.collect(source.frame.select(check))
    y = source.collect(source.frame.select(y=outcome.label(source))).to_series()
    if outcome.positive is not None:
        return "binary", (y == outcome.positive).cast(pl.Int64)
    levels = y.drop_nulls().n_unique()
    if outcome.kind == "numeric" and levels != 2:
        return "regression", y
    return "binary" if levels == 2 else "multiclass", y.rank("dense").cast(pl.Int64) - 1


def _ranks(rows: pl.DataFrame, column: str) -> Integers:
    """Numbers the values in order, with null as a value."""
    source = Source(rows)
    (value,) = Key.of([column], source.schema, None).parts(source)
    ranks = value.rank("dense").fill_null(0).rank("dense").cast(pl.Int64) - 1
    return source.frame.select(ranks).collect().to_series().to_numpy()


def _times(rows: pl.DataFrame, column: str) -> Integers:
    source, dtype = Source(rows), rows.schema[column]
    if dtype in TEXT or not _is_number(dtype):
        raise SchemaError(f"The time column {column!r} is {dtype}. Parse it to a date or number.")
    if source.frame.select(canonical(source.column(column), dtype).has_nulls()).collect().item():
        raise DataError(f"The time column {column!r} has a missing value. Drop those rows.")
    return _ranks(rows, column)


def _check_size(data: Dataset) -> None:
    training, groups = data.splits.training, data.splits.groups
    sizes = (training, data.frame.height - training)
    if min(sizes) < _LEAST_ROWS:
        raise DataError(
            f"The split leaves {sizes[0]} labelled rows for training and {sizes[1]} for the test, "
            f"and each needs {_LEAST_ROWS}. Give more rows, or change test_size."
        )
    if groups is not None and len(np.unique(groups[:training])) < _LEAST_ROWS:
        raise DataError(
            f"The group column {data.roles.group!r} leaves fewer than {_LEAST_ROWS} groups for "
            "training. Group by a finer column."
        )
    y = data.y[:training]
    enough = data.task == "regression" or np.bincount(y.astype(np.int64)).max() >= 2 * FOLDS
    parts = [y[data.model_folds == fold] for fold in range(FOLDS)] if enough else []
    if not enough or any(part.min() == part.max() for part in [*parts, data.y[training:]]):
        raise DataError(
            f"The target {data.roles.target!r} has too few rows of each value to score the test "
            f"rows and each of {FOLDS} folds. Give more rows, or split them another way."
        )
