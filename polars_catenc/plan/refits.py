"""The limit for formulas that start afresh in each fold, whose cost grows with the folds."""

import polars as pl

from polars_catenc.encoders.base import Formula
from polars_catenc.errors import checked

MOST_FOLDS = 100


def few_folds(fold: pl.Expr, formula: Formula) -> pl.Expr:
    message = (
        f"{formula.name} is refitted for each fold, so it takes at most {MOST_FOLDS} folds. "
        "Use fewer, or keep groups together with KFold(group=...)."
    )
    return checked(fold, fold.n_unique() > MOST_FOLDS, message)
