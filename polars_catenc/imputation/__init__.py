"""Fills the missing values of categorical columns from clusters of similar rows."""

from polars_catenc.imputation.api import fit_imputer, impute
from polars_catenc.imputation.fitted import FittedImputer, load_imputer

__all__ = ["FittedImputer", "fit_imputer", "impute", "load_imputer"]
