"""Which rows' statistics a row may see. No scheme knows a formula."""

from collections.abc import Iterable
from types import EllipsisType
from typing import Any, Protocol

from polars_catenc.errors import CatencError
from polars_catenc.schemes.base import Partition, Rows, Scheme, Timeline
from polars_catenc.schemes.folds import FoldColumn, KFold
from polars_catenc.schemes.ordered import Classic, Ordered
from polars_catenc.schemes.point_in_time import PointInTime
from polars_catenc.schemes.splits import Splits


class Splitter(Protocol):
    def split(self, X: Any, y: Any) -> Iterable[Any]: ...


type Folds = int | str | Scheme | Splitter | Iterable[Any] | EllipsisType | None


def as_scheme(folds: Any) -> Scheme | None:
    """The scheme that `folds=` stands for. None leaves the choice to each encoder."""
    if folds is ... or folds is None:
        return None if folds is ... else Scheme()
    if isinstance(folds, Scheme | str):
        return FoldColumn(folds) if isinstance(folds, str) else folds
    if hasattr(folds, "__index__") and not getattr(folds, "ndim", 0):
        return KFold(folds)
    splits = hasattr(folds, "split") or isinstance(folds, Iterable)
    if splits and not (hasattr(folds, "dtype") or isinstance(folds, type)):
        return Splits(folds)
    raise CatencError(
        "folds must be a number, the name of a column of fold ids, a scheme such as KFold, a "
        f"scikit-learn splitter, a list of splits, or None, not {folds!r}."
    )
