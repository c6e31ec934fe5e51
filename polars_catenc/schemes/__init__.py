"""Which rows' statistics a row may see. No scheme knows a formula."""

from polars_catenc.schemes.base import Partition, Scheme, Timeline
from polars_catenc.schemes.folds import FoldColumn, InSample, KFold
from polars_catenc.schemes.ordered import Classic, Ordered
from polars_catenc.schemes.point_in_time import PointInTime

__all__ = [
    "Classic",
    "FoldColumn",
    "InSample",
    "KFold",
    "Ordered",
    "Partition",
    "PointInTime",
    "Scheme",
    "Timeline",
]
