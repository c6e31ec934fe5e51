"""X, y, weights and groups as the one frame that the core takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from polars_catenc.errors import DataError
from polars_catenc.estimators.conversion import (
    as_table,
    columns_of,
    is_pandas,
    subset,
    to_series,
    unlisted,
)


@dataclass(frozen=True)
class Rows:
    """Training rows. The other fields name the columns of `frame` that have each role."""

    frame: pl.DataFrame
    features: tuple[str, ...]
    targets: tuple[str, ...] = ()
    weight: str | None = None
    group: str | None = None

    @classmethod
    def of(
        cls, features: pl.DataFrame, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> Rows:
        rows = cls(features, tuple(features.columns))
        for name, column in _targets(y):
            rows, name = rows.with_column(name, column)
            rows = replace(rows, targets=(*rows.targets, name))
        if sample_weight is not None:
            rows, name = rows.with_column("sample_weight", sample_weight)
            rows = replace(rows, weight=name)
            if not rows.values(name).any():
                raise DataError("Every sample weight is zero, so there is nothing to learn from.")
        if groups is not None:
            rows, name = rows.with_column("groups", groups)
            rows = replace(rows, group=name)
        return rows

    def with_column(self, role: str, values: Any) -> tuple[Rows, str]:
        """These rows with one more column, matched by position, and the free name that it got."""
        column, name = to_series(role, values), role
        if column.len() != self.frame.height:
            raise DataError(
                f"Found inconsistent numbers of samples: X has {self.frame.height:,} rows, "
                f"but {role} has {column.len():,}."
            )
        while name in self.frame:
            name += "_"
        return replace(self, frame=self.frame.hstack([column.alias(name)])), name

    def with_features(self, features: Sequence[str]) -> Rows:
        others = [name for name in self.frame.columns if name not in self.features]
        return replace(
            self, frame=subset(self.frame, [*features, *others]), features=tuple(features)
        )

    def values(self, name: str | None) -> Any:
        return None if name is None else self.frame.get_column(name).to_numpy()

    @property
    def X(self) -> pl.DataFrame:
        return subset(self.frame, self.features)

    @property
    def y(self) -> pl.Series:
        if len(self.targets) != 1:
            raise DataError(f"y must be one column, not {len(self.targets)}.")
        return self.frame.get_column(self.targets[0])


def _targets(y: Any) -> list[tuple[str, Any]]:
    if y is None:
        return []
    if isinstance(y, pl.DataFrame) or is_pandas(y):
        return list(zip(map(str, y.columns), columns_of(y), strict=True))
    if isinstance(y, pl.Series) or is_pandas(y, "Series"):
        return [("y", y)]
    y = np.asarray(unlisted(y))
    if y.ndim < 2:
        return [("y", y)]
    return [(f"y{i}", column) for i, column in enumerate(columns_of(as_table(y)))]
