"""One plan that gives every row's features in every model fold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from polars_catenc import api
from polars_catenc.benchmarking.contestants import Contestant, is_in_time
from polars_catenc.benchmarking.dataset import Dataset
from polars_catenc.benchmarking.limits import Limits
from polars_catenc.benchmarking.shared import FitNames, SharedPlan, is_shareable
from polars_catenc.benchmarking.splits import FOLDS, REPEATS, Fit, Validation
from polars_catenc.benchmarking.transformers import TransformedPlan
from polars_catenc.encoders.base import Coding, Encoder, Formula
from polars_catenc.engine import Chooser
from polars_catenc.errors import CatencError
from polars_catenc.matrices import Integers
from polars_catenc.schemes import Scheme
from polars_catenc.sources import Source

_SUFFIX = " (encoded)"


def fit_prefix(number: int) -> str:
    return f"fold {number}: "


def feature_plan(
    data: Dataset, contestant: Contestant, validation: Validation, limits: Limits
) -> pl.LazyFrame:
    """A column for each fit and feature. Raises a `CatencError` if there can be none."""
    contestant.check_time(data)
    fits = data.fits(validation)
    builders: list[tuple[int, Builder]] = []
    widths = np.zeros(len(fits), np.int64)
    for first, served, builder in _builders(data, contestant, fits, limits):
        builders.append((first, builder))
        widths[first : first + served] += builder.width
    # Beside the plan's result, one fold at a time is copied twice for the model.
    values = data.frame.height * (widths.sum() + 2 * widths.max())
    limits.check(int(widths.max()), 8 * int(values) + max(b.table_bytes for _, b in builders))
    if not widths.min():
        raise CatencError("It makes no features, since each column has only one level.")

    plans, taken = [], set()
    for first, builder in builders:
        for plan, columns in builder.plans():
            names = []
            for number, feature in columns:
                name = fit_prefix(first + number) + feature
                while name in taken:
                    name += "_"
                taken.add(name)
                names.append(name)
            plans.append(plan.select(pl.nth(i).alias(name) for i, name in enumerate(names)))
    return pl.concat(plans, how="horizontal")


def _builders(
    data: Dataset, contestant: Contestant, fits: Sequence[Fit], limits: Limits
) -> Iterator[tuple[int, int, Builder]]:
    """Each with the first fit that it serves, and how many. `Auto` chooses anew for each fit."""
    if contestant.transformer is not None:
        for number, fit in enumerate(fits):
            yield number, 1, TransformedPlan(data, fit, contestant.transformer, limits)
    scheme = contestant.scheme
    options = replace(data.options, folds=scheme or ...)
    for encoder in contestant.encoders:
        if not isinstance(encoder, Chooser):
            yield 0, len(fits), _builder(data, fits, encoder, scheme)
            continue
        for number, fit in enumerate(fits):
            chosen = tuple(encoder.choose(Source(data.frame[fit.rows]), options))
            yield from ((number, 1, _builder(data, [fit], each, scheme)) for each in chosen)
            if kept := Contestant((encoder,)).replaced - Contestant(chosen).replaced:
                yield number, 1, KeptPlan(data, sorted(kept))


def _builder(
    data: Dataset, fits: Sequence[Fit], encoder: Encoder, scheme: Scheme | None
) -> Builder:
    _check_task(encoder, data)
    if scheme is not None:
        return RefittedPlan(data, fits, encoder, scheme)
    if isinstance(encoder, Formula) and is_shareable(encoder, data, fits[0].inner is not None):
        return SharedPlan(data, fits, encoder)
    return RefittedPlan(data, fits, encoder)


def _check_task(encoder: Encoder, data: Dataset) -> None:
    if not encoder.adds_up and data.task != "regression":
        raise CatencError("It needs a regression target.")
    if isinstance(encoder, Formula) and encoder.domain == "binary" and data.task == "regression":
        raise CatencError("It needs a binary or multiclass target.")


class RefittedPlan:
    """Any encoder, through `encode`, with an aggregation for each time that it is fitted."""

    table_bytes = 0

    def __init__(
        self, data: Dataset, fits: Sequence[Fit], encoder: Encoder, scheme: Scheme | None = None
    ) -> None:
        self.data, self.fits, self.suffix = data, fits, encoder.suffix or ""
        self.encoder = replace(encoder, suffix=self.suffix + _SUFFIX)
        self.options: dict[str, Any] = {
            n: getattr(data.options, n) for n in ("target", "seed", "positive", "classes")
        } | {"folds": scheme}
        self.in_time = is_in_time(scheme) and isinstance(encoder, Formula)
        fitted = api.fit(data.frame.head(data.splits.training), self.encoder, **self.options)
        self.width = len(fitted.output_columns(data.frame.columns)) - data.frame.width

    def plans(self) -> list[tuple[pl.LazyFrame, FitNames]]:
        plans = []
        for number, fit in enumerate(self.fits):
            if self.in_time:
                # Each row sees what was known before it, as if updated after every row.
                plan = self._encode(self.data.frame)
            elif fit.inner is not None and not isinstance(self.encoder, Coding):
                plan = self._crossed(fit.rows, fit.inner)
            elif self.encoder.supervised:
                plan = self._once(fit.rows)
            else:
                plan = self._encode(self.data.frame, fit_on=self._rows(fit.rows))
            if names := plan.collect_schema().names():
                plans.append((plan, [(number, name.replace(_SUFFIX, "")) for name in names]))
        return plans

    def _rows(self, rows: Integers) -> pl.DataFrame:
        return self.data.frame[rows]

    def _encode(self, rows: pl.DataFrame, **options: Any) -> pl.LazyFrame:
        encoded = api.encode(rows.lazy(), self.encoder, **self.options | options)
        return encoded.select(pl.nth(range(rows.width, len(encoded.collect_schema()))))

    def _once(self, rows: Integers) -> pl.LazyFrame:
        """The fit's rows get the scheme's values or the classic form, and the others are new."""
        others, own = np.setdiff1d(np.arange(self.data.frame.height), rows), self._rows(rows)
        parts = [self._encode(own), self._encode(self._rows(others), fit_on=own)]
        order = pl.Series(np.argsort(np.concatenate([rows, others])))
        return pl.concat(parts).select(pl.all().gather(order))

    def _crossed(self, rows: Integers, inner: Integers) -> pl.LazyFrame:
        """Each inner encoder encodes its held-out rows and those outside the fit."""
        others, parts = np.setdiff1d(np.arange(self.data.frame.height), rows), []
        for repeat in range(REPEATS):
            for held in (inner[repeat] == fold for fold in range(FOLDS)):
                new = np.concatenate([rows[held], others])
                values = self._encode(self._rows(new), fit_on=self._rows(rows[~held]))
                parts.append(values.with_columns(row=pl.Series(new)))
        return pl.concat(parts).group_by("row").mean().sort("row").drop("row")


class KeptPlan:
    """The numeric columns that `Auto` leaves beside their encodings."""

    table_bytes = 0

    def __init__(self, data: Dataset, names: Sequence[str]) -> None:
        self.kept = pl.DataFrame([data.frame.get_column(name) for name in names])
        self.width = len(names)

    def plans(self) -> list[tuple[pl.LazyFrame, FitNames]]:
        return [(self.kept.lazy(), [(0, name) for name in self.kept.columns])]


Builder = SharedPlan | RefittedPlan | KeptPlan | TransformedPlan
