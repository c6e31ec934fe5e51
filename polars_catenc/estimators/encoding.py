"""The part that all the encoding transformers share."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import polars as pl

from polars_catenc.encoders.base import Formula
from polars_catenc.engine import replaced_column
from polars_catenc.estimators.base import TableTransformer
from polars_catenc.estimators.conversion import as_table, categorical_columns
from polars_catenc.estimators.folding import Job
from polars_catenc.estimators.labels import require_target
from polars_catenc.estimators.rows import Rows
from polars_catenc.fitted.encoder import FittedEncoder
from polars_catenc.schemes import Scheme

NOTHING_LEARNED = 0.0
"""For a row that may see no label. Any value taken from the labels would leak."""


class EncodingTransformer(TableTransformer):
    encoder_: FittedEncoder

    @abstractmethod
    def _job(self, rows: Rows, features: list[str], categorical: list[str]) -> Job:
        """`features` may be encoded, of which `categorical` are so by their type."""

    @abstractmethod
    def _folds(self, rows: Rows) -> Scheme | None: ...

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the values for new rows. To train a model on X, use `fit_transform` instead."""
        rows, folds, job = self._start(X, y, sample_weight, groups)
        self._keep(job.fit(rows, folds), folds)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Any:
        """Fit, and encode each row without its own label. Rows of one group share a fold.

        A row with nothing to learn from, such as the first under `Ordered`, gets 0.
        """
        rows, folds, job = self._start(X, y, sample_weight, groups)
        encoded, fitted = job.cross_fit(rows, folds)
        self._keep(fitted, folds)
        return self._publish(self._finish(encoded), X)

    def transform(self, X: Any) -> Any:
        """Encode new rows. On the training rows, each value would hold the row's own label."""
        frame = self._read_new(X)
        return self._publish(self._finish(self.encoder_.transform(frame)), X)

    def _start(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[Rows, Scheme | None, Job]:
        if self.__sklearn_tags__().target_tags.required:
            require_target(self, y)
        table = as_table(X)
        frame = self._read_training(table)
        rows = Rows.of(frame, y, sample_weight, groups)
        folds = self._folds(rows)
        reserved = bookkeeping_columns(folds)
        features = [name for name in frame.columns if name not in reserved]
        categorical = [name for name in categorical_columns(table, frame) if name not in reserved]
        return rows, folds, self._job(rows, features, categorical)

    def _keep(self, fitted: FittedEncoder, folds: Scheme | None) -> None:
        request = fitted.state.request
        read = {column for key in request.slots for column in key.columns}
        self._unused = bookkeeping_columns(folds) - read
        kept = [name for name in self._names_in if name not in self._unused]
        replaced = set(map(replaced_column, request.features))
        self._untouched = [name for name in kept if name not in replaced]
        self._names_out = fitted.output_columns(kept)
        self.encoder_ = fitted

    def _finish(self, encoded: pl.DataFrame) -> pl.DataFrame:
        """Without the target, the weights and the like, and without nulls that nobody asked for."""
        columns = {name: encoded.get_column(name) for name in self._names_out}
        for feature, names in self.encoder_.state.names.items():
            encoder = feature.encoder
            if isinstance(encoder, Formula) and "null" not in (encoder.unseen, encoder.missing):
                for column in (columns[name] for name in names if columns[name].has_nulls()):
                    columns[column.name] = column.fill_null(NOTHING_LEARNED).cast(column.dtype)
        return pl.DataFrame(columns)

    def _rename(self, output: str, renamed: dict[str, str]) -> str:
        for feature, names in self.encoder_.state.names.items():
            if output in names:
                key = replace(feature.key, columns=tuple(renamed[c] for c in feature.key.columns))
                return key.name + output.removeprefix(feature.key.name)
        return renamed[output]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        tags.target_tags.required = True
        return tags


def bookkeeping_columns(folds: Scheme | None) -> set[str]:
    """The fold, group or time column, which is no feature and which new rows need not have."""
    return set(folds.splits_by if folds else ())
