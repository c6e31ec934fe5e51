"""The encoder of the bayte package."""

from collections.abc import Sequence
from typing import Any, Literal

import polars as pl

from polars_catenc.encoders import Bayesian
from polars_catenc.encoders.base import Per
from polars_catenc.encoders.bayesian import Dist
from polars_catenc.errors import DataError, require_choice
from polars_catenc.estimators.encoding import EncodingTransformer
from polars_catenc.estimators.folding import Job, read_folds
from polars_catenc.estimators.labels import TargetType, distinct_labels, numbered_classes
from polars_catenc.estimators.rows import Rows
from polars_catenc.keys import TEXT
from polars_catenc.schemes import Scheme

HandleUnknown = Literal["ignore", "error"]


class BayesianTargetEncoder(EncodingTransformer):
    """Replace every column by the posterior of its levels' mean target: the mean, or a draw.

    Parameters
    ----------
    dist
        The likelihood: "bernoulli", "multinomial", "normal", "exponential", "gamma" or
        "invgamma". By default "bernoulli" for 0 and 1, Booleans or two text labels, "multinomial"
        for more classes, and else "normal".
    sample
        Give a seeded draw instead of the mean, in `transform` too.
    handle_unknown
        Whether `transform` gives an unseen level the prior ("ignore") or raises an "error".
    m, per
        As in `Bayesian`: the rows that the prior is worth, and a draw for each "level" or "row".
    folds, seed, target_type
        As in `CatEncoder`. With `folds=None`, `fit_transform` leaks as bayte's does.

    Examples
    --------
    >>> encoder = BayesianTargetEncoder("bernoulli").fit([["a"], ["a"], ["a"], ["b"]], [1, 0, 0, 1])
    >>> encoder.transform([["a"], ["b"], ["unseen"]]).tolist()
    [[0.375], [0.75], [0.5]]
    """

    def __init__(
        self,
        dist: Dist | None = None,
        sample: bool = False,
        *,
        handle_unknown: HandleUnknown = "ignore",
        m: float = 1.0,
        per: Per = "level",
        folds: Any = 5,
        seed: int = 0,
        target_type: TargetType = "auto",
    ) -> None:
        self.dist = dist
        self.sample = sample
        self.handle_unknown = handle_unknown
        self.m = m
        self.per = per
        self.folds = folds
        self.seed = seed
        self.target_type = target_type

    @property
    def _splitters(self) -> Sequence[Any]:
        return [self.folds]

    def _folds(self, rows: Rows) -> Scheme | None:
        return read_folds(self.folds, rows)

    def _job(self, rows: Rows, features: list[str], categorical: list[str]) -> Job:
        return bayesian_job(self, features, rows.y)


def bayesian_job(
    options: BayesianTargetEncoder,
    columns: Sequence[str],
    y: pl.Series,
    formula: type[Bayesian] = Bayesian,
) -> Job:
    require_choice("handle_unknown", options.handle_unknown, HandleUnknown)
    dist, classes = options.dist, None
    numbered = dist == "bernoulli" and numbered_classes(y, options.target_type)
    if y.dtype in TEXT or dist == "multinomial" or numbered:
        classes = distinct_labels(y)
        if dist == "bernoulli" and len(classes) > 2:
            raise DataError(
                f"dist='bernoulli' needs two classes, but y has {len(classes):,}. "
                "Choose dist='multinomial'."
            )
        if y.dtype.is_float() and (y != y.round()).any():
            raise DataError("dist='multinomial' needs classes, but y has fractions.")
    elif dist is None and y.dtype.is_numeric() and ((y == 0) | (y == 1)).all():
        dist = "bernoulli"
    encoder = formula(
        list(columns),
        dist=dist,
        m=options.m,
        sample=options.sample,
        per=options.per,
        unseen="error" if options.handle_unknown == "error" else "prior",
    )
    return Job([encoder], options.seed, classes=classes)
