"""Looks for the pairs and triples of columns that predict what the columns alone do not.

Each is measured against two fits to the columns: their sum, and small trees. Most of what the sum
misses a tree model learns unaided, and more features for it only add noise. So a combination is
proposed if it adds to the trees, or so much to the sum that a linear model could not do without it.
"""

from collections.abc import Collection, Iterator, Sequence
from copy import copy
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from polars_catenc.auto import trees
from polars_catenc.auto.regression import Baseline, forward
from polars_catenc.auto.sample import Combination, Sample, is_sparse
from polars_catenc.auto.trials import (
    LEAST_GAIN,
    Trial,
    Trials,
    best_first,
    least_real,
    margin,
    measure,
)
from polars_catenc.encoders import Centred
from polars_catenc.matrices import Floats

WEAK = "adds to small trees"

_PAIRS_SHARE = 2 / 3
_SHORTLIST = 128
# A gain over the sum that is worth a feature even if trees learn it too.
_STRONG_GAIN = 0.05
# Combinations that correlate more than this are one, as when two columns name the same thing.
_SAME = 0.98
# A round of selection ends when the next gain is below that of this many rows.
_LEAST_ROWS = 15


class Verdict(NamedTuple):
    trial: Trial
    proposed: bool
    reason: str


class Search:
    """`keys` are the columns, and any combinations, that are encoded in any case."""

    def __init__(self, sample: Sample, keys: Sequence[Combination]) -> None:
        self._sample, self._sum = sample, Baseline(sample)
        self.given = [
            trial
            for names, values in self._values(keys)
            for trial in measure(self._sum, names, values)[0]
        ]
        self._over_sum: Trials = {}
        self._over_trees: Trials = {}
        self._shortlist: dict[Trial, Floats] = {}

    def interactions(self, budget: int, most: int, among: Collection[str] = ()) -> list[Verdict]:
        """Tries at most `budget` combinations, each with a column `among` any that are given.

        Those that it keeps, at most `most`, come first.
        """
        strongest = [t.columns[0] for t in best_first(self.given) if len(t.columns) == 1]
        named = {frozenset(trial.columns) for trial in self.given}
        fresh = (pair for pair in _pairs(strongest) if pair not in named)
        fresh = (pair for pair in fresh if not (among and pair.isdisjoint(among)))
        pairs = list(islice(fresh, round(budget * _PAIRS_SHARE)))
        if not (pairs and most and self._sample.responses.size):
            return []
        columns = [column for column in strongest if any(column in pair for pair in pairs)]
        self._fit([t.columns for t in self.given if len(t.columns) > 1 or t.columns[0] in columns])

        self._try(pairs)
        triples = dict.fromkeys(
            frozenset([*pair.columns, column])
            for pair in best_first(list(self._over_trees.values()))
            for column in columns
            if column not in pair.columns
        )
        self._try([triple for triple in triples if triple not in named][: budget - len(pairs)])
        return self._verdicts(most)

    def _values(self, keys: Sequence[Combination]) -> Iterator[tuple[list[Combination], Floats]]:
        names = iter(keys)
        for values in self._sample.values(Centred(), keys):
            yield list(islice(names, values.shape[1])), values

    def _fit(self, keys: Sequence[Combination]) -> None:
        values = np.concatenate(list(self._sample.values(Centred(), keys)), axis=1)
        self._sum.add(values)
        self._trees = copy(self._sum)
        self._trees.add(trees.predictions(self._sample, values))

    def _try(self, candidates: Sequence[frozenset[str]]) -> None:
        order = [trial.columns[0] for trial in self.given if len(trial.columns) == 1]
        keys = [tuple(sorted(names, key=order.index)) for names in candidates]
        for names, values in self._values(keys):
            self._over_sum |= {
                frozenset(t.columns): t for t in measure(self._sum, names, values)[0]
            }
            trials, directions = measure(self._trees, names, values)
            for place, trial in enumerate(trials):
                self._over_trees[frozenset(trial.columns)] = trial
                if trial.gain > LEAST_GAIN:
                    self._shortlist[trial] = directions[:, place].copy()
                if len(self._shortlist) > _SHORTLIST:
                    del self._shortlist[best_first(list(self._shortlist))[-1]]

    def _verdicts(self, most: int) -> list[Verdict]:
        sum_bar, bar = least_real(self._over_sum), least_real(self._over_trees)
        strong = [
            trial
            for trial in best_first(list(self._over_sum.values()))
            if trial.z >= sum_bar and margin(trial, self._over_sum) >= _STRONG_GAIN
        ]
        wanted = {
            trial.columns: Verdict(trial, True, "adds much to a linear fit")
            for trial in strong[:_SHORTLIST]
        }
        for trial in self._rounds(bar):
            wanted.setdefault(trial.columns, Verdict(trial, True, WEAK))
        distinct = list(self._distinct(list(wanted)))
        verdicts = {columns: wanted[columns] for columns in distinct[:most]}
        for trial in best_first(list(self._over_trees.values())):
            reason = "within noise" if trial.z < bar else "adds too little"
            reason = "over max_interactions" if trial.columns in distinct else reason
            verdicts.setdefault(trial.columns, Verdict(trial, False, reason))
        return list(verdicts.values())

    def _distinct(self, keys: Sequence[Combination]) -> Iterator[Combination]:
        """Those whose values do not repeat an earlier one's."""
        earlier: list[Floats] = []
        for names, values in self._values(keys):
            for name, own in zip(names, self._sum.directions(values).swapaxes(0, 1), strict=True):
                if all(np.vdot(own, other) <= _SAME * np.vdot(own, own) for other in earlier):
                    earlier.append(own.copy())
                    yield name

    def _rounds(self, bar: float) -> Iterator[Trial]:
        """Forward selection, begun afresh on what is left.

        Where levels have few rows, a model gains from a second estimate of the same effect. A
        triple that is only a weaker copy of one of its pairs gives none.
        """
        left = [trial for trial in self._shortlist if trial.z >= bar]
        sparse = {trial for trial in left if is_sparse(self._sample.level_sizes(trial.columns))}
        spare = {trial for trial in sparse if margin(trial, self._over_trees) > 0}
        least = max(LEAST_GAIN, _LEAST_ROWS / self._sample.responses.size)
        while left:
            directions = np.stack([self._shortlist[trial] for trial in left], axis=1)
            steps = forward(directions, self._trees.residual)
            taken = [left[place] for place, _ in takewhile(lambda step: step[1] > least, steps)]
            yield from taken
            left = [trial for trial in left if taken and trial not in taken and trial in spare]


def _pairs(columns: Sequence[str]) -> Iterator[frozenset[str]]:
    """All pairs of the first two columns, then of the first three, and so on."""
    for place, column in enumerate(columns):
        yield from (frozenset([earlier, column]) for earlier in columns[:place])
