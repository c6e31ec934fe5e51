"""Small frames, and one of every encoder."""

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import polars_catenc as catenc

RUNNING = [
    catenc.Target(),
    catenc.Target(smoothing=catenc.Sigmoid(3, 2), stats=["mean", "std", "count"]),
    catenc.Target(min_count=8),
    catenc.MEstimate(),
    catenc.WOE(),
    catenc.CatBoost(),
    catenc.LeaveOneOut(),
    catenc.JamesStein(),
    catenc.JamesStein(model="pooled"),
    catenc.JamesStein(model="beta"),
    catenc.Bayesian(),
    catenc.Bayesian(sample=True),
    catenc.Centred(),
    catenc.Target([catenc.Grams("x", 2), catenc.Words("z")], reduce="mean"),
    catenc.MEstimate(clean_text=True),
]
REFITTED = [
    catenc.JamesStein(model="binary"),
    catenc.GLMM(),
    catenc.GLMM(family="gaussian", min_count=8),
    catenc.Quantile(quantile=[0.25, 0.5]),
    catenc.BinnedWOE(),
    catenc.BinnedTarget(),
]
SUPERVISED = RUNNING + REFITTED
COUNTS = [catenc.Count(), catenc.Frequency()]
CODINGS = [
    catenc.Ordinal(),
    catenc.OneHot(),
    catenc.OneHot(max_levels=4, drop_first=True),
    catenc.Sum(),
    catenc.Helmert(min_count=8),
    catenc.BackwardDifference(),
    catenc.Polynomial(),
    catenc.Binary(),
    catenc.Hash(),
]
ENCODERS = SUPERVISED + COUNTS + CODINGS

FOLDS = [catenc.KFold(3, repeats=2), catenc.KFold(3, group="group"), "fold"]
TIMELINES = [catenc.Ordered(), catenc.PointInTime("time", delay=2, half_life=30)]
PAIRS = [(e, s) for e in SUPERVISED for s in FOLDS] + [(e, s) for e in RUNNING for s in TIMELINES]


def sample(rows=120, seed=0):
    """Two text columns, `x` with nulls and rare levels, and a 0/1 target that depends on both."""
    random = np.random.default_rng(seed)
    x, z = (12 * random.random(rows) ** 2).astype(int), random.integers(0, 4, rows)
    return pl.DataFrame(
        {
            "id": range(rows),
            "x": [None if level == 2 else f"x{level}" for level in x],
            "z": [f"z{level}" for level in z],
            "y": (random.random(rows) < 0.1 + 0.5 * (x % 2) + 0.1 * z).astype(int),
            "w": random.integers(1, 4, rows).astype(float),
            "fold": random.integers(0, 3, rows),
            "group": random.integers(0, 15, rows),
            "time": random.integers(0, 60, rows),
        }
    )


def same(left, right, **options):
    left, right = left.lazy().collect(), right.lazy().collect()
    assert_frame_equal(left, right, rel_tol=1e-7, abs_tol=1e-9, **options)
