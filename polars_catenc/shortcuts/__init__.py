"""Each encoder as one typed function, which is also a method of `.catenc`."""

from typing import Literal, Unpack

from polars_catenc import encoders as e
from polars_catenc.auto import Auto
from polars_catenc.encoders.contrasts import Contrast
from polars_catenc.encoders.registry import find_encoder
from polars_catenc.errors import require_choice
from polars_catenc.keys import Columns
from polars_catenc.shortcuts import options as o
from polars_catenc.shortcuts.signatures import encode_with, shortcut
from polars_catenc.sources import Frame

__all__ = [
    "auto_encode",
    "bayesian_encode",
    "binary_encode",
    "binned_target_encode",
    "binned_woe_encode",
    "catboost_encode",
    "contrast_encode",
    "count_encode",
    "frequency_encode",
    "glmm_encode",
    "hash_encode",
    "james_stein_encode",
    "leave_one_out_encode",
    "m_estimate_encode",
    "one_hot_encode",
    "ordinal_encode",
    "quantile_encode",
    "recency_encode",
    "spelling_encode",
    "target_encode",
    "woe_encode",
]

Coding = Literal["sum", "helmert", "backward_difference", "polynomial"]


@shortcut(e.Target)
def target_encode(
    frame: Frame, columns: Columns = None, **options: Unpack[o.TargetOptions]
) -> Frame:
    return encode_with(frame, e.Target, columns, options)


@shortcut(e.MEstimate)
def m_estimate_encode(
    frame: Frame, columns: Columns = None, **options: Unpack[o.MEstimateOptions]
) -> Frame:
    return encode_with(frame, e.MEstimate, columns, options)


@shortcut(e.JamesStein)
def james_stein_encode(
    frame: Frame, columns: Columns = None, **options: Unpack[o.JamesSteinOptions]
) -> Frame:
    return encode_with(frame, e.JamesStein, columns, options)


@shortcut(e.WOE)
def woe_encode(frame: Frame, columns: Columns = None, **options: Unpack[o.WOEOptions]) -> Frame:
    return encode_with(frame, e.WOE, columns, options)


@shortcut(e.CatBoost)
def catboost_encode(
    frame: Frame, columns: Columns = None, **options: Unpack[o.CatBoostOptions]
) -> Frame:
    return encode_with(frame, e.CatBoost, columns, options)


@shortcut(e.LeaveOneOut)
def leave_one_out_encode(
    frame: Frame, columns: Columns = None, **options: Unpack[o.Shrunk]
) -> Frame:
    return encode_with(frame, e.LeaveOneOut, columns, options)


@shortcut(e.GLMM)
def glmm_encode(frame: Frame, columns: Columns = None, **options: Unpack[o.GLMMOptions]) -> Frame:
    return encode_with(frame, e.GLMM, columns, options)


@shortcut(e.Quantile)
def quantile_encode(
    frame: Frame, columns: Columns = None, **options: Unpack[o.QuantileOptions]
) -> Frame:
    return encode_with(frame, e.Quantile, columns, options)


@shortcut(e.Bayesian)
def bayesian_encode(
    frame: Frame, columns: Columns = None, **options: Unpack[o.BayesianOptions]
) -> Frame:
    return encode_with(frame, e.Bayesian, columns, options)


@shortcut(e.BinnedWOE)
def binned_woe_encode(
    frame: Frame, columns: Columns = None, **options: Unpack[o.BinnedWOEOptions]
) -> Frame:
    return encode_with(frame, e.BinnedWOE, columns, options)


@shortcut(e.BinnedTarget)
def binned_target_encode(
    frame: Frame, columns: Columns = None, **options: Unpack[o.Binned]
) -> Frame:
    return encode_with(frame, e.BinnedTarget, columns, options)


@shortcut(Auto)
def auto_encode(frame: Frame, columns: Columns = None, **options: Unpack[o.AutoOptions]) -> Frame:
    return encode_with(frame, Auto, columns, options)


@shortcut(e.Count)
def count_encode(frame: Frame, columns: Columns = None, **options: Unpack[o.Counted]) -> Frame:
    return encode_with(frame, e.Count, columns, options)


@shortcut(e.Frequency)
def frequency_encode(frame: Frame, columns: Columns = None, **options: Unpack[o.Counted]) -> Frame:
    return encode_with(frame, e.Frequency, columns, options)


@shortcut(e.Recency)
def recency_encode(frame: Frame, columns: Columns = None, **options: Unpack[o.Timed]) -> Frame:
    return encode_with(frame, e.Recency, columns, options)


@shortcut(e.Spelling)
def spelling_encode(
    frame: Frame, columns: Columns = None, **options: Unpack[o.SpellingOptions]
) -> Frame:
    return encode_with(frame, e.Spelling, columns, options)


@shortcut(e.Ordinal)
def ordinal_encode(
    frame: Frame, columns: Columns = None, **options: Unpack[o.OrdinalOptions]
) -> Frame:
    return encode_with(frame, e.Ordinal, columns, options)


@shortcut(e.OneHot)
def one_hot_encode(
    frame: Frame, columns: Columns = None, **options: Unpack[o.OneHotOptions]
) -> Frame:
    return encode_with(frame, e.OneHot, columns, options)


@shortcut(e.Binary)
def binary_encode(frame: Frame, columns: Columns = None, **options: Unpack[o.Coded]) -> Frame:
    return encode_with(frame, e.Binary, columns, options)


@shortcut(e.Hash)
def hash_encode(frame: Frame, columns: Columns = None, **options: Unpack[o.HashOptions]) -> Frame:
    return encode_with(frame, e.Hash, columns, options)


@shortcut(Contrast)
def contrast_encode(
    frame: Frame, columns: Columns = None, *, coding: Coding = "sum", **options: Unpack[o.Coded]
) -> Frame:
    """
    Parameters
    ----------
    coding
        "sum", "helmert", "backward_difference" or "polynomial".
    """
    require_choice("coding", coding, Coding)
    return encode_with(frame, find_encoder(coding), columns, options)
