"""The rows on which features are tried."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_catenc.api import encode
from polars_catenc.encoders import Relative
from polars_catenc.encoders.base import Encoder, Formula
from polars_catenc.engine import WEIGHT, Request, TrainingRows
from polars_catenc.hashing import scramble
from polars_catenc.keys import Key, Tokens
from polars_catenc.matrices import Floats
from polars_catenc.schemes import KFold, PointInTime, Rows, Timeline
from polars_catenc.sources import ROW, Source
from polars_catenc.statistics import Outcome

Combination = tuple[str, ...]

# Every class costs as much as a target of its own, so only the commonest are tried.
_MOST_CLASSES = 10
_VALUES_AT_ONCE = 1_000_000
# The share of rows that are alone in their level, which is also that of unseen levels in new rows.
_SPARSE = 0.01
_FOLDS = 5


class Split(NamedTuple):
    """Masks of the rows that a model learns from, and of those that judge it."""

    seen: Any
    held: Any


class Sample:
    """At most `size` labelled rows, each in a fold, whatever order a query gives them in.

    Under `PointInTime` they are the latest, since rows drawn at random would lie too far apart.
    """

    def __init__(
        self,
        source: Source,
        request: Request,
        size: int,
        numbers: Sequence[str] = (),
        others: Sequence[str] = (),
    ) -> None:
        """The model will also get the `numbers`. Keys may also use the `others`."""
        self._numbers = {name: f"number {place}" for place, name in enumerate(numbers)}
        columns = dict.fromkeys([*(c for key in request.slots for c in key.columns), *others])
        self._names = {name: f"key {place}" for place, name in enumerate(columns)}
        self._seed, self._weight = request.seed, None if request.weight is None else WEIGHT
        time = request.folds if isinstance(request.folds, PointInTime) else None
        self.time = time and replace(time, time="time", known_at=time.known_at and "known at")
        self.refits = not isinstance(request.folds, Timeline)
        """Whether the rows that are encoded allow a model for each fold."""
        rows = self._drawn = self._draw(source, request, size, time)
        responses = [y for outcome in request.targets for y in _responses(rows, outcome)]
        self._targets = [f"(y{place})" for place in range(len(responses))]
        # Hashing text once saves hashing it again for every combination that it is part of.
        texts = [pl.col(name) for name in self._names.values() if rows.schema[name] == pl.String]
        self._rows = rows.with_columns(
            *[pl.when(text.is_not_null()).then(text.hash()) for text in texts],
            *[pl.col(name).name.prefix("whole ") for name in self._names.values()],
            **dict(zip(self._targets, responses, strict=True)),
            fold=KFold(_FOLDS).deal(pl.row_index(), self._seed, 0),
        )
        self.responses: Floats = self._rows.select(self._targets).to_numpy().T
        """A row for each target or class, with NaN for a missing label."""
        self.context = [rows[name].cast(pl.Float64).to_numpy() for name in self._numbers.values()]
        """Numeric columns that are not encoded."""
        self.weights: Floats = rows[WEIGHT].to_numpy() if self._weight else np.ones(rows.height)
        self.level_sizes = cache(self._level_sizes)

    def _draw(
        self, source: Source, request: Request, size: int, time: PointInTime | None
    ) -> pl.DataFrame:
        encoder = request.encoders[0]
        key = Key.of(list(self._names), source.schema, encoder.max_unique, encoder.cut)
        key = replace(key, clean=encoder.clean_text)
        every = replace(request.features[0], key=key)
        labels = [outcome.name("label") for outcome in request.targets]
        times: dict[str, Any] = {}
        if time:
            times |= zip(["time", "known at"], map(source.column, time.columns), strict=False)
            times["clock"] = time.clock(Rows(source), 0)
            times["arrival"] = time.arrival(Rows(source))
        rows = (
            TrainingRows(source, replace(request, features=(every,), serving=True))
            .labelled()
            .filter(pl.any_horizontal(pl.col(o.name("rows")) > 0 for o in request.targets))
            .select(
                *map(pl.Expr.alias, key.parts(source), self._names.values()),
                *labels,
                *filter(None, [self._weight]),
                **{alias: source.column(name) for name, alias in self._numbers.items()},
                **times,
            )
        )
        if not source.ordered:
            rows = rows.sort(pl.all())
        order = [pl.col("clock")] * bool(time) + [~scramble(pl.col(ROW), "sample", self._seed)]
        rows = rows.with_row_index(ROW).top_k(size, by=order).drop(ROW)
        return source.collect(rows).sort(pl.all())

    def __getitem__(self, column: str) -> pl.Series:
        return self._drawn[self._names[column]]

    def _level_sizes(self, combination: Combination) -> pl.Series:
        return self._rows.group_by(self._names[name] for name in combination).len()["len"]

    def explained(self, column: str, numbers: Sequence[str]) -> tuple[float | None, ...]:
        """The share of each number's variance that lies between the column's levels."""
        key, shares = self._names[column], {}
        for name in numbers:
            x = pl.col(self._numbers[name]).cast(pl.Float64)
            x = pl.when(x.is_finite()).then(x)
            freedom = x.count().cast(pl.Int64) - pl.col(key).filter(x.is_not_null()).n_unique()
            within = (x - x.mean().over(key)).pow(2).sum() / freedom
            # Rounding keeps the order of a parallel sum from breaking ties.
            shares[self._numbers[name]] = (1 - within / x.var()).round(9).fill_nan(None)
        return self._rows.select(**shares).row(0)

    @property
    def span(self) -> float:
        """From the first row to the last, in seconds or in the units of a numeric time."""
        assert self.time is not None
        elapsed = pl.max("clock") - pl.min("clock")
        return self._rows.select(self.time.age(elapsed)).item() or 0.0

    def splits(self, parts: int = _FOLDS) -> list[Split]:
        """Each part is held out in turn. In time, it is judged from the labels known before it."""
        if not self.time:
            folds = self._rows.select(KFold(parts).deal(pl.row_index(), self._seed, 0)).to_series()
            return [Split(*(x.to_numpy() for x in (folds != p, folds == p))) for p in range(parts)]
        period = (pl.col("clock").rank("min") - 1).cast(pl.Int64) * (parts + 1) // pl.len()
        splits = []
        for held in (period == place for place in range(parts, 0, -1)):
            seen = pl.col("arrival") < pl.col("clock").filter(held).min()
            masks = self._rows.select(seen=seen.fill_null(False), held=held)
            splits.append(Split(*(mask.to_numpy() for mask in masks)))
        return splits

    def values(self, formula: Formula, combinations: Sequence[Combination]) -> Iterator[Floats]:
        """Out-of-fold values, indexed by response, combination and row, a few at a time."""
        step = max(_VALUES_AT_ONCE // max(self.responses.size, 1), 1)
        for start in range(0, len(combinations), step):
            keys = combinations[start:][:step]
            encoders = [replace(formula, columns=keys, reduce="mean")]
            encoded = self._encode(self._rows, encoders, self.time and self.time.undecayed)
            values = encoded.fill_null(0.0).to_numpy().T
            yield values.reshape(len(keys), *self.responses.shape).swapaxes(0, 1)

    def features(
        self, encoders: Sequence[Encoder], splits: Sequence[Split]
    ) -> Iterator[list[Floats]]:
        """For each split and response, a model's columns, which no held-out label has entered."""
        if self.time:
            found = self._by_response(self._encode(self._rows, encoders, self.time))
            yield from [found] * len(splits)
            return
        # These folds are dealt afresh, so that they do not follow the splits.
        fold = KFold(_FOLDS).deal(pl.row_index(), self._seed, 1)
        for held in (pl.lit(pl.Series(split.held)) for split in splits):
            rows = self._rows.with_columns(
                *[pl.when(~held).then(name).alias(name) for name in self._targets],
                fold=pl.when(held).then(_FOLDS).otherwise(fold),
            )
            yield self._by_response(self._encode(rows, encoders))

    def _by_response(self, encoded: pl.DataFrame) -> list[Floats]:
        """Each has the columns that are named after no other response."""
        found = []
        for own in self._targets:
            others = [c for y in self._targets if y != own for c in encoded.columns if y in c]
            found.append(encoded.drop(others).cast(pl.Float64).to_numpy())
        return found

    def _encode(
        self, rows: pl.DataFrame, encoders: Sequence[Encoder], time: PointInTime | None = None
    ) -> pl.DataFrame:
        renamed = [self._renamed(encoder, f" value {i}") for i, encoder in enumerate(encoders)]
        encoded = encode(
            rows, renamed, target=self._targets, folds=time or "fold", weight=self._weight
        )
        return encoded.drop(rows.columns)

    def _renamed(self, encoder: Encoder, suffix: str) -> Encoder:
        def name(column: str, whole: bool) -> str:
            return "whole " * whole + self._names[column]

        keys: Any = encoder.columns
        columns = [
            replace(key, column=name(key.column, True))
            if isinstance(key, Tokens)
            else tuple(name(column, encoder.clean_text) for column in key)
            for key in keys
        ]
        if isinstance(encoder, Relative):
            encoder = replace(encoder, of=self._numbers[encoder.of])
        return replace(encoder, columns=columns, suffix=suffix)


def alone(level_sizes: pl.Series) -> float:
    """The share of rows that are alone in their level."""
    return int((level_sizes == 1).sum()) / max(int(level_sizes.sum()), 1)


def is_sparse(level_sizes: pl.Series) -> bool:
    return alone(level_sizes) > _SPARSE


def _responses(rows: pl.DataFrame, outcome: Outcome) -> list[pl.Expr]:
    name = outcome.name("label")
    if outcome.kind == "numeric":
        return [pl.col(name)]
    counts = dict(rows.group_by(name).len().iter_rows())
    commonest = sorted(outcome.responses, key=lambda label: -counts.get(label, 0))
    return [(pl.col(name) == label).cast(pl.Float64) for label in commonest[:_MOST_CLASSES]]
