"""The smoothed mean, row by row."""

import numpy as np


def smoothed(x, y, new, m):
    x, y = list(x), np.asarray(y, dtype=float)
    labels = [y[[level == value for level in x]] for value in new]
    return np.array([(own.sum() + m * y.mean()) / (len(own) + m) for own in labels])


def along(splits, x, y, m):
    """The mean over the splits that test a row, and the prior if none does."""
    x, y, values = np.array(x, dtype=object), np.asarray(y), [[] for _ in x]
    for train, test in splits:
        for row, value in zip(test, smoothed(x[train], y[train], x[test], m), strict=True):
            values[row].append(value)
    return np.array([np.mean(found or y) for found in values])
