"""Which rows are held out for the test, for each model, and for each inner encoder."""

import warnings
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from sklearn import model_selection

from polars_catenc.matrices import Integers

Validation = Literal["none", "single", "double"]
OWN = "own"
"""Stands for the validation of a contestant that has its own way to encode training rows."""

FOLDS = 5
REPEATS = 3
BLOCKS = 20


class Fit(NamedTuple):
    """The rows that an encoder learns from."""

    rows: Integers
    inner: Integers | None = None
    """Under double validation, each row's inner fold in each repeat."""


@dataclass(frozen=True)
class Splits:
    """The folds of a dataset whose training rows come first."""

    training: int
    strata: Integers | None
    groups: Integers | None
    in_time: bool
    seeds: tuple[int, int]
    """For the model folds and the inner folds."""

    def model_folds(self) -> Integers:
        rows = np.arange(self.training)
        if self.in_time:
            return rows * FOLDS // self.training
        return np.asarray(self._deal(rows, 1, self.seeds[0])[0])

    def fits(self, validation: Validation) -> list[Fit]:
        if validation == "none":
            return [Fit(np.arange(self.training))]
        folds = self.model_folds()
        parts = [np.flatnonzero(folds != fold) for fold in range(FOLDS)]
        if validation == "single":
            return [Fit(rows) for rows in parts]
        return [Fit(rows, self._deal(rows, REPEATS, self.seeds[1])) for rows in parts]

    def test_blocks(self, height: int) -> Integers:
        """Parts of the test rows that are about independent, from which to judge the noise."""
        if self.groups is not None:
            return np.unique(self.groups[self.training :], return_inverse=True)[1] % BLOCKS
        rows = np.arange(height - self.training)
        return rows * BLOCKS // len(rows) if self.in_time else rows % BLOCKS

    def _deal(self, rows: Integers, repeats: int, seed: int) -> Integers:
        strata = None if self.strata is None else self.strata[rows]
        groups = None if self.groups is None else self.groups[rows]
        kind = model_selection.KFold if strata is None else model_selection.StratifiedKFold
        kind = kind if groups is None else model_selection.GroupKFold
        splitter = kind(FOLDS, shuffle=True, random_state=_random(seed))
        folds = np.empty((repeats, len(rows)), np.int64)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            for repeat in folds:
                for fold, (_, held) in enumerate(splitter.split(rows, strata, groups)):
                    repeat[held] = fold
        return folds


def shuffled(
    height: int, strata: Integers | None, share: float, seed: int
) -> tuple[Integers, Integers]:
    """The training rows and the test rows, with each class divided alike."""
    order = _random(seed).permutation(height)
    by_class = np.arange(height) if strata is None else np.argsort(strata[order], kind="stable")
    held = np.empty(height, bool)
    held[by_class] = np.diff(np.floor(np.arange(height + 1) * share)) > 0
    return order[~held], order[held]


def by_group(groups: Integers, share: float, seed: int) -> tuple[Integers, Integers]:
    """That share of the groups is the test."""
    random, count = _random(seed), groups.max() + 1
    order = random.permutation(len(groups))
    held = random.permutation(count)[groups[order]] < round(count * share)
    return order[~held], order[held]


def by_time(times: Integers, share: float) -> tuple[Integers, Integers]:
    """The latest rows are the test. Rows with equal times stay on one side."""
    order = np.argsort(times, kind="stable")
    first = times[order[int(len(times) * (1 - share))]]
    held = times[order] >= first
    return order[~held], order[held]


def _random(seed: int) -> np.random.RandomState:
    """NumPy's legacy generator, since its stream alone is the same in every version."""
    return np.random.RandomState(seed % 2**32)
