"""Leak-free categorical encoders as Polars lazy plans. Importing this registers `.catenc`."""

# ruff: noqa: F403, F405
from polars_catenc import namespace
from polars_catenc.api import encode, fit, fit_encode, load
from polars_catenc.auto import Auto, Share
from polars_catenc.encoders import *
from polars_catenc.errors import CatencError, DataError, FormatError, SchemaError
from polars_catenc.fitted import FittedEncoder
from polars_catenc.keys import Grams, Items, Words
from polars_catenc.schemes import KFold, Ordered, PointInTime, Splits
from polars_catenc.shortcuts import *
lazy from polars_catenc.benchmarking import benchmark as benchmark
lazy from polars_catenc.binning import Binning as Binning
lazy from polars_catenc.binning import Bins as Bins
lazy from polars_catenc.binning import bin_levels as bin_levels
lazy from polars_catenc.binning import load_bins as load_bins
lazy from polars_catenc.binning import optimal_bins as optimal_bins
lazy from polars_catenc.exploring import audit as audit
lazy from polars_catenc.exploring import describe as describe
lazy from polars_catenc.exploring import plot_levels as plot_levels
lazy from polars_catenc.files import scan as scan
lazy from polars_catenc.imputation import FittedImputer as FittedImputer
lazy from polars_catenc.imputation import fit_imputer as fit_imputer
lazy from polars_catenc.imputation import impute as impute
lazy from polars_catenc.imputation import load_imputer as load_imputer

# These need NumPy and more.
lazy from . import cluster as cluster
lazy from . import estimators as estimators
lazy from . import synthetic as synthetic

__version__ = "0.1.0"

__all__ = [
    "GLMM",
    "WOE",
    "Auto",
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
    "Grams",
    "Hash",
    "Helmert",
    "Items",
    "JamesStein",
    "Joint",
    "KFold",
    "LeaveOneOut",
    "MEstimate",
    "OneHot",
    "Ordered",
    "Ordinal",
    "PointInTime",
    "Polynomial",
    "Quantile",
    "Recency",
    "Recent",
    "Relative",
    "SchemaError",
    "Share",
    "Sigmoid",
    "Spelling",
    "Splits",
    "Sum",
    "Target",
    "Words",
    "auto_encode",
    "bayesian_encode",
    "binary_encode",
    "binned_target_encode",
    "binned_woe_encode",
    "catboost_encode",
    "contrast_encode",
    "count_encode",
    "encode",
    "fit",
    "fit_encode",
    "frequency_encode",
    "glmm_encode",
    "hash_encode",
    "james_stein_encode",
    "leave_one_out_encode",
    "load",
    "m_estimate_encode",
    "one_hot_encode",
    "ordinal_encode",
    "quantile_encode",
    "recency_encode",
    "register",
    "spelling_encode",
    "target_encode",
    "woe_encode",
]
