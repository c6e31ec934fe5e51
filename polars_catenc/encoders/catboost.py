from dataclasses import dataclass

import polars as pl

from polars_catenc.encoders.base import Named, Shrinkage
from polars_catenc.encoders.registry import register
from polars_catenc.errors import require_number
from polars_catenc.schemes import Classic, Ordered
from polars_catenc.statistics import Moments


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class CatBoost(Shrinkage):
    """Replace each level by (s + a·prior) / (n + a) over the rows before it in a random order.

    Its default scheme is `Ordered()`, under which the first row gets null. `folds=None` gives
    the classic form, which takes the rows in their given order and the prior from all of them.

    Parameters
    ----------
    a
        How many rows the prior is worth.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": list("aaab"), "y": [1, 0, 0, 1]})
    >>> frame.catenc.catboost_encode("x", target="y", folds=None)["x"].to_list()
    [0.5, 0.75, 0.5, 0.5]
    """

    a: float = 1.0
    default_scheme, classic_scheme = Ordered(), Classic(earlier_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("a", self.a, least=0)

    def prior_share(self, level: Moments, learned: Named) -> pl.Expr:
        return self.a / (level.weight + self.a)
