"""Leak-free categorical encoders as Polars lazy plans. Importing this registers `.catenc`."""

from importlib import import_module
from typing import TYPE_CHECKING

from polars_catenc import namespace as namespace
from polars_catenc.api import encode, fit, fit_encode
from polars_catenc.auto import Share as Share  # a saved Auto may hold it
from polars_catenc.encoders import (
    GLMM,
    WOE,
    BackwardDifference,
    Bayesian,
    Binary,
    BinnedTarget,
    BinnedWOE,
    CatBoost,
    Centred,
    Count,
    Frequency,
    Hash,
    Helmert,
    JamesStein,
    LeaveOneOut,
    MEstimate,
    OneHot,
    Ordinal,
    Polynomial,
    Quantile,
    Sigmoid,
    Sum,
    Target,
)
from polars_catenc.encoders.base import Encoder
from polars_catenc.errors import CatencError, DataError, FormatError, SchemaError
from polars_catenc.fitted.encoder import FittedEncoder, load
from polars_catenc.schemes import KFold, Ordered, PointInTime

if TYPE_CHECKING:
    from polars_catenc import cluster as cluster
    from polars_catenc import estimators as estimators
    from polars_catenc import synthetic as synthetic
    from polars_catenc.auto import Auto as Auto
    from polars_catenc.benchmarking import benchmark as benchmark
    from polars_catenc.binning import Binning as Binning
    from polars_catenc.binning import Bins as Bins
    from polars_catenc.binning import bin_levels as bin_levels
    from polars_catenc.binning import load_bins as load_bins
    from polars_catenc.binning import optimal_bins as optimal_bins
    from polars_catenc.exploring import audit as audit
    from polars_catenc.exploring import describe as describe
    from polars_catenc.exploring import plot_levels as plot_levels
    from polars_catenc.files import scan as scan
    from polars_catenc.imputation import FittedImputer as FittedImputer
    from polars_catenc.imputation import fit_imputer as fit_imputer
    from polars_catenc.imputation import impute as impute
    from polars_catenc.imputation import load_imputer as load_imputer

__version__ = "0.1.0"

__all__ = [
    "GLMM",
    "WOE",
    "BackwardDifference",
    "Bayesian",
    "Binary",
    "BinnedTarget",
    "BinnedWOE",
    "CatBoost",
    "CatencError",
    "Centred",
    "Count",
    "DataError",
    "Encoder",
    "FittedEncoder",
    "FormatError",
    "Frequency",
    "Hash",
    "Helmert",
    "JamesStein",
    "KFold",
    "LeaveOneOut",
    "MEstimate",
    "OneHot",
    "Ordered",
    "Ordinal",
    "PointInTime",
    "Polynomial",
    "Quantile",
    "SchemaError",
    "Sigmoid",
    "Sum",
    "Target",
    "encode",
    "fit",
    "fit_encode",
    "load",
]

# These need NumPy and more, so they load on first use.
_SUBMODULES = ("cluster", "estimators", "synthetic")
_MODULES = {
    "Auto": "auto",
    "Binning": "binning",
    "Bins": "binning",
    "FittedImputer": "imputation",
    "fit_imputer": "imputation",
    "load_bins": "binning",
    "load_imputer": "imputation",
    "audit": "exploring",
    "benchmark": "benchmarking",
    "bin_levels": "binning",
    "describe": "exploring",
    "impute": "imputation",
    "optimal_bins": "binning",
    "plot_levels": "exploring",
    "scan": "files",
}


def __dir__() -> list[str]:
    return [*__all__, *_MODULES, *_SUBMODULES]


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
