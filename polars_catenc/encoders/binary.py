from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polars_catenc.encoders.base import DType, LevelCoding
from polars_catenc.encoders.registry import register


@register
@dataclass(frozen=True, repr=False)
class Binary(LevelCoding):
    """Replace a column by the binary digits of each level's position, counted from 1.

    The highest digit comes first, and unseen levels get zeros. Unless an Enum or `levels` lists
    the levels, the call runs one query to find them.

    Examples
    --------
    >>> pl.DataFrame({"x": list("abc")}).catenc.binary_encode("x").rows()
    [(0, 1), (1, 0), (1, 1)]
    """

    def output_type(self, weighted: bool) -> DType:
        return pl.UInt8

    def labels(self, levels: Sequence[str]) -> Sequence[str]:
        return [str(digit) for digit in range(len(levels).bit_length())]

    def expand(self, code: pl.Expr, count: int) -> Sequence[pl.Expr]:
        number = (code + 1).fill_null(0)
        return [(number & (1 << bit)) != 0 for bit in reversed(range(count.bit_length()))]
