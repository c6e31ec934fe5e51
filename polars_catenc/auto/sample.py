"""The rows on which features are tried."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_catenc.api import encode
from polars_catenc.encoders.base import Encoder
from polars_catenc.hashing import scramble
from polars_catenc.plan.keys import canonical
from polars_catenc.plan.outcomes import WEIGHT, Outcome, row_weight
from polars_catenc.plan.request import Request
from polars_catenc.plan.source import ROW, Source
from polars_catenc.schemes import KFold

Array = NDArray[np.float64]
Combination = tuple[str, ...]

# Every class costs as much as a target of its own, so only the commonest steer the search.
_MOST_CLASSES = 10
_VALUES_AT_ONCE = 2_000_000


class Sample:
    """At most `size` labelled rows, each in a fold, whatever order a query gives them in."""

    def __init__(self, source: Source, request: Request, size: int) -> None:
        columns = dict.fromkeys(name for key in request.slots for name in key.columns)
        self._names = {name: f"key {place}" for place, name in enumerate(columns)}
        self._encoder, self._seed = request.encoders[0], request.seed
        self._weight = None if request.weight is None else WEIGHT
        rows = self._draw(source, request, size)
        responses = [y for outcome in request.targets for y in _responses(rows, outcome)]
        self._targets = [f"y{place}" for place in range(len(responses))]
        # Hashing text once saves hashing it again for every combination that it is part of.
        hashed = [pl.when(pl.col(n).is_not_null()).then(pl.col(n).hash()) for n in rows.columns]
        self._rows = rows.with_columns(
            *[h for h, dtype in zip(hashed, rows.dtypes, strict=True) if dtype == pl.String],
            **dict(zip(self._targets, responses, strict=True)),
            fold=KFold().fold(self._shuffled(pl.row_index()).rank("ordinal"), self._seed, 0),
        )
        self.responses: Array = self._rows.select(self._targets).to_numpy()
        """A column for each target or class, with NaN for a missing label."""
        self.weights: Array = rows[WEIGHT].to_numpy()

    def _shuffled(self, position: pl.Expr) -> pl.Expr:
        return scramble(position, "sample", self._seed)

    def _draw(self, source: Source, request: Request, size: int) -> pl.DataFrame:
        keys = {
            new: canonical(source.column(c), source.schema[c]) for c, new in self._names.items()
        }
        labels = {outcome.name("label"): outcome.label(source) for outcome in request.targets}
        weight = pl.lit(1.0) if request.weight is None else row_weight(source, request.weight)
        rows = source.frame.with_columns(**keys, **labels, **{WEIGHT: weight})
        rows = rows.select(*keys, *labels, WEIGHT).filter(
            pl.any_horizontal(pl.col(name).is_not_null() for name in labels), pl.col(WEIGHT) > 0
        )
        if not source.keeps_order:
            rows = rows.sort(pl.all())
        rows = rows.with_row_index(ROW).bottom_k(size, by=self._shuffled(pl.col(ROW))).drop(ROW)
        return source.collect([rows])[0].sort(pl.all())

    def levels(self, combination: Combination) -> int:
        return self._rows.select(self._names[name] for name in combination).n_unique()

    def values(self, combinations: Sequence[Combination]) -> Iterator[Array]:
        """Each one's out-of-fold values, in the shape of `responses`."""
        step = max(_VALUES_AT_ONCE // max(self.responses.size, 1), 1)
        for start in range(0, len(combinations), step):
            keys = [tuple(self._names[c] for c in names) for names in combinations[start:][:step]]
            encoder: Encoder = replace(self._encoder, columns=keys)
            encoded = encode(
                self._rows, encoder, target=self._targets, folds="fold", weight=self._weight
            )
            values = encoded.drop(self._rows.columns).fill_null(0.0).to_numpy()
            yield from np.hsplit(values, len(keys))


def _responses(rows: pl.DataFrame, outcome: Outcome) -> list[pl.Expr]:
    name = outcome.name("label")
    if outcome.kind == "numeric":
        return [pl.col(name)]
    counts = dict(rows[name].value_counts().iter_rows())
    commonest = sorted(outcome.responses, key=lambda label: -counts.get(label, 0))
    return [(pl.col(name) == label).cast(pl.Float64) for label in commonest[:_MOST_CLASSES]]
