"""Tests any encoding function for a leak of the target."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from polars_catenc.errors import DataError, require_number
from polars_catenc.exploring import random_target
from polars_catenc.exploring.flips import goes_both_ways, is_one_sided, own_moves
from polars_catenc.exploring.future import Future
from polars_catenc.exploring.orders import reordered
from polars_catenc.exploring.runs import Runner
from polars_catenc.schemes import PointInTime
from polars_catenc.sources import Frame

_TESTS = {"random_target": "random target", "flips": "label flips", "future": "the future"}
_TABLE = {"column": pl.String, "leaks": pl.Boolean, **dict.fromkeys(_TESTS, pl.String)}
# A numeric target with more values than this is a quantity, and not a set of class codes.
_MOST_CODES = 20
_MOST_LINES = 20
# The user's own keys may have been drawn with this very seed.
_STREAM = 0xA0D17


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """What `audit` found. It prints as its verdict."""

    table: pl.DataFrame
    """For each output that reads the target or the future: `leaks`, and what each test found."""
    steady: bool
    """False if values move at random with a label, so that a small leak can hide among them."""

    @property
    def leaks(self) -> bool:
        return bool(self.table["leaks"].any())

    def __repr__(self) -> str:
        if self.table.is_empty():
            return (
                "No leak found, but no output depends on the target column. "
                "The audit cannot see labels that the function holds already."
            )
        leaking = self.table.filter("leaks").drop("leaks")
        verdict = f"Leak in {leaking.height} of" if self.leaks else "No leak found in"
        lines = [f"{verdict} {self.table.height} column{'s' * (self.table.height > 1)}."]
        for column, *found in leaking.head(_MOST_LINES).iter_rows():
            for test, text in zip(_TESTS.values(), found, strict=False):
                lines += [f"  {column}, {test}: {text}"] * (text is not None)
        if not (self.steady or self.leaks):
            lines.append(
                "Values move both ways with a row's label, as under stratified or unseeded folds, "
                "which can hide a small leak. Fixed folds give a sharper test."
            )
        return "\n".join(lines)


def audit(
    frame: Frame,
    encode: Callable[[Frame], pl.DataFrame | pl.LazyFrame],
    *,
    target: str,
    time: str | PointInTime | None = None,
    flips: int = 30,
    seed: int = 0,
) -> Audit:
    """Whether a function that encodes training rows lets a row's label into that row's values.

    The function gets `frame` with a random target, which its output must not predict, even when
    the rows are sorted by label or key. Then one label at a time is changed, which must not move
    that row's values. It is called up to `flips` + 40 times on all the rows, in memory, so give it
    a sample of large data.

    Parameters
    ----------
    encode
        Takes a frame of the kind given, and returns the same rows in the same order.
    time
        A time column. A row's values must then not depend on later rows, nor on the labels of its
        own time. For labels that arrive late, give a `PointInTime` with `delay` or `known_at`.
    flips
        How many labels to change.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": list("ab") * 50, "y": [0, 1, 1, 1] * 25})
    >>> frame.catenc.audit(lambda rows: rows.catenc.target_encode(target="y"), target="y")
    No leak found in 1 column.
    >>> frame.catenc.audit(lambda rows: rows.select(x=pl.mean("y").over("x")), target="y")
    Leak in 1 of 1 column.
      x, label flips: 30 rows' values moved with their own label, by up to 0.02
    """
    require_number("flips", flips, least=1, whole=True)
    require_number("seed", seed, least=0, whole=True)
    run, random = Runner(frame, encode, target), np.random.default_rng([seed, _STREAM])
    choices = _choices(run.labels, target)
    # A shuffle would fix the total of the labels, so that the others would give one away.
    labels = choices.gather(random.integers(len(choices), size=len(run.labels)))
    future = None if time is None else Future(run, time, choices)
    outputs, drawn = run(run.labels), run(labels)
    real = outputs.copy()
    for name in real.keys() & drawn.keys():
        if np.array_equal(real[name], drawn[name]):
            del real[name], drawn[name]

    keys = run.numbers(run.rows)
    found = random_target.findings(keys, labels, drawn, random)
    moves, upwards = own_moves(run, real, choices[[0, -1]], flips, random) if real else ({}, set())
    # A column that reads only the rows above takes their order for time, and is held to it.
    by_label = run.labels.is_sorted() or run.labels.is_sorted(descending=True)
    suspects = [name for name in drawn if not found[name] and (by_label or name in upwards)]
    # Given the time, there is no need to guess what the order of the rows means.
    sortable = {name: drawn[name] for name in suspects if future is None}
    runs = list(reordered(run, labels, sortable, by_label)) if sortable else []
    for order, values in runs:
        for name, text in random_target.findings(keys, labels, values, random, len(runs)).items():
            found[name] = found[name] or (text and f"{text} when rows are sorted by {order}")
    steady = not any(map(goes_both_ways, moves.values()))
    moved = {
        name: _moved(own)
        for name, own in moves.items()
        if (own if steady else is_one_sided(own, len(moves)))
    }
    foreseen = future.findings(outputs, real) if future else {}
    table = _table(chain(real, drawn, foreseen), found, moved, foreseen)
    return Audit(table if future else table.drop("future"), steady)


def _table(names: Iterable[str], *tests: Mapping[str, str | None]) -> pl.DataFrame:
    findings = {name: [test.get(name) for test in tests] for name in names}
    rows = [(name, any(texts), *texts) for name, texts in findings.items()]
    return pl.DataFrame(rows, _TABLE, orient="row")


def _choices(labels: pl.Series, target: str) -> pl.Series:
    """The labels to draw from, in order: all the classes, or a low and a high quantity."""
    present = labels.drop_nulls().drop_nans() if labels.dtype.is_float() else labels.drop_nulls()
    distinct = present.unique().sort()
    if len(distinct) < 2:
        raise DataError(f"The target {target!r} needs two different labels to be audited.")
    if labels.dtype.is_numeric() and len(distinct) > _MOST_CODES:
        return distinct[[len(distinct) // 10, -len(distinct) // 10]]
    return distinct


def _moved(moves: Sequence[float]) -> str:
    rows = "1 row's value" if len(moves) == 1 else f"{len(moves)} rows' values"
    return f"{rows} moved with their own label, by up to {max(map(abs, moves)):.2g}"
