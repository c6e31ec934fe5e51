"""Tries every partition of a few levels. A bin is a bit mask, so its sums are looked up."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from polars_catenc.matrices import Floats
from polars_catenc.partitions.limits import Limits
from polars_catenc.partitions.models import Grouping, LinearModel, tie_width

MOST_LEVELS = 10

Masks = NDArray[np.intp]


def best_partitions(model: LinearModel, limits: Limits) -> Iterator[Grouping]:
    """For 1, 2, … bins, while the limits allow any."""
    # Sorted, so that ties do not depend on the order in which unordered levels came.
    levels = len(model.rows)
    order = np.arange(levels) if limits.in_order else np.lexsort((model.rows, model.mean))
    members = (np.arange(2**levels)[:, None] >> np.argsort(order) & 1).astype(np.float64)
    allowed = members @ model.rows >= limits.min_rows
    allowed &= (np.diff(members[:, : limits.in_order], prepend=0) > 0).sum(axis=1) <= 1
    loadings, excess = model.ridged
    tie = tie_width(model.gain(model.weight, excess))
    weight, excess = members @ model.weight, members @ excess
    if model.has_covariates:
        gram = members @ (np.diag(model.weight) - loadings @ loadings.T) @ members.T
    for bins in range(1, levels + 1):
        masks = _partitions(levels, bins)
        if not allowed.all():
            masks = masks[:, allowed[masks].all(axis=0)]
        if not masks.size:
            return
        if model.has_covariates:
            gains = _explained(gram, excess, masks)
        else:
            gains = model.gain(weight[masks], excess[masks]).sum(axis=0)
        yield members[masks[:, np.argmax(gains >= gains.max() - tie)]].argmax(axis=0)


@cache
def _partitions(levels: int, bins: int) -> Masks:
    """A column for each partition. The last level is either alone or joins one of the bins."""
    if bins == 1:
        return np.array([[2**levels - 1]])
    if bins > levels:
        return np.empty((bins, 0), np.intp)
    last = 2 ** (levels - 1)
    alone = np.pad(_partitions(levels - 1, bins - 1), ((0, 1), (0, 0)), constant_values=last)
    others = _partitions(levels - 1, bins)
    return np.hstack([alone, *(others + last * one[:, None] for one in np.eye(bins, dtype=int))])


def _explained(gram: Floats, excess: Floats, masks: Masks) -> Floats:
    """tᵀ(GᵀAG)⁻¹t for all the partitions at once, by Gaussian elimination."""
    sums = excess[masks]
    upper = [gram.take(mask * len(gram) + masks[i:]) for i, mask in enumerate(masks)]
    explained = np.zeros(masks.shape[1])
    for i, row in enumerate(upper):
        explained += sums[i] ** 2 / row[0]
        factors = row[1:] / row[0]
        sums[i + 1 :] -= factors * sums[i]
        for j, factor in enumerate(factors, start=1):
            upper[i + j] -= factor * row[j:]
    return explained
