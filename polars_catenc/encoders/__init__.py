"""One encoder a file. None of them knows about folds, joins or files."""

from polars_catenc.encoders.base import Encoder
from polars_catenc.encoders.bayesian import Bayesian
from polars_catenc.encoders.binary import Binary
from polars_catenc.encoders.binned import BinnedTarget, BinnedWOE
from polars_catenc.encoders.catboost import CatBoost
from polars_catenc.encoders.centred import Centred
from polars_catenc.encoders.contrasts import BackwardDifference, Helmert, Polynomial, Sum
from polars_catenc.encoders.count import Count, Frequency
from polars_catenc.encoders.glmm import GLMM
from polars_catenc.encoders.hash import Hash
from polars_catenc.encoders.james_stein import JamesStein
from polars_catenc.encoders.joint import Joint
from polars_catenc.encoders.leave_one_out import LeaveOneOut
from polars_catenc.encoders.m_estimate import MEstimate
from polars_catenc.encoders.one_hot import OneHot
from polars_catenc.encoders.ordinal import Ordinal
from polars_catenc.encoders.quantile import Quantile
from polars_catenc.encoders.recency import Recency
from polars_catenc.encoders.recent import Recent
from polars_catenc.encoders.registry import register
from polars_catenc.encoders.relative import Relative
from polars_catenc.encoders.spelling import Spelling
from polars_catenc.encoders.target import Sigmoid, Target
from polars_catenc.encoders.woe import WOE

__all__ = [
    "GLMM",
    "WOE",
    "BackwardDifference",
    "Bayesian",
    "Binary",
    "BinnedTarget",
    "BinnedWOE",
    "CatBoost",
    "Centred",
    "Count",
    "Encoder",
    "Frequency",
    "Hash",
    "Helmert",
    "JamesStein",
    "Joint",
    "LeaveOneOut",
    "MEstimate",
    "OneHot",
    "Ordinal",
    "Polynomial",
    "Quantile",
    "Recency",
    "Recent",
    "Relative",
    "Sigmoid",
    "Spelling",
    "Sum",
    "Target",
    "register",
]
