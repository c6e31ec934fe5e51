from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from polars_catenc.encoders.base import DType, Formula, Named
from polars_catenc.encoders.registry import register
from polars_catenc.statistics import Moments


@register
@dataclass(frozen=True, repr=False)
class Count(Formula):
    """Replace each level by its number of rows, or their total weight. Unseen levels get 0.

    Under `PointInTime` only earlier rows count. Other schemes are ignored.

    Examples
    --------
    >>> pl.DataFrame({"x": list("aba")}).catenc.count_encode("x")["x"].to_list()
    [2, 1, 2]
    """

    supervised: ClassVar[bool] = False

    def prior(self, overall: Moments, learned: Named) -> Named:
        return {"": pl.lit(0.0)}

    def encode(self, level: Moments, prior: Named, learned: Named) -> Named:
        return {"": level.weight}

    def output_type(self, weighted: bool) -> DType:
        return pl.Float64 if weighted else pl.Int64


@register
@dataclass(frozen=True, repr=False)
class Frequency(Formula):
    """Replace each level by its share of the rows, or of their weight. Unseen levels get 0.

    Under `PointInTime` only earlier rows count. Other schemes are ignored.

    Examples
    --------
    >>> pl.DataFrame({"x": list("abaa")}).catenc.frequency_encode("x")["x"].to_list()
    [0.75, 0.25, 0.75, 0.75]
    """

    supervised: ClassVar[bool] = False

    def learn(self, overall: Moments, summary: Named) -> Named:
        return {"weight": overall.weight}

    def prior(self, overall: Moments, learned: Named) -> Named:
        return {"": pl.lit(0.0)}

    def encode(self, level: Moments, prior: Named, learned: Named) -> Named:
        return {"": level.weight / learned["weight"]}
