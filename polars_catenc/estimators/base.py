"""What the estimators share: reading X by name, and giving the container that was asked for."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from polars_catenc.errors import DataError, SchemaError, require_columns
from polars_catenc.estimators.conversion import (
    as_table,
    columns_of,
    is_pandas,
    to_array,
    to_frame,
    to_pandas,
    to_series,
)
from polars_catenc.matrices import Array


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """Takes a frame's columns by name, and an array's by position, as `x0`, `x1` and so on."""

    _unused: Collection[str] = ()
    """Columns of training that new rows need not have."""
    _labels: Sequence[Any] = ()
    """Those of a pandas frame's columns, which scikit-learn keeps only if they are text."""

    @property
    def _names_in(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"x{i}" for i in range(self.n_features_in_)]

    def _read_training(self, table: Any) -> pl.DataFrame:
        # A fit that fails must not leave the last one's model behind the new column names.
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        if 0 in table.shape:
            raise DataError(f"X has the shape {table.shape}, so there is nothing to learn from.")
        if is_pandas(table) and table.columns.has_duplicates:
            name = table.columns[table.columns.duplicated()][0]
            raise SchemaError(f"X has two columns named {name!r}. Rename or drop one.")
        validate_data(self, table, skip_check_array=True)
        self._labels = list(table.columns) if is_pandas(table) else ()
        return to_frame(table, self._names_in)

    def _read_new(self, X: Any) -> pl.DataFrame:
        """The columns of training, in that order. A time is kept if given, to serve as of it."""
        check_is_fitted(self)
        table, labels = as_table(X), self._names_in
        named = not isinstance(table, np.ndarray) and all(isinstance(c, str) for c in table.columns)
        if named and hasattr(self, "feature_names_in_"):
            labels = list(table.columns)
        else:
            if is_pandas(table) and set(table.columns) == set(self._labels):
                table = table[self._labels]
            validate_data(self, table, skip_check_array=True, reset=False)
        columns = dict(zip(labels, columns_of(table), strict=True))
        if len(columns) < len(labels):
            raise SchemaError("X has two columns of one name. Rename or drop one.")
        wanted = [name for name in self._names_in if name in columns or name not in self._unused]
        require_columns(wanted, columns, "column")
        return pl.DataFrame({name: to_series(name, columns[name]) for name in wanted})

    @property
    def _splitters(self) -> Sequence[Any]:
        """The parameters that may be scikit-learn's splitters."""
        return ()

    def get_metadata_routing(self) -> Any:
        """Also asks for `groups` if a splitter does, unless `set_fit_request` says otherwise."""
        routing = super().get_metadata_routing()
        for splitter in filter(lambda s: hasattr(s, "get_metadata_routing"), self._splitters):
            wanted = splitter.get_metadata_routing().split.requests.get("groups")
            if wanted and routing.fit.requests["groups"] is None:
                routing.fit.add_request(param="groups", alias=wanted)
        return routing

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "encoder_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class TableTransformer(TransformerMixin, TableEstimator, ABC):  # type: ignore[misc]
    _names_out: list[str]
    _untouched: list[str]
    """The columns that pass through."""

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The output's column names. `input_features` names the columns of an array."""
        check_is_fitted(self)
        given = self._names_in if input_features is None else list(input_features)
        if hasattr(self, "feature_names_in_") and given != self._names_in:
            raise SchemaError("input_features is not equal to feature_names_in_.")
        if len(given) != self.n_features_in_:
            raise SchemaError(
                "input_features should have length equal to number of features "
                f"({self.n_features_in_}), got {len(given)}."
            )
        if given == self._names_in:
            return np.array(self._names_out, dtype=object)
        renamed = dict(zip(self._names_in, given, strict=True))
        return np.array([self._rename(name, renamed) for name in self._names_out], dtype=object)

    @abstractmethod
    def _rename(self, output: str, renamed: dict[str, str]) -> str:
        """An output's name, had the columns `x0`, `x1` and so on been `renamed`."""

    @property
    def _container(self) -> Any:
        configured = getattr(self, "_sklearn_output_config", {})
        return configured.get("transform", get_config()["transform_output"])

    def _publish(self, frame: pl.DataFrame, X: Any) -> Any:
        """scikit-learn would build frames from an array, in which the column types are lost."""
        if self._container == "polars":
            return frame
        if self._container != "pandas":
            return to_array(frame)
        untouched = {}
        if is_pandas(X) and set(self._untouched) <= set(X.columns):
            untouched = {name: X[name] for name in self._untouched}
        return to_pandas(frame, X, untouched)
