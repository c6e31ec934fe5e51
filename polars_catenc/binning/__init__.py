"""Merges the levels of a column that a test against the full model cannot tell apart."""

from polars_catenc.binning.api import bin_levels, optimal_bins
from polars_catenc.binning.binning import Binning, load_bins
from polars_catenc.binning.bins import Bins

__all__ = ["Binning", "Bins", "bin_levels", "load_bins", "optimal_bins"]
