from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polars_catenc.encoders.base import DType, LevelCoding
from polars_catenc.encoders.registry import register
from polars_catenc.errors import CatencError


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class Ordinal(LevelCoding):
    """Replace each level by its position in order, from 0. Unseen levels get null.

    Parameters
    ----------
    unseen_code
        What unseen levels get instead. The other codes skip it, so with 0 they start from 1.

    Examples
    --------
    >>> pl.DataFrame({"x": ["b", None, "a"]}).catenc.ordinal_encode("x")["x"].to_list()
    [1, 2, 0]
    """

    unseen_code: int | None = None
    one_column = True

    def __post_init__(self) -> None:
        super().__post_init__()
        code = self.unseen_code
        if code is not None and not (type(code) is int and -(2**31) <= code < 2**31):
            raise CatencError(f"unseen_code must be a whole number that fits Int32, not {code!r}.")
        if code is not None and self.unseen != "prior":
            raise CatencError(f"unseen_code contradicts unseen={self.unseen!r}. Give only one.")

    def output_type(self, weighted: bool) -> DType:
        return pl.Int32

    def labels(self, levels: Sequence[str]) -> Sequence[str]:
        return [""]

    def expand(self, code: pl.Expr, count: int) -> Sequence[pl.Expr]:
        if self.unseen_code is None:
            return [code]
        skipped = code + (code >= self.unseen_code) if self.unseen_code >= 0 else code
        return [skipped.fill_null(self.unseen_code)]
