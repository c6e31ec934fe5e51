"""One column's imputer: how it is learned from a sample, and how it answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import isotonic_regression

from polars_catenc.imputation.arrays import UNLABELLED, Floats, Integers, Matrix
from polars_catenc.imputation.clustering import nearest, refinements, snap
from polars_catenc.imputation.embedding import FEW_LABELS, learn_map
from polars_catenc.imputation.features import Features
from polars_catenc.imputation.voting import vote

_FOLDS = 5
_ENOUGH_HELD_OUT = 3_000
_MOST_ROUNDS = 14
_ROUNDS_UNTESTED = 9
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


class _Trial(NamedTuple):
    """What one clustering made of the rows that it was not shown."""

    strength: Floats
    right: Floats


def learn(column: pl.Series, references: pl.DataFrame, seed: int) -> Model:
    """`column` has at least one value."""
    classes, labels = _number(column)
    features = Features.learn(references)
    matrix = features.matrix(references, len(column))
    rng = np.random.default_rng(seed)
    trials = _cross_validate(features, matrix, labels, rng)
    # Of equally good clusterings the finest is best, since it follows the unlabelled rows too.
    best = max(
        range(len(trials)), key=lambda i: (trials[i].right.sum(), i), default=_ROUNDS_UNTESTED
    )
    mapping = learn_map(features, matrix, labels, rng)
    centres, clusters = next(islice(refinements(snap(matrix @ mapping), rng), best, None))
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
    features: Features, matrix: Matrix, labels: Integers, rng: np.random.Generator
) -> list[_Trial]:
    """A trial for each round of refinement, until more clusters stop helping."""
    labelled = rng.permutation(np.flatnonzero(labels != UNLABELLED))
    if len(labelled) < FEW_LABELS:
        return []
    size = min(-(-len(labelled) // _FOLDS), _ENOUGH_HELD_OUT)
    folds = [labelled[i : i + size] for i in range(0, min(len(labelled), _ENOUGH_HELD_OUT), size)]
    trials: list[_Trial] = []
    for results in islice(
        zip(*(_trials(features, matrix, labels, fold, rng) for fold in folds), strict=True),
        _MOST_ROUNDS,
    ):
        trials.append(_Trial(*map(np.concatenate, zip(*results, strict=True))))
        scores = [trial.right.sum() for trial in trials]
        if len(scores) > 6 and max(scores[-_PATIENCE:]) < max(scores):
            break
    return trials


def _trials(
    features: Features,
    matrix: Matrix,
    labels: Integers,
    held_out: Integers,
    rng: np.random.Generator,
) -> Iterator[_Trial]:
    shown = np.delete(np.arange(len(labels)), held_out)
    training = matrix[shown]
    mapping = learn_map(features, training, labels[shown], rng)
    queries = snap(matrix[held_out] @ mapping)
    for centres, clusters in refinements(snap(training @ mapping), rng):
        votes, found = vote(centres, clusters, labels[shown]), nearest(queries, centres)
        yield _Trial(votes.strength[found], (votes.label[found] == labels[held_out]).astype(float))


def _calibrate(strength: Floats, trial: _Trial) -> Floats:
    """How often held-out rows were right, in clusters of this strength."""
    strengths, groups, sizes = np.unique(trial.strength, return_inverse=True, return_counts=True)
    right = np.bincount(groups, trial.right)
    # One imagined success in the weakest cluster keeps every probability above zero.
    right[0], sizes[0] = right[0] + 1, sizes[0] + 1
    return np.interp(strength, strengths, isotonic_regression(right / sizes, weights=sizes).x)
