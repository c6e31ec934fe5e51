"""Each cluster's label: by the vote of its own rows, or else by propagation from other clusters."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from polars_catenc.imputation.arrays import UNLABELLED, Matrix, tally
from polars_catenc.matrices import Floats, Integers, inverse

_NEIGHBOURS = 6
_PULL = 1e-9
"""The weight of an edge from every cluster to the overall distribution. It decides only where no
labelled cluster is in reach."""
_CELLS = 4_000_000


class Votes(NamedTuple):
    """For each cluster."""

    label: Integers
    share: Floats
    voters: Floats

    @property
    def strength(self) -> Floats:
        """Orders clusters by how far to trust them: 9 votes of 10 are worth more than 1 of 1."""
        return self.share * (self.voters + 0.5) / (self.voters + 2)


def vote(centres: Floats, clusters: Integers, labels: Integers) -> Votes:
    """The commonest label of each cluster, and the lowest of them in a tie."""
    known = labels != UNLABELLED
    counts = tally(clusters[known], labels[known], (len(centres), int(labels.max()) + 1))
    voters = counts.sum(axis=1, dtype=np.float64)
    label, share = _commonest(counts), counts.max(axis=1).toarray() / voters.clip(1)
    if not voters.all():
        label[voters == 0], share[voters == 0] = propagate(centres, counts)
    return Votes(label, share, voters)


def _commonest(counts: Matrix) -> Integers:
    cells = counts.tocoo()
    order = np.lexsort((cells.col, -cells.data, cells.row))
    rows, first = np.unique(cells.row[order], return_index=True)
    label = np.zeros(counts.shape[0], np.intp)
    label[rows] = cells.col[order][first]
    return label


def propagate(centres: Floats, counts: Matrix) -> tuple[Integers, Floats]:
    """The likeliest label and its share, for each cluster without counts.

    Such a cluster's distribution is the weighted mean of its neighbours'. The fixed point of that
    rule is the solution of one linear system (Zhu and Ghahramani's harmonic function).
    """
    voters = counts.sum(axis=1, dtype=np.float64)
    empty = voters == 0
    edges = _graph(centres)[empty]
    system = np.diag(edges.sum(axis=1) + _PULL) - edges[:, empty].toarray()
    inflow = edges @ (sparse.diags_array(1 / voters.clip(1)) @ counts)
    overall = counts.sum(axis=0, dtype=np.float64) / voters.sum()
    influence = inverse(system)
    labels, shares = [], []
    for part in np.array_split(influence, 1 + len(system) * len(overall) // _CELLS):
        distributions = part @ inflow + _PULL * part.sum(axis=1, keepdims=True) * overall
        distributions = (distributions / distributions.sum(axis=1, keepdims=True)).round(6)
        labels.append(distributions.argmax(axis=1))
        shares.append(distributions.max(axis=1))
    return np.concatenate(labels), np.concatenate(shares)


def _graph(centres: Floats) -> Matrix:
    """Symmetric edges to the nearest centres, of weight exp(−d²/h²) for the median length h."""
    count, lengths = len(centres), np.square(centres).sum(axis=1)
    squares = centres @ (-2 * centres.T)
    squares += lengths
    np.fill_diagonal(squares, np.inf)
    degree = min(_NEIGHBOURS, count - 1)
    ends = np.argpartition(squares, degree - 1, axis=1)[:, :degree].ravel()
    starts = np.repeat(np.arange(count), degree)
    near = (squares[starts, ends] + lengths[starts]).clip(1e-12).astype(np.float64)
    edges = sparse.csr_array((np.exp(-near / np.median(near)), (starts, ends)), (count, count))
    return edges.maximum(edges.T)
