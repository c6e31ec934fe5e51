"""The rule for a family of features: it must help a small model by more than noise."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from polars_catenc.auto import trees
from polars_catenc.auto.sample import Sample, Split
from polars_catenc.encoders.base import Encoder
from polars_catenc.matrices import Floats

# In standard errors. A useless family passes at most about one time in a hundred.
_EVIDENCE = 2.5
_PARTS = 4
# No further part is held out once this many rows have judged.
_ENOUGH_ROWS = 15_000

type Columns = list[Floats]
"""A matrix for each response."""


class Ruling(NamedTuple):
    kept: bool
    gain: float
    """The share of the model's loss that the family saves."""
    z: float


class Judge:
    """A model of the `numbers`, the `encoders`, and each family that it has kept so far."""

    def __init__(self, sample: Sample, encoders: Sequence[Encoder], numbers: list[Floats]) -> None:
        self._sample, self._weights = sample, sample.weights / sample.weights.mean()
        self._splits = sample.splits(_PARTS)[: ceil(_PARTS * _ENOUGH_ROWS / len(sample.weights))]
        self._columns = [
            [_scaled(np.column_stack([x, *numbers])) for x in split]
            for split in sample.features(encoders, self._splits)
        ]
        measured = [*map(self._measure, self._columns, self._splits)]
        # A family that only makes a useless model less bad is no gain.
        better = np.hstack(measured).sum(axis=1).argmin()
        self._losses = [losses[better] for losses in measured]

    def consider(self, family: Sequence[Encoder]) -> Ruling:
        columns: list[Columns] = []
        losses: list[Floats] = []
        features = self._sample.features(family, self._splits)
        for old, new, split in zip(self._columns, features, self._splits, strict=True):
            columns.append([np.hstack([x, _scaled(y)]) for x, y in zip(old, new, strict=True)])
            losses.append(self._measure(columns[-1], split)[0])
            before = np.concatenate(self._losses[: len(losses)])
            saved = before - np.concatenate(losses)
            # One that has done harm so far is most unlikely to pass.
            if saved.sum() < 0:
                break
        if not saved.any():
            return Ruling(False, 0.0, 0.0)
        gain, z = saved.sum() / before.sum(), saved.sum() / np.linalg.norm(saved)
        if kept := bool(z > _EVIDENCE):
            self._columns, self._losses = columns, losses
        return Ruling(kept, float(gain), float(z))

    def _measure(self, columns: Columns, split: Split) -> Floats:
        """Each held-out row's `trees.losses`, summed over the responses."""
        pairs = zip(columns, self._sample.responses, strict=True)
        return np.asarray(sum(trees.losses(x, y, self._weights, split) for x, y in pairs))


def _scaled(x: Floats) -> Floats:
    """In 32 bits, in which LightGBM would take a tiny column for zero."""
    largest = np.abs(x).max(axis=0, where=np.isfinite(x), initial=0.0)
    return (x / np.where(largest > 0, largest, 1.0)).astype(np.float32)
