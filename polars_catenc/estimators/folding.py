"""An estimator's folds and options, as the arguments of `fit` and `fit_encode`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polars_catenc.api import fit, fit_encode
from polars_catenc.encoders.base import Encoder, Formula
from polars_catenc.errors import CatencError, require_choice
from polars_catenc.estimators.labels import TargetType, numbered_classes
from polars_catenc.estimators.rows import Rows
from polars_catenc.fitted import FittedEncoder
from polars_catenc.keys import TEXT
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

    def for_target_type(self, rows: Rows, target_type: TargetType) -> Job:
        """With the classes that numbered labels stand for, unless it says what they mean."""
        require_choice("target_type", target_type, TargetType)
        stated = self.positive is not None or self.classes is not None
        if target_type == "continuous":
            if stated or any(rows.frame.schema[name] in TEXT for name in rows.targets):
                raise CatencError(
                    "target_type='continuous' needs numbers, and neither positive= nor classes=."
                )
            return self
        reads = (
            self.may_find_classes(rows) if target_type == "auto" else rows.targets and not stated
        )
        return replace(self, classes=numbered_classes(rows.y, target_type)) if reads else self

    def may_find_classes(self, rows: Rows) -> bool:
        """Not if a quantile or a normal likelihood shows that the labels are meant as numbers."""
        supervised = [encoder for encoder in self.encoders if encoder.supervised]
        try:
            formulas = [e.for_target("classes") for e in supervised if isinstance(e, Formula)]
        except CatencError:
            return False
        takes = all(need.known_for_classes for formula in formulas for need in formula.needs)
        unstated = self.positive is None and self.classes is None
        return bool(supervised) and takes and unstated and len(rows.targets) == 1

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
