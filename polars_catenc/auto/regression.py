"""Measures by least squares what features add to others.

Each response is fitted on its own out-of-fold values. Arrays of values are indexed by response,
feature and row. A gain is a share of a response's variance, averaged over the responses.
"""

from collections.abc import Iterator

import numpy as np

from polars_catenc.auto.sample import Sample
from polars_catenc.matrices import Floats

# A feature of which no more than this share is new repeats the others.
_LEAST_NOVELTY = 1e-3


class Baseline:
    """A weighted fit, at first to the mean alone, against which features are scored."""

    def __init__(self, sample: Sample) -> None:
        responses = sample.responses[:, None, :]
        self._root = np.sqrt(sample.weights) * ~np.isnan(responses)
        self._basis = _unit(self._root)
        # Taking a label off first makes a constant target exactly 0.
        least = np.fmin.reduce(responses, axis=2, keepdims=True, initial=np.inf)
        self.residual = self.directions(np.nan_to_num(responses - least), novelty=0.0)

    def directions(self, values: Floats, novelty: float = _LEAST_NOVELTY) -> Floats:
        """The part of each feature that the fit cannot give yet, of length 1 or else 0."""
        weighted = values * self._root
        novel = weighted - _dot(weighted, self._basis) @ self._basis
        return _unit(novel, novelty * _squares(weighted))

    def add(self, values: Floats) -> None:
        for place in range(values.shape[1]):
            direction = self.directions(values[:, [place]])
            self.residual = self.residual - _dot(self.residual, direction) * direction
            self._basis = np.concatenate([self._basis, direction], axis=1)

    def score(self, directions: Floats) -> tuple[Floats, Floats]:
        """Each feature's gain, and the evidence for it in standard errors."""
        fit = _dot(directions, self.residual)[..., 0]
        by_row = np.einsum("rfn,rn->fn", directions, self.residual[:, 0])
        # Two rows of a level each enter the other's value, which doubles the variance.
        error = np.sqrt(2 * np.einsum("fn,fn->f", by_row, by_row))
        return _gain(fit), fit.sum(axis=0) / np.where(error > 0, error, np.inf)


def forward(directions: Floats, residual: Floats) -> Iterator[tuple[int, float]]:
    """The features' places, each time the one that adds most to those before, with that gain."""
    gram, fit = _dot(directions, directions), _dot(directions, residual)[..., 0]
    for _ in range(directions.shape[1]):
        novelty = np.einsum("rff->rf", gram)
        scale = 1 / np.sqrt(np.where(novelty > _LEAST_NOVELTY, novelty, np.inf))
        gains = _gain(fit * scale)
        best = int(gains.argmax())
        yield best, float(gains[best])
        shared = gram[:, best] * scale[:, [best]]
        fit = fit - shared * (fit * scale)[:, [best]]
        gram = gram - shared[:, :, None] * shared[:, None, :]


def _gain(fit: Floats) -> Floats:
    """A feature that points the wrong way has only memorised its folds, and gains nothing.

    Rounding keeps the order of a parallel sum from breaking ties.
    """
    gain: Floats = (fit.clip(0.0) ** 2).mean(axis=0).round(9)
    return gain


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(first @ second.swapaxes(1, 2))


def _squares(values: Floats) -> Floats:
    squares: Floats = np.einsum("rfn,rfn->rf", values, values)[..., None]
    return squares


def _unit(values: Floats, least: Floats | float = 0.0) -> Floats:
    squares = _squares(values)
    return values / np.sqrt(np.where(squares > least, squares, np.inf))
