"""A scikit-learn transformer as a contestant, fitted in each model fold as a pipeline would."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from polars_catenc.benchmarking.dataset import Dataset
from polars_catenc.benchmarking.limits import Limits
from polars_catenc.benchmarking.models import one_line, seeded_copy
from polars_catenc.benchmarking.shared import FitNames
from polars_catenc.benchmarking.splits import Fit
from polars_catenc.errors import CatencError
from polars_catenc.exploring import audit
from polars_catenc.matrices import Floats

_AUDITED_ROWS = 2_000


class Transformer:
    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def __repr__(self) -> str:
        return one_line(self.estimator)

    def features(
        self, data: Dataset, own: pl.DataFrame, others: pl.DataFrame | None, limits: Limits
    ) -> Floats:
        """`fit_transform` of its `own` rows, above `transform` of the `others`."""
        copy, y = seeded_copy(self.estimator, data.seed), own.get_column(data.roles.target)
        try:
            parts = [copy.fit_transform(_inputs(data, own), y.alias("").to_numpy())]
            parts += [] if others is None else [copy.transform(_inputs(data, others))]
            width = np.shape(parts[0])[-1]
            limits.check(width, 8 * width * data.frame.height)
            dense = [part.toarray() if sparse.issparse(part) else part for part in parts]
            return np.vstack([np.asarray(part, np.float64) for part in dense])
        except (ValueError, TypeError, KeyError) as error:
            raise CatencError(" ".join(str(error).split())) from error

    def leaks(self, data: Dataset, limits: Limits) -> bool:
        """What `audit` finds on a sample. Its labels are drawn afresh, so that none is rare."""
        rows = data.frame.head(data.splits.training)
        rows = rows.gather_every(-(-rows.height // _AUDITED_ROWS))
        labels = np.random.default_rng(data.seed).choice(np.unique(data.y), rows.height)
        return audit(
            rows.with_columns(pl.Series(data.roles.target, labels)),
            lambda own: pl.DataFrame(self.features(data, own, None, limits), orient="row"),
            target=data.roles.target,
        ).leaks


class TransformedPlan:
    """The features, computed at once, since no plan can hold a transformer."""

    table_bytes = 0

    def __init__(self, data: Dataset, fit: Fit, transformer: Transformer, limits: Limits) -> None:
        others = np.setdiff1d(np.arange(data.frame.height), fit.rows)
        values = transformer.features(data, data.frame[fit.rows], data.frame[others], limits)
        in_order = values[np.argsort(np.concatenate([fit.rows, others]))]
        self.values, self.width = pl.DataFrame(in_order, orient="row"), values.shape[1]

    def plans(self) -> list[tuple[pl.LazyFrame, FitNames]]:
        return [(self.values.lazy(), [(0, name) for name in self.values.columns])]


def _inputs(data: Dataset, rows: pl.DataFrame) -> Any:
    """The columns to encode, in pandas, the one kind of frame that all transformers take."""
    names: Sequence[str] = list(dict.fromkeys(name for key in data.columns for name in key))
    return pl.DataFrame([rows.get_column(name) for name in names]).to_pandas()
