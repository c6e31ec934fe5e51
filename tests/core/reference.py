"""Target encoding, one row at a time, straight from its definition."""

import math
from typing import NamedTuple

import polars_catenc as catenc


class Row(NamedTuple):
    level: object
    y: float | None
    w: float = 1.0
    parent: object = None


def mean(rows):
    return sum(row.w * row.y for row in rows) / sum(row.w for row in rows)


def learned_smoothing(levels):
    rows = [row for level in levels for row in level]
    count, k = len(rows), len(levels)
    if k in (1, count):
        return math.inf
    unit = sum(row.w for row in rows) / count
    sizes = [sum(row.w for row in level) / unit for level in levels]
    within = sum(r.w / unit * (r.y - mean(level)) ** 2 for level in levels for r in level)
    within /= count - k
    between = sum(n * (mean(x) - mean(rows)) ** 2 for n, x in zip(sizes, levels, strict=True))
    typical = (count - sum(n * n for n in sizes) / count) / (k - 1)
    variance = (between / (k - 1) - within) / typical
    return unit * max(within / variance, 0.1) if variance > 1e-20 else math.inf


def shrunk(level, visible, prior, smoothing, min_count=0):
    levels = {}
    for row in visible:
        levels.setdefault(row.level, []).append(row)
    if level not in levels:
        return prior
    pool = [row for rows in levels.values() if len(rows) < min_count for row in rows]
    own = pool if len(levels[level]) < min_count else levels[level]
    n = sum(row.w for row in own)
    if isinstance(smoothing, catenc.Sigmoid):
        trust = 1 / (1 + math.exp((smoothing.min_samples_leaf - n) / smoothing.smoothing))
    elif smoothing == "auto":
        common = [rows for rows in levels.values() if len(rows) >= min_count]
        trust = n / (n + learned_smoothing(common + [pool] * bool(pool)))
    else:
        trust = n / (n + smoothing)
    return prior + trust * (mean(own) - prior)


def value(row, visible, smoothing="auto", min_count=0, parents=False):
    """What `row` gets from the rows that it may see."""
    visible = [r for r in visible if r.y is not None and not math.isnan(r.y) and r.w > 0]
    if not visible:
        return None
    prior = mean(visible)
    if parents:
        above = [r._replace(level=r.parent) for r in visible]
        prior = shrunk(row.parent, above, prior, smoothing, min_count)
    return shrunk(row.level, visible, prior, smoothing, min_count)
