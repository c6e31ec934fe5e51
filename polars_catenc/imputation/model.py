"""One column's imputer: how it is learned from a sample, and how it answers."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import isotonic_regression

from polars_catenc.imputation.arrays import UNLABELLED
from polars_catenc.imputation.clustering import nearest, refinements, snap
from polars_catenc.imputation.embedding import FEW_LABELS, learn_map
from polars_catenc.imputation.features import Features
from polars_catenc.imputation.voting import vote
from polars_catenc.matrices import Floats, Integers

_FOLDS = 5
_ENOUGH_HELD_OUT = 3_000
_PLENTY = 10 * _ENOUGH_HELD_OUT
"""With so many labels, clustering again with the held-out ones is not worth its time."""
_FEWEST_ROUNDS = 6
_MOST_ROUNDS = 13
_ROUND_UNTESTED = 8
_PATIENCE = 3
_BATCH_BYTES = 8_000_000


@dataclass(frozen=True)
class Model:
    features: Features
    mapping: Floats
    """From features to coordinates."""
    centres: Floats
    answers: pl.DataFrame
    """The `label` and `probability` of each cluster."""

    def predict(self, references: pl.DataFrame, height: int) -> pl.DataFrame:
        """The answer of each row's nearest cluster."""
        step = max(int(height * _BATCH_BYTES / (references.estimated_size() + 200 * height + 1)), 1)
        clusters = np.empty(height, np.intp)
        for start in range(0, height, step):
            matrix = self.features.matrix(references.slice(start, step), min(step, height - start))
            clusters[start : start + step] = nearest(snap(matrix @ self.mapping), self.centres)
        return self.answers[clusters]


class _Clustering(NamedTuple):
    mapping: Floats
    centres: Floats
    clusters: Integers
    """Of every row, held out or not."""


class _Trial(NamedTuple):
    """What the clusterings of one round made of the rows that they were not shown."""

    clustering: _Clustering
    """The first fold's."""
    strength: Floats
    right: Floats


def learn(column: pl.Series, references: pl.DataFrame, seed: int) -> Model:
    """`column` has at least one value."""
    classes, labels = _number(column)
    features = Features.learn(references)
    matrix, rng = features.matrix(references, len(column)), np.random.default_rng(seed)

    def clusterings(held_out: Integers) -> Iterator[_Clustering]:
        shown = np.delete(np.arange(len(labels)), held_out)
        training = matrix[shown]
        mapping = learn_map(features, training, labels[shown], rng)
        queries = snap(matrix[held_out] @ mapping)
        for centres, found in refinements(snap(training @ mapping), rng):
            clusters = np.empty(len(labels), np.intp)
            clusters[shown], clusters[held_out] = found, nearest(queries, centres)
            yield _Clustering(mapping, centres, clusters)

    labelled = rng.permutation(np.flatnonzero(labels != UNLABELLED))
    trials = _cross_validate(clusterings, labels, labelled) if len(labelled) >= FEW_LABELS else []
    best = _best(trials) if trials else _ROUND_UNTESTED
    if len(labelled) >= _PLENTY:
        mapping, centres, clusters = trials[best].clustering
    else:
        mapping, centres, clusters = next(islice(clusterings(labelled[:0]), best, None))
    votes = vote(centres, clusters, labels)
    probability = votes.share
    if trials:
        probability = np.minimum(probability, _calibrate(votes.strength, trials[best]))
    answers = pl.DataFrame({"label": classes.gather(votes.label), "probability": probability})
    return Model(features, mapping, centres, answers)


def _number(column: pl.Series) -> tuple[pl.Series, Integers]:
    """The distinct labels in sort order, and each row's place among them."""
    rows = column.to_frame("label").with_row_index("row").drop_nulls("label")
    groups = rows.group_by("label").agg("row").sort("label")
    labels = np.full(len(column), UNLABELLED)
    members = groups.with_row_index("code").select("code", "row").explode("row")
    labels[members["row"].to_numpy()] = members["code"].to_numpy()
    return groups["label"], labels


def _cross_validate(
    clusterings: Callable[[Integers], Iterator[_Clustering]], labels: Integers, labelled: Integers
) -> list[_Trial]:
    """A trial for each round of refinement, until more clusters stop helping."""
    size = min(math.ceil(len(labelled) / _FOLDS), _ENOUGH_HELD_OUT)
    folds = [labelled[i : i + size] for i in range(0, min(len(labelled), _ENOUGH_HELD_OUT), size)]
    trials: list[_Trial] = []
    for results in islice(zip(*map(clusterings, folds), strict=True), _MOST_ROUNDS):
        tests = [_test(result, labels, fold) for result, fold in zip(results, folds, strict=True)]
        trials.append(_Trial(results[0], *np.hstack(tests)))
        if len(trials) > max(_best(trials) + _PATIENCE, _FEWEST_ROUNDS):
            break
    return trials


def _test(clustering: _Clustering, labels: Integers, held_out: Integers) -> Floats:
    """For each held-out row, the strength of the others' vote and whether it is right."""
    hidden = labels.copy()
    hidden[held_out] = UNLABELLED
    votes = vote(clustering.centres, clustering.clusters, hidden)
    found = clustering.clusters[held_out]
    return np.array([votes.strength[found], votes.label[found] == labels[held_out]])


def _best(trials: list[_Trial]) -> int:
    """Of equally accurate rounds the last is best, since it follows the unlabelled rows too."""
    return max(range(len(trials)), key=lambda i: (trials[i].right.sum(), i))


def _calibrate(strength: Floats, trial: _Trial) -> Floats:
    """How often held-out rows were right, in clusters of this strength."""
    strengths, groups, sizes = np.unique(trial.strength, return_inverse=True, return_counts=True)
    right = np.bincount(groups, trial.right)
    # One imagined success in the weakest cluster keeps every probability above zero.
    right[0], sizes[0] = right[0] + 1, sizes[0] + 1
    calibrated: Floats = isotonic_regression(right / sizes, weights=sizes).x
    return np.asarray(np.interp(strength, strengths, calibrated))
