"""What a feature gains, and whether that is more than noise."""

from collections.abc import Sequence
from itertools import combinations
from math import inf
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from polars_catenc.auto.regression import Baseline
from polars_catenc.auto.sample import Combination, Sample
from polars_catenc.auto.share import Share
from polars_catenc.matrices import Floats

LEAST_GAIN = 0.001
# For each of the two fits. On a random target, it is the chance that anything is taken for real.
_FALSE_DISCOVERIES = 0.025
_COUNT_EVIDENCE = 3.0


class Trial(NamedTuple):
    columns: Combination
    gain: float
    z: float


Trials = dict[frozenset[str], Trial]


def counts_tell(sample: Sample, keys: Sequence[Combination]) -> bool:
    """Whether the target depends on how rare a row's level is, for any of the keys."""
    mean = Baseline(sample)
    for shares in sample.values(Share(), keys):
        directions = mean.directions(np.log1p(shares * len(sample.weights)))
        for gains, evidence in map(mean.score, (directions, -directions)):
            if ((gains > LEAST_GAIN) & (evidence > _COUNT_EVIDENCE)).any():
                return True
    return False


def least_real(tried: Trials) -> float:
    """The least z that Benjamini and Hochberg's rule takes for real."""
    evidence = sorted((trial.z for trial in tried.values()), reverse=True)
    rate = _FALSE_DISCOVERIES / len(evidence)
    real = (z for rank, z in enumerate(evidence, 1) if NormalDist().cdf(-z) <= rank * rate)
    return min(real, default=inf)


def measure(
    baseline: Baseline, keys: Sequence[Combination], values: Floats
) -> tuple[list[Trial], Floats]:
    directions = baseline.directions(values)
    gains, evidence = baseline.score(directions)
    return list(map(Trial, keys, gains.tolist(), evidence.tolist())), directions


def margin(trial: Trial, tried: Trials) -> float:
    """The gain beyond that of the best pair within it."""
    pairs = (tried.get(frozenset(pair)) for pair in combinations(trial.columns, 2))
    return trial.gain - max((p.gain for p in pairs if p and p is not trial), default=0.0)


def best_first(trials: Sequence[Trial]) -> list[Trial]:
    return sorted(trials, key=lambda trial: -trial.gain)
