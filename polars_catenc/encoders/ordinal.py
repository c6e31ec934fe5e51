from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from polars_catenc.encoders.base import DType, LevelCoding


@dataclass(frozen=True, repr=False)
class Ordinal(LevelCoding):
    """Replace each level by its position in order, from 0. Unseen levels get null.

    Examples
    --------
    >>> pl.DataFrame({"x": ["b", None, "a"]}).catenc.ordinal_encode("x")["x"].to_list()
    [1, 2, 0]
    """

    default_dtype: ClassVar[DType] = pl.Int32

    def labels(self, levels: Sequence[str]) -> Sequence[str]:
        return [""]

    def expand(self, code: pl.Expr, count: int) -> Sequence[pl.Expr]:
        return [code]
