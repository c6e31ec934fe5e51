"""Looks for the pairs and triples of columns that predict what the columns alone do not."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, takewhile
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from polars_catenc.auto.regression import Baseline, forward
from polars_catenc.auto.sample import Array, Combination, Sample
from polars_catenc.encoders.base import Formula

# The chance, on a random target, that any combination at all is taken for real.
_FALSE_ALARM = 0.05
_PAIRS_SHARE = 2 / 3
_SHORTLIST = 128
# A round of selection ends when the next gain is below that of this many rows.
_LEAST_GAIN = 4
ROUNDS = 99


class Trial(NamedTuple):
    columns: Combination
    gain: float
    z: float


class Search:
    """Tries at most `budget` combinations, each against a fit to its columns taken one by one."""

    def __init__(self, sample: Sample, formula: Formula, budget: int) -> None:
        self._sample, self._formula, self._budget = sample, formula, budget
        self._baseline = Baseline(sample)
        self._bar = NormalDist().inv_cdf(1 - _FALSE_ALARM / max(budget, 1))
        self._shortlist: dict[Trial, Array] = {}
        self.tried: dict[frozenset[str], Trial] = {}

    def alone(self, keys: Sequence[Combination]) -> list[Trial]:
        return [trial for trial, _ in self._trials(keys)]

    def interactions(self, given: Sequence[Trial], most: int) -> list[Trial]:
        """The best `most` to add to the features `given`."""
        order = [trial.columns[0] for trial in given if len(trial.columns) == 1]
        strongest = [t.columns[0] for t in _best_first(given) if len(t.columns) == 1]
        pairs = list(islice(_pairs(strongest), round(self._budget * _PAIRS_SHARE)))
        if not pairs or not most:
            return []
        columns = [column for column in strongest if any(column in pair for pair in pairs)]
        known = [t.columns for t in given if len(t.columns) > 1 or t.columns[0] in columns]
        for values in self._sample.values(self._formula, known):
            self._baseline.add(values)

        def in_order(names: frozenset[str]) -> Combination:
            return tuple(sorted(names, key=order.index))

        self._try([*map(in_order, pairs)])
        triples = dict.fromkeys(
            frozenset([*pair.columns, column])
            for pair in _best_first(list(self.tried.values()))
            for column in columns
            if column not in pair.columns
        )
        self._try([*map(in_order, islice(triples, self._budget - len(pairs)))])
        return list(islice(self._rounds(), most))

    def _trials(self, keys: Sequence[Combination]) -> Iterator[tuple[Trial, Array]]:
        names = iter(keys)
        for values in self._sample.values(self._formula, keys):
            directions = self._baseline.directions(values)
            for place, (gain, z) in enumerate(zip(*self._baseline.score(directions), strict=True)):
                yield Trial(next(names), float(gain), float(z)), directions[:, place]

    def _try(self, keys: Sequence[Combination]) -> None:
        for trial, direction in self._trials(keys):
            self.tried[frozenset(trial.columns)] = trial
            if trial.z > self._bar:
                self._shortlist[trial] = direction.copy()
            if len(self._shortlist) > _SHORTLIST:
                del self._shortlist[_best_first(list(self._shortlist))[-1]]

    def _rounds(self) -> Iterator[Trial]:
        """Forward selection, begun afresh on what is left.

        A combination's levels have few rows, so a model gains from a second estimate of the same
        effect. A triple that is only a weaker copy of one of its pairs gives none.
        """
        left, least = list(self._shortlist), _LEAST_GAIN / self._sample.responses.size
        for _ in range(ROUNDS):
            if not left:
                return
            directions = np.stack([self._shortlist[trial] for trial in left], axis=1)
            steps = forward(directions, self._baseline.residual)
            taken = [left[place] for place, _ in takewhile(lambda step: step[1] > least, steps)]
            yield from taken
            left = [t for t in left if taken and t not in taken and self._beats_its_pairs(t)]

    def _beats_its_pairs(self, trial: Trial) -> bool:
        pairs = (self.tried.get(frozenset(pair)) for pair in combinations(trial.columns, 2))
        return all(pair is None or pair is trial or pair.gain < trial.gain for pair in pairs)


def _best_first(trials: Sequence[Trial]) -> list[Trial]:
    return sorted(trials, key=lambda trial: -trial.gain)


def _pairs(columns: Sequence[str]) -> Iterator[frozenset[str]]:
    """All pairs of the first two columns, then of the first three, and so on."""
    for place, column in enumerate(columns):
        yield from (frozenset([earlier, column]) for earlier in columns[:place])
