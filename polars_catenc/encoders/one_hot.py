from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polars_catenc.encoders.base import DType, LevelCoding
from polars_catenc.encoders.registry import register
from polars_catenc.errors import require_number


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class OneHot(LevelCoding):
    """Replace a column by a UInt8 indicator for each level. Unseen levels get a row of zeros.

    Unless an Enum or `levels` lists the levels, the call runs one query to find them.

    Parameters
    ----------
    max_levels
        At most this many columns: the commonest levels, then `{column}_other` for the rest.
    drop_first
        Leave out the first level's column.

    Examples
    --------
    >>> pl.DataFrame({"x": list("bab")}).catenc.one_hot_encode("x").to_dict(as_series=False)
    {'x_a': [0, 1, 0], 'x_b': [1, 0, 1]}
    """

    max_levels: int | None = None
    drop_first: bool = False
    names_levels = True

    @property
    def takes_tokens(self) -> bool:
        return True

    def output_type(self, weighted: bool) -> DType:
        return pl.UInt8

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_levels is not None:
            require_number("max_levels", self.max_levels, least=2, whole=True)

    def pools(self, rows: pl.Expr) -> pl.Expr | None:
        rare, most = super().pools(rows), self.max_levels
        if most is None:
            return rare
        beyond = (rows.count() > most) & (rows.rank("ordinal", descending=True) >= most)
        return beyond if rare is None else rare | beyond

    def labels(self, levels: Sequence[str]) -> Sequence[str]:
        return levels[self.drop_first :]

    def expand(self, code: pl.Expr, count: int) -> Sequence[pl.Expr]:
        return [code.eq_missing(level) for level in range(self.drop_first, count)]
