"""The part that all the encoding transformers share."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self, cast

import polars as pl

from polars_catenc.encoders.base import Encoder, Formula, LevelCoding
from polars_catenc.engine import Feature, replaced_column
from polars_catenc.errors import CatencError, DataError
from polars_catenc.estimators.base import TableTransformer
from polars_catenc.estimators.conversion import (
    as_table,
    categorical_columns,
    declared_levels,
    subset,
)
from polars_catenc.estimators.folding import Job
from polars_catenc.estimators.labels import (
    MOST_CLASS_CODES,
    TargetType,
    numbered_classes,
    require_target,
)
from polars_catenc.estimators.rows import Rows
from polars_catenc.fitted.encoder import FittedEncoder
from polars_catenc.fitted.export import export
from polars_catenc.keys import select_keys
from polars_catenc.schemes import Scheme
from polars_catenc.sources import Source


class EncodingTransformer(TableTransformer):
    encoder_: FittedEncoder
    target_type: TargetType
    _averaged: set[int] | None = None
    """The labels so far, while they are averaged but more rows could make them classes."""

    @abstractmethod
    def _job(self, rows: Rows, features: list[str], categorical: list[str]) -> Job:
        """`features` may be encoded, of which `categorical` are so by their type."""

    @abstractmethod
    def _folds(self, rows: Rows) -> Scheme | None: ...

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the values for new rows. To train a model on X, use `fit_transform` instead."""
        rows, folds, job = self._start(X, y, sample_weight, groups)
        self._keep(job.fit(rows, folds), bookkeeping_columns(folds))
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows to what is learned, as `FittedEncoder.update` does. The first call is `fit`."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        request = self.encoder_.state.request
        if request.targets:
            require_target(self, y)
        if request.weight is None and sample_weight is not None:
            raise CatencError("The first rows had no sample_weight. Give it with every batch.")
        frame = self._read_new(X)
        if request.weight is not None and sample_weight is None:
            sample_weight = pl.repeat(1.0, frame.height, eager=True)
        rows = Rows.of(frame, y, sample_weight)
        labels = None if self._averaged is None else _still_averaged(self._averaged, rows.y)
        self._keep(self.encoder_.update(rows.frame), set(self._unused))
        self._averaged = labels
        return self

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Any:
        """Fit, and encode each row without its own label. Rows of one group share a fold.

        A row with no history, such as the first under `Ordered`, gets what an unseen level gets.
        """
        rows, folds, job = self._start(X, y, sample_weight, groups)
        encoded, fitted = job.cross_fit(rows, folds)
        self._keep(fitted, bookkeeping_columns(folds))
        return self._publish(self._finish(rows.frame, encoded), X)

    def transform(self, X: Any) -> Any:
        """Encode new rows. On the training rows, each value would hold the row's own label."""
        frame = self._read_new(X)
        return self._publish(self._finish(frame, self.encoder_.transform(frame)), X)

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
        job, declared = self._job(rows, features, categorical), declared_levels(table, frame)
        encoders = [_with_levels(encoder, declared, frame.schema) for encoder in job.encoders]
        job = replace(job, encoders=encoders)
        typed = job.for_target_type(rows, self.target_type)
        undecided = self.target_type == "auto" and job.may_find_classes(rows)
        self._averaged = _small_codes(rows.y) if undecided and not typed.classes else None
        return rows, folds, typed

    def _keep(self, fitted: FittedEncoder, bookkeeping: set[str]) -> None:
        request = fitted.state.request
        read = {*request.types, *request.measures}
        self._unused = bookkeeping - read
        kept = [name for name in self._names_in if name not in self._unused]
        replaced = set(map(replaced_column, request.features))
        self._untouched = [name for name in kept if name not in replaced]
        self._names_out = fitted.output_columns(kept)
        self.encoder_ = fitted

    def _finish(self, given: pl.DataFrame, encoded: pl.DataFrame) -> pl.DataFrame:
        """Without the target, the weights and the like, and without nulls that nobody asked for."""
        return with_history_filled(self.encoder_, given, subset(encoded, self._names_out))

    def _rename(self, output: str, renamed: dict[str, str]) -> str:
        for feature, names in self.encoder_.state.names.items():
            if output in names:
                key = replace(feature.key, columns=tuple(renamed[c] for c in feature.key.columns))
                ending = output.removeprefix(feature.key.name)
                if number := feature.encoder.relative_of:
                    ending = ending.replace(number, renamed[number], 1)
                return key.name + ending
        return renamed[output]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        tags.target_tags.required = True
        return tags


def with_history_filled(
    fitted: FittedEncoder, given: pl.DataFrame, encoded: pl.DataFrame
) -> pl.DataFrame:
    """A row that may see no label gets what an unseen level gets, since few models take nulls."""
    columns = encoded.to_dict()
    for feature, names in fitted.state.names.items():
        encoder = feature.encoder
        fills = (
            isinstance(encoder, Formula) and encoder.unseen != "null" and not encoder.relative_of
        )
        if fills and any(columns[name].has_nulls() for name in names):
            unseen = export(fitted.state, feature)[-1].unseen
            filled = _has_level(feature, given) if encoder.missing == "null" else True
            # Each reduction over a row's tokens gets the value of one unseen token.
            values = (value for value in unseen for _ in range(len(names) // len(unseen)))
            for name, value in zip(names, values, strict=True):
                if value is not None:
                    column = pl.lit(columns[name]).fill_null(pl.when(filled).then(value))
                    columns[name] = pl.select(column).to_series().cast(columns[name].dtype)
    return pl.DataFrame(columns)


def _has_level(feature: Feature, given: pl.DataFrame) -> pl.Series:
    source = Source(given)
    return source.collect(source.frame.select(~feature.key.missing(source))).to_series()


def _with_levels(encoder: Encoder, declared: dict[str, list[Any]], schema: pl.Schema) -> Encoder:
    """A coding that follows the `declared` order of any column for which it has none."""
    if not (declared and isinstance(encoder, LevelCoding) and encoder.max_unique is None):
        return encoder
    if not isinstance(encoder.levels, Mapping | None):
        return encoder
    keys = select_keys(encoder.columns, schema, set())
    own = {column: levels for column, levels in declared.items() if (column,) in keys}
    return replace(encoder, levels={**own, **(encoder.levels or {})})


def _small_codes(y: pl.Series) -> set[int] | None:
    ends = {y.min(), y.max()} - {None} if y.dtype.is_integer() else None
    if ends is None or not ends <= set(range(MOST_CLASS_CODES)):
        return None
    return cast(set[int], ends) if ends <= {0, 1} else set(y.drop_nulls().unique())


def _still_averaged(earlier: set[int], y: pl.Series) -> set[int] | None:
    if (codes := _small_codes(y)) is None:
        return None
    if classes := numbered_classes(pl.Series([*earlier, *codes]), "auto"):
        raise DataError(
            f"The first rows had only the labels {sorted(earlier)}, which were averaged, but all "
            f"rows have the classes {classes}. Start again with CatEncoder(classes=...), or with "
            "target_type='continuous'."
        )
    return earlier | codes


def bookkeeping_columns(folds: Scheme | None) -> set[str]:
    """The fold, group or time column, which is no feature and which new rows need not have."""
    return set(folds.splits_by if folds else ())
