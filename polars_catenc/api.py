"""The typed entry points, to which the `.catenc` namespace delegates."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from polars_catenc import engine, storage
from polars_catenc.encoders.base import Encoder, Linear
from polars_catenc.fitted import FittedEncoder
from polars_catenc.fitted.saving import unpack
from polars_catenc.schemes import Folds
from polars_catenc.sources import AnyFrame, Frame
lazy from polars_catenc.binning.binning import unpack as unpack_bins
lazy from polars_catenc.imputation.fitted import unpack as unpack_imputer

type Targets = str | pl.Expr | Sequence[str | pl.Expr] | None


def encode(
    frame: Frame,
    encoders: Encoder | Iterable[Encoder],
    *,
    target: Targets = None,
    folds: Folds = ...,
    seed: int = 0,
    weight: str | pl.Expr | None = None,
    positive: Any = None,
    classes: Sequence[Any] | None = None,
    fit_on: AnyFrame | None = None,
) -> Frame:
    """Encode training rows out of fold, or new rows from the statistics of `fit_on`.

    A LazyFrame gives one native plan and nothing runs, except for one query that finds the
    classes of a text target or the levels of a coding, where no Enum or argument lists them.
    `Auto` and scikit-learn's splitters read the rows at the call too.

    Parameters
    ----------
    target
        A column, an expression or a list of them. A number or Boolean gives its mean, and text one
        column for each class, or just for the last of two. Null and NaN labels are left out.
    folds
        A number of folds, the name of a column of fold ids, a `KFold`, `Ordered` or
        `PointInTime`, a scikit-learn splitter or its splits, or None for the classic form, which
        leaks. By default `KFold(5)`, and `Ordered()` for CatBoost.
    seed
        Fixes the folds, permutations and draws, on any machine.
    weight
        A column or an expression of row weights.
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
    if isinstance(fit_on, FittedEncoder):
        raise TypeError("fit_on takes the training rows. For a fitted encoder, call its transform.")
    training = frame if fit_on is None else fit_on
    past, options = engine.arguments(training, target, folds, seed, weight, positive, classes)
    request = engine.resolve(past, encoders, options, serving=fit_on is not None)
    if fit_on is None:
        return past.like(frame, engine.encode(past, request, now=past.eager))
    source = past.alongside(frame, fit_on)
    has_terms = any(isinstance(encoder, Linear) for encoder in request.encoders.values())
    if has_terms or (source.eager and not request.in_time):
        return source.like(frame, engine.transform(engine.fit(past, request), source))
    return source.like(frame, engine.encode_new(source, past, request))


def fit_encode(
    frame: Frame,
    encoders: Encoder | Iterable[Encoder],
    *,
    target: Targets = None,
    folds: Folds = ...,
    seed: int = 0,
    weight: str | pl.Expr | None = None,
    positive: Any = None,
    classes: Sequence[Any] | None = None,
) -> tuple[Frame, FittedEncoder]:
    """The out-of-fold rows to train a model on, and the encoder for new rows.

    The statistics are computed now, and lazy rows look them up when collected. They raise an
    error if a file has changed by then. A query that might not give the same rows again is
    evaluated now, into a temporary file if it reads large ones. The arguments are `encode`'s.
    """
    source, options = engine.arguments(frame, target, folds, seed, weight, positive, classes)
    rows, state = engine.fit_encode(source, engine.resolve(source, encoders, options))
    return source.like(frame, rows), FittedEncoder(state)


def fit(
    frame: AnyFrame,
    encoders: Encoder | Iterable[Encoder],
    *,
    target: Targets = None,
    folds: Folds = ...,
    seed: int = 0,
    weight: str | pl.Expr | None = None,
    positive: Any = None,
    classes: Sequence[Any] | None = None,
) -> FittedEncoder:
    """The encoder for new rows alone, computed now. To train a model too, use `fit_encode`.

    The arguments are those of `encode`. Of `folds`, only `PointInTime` matters.
    """
    source, options = engine.arguments(frame, target, folds, seed, weight, positive, classes)
    fitted = FittedEncoder(
        engine.fit(source, engine.resolve(source, encoders, options, serving=True))
    )
    fitted.output_columns(source.passed)
    return fitted


def load(path: storage.PathOrFile, *, storage_options: storage.StorageOptions = None) -> Any:
    """Open a saved `FittedEncoder`, `Binning` or `FittedImputer`. Nothing is unpickled or run.

    `path` may be a binary file object, or a URL such as `s3://bucket/key`, for which
    `storage_options` are those of Polars.
    """
    kinds: dict[str, storage.Unpack[Any]] = {
        "encoder": lambda *saved: FittedEncoder(*unpack(*saved)),
        "bins": lambda *saved: unpack_bins(*saved),
        "imputer": lambda *saved: unpack_imputer(*saved),
    }
    return storage.read(path, kinds, storage_options)
