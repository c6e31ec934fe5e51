"""The rows on which features are tried."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from polars_catenc.api import encode
from polars_catenc.encoders.base import Formula
from polars_catenc.engine import WEIGHT, Request, TrainingRows
from polars_catenc.hashing import scramble
from polars_catenc.keys import Key
from polars_catenc.matrices import Floats
from polars_catenc.schemes import KFold
from polars_catenc.sources import ROW, Source
from polars_catenc.statistics import Outcome

Combination = tuple[str, ...]

# Every class costs as much as a target of its own, so only the commonest are tried.
_MOST_CLASSES = 10
_VALUES_AT_ONCE = 1_000_000
# The share of rows that are alone in their level, which is also that of unseen levels in new rows.
_SPARSE = 0.01


class Sample:
    """At most `size` labelled rows, each in a fold, whatever order a query gives them in."""

    def __init__(
        self, source: Source, request: Request, size: int, context: Sequence[str] = ()
    ) -> None:
        self._context = {f"number {i}": source.column(name) for i, name in enumerate(context)}
        columns = dict.fromkeys(name for key in request.slots for name in key.columns)
        self._names = {name: f"key {place}" for place, name in enumerate(columns)}
        self._seed, self._weight = request.seed, None if request.weight is None else WEIGHT
        rows = self._draw(source, request, size)
        responses = [y for outcome in request.targets for y in _responses(rows, outcome)]
        self._targets = [f"y{place}" for place in range(len(responses))]
        # Hashing text once saves hashing it again for every combination that it is part of.
        texts = [pl.col(name) for name in self._names.values() if rows.schema[name] == pl.String]
        self._rows = rows.with_columns(
            *[pl.when(text.is_not_null()).then(text.hash()) for text in texts],
            **dict(zip(self._targets, responses, strict=True)),
            fold=KFold().deal(pl.row_index(), self._seed, 0),
        )
        self.responses: Floats = self._rows.select(self._targets).to_numpy().T
        """A row for each target or class, with NaN for a missing label."""
        self.context = [rows[name].cast(pl.Float64).to_numpy() for name in self._context]
        """Numeric columns that are not encoded."""
        self.folds = self._rows["fold"].to_numpy()
        self.weights: Floats = rows[WEIGHT].to_numpy() if self._weight else np.ones(rows.height)

    def _shuffled(self, position: pl.Expr) -> pl.Expr:
        return scramble(position, "sample", self._seed)

    def _draw(self, source: Source, request: Request, size: int) -> pl.DataFrame:
        encoder = request.encoders[0]
        parts = Key.of(list(self._names), source.schema, encoder.max_unique, encoder.cut).parts(
            source
        )
        labels = [outcome.name("label") for outcome in request.targets]
        rows = (
            TrainingRows(source, replace(request, serving=True))
            .labelled()
            .filter(pl.any_horizontal(pl.col(o.name("rows")) > 0 for o in request.targets))
            .select(
                *map(pl.Expr.alias, parts, self._names.values()),
                *labels,
                *filter(None, [self._weight]),
                **self._context,
            )
        )
        if not source.ordered:
            rows = rows.sort(pl.all())
        rows = rows.with_row_index(ROW).bottom_k(size, by=self._shuffled(pl.col(ROW))).drop(ROW)
        return source.collect(rows).sort(pl.all())

    def level_sizes(self, combination: Combination) -> pl.Series:
        return self._rows.group_by(self._names[name] for name in combination).len()["len"]

    def values(self, formula: Formula, combinations: Sequence[Combination]) -> Iterator[Floats]:
        """Out-of-fold values, indexed by response, combination and row, a few at a time."""
        step = max(_VALUES_AT_ONCE // max(self.responses.size, 1), 1)
        for start in range(0, len(combinations), step):
            keys = [tuple(map(self._names.get, names)) for names in combinations[start:][:step]]
            encoder = replace(formula, columns=keys, suffix=" value")  # type: ignore[arg-type]
            encoded = encode(
                self._rows, encoder, target=self._targets, folds="fold", weight=self._weight
            )
            values = encoded.drop(self._rows.columns).fill_null(0.0).to_numpy().T
            yield values.reshape(len(keys), *self.responses.shape).swapaxes(0, 1)


def is_sparse(level_sizes: pl.Series) -> bool:
    return bool((level_sizes == 1).sum() > _SPARSE * int(level_sizes.sum()))


def _responses(rows: pl.DataFrame, outcome: Outcome) -> list[pl.Expr]:
    name = outcome.name("label")
    if outcome.kind == "numeric":
        return [pl.col(name)]
    counts = dict(rows.group_by(name).len().iter_rows())
    commonest = sorted(outcome.responses, key=lambda label: -counts.get(label, 0))
    return [(pl.col(name) == label).cast(pl.Float64) for label in commonest[:_MOST_CLASSES]]
