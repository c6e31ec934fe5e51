from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import polars as pl
lazy import numpy as np
lazy from scipy.optimize import brentq

from polars_catenc.encoders.base import LevelArrays, Named, Shrinkage
from polars_catenc.encoders.registry import register
from polars_catenc.errors import CatencError, require_choice
from polars_catenc.matrices import Floats
from polars_catenc.statistics import Domain, Moments, Statistic, Summary
from polars_catenc.statistics.base import Squares

Model = Literal["independent", "pooled", "beta", "binary"]


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class JamesStein(Shrinkage):
    """Shrink each level's mean by the James-Stein rule.

    A column in which no level repeats gets the prior throughout.

    Parameters
    ----------
    model
        "independent" shrinks a level by its own variance, and "pooled" all levels alike. "beta"
        gives the prior the weight of all the rows. "binary" shrinks log odds ratios, gives unseen
        levels 0, and runs NumPy on the table of levels when the plan is collected.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": list("aabb"), "y": [1, 1, 0, 0]})
    >>> encoded = frame.catenc.james_stein_encode("x", target="y", model="beta", folds=None)
    >>> encoded["x"].round(2).to_list()
    [0.67, 0.67, 0.33, 0.33]
    """

    model: Model = "independent"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("model", self.model, Model)
        if self.iterative and self.parents:
            raise CatencError("JamesStein's binary model gives log odds, so it takes no parents.")

    @property
    def iterative(self) -> bool:
        return self.model == "binary"

    @property
    def needs(self) -> tuple[Statistic, ...]:
        return (Squares(),)

    @property
    def domain(self) -> Domain:
        return "binary" if self.iterative else "real"

    def summaries(self, level: Moments) -> Mapping[str, Summary]:
        terms = {"levels": pl.lit(1.0)}
        if self.model == "pooled":
            terms |= {f"means {i}": s / level.weight for i, s in enumerate(level.sums)}
            terms["squared means"] = level.explained / level.weight
        return {name: Summary(term, degree=0) for name, term in terms.items()}

    def learn(self, overall: Moments, summary: Named) -> Named:
        levels = summary["levels"]
        learned = {"levels": levels, "identifier": levels == overall.rows}
        if self.model == "independent":
            learned["variance"] = overall.variance
        if self.model == "beta":
            learned["weight"] = overall.weight
        if self.model == "pooled":
            cross = pl.sum_horizontal(s * summary[f"means {i}"] for i, s in enumerate(overall.sums))
            spread = (
                summary["squared means"] + (levels * overall.explained - 2 * cross) / overall.weight
            )
            share = (levels - 3) * overall.variance * levels / overall.rows / spread
            learned["share"] = pl.when(spread > 0).then(share).otherwise(0.0)
        return learned

    def prior_share(self, level: Moments, learned: Named) -> pl.Expr:
        if self.model == "pooled":
            share = learned["share"]
        elif self.model == "beta":
            share = learned["weight"] / (level.weight + learned["weight"])
        else:
            levels = learned["levels"]
            noise = level.variance / (level.variance + learned["variance"])
            share = (noise * (levels - 3) / (levels - 1)).fill_nan(0.0)
        return pl.when(learned["identifier"]).then(1.0).otherwise(share.clip(0.0, 1.0))

    def prior(self, overall: Moments, learned: Named) -> Named:
        return {"": pl.lit(0.0) if self.iterative else overall.mean}

    def encode(self, level: Moments, prior: Named, learned: Named) -> Named:
        if self.iterative:
            return {"": level.statistic("solution")}
        return super().encode(level, prior, learned)

    def solve(self, levels: LevelArrays) -> Floats:
        count = len(levels.rows)
        if count in (1, levels.rows.sum()):
            return np.zeros(count)
        ones = levels.mean * levels.weight
        zeros = levels.weight - ones
        a, b, c, d = (x + 0.5 for x in (ones, zeros, ones.sum() - ones, zeros.sum() - zeros))
        log_ratio, noise = np.log(a * d / (b * c)), 1 / a + 1 / b + 1 / c + 1 / d

        def centre(between: float) -> float:
            return float(np.average(log_ratio, weights=1 / (noise + between)))

        def excess(between: float) -> float:
            return float(((log_ratio - centre(between)) ** 2 / (noise + between)).sum()) - count + 1

        between = brentq(excess, 0, 2 * log_ratio.var(ddof=1)) if excess(0) > 0 else 0.0
        share = np.clip((count - 3) / (count - 1) * noise / (noise + between), 0, 1)
        return np.asarray(log_ratio + share * (centre(between) - log_ratio))
