"""An estimator's folds and options, as the arguments of `fit` and `fit_encode`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polars_catenc.api import fit, fit_encode
from polars_catenc.encoders.base import Encoder
from polars_catenc.errors import CatencError
from polars_catenc.estimators.rows import Rows
from polars_catenc.fitted import FittedEncoder
from polars_catenc.schemes import KFold, Scheme, Splits, as_scheme


def read_folds(folds: Any, rows: Rows) -> Scheme | None:
    """An estimator's `folds` with the groups, if any. None leaves the choice to each encoder."""
    scheme = None if isinstance(folds, str) and folds == "auto" else as_scheme(folds)
    if rows.group is None:
        return scheme
    scheme = scheme or KFold()
    if not isinstance(scheme, KFold | Splits) or scheme.group is not None:
        raise CatencError(
            f"groups cannot be used with folds={folds!r}. "
            "Give a number of folds, a KFold without group=, or a scikit-learn splitter."
        )
    return replace(scheme, group=rows.group)


@dataclass(frozen=True)
class Job:
    """The arguments of `fit` and `fit_encode` that do not come from the rows."""

    encoders: Sequence[Encoder]
    seed: int
    positive: Any = None
    classes: Sequence[Any] | None = None

    def _arguments(self, rows: Rows, scheme: Scheme | None) -> dict[str, Any]:
        return {
            "target": rows.targets,
            "weight": rows.weight,
            "folds": scheme or ...,
            "seed": self.seed,
            "positive": self.positive,
            "classes": self.classes,
        }

    def fit(self, rows: Rows, folds: Scheme | None) -> FittedEncoder:
        return fit(rows.frame, self.encoders, **self._arguments(rows, folds))

    def cross_fit(self, rows: Rows, folds: Scheme | None) -> tuple[pl.DataFrame, FittedEncoder]:
        """The encoded rows, with any columns that `rows` has beyond X, and the encoder."""
        return fit_encode(rows.frame, self.encoders, **self._arguments(rows, folds))
