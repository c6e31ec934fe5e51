from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polars_catenc.encoders.base import DType, LevelCoding
from polars_catenc.encoders.registry import register


@register
@dataclass(frozen=True, repr=False)
class Ordinal(LevelCoding):
    """Replace each level by its position in order, from 0. Unseen levels get null.

    Examples
    --------
    >>> pl.DataFrame({"x": ["b", None, "a"]}).catenc.ordinal_encode("x")["x"].to_list()
    [1, 2, 0]
    """

    one_column = True

    def output_type(self, weighted: bool) -> DType:
        return pl.Int32

    def labels(self, levels: Sequence[str]) -> Sequence[str]:
        return [""]

    def expand(self, code: pl.Expr, count: int) -> Sequence[pl.Expr]:
        return [code]
