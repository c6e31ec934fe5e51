"""Every fit of a formula from one aggregation for each column.

Double validation fits an encoder 75 times: 5 model folds × 3 repeats × 5 inner folds. Call each
fit a view. One `group_by` adds up the rows that each view holds out, which are the engine's
cells. The table of levels × views is dense, so that every look-up is a gather.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_catenc.benchmarking.dataset import Dataset
from polars_catenc.benchmarking.splits import FOLDS, REPEATS, Fit
from polars_catenc.encoders.base import Encoder, Formula
from polars_catenc.engine import (
    FOLD,
    LEVEL,
    SLOT,
    TrainingRows,
    cell_values,
    formula_outputs,
    formulas_of,
    of_encoder,
    output_names,
    resolve,
)
from polars_catenc.keys import Key
from polars_catenc.schemes import KFold, Scheme
from polars_catenc.sources import Source

FitNames = list[tuple[int, str]]
"""For each column of a plan, the position of its fit and the name of its feature."""

_PLACE = "level and view"


def is_shareable(encoder: Encoder, data: Dataset, crossed: bool) -> bool:
    """Whether a row's value follows from the sums of its own level and the totals."""
    keys: Any = encoder.columns
    return (
        isinstance(encoder, Formula)
        and all(encoder.key(key, data.frame.schema).tokens is None for key in keys)
        and encoder.adds_up
        and not (encoder.needs_levels or encoder.relative_of)
        and encoder.draws_per is None
        and (crossed or encoder.classic_scheme == Scheme())
        and not {"max_unique", "parents", "unseen", "missing", "dtype"} & {*encoder.options()}
    )


class SharedPlan:
    def __init__(self, data: Dataset, fits: Sequence[Fit], formula: Formula) -> None:
        self.data, self.fits, self.crossed = data, fits, fits[0].inner is not None
        self.per_fit = FOLDS * REPEATS if self.crossed else 1
        self.views = len(fits) * self.per_fit
        training = Source(data.frame.head(data.splits.training))
        self.request = resolve(training, formula, data.options, serving=True)
        self.formulas = formulas_of(self.request, [0])
        self.outputs = [of_encoder(0, o.name) for o in formula_outputs(self.request, formula)]

        # An entry is a row in one repeat of one fit. Rows outside a fit point at its first view.
        rows, entry_views, self.seen_by, self.inside = [], [], [], []
        for number, fit in enumerate(fits):
            first = number * self.per_fit
            views = np.full((REPEATS if self.crossed else 1, data.frame.height), first, np.uint32)
            if fit.inner is not None:
                views[:, fit.rows] = first + fit.inner + FOLDS * np.arange(REPEATS)[:, None]
            rows += [fit.rows] * len(views)
            entry_views += list(views[:, fit.rows])
            inside = np.zeros(data.frame.height, bool)
            inside[fit.rows] = True
            self.seen_by.append([pl.lit(pl.Series(repeat)) for repeat in views])
            self.inside.append(pl.lit(pl.Series(inside)))
        self.rows = pl.lit(pl.Series(np.concatenate(rows).astype(np.uint32)))
        inputs = TrainingRows(training, self.request).labelled()
        self.origins = inputs.select(self.formulas.origins).head(1).cache()
        self.entries = inputs.select(
            pl.col(self.formulas.sums).gather(self.rows),
            view=pl.Series(np.concatenate(entry_views)),
        ).cache()
        self.codes = self._codes([feature.key for feature in self.request.features])

    @property
    def width(self) -> int:
        return len(self.request.features) * len(self.outputs)

    @property
    def table_bytes(self) -> int:
        """Roughly what the largest table of levels × views takes while it is worked out."""
        levels = max(map(_count, self.codes))
        return 8 * levels * self.views * 4 * len(self.formulas.sums)

    def plans(self) -> list[tuple[pl.LazyFrame, FitNames]]:
        plans = []
        for feature, codes in zip(self.request.features, self.codes, strict=True):
            names = output_names(self.request, feature, ())
            scheme = KFold(FOLDS) if self.crossed else Scheme()
            values = cell_values(self._cells(codes), scheme, self.formulas, [_PLACE]).sort(_PLACE)
            columns = [(number, name) for number in range(len(self.fits)) for name in names]
            plans.append((self._on_rows(values, codes), columns))
        return plans

    def _codes(self, keys: Sequence[Key]) -> list[pl.Series]:
        """Numbers each key's levels from 1. Those that only test rows have are alike, and get 0."""
        source, training = Source(self.data.frame), self.data.splits.training
        codes = [
            pl.when(level.is_in(level.head(training).implode()))
            .then(level)
            .rank("dense")
            .fill_null(0)
            .cast(pl.UInt32)
            for level in (key.probe(source, 0) for key in keys)
        ]
        plan = source.frame.select(code.alias(str(i)) for i, code in enumerate(codes))
        return plan.collect(engine="in-memory").get_columns()

    def _cells(self, codes: pl.Series) -> pl.LazyFrame:
        """The sums of each level's rows that each view holds out, at `level * views + view`."""
        names, place = self.formulas.sums, pl.col(_PLACE)
        folds = FOLDS if self.crossed else 1
        entry = pl.lit(codes).gather(self.rows) * self.views + pl.col("view")
        sums = self.entries.select(entry.alias(_PLACE), *names).group_by(_PLACE).sum()
        places = pl.int_range(_count(codes) * self.views, dtype=pl.UInt32)
        table = (
            pl.select(places.alias(_PLACE), eager=False)
            .join(sums, on=_PLACE, how="left", maintain_order="left")
            .with_columns(
                pl.col(names).fill_null(0.0),
                (place // folds).alias(LEVEL),
                (place % folds).alias(FOLD),
                (place % self.views // folds).alias(SLOT),
            )
        )
        if self.formulas.origins:
            table = table.join(self.origins, how="cross", maintain_order="left")
        return table

    def _on_rows(self, values: pl.LazyFrame, codes: pl.Series) -> pl.LazyFrame:
        """A fit's own rows get the mean of the views that hold them out, and others that of all."""
        code, fits = pl.lit(codes), len(self.fits)
        columns: list[pl.Expr] = []
        for number, (views, inside) in enumerate(zip(self.seen_by, self.inside, strict=True)):
            for name in self.outputs:
                value = pl.col(name)
                own = pl.sum_horizontal(value.gather(code * self.views + view) for view in views)
                if self.crossed:
                    mean = value.reshape((-1, self.per_fit)).arr.mean().gather(code * fits + number)
                    own = pl.when(inside).then(own / REPEATS).otherwise(mean)
                columns.append(own.alias(str(len(columns))))
        return values.select(columns)


def _count(codes: pl.Series) -> int:
    return int(codes.to_numpy().max()) + 1
