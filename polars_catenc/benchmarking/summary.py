"""CategoricalEncodingBenchmark's tables, from rows of dataset, encoder, validation and score."""

from itertools import pairwise
from typing import get_args

import polars as pl

from polars_catenc.benchmarking.splits import Validation

_SCORE = pl.col("score")


def ranking(scores: pl.DataFrame) -> pl.DataFrame:
    """Each dataset's scores scaled from 0 (its worst) to 1 (its best), then averaged."""
    low, high = _SCORE.min().over("dataset"), _SCORE.max().over("dataset")
    return (
        scores.drop_nulls("score")
        .with_columns(scaled_score=((_SCORE - low) / (high - low)).fill_nan(1.0))
        .group_by("validation", "encoder")
        .agg(pl.col("scaled_score").mean(), datasets=pl.len())
        .sort("validation", "scaled_score", "encoder", descending=[False, True, False])
    )


def top_score_improvement(scores: pl.DataFrame) -> pl.DataFrame:
    """How each dataset's best score changes with the validation, in percentage points."""
    return scores.group_by("dataset", maintain_order=True).agg(
        (100 * (after - before)).alias(name) for name, before, after in _steps()
    )


def encoder_improvement(scores: pl.DataFrame) -> pl.DataFrame:
    """How each encoder's score changes with the validation, in percent, averaged over datasets."""
    changes = scores.group_by("encoder", "dataset").agg(
        (100 * (after - before) / before.abs()).alias(name) for name, before, after in _steps()
    )
    return changes.drop("dataset").group_by("encoder").mean().sort("encoder")


def _steps() -> list[tuple[str, pl.Expr, pl.Expr]]:
    def best(validation: str) -> pl.Expr:
        return _SCORE.filter(pl.col("validation") == validation).max()

    return [(f"{a}_to_{b}", best(a), best(b)) for a, b in pairwise(get_args(Validation))]
