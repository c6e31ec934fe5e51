"""The options that each shortcut honours, for editors and type checkers."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

import polars as pl

from polars_catenc.api import Targets
from polars_catenc.auto.encoder import Extra
from polars_catenc.encoders.base import DType, Levels, Missing, Per, Reduction, Unseen
from polars_catenc.encoders.bayesian import Dist
from polars_catenc.encoders.glmm import Family
from polars_catenc.encoders.james_stein import Model
from polars_catenc.encoders.target import Sigmoid, Stat
from polars_catenc.keys import Columns, Cut
from polars_catenc.partitions.order import Codes, Monotonic
from polars_catenc.partitions.rule import Select, Test
from polars_catenc.schemes import Folds
from polars_catenc.sources import AnyFrame


class Common(TypedDict, total=False):
    fit_on: AnyFrame | None
    max_unique: int | None
    cut: Cut
    clean_text: bool
    missing: Missing
    suffix: str | None
    dtype: DType | None


class Counted(Common, total=False):
    reduce: Reduction | Sequence[Reduction]
    unseen: Unseen
    min_count: float | None
    folds: Folds
    weight: str | pl.Expr | None


class SpellingOptions(Common, total=False):
    n_components: int


class Timed(Common, total=False):
    reduce: Reduction | Sequence[Reduction]
    unseen: Unseen
    folds: Folds


class Labelled(Common, total=False):
    target: Targets
    seed: int
    max_columns: int


class Supervised(Counted, Labelled, total=False):
    positive: Any
    classes: Sequence[Any] | None


class Shrunk(Supervised, total=False):
    parents: Mapping[str, str | Sequence[str]] | None


class TargetOptions(Shrunk, total=False):
    smoothing: Literal["auto"] | float | Sigmoid
    stats: Sequence[Stat]


class MEstimateOptions(Shrunk, total=False):
    m: float


class JamesSteinOptions(Shrunk, total=False):
    model: Model


class CatBoostOptions(Shrunk, total=False):
    a: float


class WOEOptions(Supervised, total=False):
    regularization: float


class GLMMOptions(Supervised, total=False):
    family: Family


class QuantileOptions(Labelled, total=False):
    unseen: Unseen
    folds: Folds
    quantile: float | Sequence[float]
    m: float


class BayesianOptions(Supervised, total=False):
    dist: Dist | None
    m: float
    sample: bool
    per: Per


class Binned(Supervised, total=False):
    select: Select
    alpha: float
    test: Test
    max_bins: int
    min_bin_size: float
    ordered: bool | Columns
    monotonic: Monotonic
    special: Codes
    levels: Mapping[str, Sequence[str]] | None


class BinnedWOEOptions(Binned, total=False):
    regularization: float


class AutoOptions(Supervised, total=False):
    budget: int
    max_interactions: int
    sample: int
    without: Extra | Sequence[Extra]
    others: Sequence[str] | None


class Numbered(Common, total=False):
    unseen: Unseen
    min_count: float | None
    levels: Levels


class OrdinalOptions(Numbered, total=False):
    unseen_code: int | None


class Coded(Numbered, total=False):
    max_columns: int


class OneHotOptions(Coded, total=False):
    max_levels: int | None
    drop_first: bool


class HashOptions(Common, total=False):
    n_components: int
    max_columns: int
