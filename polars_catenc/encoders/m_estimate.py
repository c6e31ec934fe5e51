from dataclasses import dataclass

import polars as pl

from polars_catenc.encoders.base import Named, Shrinkage
from polars_catenc.encoders.registry import register
from polars_catenc.errors import require_number
from polars_catenc.statistics import Moments


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class MEstimate(Shrinkage):
    """Replace each level by (s + m·prior) / (n + m), for n rows with the target sum s.

    Parameters
    ----------
    m
        How many rows the prior is worth.

    Examples
    --------
    >>> train = pl.DataFrame({"x": list("aaab"), "y": [1, 0, 0, 1]})
    >>> new = pl.DataFrame({"x": ["a", "b", "unseen"]})
    >>> new.catenc.m_estimate_encode("x", target="y", fit_on=train)["x"].round(3).to_list()
    [0.375, 0.75, 0.5]
    """

    m: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("m", self.m, least=0)

    def prior_share(self, level: Moments, learned: Named) -> pl.Expr:
        return self.m / (level.weight + self.m)
