"""The table of scores, with a row for each cell."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from polars_catenc.benchmarking.cell import Cell, Label
from polars_catenc.benchmarking.scores import Scores, standard_error

NOISE = 2.0
"""A difference within this many standard errors is noise."""

_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(["dataset", "encoder", "validation", "metric"], pl.String),
    **dict.fromkeys(["score", "score_se", "behind_best", "behind_best_se"], pl.Float64),
    "within_noise": pl.Boolean,
    **dict.fromkeys(["validation_score", "validation_sd", "gap"], pl.Float64),
    "leak_free": pl.Boolean,
    "features": pl.Int64,
    **dict.fromkeys(["encode_seconds", "train_seconds"], pl.Float64),
    **dict.fromkeys(["skipped", "recipe"], pl.String),
}


def tidy(cells: Mapping[Label, Cell], outcomes: Mapping[Label, Scores | str]) -> pl.DataFrame:
    """Each dataset's cells from the best down, and then those that were skipped."""
    rows = []
    for dataset in dict.fromkeys(label.dataset for label in cells):
        own = {label: outcome for label, outcome in outcomes.items() if label.dataset == dataset}
        scored = [(label, s) for label, s in own.items() if isinstance(s, Scores)]
        scored.sort(key=lambda entry: -entry[1].test)
        rows += [_about(label, cells[label]) | _measured(s, scored[0][1]) for label, s in scored]
        rows += [
            _about(label, cells[label]) | {"skipped": reason}
            for label, reason in own.items()
            if isinstance(reason, str)
        ]
    return pl.DataFrame(rows, _SCHEMA).fill_nan(None)


def _about(label: Label, cell: Cell) -> dict[str, Any]:
    return label._asdict() | {
        "metric": str(cell.metric),
        "leak_free": not cell.contestant.leaks(cell.validation),
        "recipe": cell.contestant.recipe,
    }


def _measured(scores: Scores, best: Scores) -> dict[str, Any]:
    behind, noise = best.test - scores.test, standard_error(scores, best)
    validation = float(np.mean(scores.validation_by_fold))
    return {
        "score": scores.test,
        "score_se": standard_error(scores),
        "behind_best": behind,
        "behind_best_se": noise,
        # Noise that cannot be estimated (NaN) rules nothing out.
        "within_noise": not behind > NOISE * noise,
        "validation_score": validation,
        "validation_sd": float(np.std(scores.validation_by_fold, ddof=1)),
        "gap": validation - float(np.mean(scores.test_by_fold)),
        "leak_free": not scores.leaks,
        "features": scores.features,
        "encode_seconds": scores.encode_seconds,
        "train_seconds": scores.train_seconds,
    }
