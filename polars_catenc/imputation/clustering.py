"""k-means that doubles its clusters in each round, so that one run tries every size."""

from collections.abc import Iterator

import numpy as np

from polars_catenc.imputation.arrays import tally
from polars_catenc.matrices import Floats, Integers

MOST_CLUSTERS = 4096
_GRID = 1024
_SCORES_IN_CACHE = 250_000


def snap(points: Floats) -> Floats:
    """Round to a grid on which Float32 distances are exact.

    A tie then falls the same way whatever the size of the batch and the order of the additions.
    """
    return np.divide(np.rint(points * _GRID), _GRID, dtype=np.float32)


def nearest(points: Floats, centres: Floats) -> Integers:
    """Each point's nearest centre, and the first of them in a tie."""
    # |p - c|² is least where p·c - |c|²/2 is greatest, which is one matrix product.
    right = np.vstack([centres.T, np.square(centres).sum(axis=1) / -2])
    left = np.hstack([points, np.ones((len(points), 1), np.float32)])
    found = np.empty(len(points), np.intp)
    step = max(_SCORES_IN_CACHE // len(centres), 256)
    for start in range(0, len(points), step):
        found[start : start + step] = (left[start : start + step] @ right).argmax(axis=1)
    return found


def refinements(points: Floats, rng: np.random.Generator) -> Iterator[tuple[Floats, Integers]]:
    """The centres and each point's cluster, for about 1, 2, 4, ... clusters.

    New centres are drawn as in k-means++, and each round takes one step of Lloyd's algorithm.
    """
    clusters: Integers = np.zeros(len(points), np.intp)
    centres = _means(points, clusters)
    while True:
        yield centres, clusters
        errors = _squared_distances(points, centres[clusters])
        room = min(len(centres), MOST_CLUSTERS - len(centres), int(np.count_nonzero(errors)))
        if room == 0:
            continue
        drawn = np.argpartition(-errors / rng.exponential(size=len(points)), room - 1)[:room]
        added = points[drawn]
        rivals = nearest(points, added)
        moves = _squared_distances(points, added[rivals]) < errors
        centres = _means(points, np.where(moves, len(centres) + rivals, clusters))
        clusters = nearest(points, centres)


def _means(points: Floats, clusters: Integers) -> Floats:
    """The centres of the clusters that are not empty."""
    sizes = np.bincount(clusters)
    sums = tally(clusters, np.arange(len(points)), (len(sizes), len(points))) @ points
    return snap(sums[sizes > 0] / sizes[sizes > 0, None])


def _squared_distances(points: Floats, others: Floats) -> Floats:
    gaps = points - others
    squares: Floats = np.einsum("ij,ij->i", gaps, gaps)
    return squares
