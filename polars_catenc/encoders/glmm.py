from dataclasses import dataclass
from typing import Literal

import polars as pl

from polars_catenc.encoders.base import Formula, LevelArrays, Named
from polars_catenc.encoders.registry import register
from polars_catenc.errors import require_choice
from polars_catenc.matrices import Floats
from polars_catenc.statistics import Domain, Moments, Statistic
from polars_catenc.statistics.base import NonBinary, Squares
lazy from polars_catenc.encoders.random_intercepts import gaussian, logistic

Family = Literal["auto", "gaussian", "logistic"]


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class GLMM(Formula):
    """Replace each level by its random intercept in a mixed model. Unseen levels get 0.

    The fit runs NumPy on the table of levels when the plan is collected.

    Parameters
    ----------
    family
        "gaussian" is fitted by REML, and "logistic" by variational Bayes. "auto" is
        logistic if every label is 0 or 1.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": list("aaabbb"), "y": [1.0, 2.0, 3.0, 7.0, 8.0, 9.0]})
    >>> frame.catenc.glmm_encode("x", target="y", folds=None)["x"].round(2).to_list()
    [-2.94, -2.94, -2.94, 2.94, 2.94, 2.94]
    """

    family: Family = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("family", self.family, Family)

    @property
    def iterative(self) -> bool:
        return True

    @property
    def needs(self) -> tuple[Statistic, ...]:
        return (Squares(), NonBinary())

    @property
    def domain(self) -> Domain:
        return "binary" if self.family == "logistic" else "real"

    def prior(self, overall: Moments, learned: Named) -> Named:
        return {"": pl.lit(0.0)}

    def encode(self, level: Moments, prior: Named, learned: Named) -> Named:
        return {"": level.statistic("solution")}

    def solve(self, levels: LevelArrays) -> Floats:
        if len(levels.rows) in (1, levels.rows.sum()) or levels.mean.min() == levels.mean.max():
            return levels.mean * 0.0
        if levels.binary and self.family != "gaussian":
            return logistic(levels)
        return gaussian(levels)
