"""The space in which rows are clustered: a linear map of their features.

Some coordinates are the references themselves, weighted by their relevance to the label. The
others are a ridge regression's estimate of the label, so that rows which differ only in ways that
do not matter lie together.
"""

import numpy as np
from scipy import sparse

from polars_catenc.imputation.arrays import UNLABELLED, Matrix, tally
from polars_catenc.imputation.features import Features
from polars_catenc.matrices import Array, Floats, Integers

_LABEL_WIDTH = 32
_REFERENCE_WIDTH = 16
_REFERENCE_RADIUS = 0.2
_LEAST_RELEVANCE = 1e-3
_LEAST_PENALTY = 0.5
_RIDGE_STEPS = 10

FEW_LABELS = 20
"""With fewer labelled rows nothing is learned from them but the clusters' votes."""


def learn_map(
    features: Features, matrix: Matrix, labels: Integers, rng: np.random.Generator
) -> Floats:
    """The matrix that takes features to coordinates."""
    labelled = labels != UNLABELLED
    if labelled.sum() < FEW_LABELS:
        return _reference_map(features, matrix, np.ones(len(features.blocks)), rng)
    known, labels = matrix[labelled], labels[labelled]
    codes = _directions(int(labels.max()) + 1, _LABEL_WIDTH, rng)[labels]
    codes -= codes.mean(axis=0)
    codes /= np.sqrt(np.square(codes).sum(axis=1).mean()) or 1
    relevance = _relevance(features, known, labels).clip(_LEAST_RELEVANCE, 1)
    penalty = np.repeat(np.maximum(1 / relevance - 1, _LEAST_PENALTY), np.diff(features.starts))
    label_map = _ridge(known, codes, penalty.astype(np.float32))
    reference_map = _reference_map(features, matrix, relevance, rng)
    return np.hstack([label_map, _REFERENCE_RADIUS * reference_map])


def _directions(count: int, width: int, rng: np.random.Generator) -> Array:
    """Unit vectors: at right angles if there is room, and else at random."""
    if count <= width:
        return np.eye(count, dtype=np.float32)
    vectors = rng.standard_normal((count, width), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def _relevance(features: Features, matrix: Matrix, labels: Integers) -> Floats:
    """For each block, roughly the share of the label's variance that it explains.

    For levels and bins this is Fleiss' kappa: how much more often than by chance a row has the
    label of another row in its level. Numbers take their squared correlation with the label.
    """
    rows, starts = len(labels), features.starts
    classes = tally(np.arange(rows), labels, (rows, int(labels.max()) + 1))
    shares = np.bincount(labels) / rows
    chance = (rows * shares @ shares - 1) / (rows - 1)
    numbers = np.repeat([block.kind == "numbers" for block in features.blocks], np.diff(starts))
    sums = sparse.csr_array(matrix.T @ classes, dtype=np.float64)
    total, own = sums.sum(axis=1), matrix.power(2).sum(axis=0, dtype=np.float64)
    same, pairs = sums.power(2).sum(axis=1) - own, total**2 - own
    paired = ~numbers.astype(bool) & (pairs > 1e-3 * own)
    agreement = np.divide(same, pairs, out=np.full(len(own), chance), where=paired)
    spread = max(1 - float(chance), 1e-9)
    kappa = np.add.reduceat(own * (agreement - chance), starts[:-1]) / spread
    kappa /= np.add.reduceat(own * paired, starts[:-1]) + 10
    covariance = same + own - 2 * total * (sums @ shares) + total**2 * (shares @ shares)
    explained = covariance / (own + 1e-9) / (rows * spread) - 1 / rows
    correlation = np.add.reduceat(explained, starts[:-1]) / np.diff(starts)
    return np.asarray(np.where(numbers[starts[:-1]], correlation, kappa))


def _ridge(matrix: Matrix, targets: Floats, penalty: Floats) -> Floats:
    """Some steps of preconditioned conjugate gradients, for all the targets at once."""
    diagonal = (matrix.power(2).sum(axis=0) + penalty)[:, None]
    residual = matrix.T @ targets
    solution: Floats = np.zeros_like(residual)
    direction, previous = np.zeros_like(residual), 1.0
    for _ in range(_RIDGE_STEPS):
        scaled = residual / diagonal
        size = float(np.vdot(residual, scaled))
        if size < 1e-9:
            break
        direction = scaled + size / previous * direction
        image = matrix.T @ (matrix @ direction) + penalty[:, None] * direction
        step = size / float(np.vdot(direction, image))
        solution += step * direction
        residual -= step * image
        previous = size
    return solution


def _reference_map(
    features: Features, matrix: Matrix, relevance: Floats, rng: np.random.Generator
) -> Floats:
    """Standardised numbers and one-hot levels, projected at random if there are many."""
    sizes, leaves = np.diff(features.starts), np.array([b.leaf for b in features.blocks])
    numeric = {block.leaf for block in features.blocks if block.kind == "numbers"}
    used = [b.kind == "numbers" or b.leaf not in numeric for b in features.blocks]
    weights = np.repeat(
        [relevance[leaves == leaf].max() for leaf in leaves] * np.array(used), sizes
    )
    chosen = np.flatnonzero(weights)
    directions = _directions(len(chosen), _REFERENCE_WIDTH, rng)
    result = np.zeros((len(weights), directions.shape[1]), np.float32)
    result[chosen] = directions * np.sqrt(weights[chosen, None])
    return np.divide(result, np.sqrt((matrix @ result).var(axis=0).sum()) or 1)
