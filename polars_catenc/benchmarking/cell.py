"""One cell of the comparison: a contestant under one validation on one dataset."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_catenc.benchmarking.contestants import Contestant
from polars_catenc.benchmarking.dataset import Dataset
from polars_catenc.benchmarking.features import feature_plan, fit_prefix
from polars_catenc.benchmarking.limits import Limits
from polars_catenc.benchmarking.metrics import Metric, Scorer
from polars_catenc.benchmarking.models import Boosting, Learner, Rows
from polars_catenc.benchmarking.scores import Scores, without_each_block
from polars_catenc.benchmarking.splits import FOLDS, Validation
from polars_catenc.errors import CatencError, plain_errors
from polars_catenc.matrices import Floats


class Label(NamedTuple):
    dataset: str
    encoder: str
    validation: str


@dataclass(frozen=True)
class Cell:
    data: Dataset
    contestant: Contestant
    validation: Validation
    model: Learner
    limits: Limits
    metric: Metric | Scorer

    def plan(self) -> pl.LazyFrame:
        return feature_plan(self.data, self.contestant, self.validation, self.limits)

    def run(self) -> Scores | str:
        """The scores, or the reason why there can be none."""
        if self.contestant.native and not isinstance(self.model, Boosting):
            return "It needs the built-in LightGBM model."
        start = time.perf_counter()
        try:
            with plain_errors():
                features = self.plan().collect(engine="in-memory")
            encode_seconds, leaks = time.perf_counter() - start, self._leaks()
        except CatencError as error:
            return str(error)
        return self._score(features, encode_seconds, leaks)

    def _leaks(self) -> bool:
        if self.contestant.transformer is None:
            return self.contestant.leaks(self.validation)
        return self.contestant.transformer.leaks(self.data, self.limits)

    def _score(self, features: pl.DataFrame, encode_seconds: float, leaks: bool) -> Scores:
        data, metric, start = self.data, self.metric, time.perf_counter()
        numbers, training = data.numbers(self.contestant.replaced), data.splits.training
        y, y_test = data.y[:training], data.y[training:]
        validation, predictions, widths = [], [], []
        for fold in range(FOLDS):
            x = self._matrix(features, numbers, fold)
            held = data.model_folds == fold
            train, valid = (Rows(x[:training][rows], y[rows]) for rows in (~held, held))
            categories = range(len(numbers), x.shape[1]) if self.contestant.native else ()
            predict = self.model.train(data, train, valid, categories)
            validation.append(metric(valid.y, predict(valid.x)))
            predictions.append(predict(x[training:]))
            widths.append(x.shape[1])
        train_seconds = time.perf_counter() - start
        together = metric.combined(predictions)
        blocks = data.splits.test_blocks(data.frame.height)
        return Scores(
            test=metric(y_test, together),
            test_by_fold=[metric(y_test, predicted) for predicted in predictions],
            test_without_block=without_each_block(metric, y_test, together, blocks),
            validation_by_fold=validation,
            features=max(widths),
            encode_seconds=encode_seconds,
            train_seconds=train_seconds,
            leaks=leaks,
        )

    def _matrix(self, features: pl.DataFrame, numbers: list[Floats], fold: int) -> Floats:
        prefix = fit_prefix(0 if self.validation == "none" else fold)
        encoded = [column.cast(pl.Float64) for column in features if column.name.startswith(prefix)]
        return np.column_stack([*numbers, *(column.to_numpy() for column in encoded)])
