from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from polars_catenc.encoders.base import Formula, Named
from polars_catenc.encoders.registry import register
from polars_catenc.errors import CatencError
from polars_catenc.schemes import Scheme, Timeline
from polars_catenc.statistics import Age, Moments, Statistic


@register
@dataclass(frozen=True, repr=False)
class Recency(Formula):
    """Replace each level by the time since its last earlier row, or null if it has none.

    It needs `folds=PointInTime(...)`. The unit is seconds, or that of a numeric time.

    Examples
    --------
    >>> frame = pl.DataFrame({"card": list("abaa"), "t": [0, 1, 5, 7]})
    >>> frame.catenc.encode(catenc.Recency(), folds=catenc.PointInTime("t"))["card"].to_list()
    [None, None, 5.0, 2.0]
    """

    supervised: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_count is not None:
            raise CatencError("Recency cannot pool rare levels. Leave min_count out.")

    @property
    def needs(self) -> tuple[Statistic, ...]:
        return (Age(),)

    def scheme(self, folds: Scheme | None) -> Scheme:
        if not (isinstance(folds, Timeline) and folds.in_time):
            raise CatencError("Recency needs a time. Name it with folds=PointInTime(...).")
        return folds.undecayed

    def prior(self, overall: Moments, learned: Named) -> Named:
        return {"": pl.lit(None, pl.Float64)}

    def encode(self, level: Moments, prior: Named, learned: Named) -> Named:
        return {"": level[Age()]}
