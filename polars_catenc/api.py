"""The typed entry points, to which the `.catenc` namespace delegates."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from polars_catenc.encoders.base import Encoder
from polars_catenc.fitted import fitting
from polars_catenc.fitted.encoder import FittedEncoder
from polars_catenc.plan.build import Builder
from polars_catenc.plan.request import Folds, Options, Targets, resolve
from polars_catenc.plan.source import Frame, Source
from polars_catenc.plan.training import Training
from polars_catenc.schemes import PointInTime


def encode(
    frame: Frame,
    encoders: Encoder | Iterable[Encoder],
    *,
    target: Targets = None,
    folds: Folds = ...,
    seed: int = 0,
    weight: str | None = None,
    positive: Any = None,
    classes: Sequence[Any] | None = None,
    fit_on: pl.DataFrame | pl.LazyFrame | None = None,
) -> Frame:
    """Encode training rows out of fold, or new rows from the statistics of `fit_on`.

    A LazyFrame gives one native plan and nothing runs, except for one query that finds the
    classes of a text target or the levels of a coding, where no Enum or argument lists them.

    Parameters
    ----------
    target
        A column or a list of them. A number or Boolean gives its mean, and text one column for
        each class, or just for the last if there are two. Null and NaN labels are left out.
    folds
        A number of folds, the name of a column of fold ids, a `KFold`, `Ordered` or
        `PointInTime`, or None for the classic form, which leaks. By default `KFold(5)`, and
        `Ordered()` for CatBoost.
    seed
        Fixes the folds, permutations and draws, on any machine.
    weight
        A column of row weights.
    positive
        The label that counts as 1. All others count as 0.
    classes
        All the labels of a multiclass target, which may be integers.
    fit_on
        The training rows, if these are new ones. They then need no target.

    Examples
    --------
    >>> frame = pl.LazyFrame({"shop": list("aabb"), "y": [1, 0, 1, 1], "fold": [0, 1, 0, 1]})
    >>> encoders = [catenc.Target(smoothing=0), catenc.Count(suffix="_n")]
    >>> catenc.encode(frame, encoders, target="y", folds="fold").collect()
    shape: (4, 4)
    ┌──────┬─────┬──────┬────────┐
    │ shop ┆ y   ┆ fold ┆ shop_n │
    │ ---  ┆ --- ┆ ---  ┆ ---    │
    │ f64  ┆ i64 ┆ i64  ┆ i64    │
    ╞══════╪═════╪══════╪════════╡
    │ 0.0  ┆ 1   ┆ 0    ┆ 2      │
    │ 1.0  ┆ 0   ┆ 1    ┆ 2      │
    │ 1.0  ┆ 1   ┆ 0    ┆ 2      │
    │ 1.0  ┆ 1   ┆ 1    ┆ 2      │
    └──────┴─────┴──────┴────────┘
    """
    options, source = Options(target, folds, seed, weight, positive, classes), Source(frame)
    if fit_on is None:
        return source.like(
            frame, Builder(Training(source, resolve(source, encoders, options))).plan()
        )
    if isinstance(fit_on, FittedEncoder):
        raise TypeError("fit_on takes the training rows. For a fitted encoder, call its transform.")
    past = source if fit_on is frame else Source(fit_on)
    request = resolve(past, encoders, options, serving=True)
    if isinstance(frame, pl.DataFrame) and not isinstance(folds, PointInTime):
        return fitting.fit(past, request).transform(frame)
    return source.like(frame, Builder(Training(past, request), new=source).plan())


def fit_encode(
    frame: Frame,
    encoders: Encoder | Iterable[Encoder],
    *,
    target: Targets = None,
    folds: Folds = ...,
    seed: int = 0,
    weight: str | None = None,
    positive: Any = None,
    classes: Sequence[Any] | None = None,
) -> tuple[Frame, FittedEncoder]:
    """The out-of-fold rows to train a model on, and the encoder for new rows.

    The statistics are computed now, and lazy rows look them up when collected. They raise an
    error if a file has changed by then. A query that might not give the same rows again is
    evaluated now, into a temporary file if it reads large ones. The arguments are `encode`'s.
    """
    options, source = Options(target, folds, seed, weight, positive, classes), Source(frame)
    rows, fitted = fitting.fit_encode(source, resolve(source, encoders, options))
    return source.like(frame, rows), fitted


def fit(
    frame: pl.DataFrame | pl.LazyFrame,
    encoders: Encoder | Iterable[Encoder],
    *,
    target: Targets = None,
    folds: Folds = ...,
    seed: int = 0,
    weight: str | None = None,
    positive: Any = None,
    classes: Sequence[Any] | None = None,
) -> FittedEncoder:
    """The encoder for new rows alone, computed now. To train a model too, use `fit_encode`.

    The arguments are those of `encode`. Of `folds`, only a half-life changes the values: the
    weights then decay to the last time in `frame`.
    """
    options, source = Options(target, folds, seed, weight, positive, classes), Source(frame)
    return fitting.fit(source, resolve(source, encoders, options, serving=True))
