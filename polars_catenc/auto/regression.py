"""Measures what a feature adds to those chosen before it."""

from typing import NamedTuple

import numpy as np

from polars_catenc.auto.sample import Array

# A feature of which no more than this share is new repeats the others.
_LEAST_NOVELTY = 1e-3


class Score(NamedTuple):
    gain: float
    """The share of the target's variance that the feature explains, beyond the others."""
    z: float
    """The gain's evidence, in standard errors."""


class Regression:
    """Weighted least squares of each response on its own out-of-fold values, a feature at a time.

    Arrays have a row for each row of the sample and a column for each response.
    """

    def __init__(self, responses: Array, weights: Array) -> None:
        self._root = np.sqrt(weights)[:, None] * ~np.isnan(responses)
        self._basis = _unit(self._root).T[:, None, :]
        self._residual = _unit(self._novel(np.nan_to_num(responses)))

    def _novel(self, values: Array) -> Array:
        """The weighted part of `values` that the features so far cannot give."""
        weighted = (values * self._root).T[:, None, :]
        known = weighted @ self._basis.transpose(0, 2, 1) @ self._basis
        novel: Array = (weighted - known)[:, 0].T
        return novel

    def _direction(self, values: Array) -> Array:
        novel = self._novel(values)
        return _unit(novel * (_squares(novel) > _LEAST_NOVELTY * _squares(values * self._root)))

    def score(self, values: Array) -> Score:
        terms = self._direction(values) * self._residual
        # A feature that points the wrong way has only memorised its folds.
        gain = np.mean(terms.sum(axis=0).clip(0.0) ** 2)
        # Two rows of a level each enter the other's value, which doubles the variance.
        by_row = terms.sum(axis=1)
        z = by_row.sum() / np.sqrt(2 * by_row @ by_row) if by_row.any() else 0.0
        # Rounding keeps the order of a parallel sum from breaking ties.
        return Score(float(f"{gain:.6g}"), round(float(z), 4))

    def add(self, values: Array) -> None:
        direction = self._direction(values)
        self._residual = self._residual - direction * (direction * self._residual).sum(axis=0)
        self._basis = np.concatenate([self._basis, direction.T[:, None, :]], axis=1)


def _squares(columns: Array) -> Array:
    squares: Array = np.einsum("ij,ij->j", columns, columns)
    return squares


def _unit(columns: Array) -> Array:
    lengths = np.sqrt(_squares(columns))
    return columns / np.where(lengths > 0, lengths, 1.0)
