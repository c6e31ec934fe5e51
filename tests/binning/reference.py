"""Seeded data, and the slow way: a least-squares fit on the rows for every partition."""

import numpy as np
import polars as pl
from scipy.special import xlogy


def sample(levels, rows=200, seed=0, confounding=1.0, spread=1.0):
    """The level `x` is tied to the numeric covariate `z` and the categorical one `c`."""
    random = np.random.default_rng(seed)
    x = np.r_[np.arange(levels), (levels * random.random(rows - levels) ** 1.5).astype(int)]
    z = confounding * random.normal(size=levels)[x] + random.normal(size=rows)
    c = (x + random.integers(0, 2, rows)) % 3
    y = spread * random.normal(size=levels)[x] + z + c + random.normal(size=rows)
    columns = {"x": x, "z": z, "c": np.array(list("pqr"))[c], "w": random.uniform(0.2, 3, rows)}
    return pl.DataFrame({**columns, "y": y, "b": (y > np.median(y)).astype(int)})


def partitions(items):
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [[items[0]], *rest]
        for i, group in enumerate(rest):
            yield [*rest[:i], [items[0], *group], *rest[i + 1 :]]


def bin_of_rows(frame, groups, column="x"):
    bins = {level: i for i, group in enumerate(groups) for level in group}
    return np.array([bins[level] for level in frame[column]])


def squares(frame, groups, covariates=(), weight=None):
    design = [np.eye(len(groups))[bin_of_rows(frame, groups)]]
    for name in covariates:
        column = frame[name]
        design.append((column.to_dummies() if column.dtype == pl.String else column).to_numpy())
    root = np.sqrt(frame[weight].to_numpy()) if weight else np.ones(frame.height)
    x, y = np.column_stack(design) * root[:, None], frame["y"].to_numpy() * root
    return float(((y - x @ np.linalg.lstsq(x, y)[0]) ** 2).sum())


def deviance(frame, groups):
    bins, y = bin_of_rows(frame, groups), frame["b"].to_numpy()
    rate = (np.bincount(bins, y) / np.bincount(bins))[bins]
    return float(-2 * (xlogy(y, rate) + xlogy(1 - y, 1 - rate)).sum())


def least_losses(frame, loss, allowed=lambda groups: True):
    """For 1, 2, … bins."""
    least = {}
    for groups in filter(allowed, partitions(frame["x"].unique().to_list())):
        least[len(groups)] = min(least.get(len(groups), np.inf), loss(groups))
    return [least[bins] for bins in sorted(least)]


def are_neighbours(groups):
    runs = ([level for level in group if level is not None] for group in groups)
    return all(max(run) - min(run) == len(run) - 1 for run in runs if run)
