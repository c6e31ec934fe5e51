"""Changing a row's label must not change that row's value."""

from collections.abc import Sequence
from math import comb

import numpy as np
import polars as pl

from polars_catenc.exploring.random_target import FALSE_ALARM
from polars_catenc.exploring.runs import Outputs, Runner
from polars_catenc.matrices import Floats

_ROUNDING = 1e-12
# A standard deviation of zero is the square root of a rounding error.
_ROOT_OF_ROUNDING = 1e-7


def own_moves(
    run: Runner,
    before: Outputs,
    extremes: pl.Series,
    flips: int,
    random: np.random.Generator,
) -> tuple[dict[str, list[float]], set[str]]:
    """For each column, how far a row's own value moved, with its label (+) or against it (-).

    Also the columns in which a label moved a row above its own.

    One label at a time goes to the higher of the `extremes`, or from there to the lower. The
    next row is the one that most flips have moved: a prior from all rows may reach only a few,
    such as those of unseen levels, but it reaches them every time.
    """
    labels, numeric = run.labels, run.labels.dtype.is_numeric()
    is_high = (labels >= extremes[1] if numeric else labels == extremes[1]).fill_null(False)
    tolerances = {name: rounding(values, extremes) for name, values in before.items()}
    times_moved = {name: np.zeros(len(labels), np.int32) for name in before}
    untried = labels.is_not_null().to_numpy(writable=True)
    moves: dict[str, list[float]] = {name: [] for name in before}
    upwards: set[str] = set()
    for _ in range(min(flips, int(untried.sum()))):
        suspicion = np.maximum.reduce(list(times_moved.values())) + 1 + random.random(len(labels))
        row = int((suspicion * untried).argmax())
        untried[row], falls = False, is_high[row]
        after = run(labels.clone().scatter(row, extremes.slice(0 if falls else 1, 1)))
        # An encoder that chooses its features may not give the same ones again.
        for name in before.keys() & after.keys():
            change: Floats = after[name] - before[name]
            moved = np.abs(change) > tolerances[name]
            times_moved[name] += moved
            if moved[:row].any():
                upwards.add(name)
            if moved[row]:
                moves[name].append(float(-change[row] if falls else change[row]))
    return moves, upwards


def rounding(values: Floats, labels: pl.Series) -> float:
    """How far rounding alone may move values that are made from these sorted labels."""
    size = float(np.abs(values).max())
    span = float(labels[-1]) - float(labels[0]) if labels.dtype.is_numeric() else 1.0
    return max(_ROUNDING * max(size, span), _ROOT_OF_ROUNDING * min(size, span))


def goes_both_ways(moves: Sequence[float]) -> bool:
    return min(moves, default=0.0) < 0 < max(moves, default=0.0)


def is_one_sided(moves: Sequence[float], columns: int) -> bool:
    """The sign test: whether chance alone would not send so many moves the same way."""
    fewer = min(sum(move > 0 for move in moves), sum(move < 0 for move in moves))
    chance = 2 * sum(comb(len(moves), k) for k in range(fewer + 1)) / (1 << len(moves))
    return chance < FALSE_ALARM / columns
