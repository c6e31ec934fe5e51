from dataclasses import dataclass

import polars as pl

from polars_catenc.encoders.base import Formula, Named
from polars_catenc.encoders.registry import register
from polars_catenc.errors import require_number
from polars_catenc.statistics import Domain, Moments


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class WOE(Formula):
    """Replace each level by its weight of evidence: ln(share of positives / share of negatives).

    The target is binary, or classes, each of which is set against the rest. Unseen levels get 0.

    Parameters
    ----------
    regularization
        Added to each level's count of positives and of negatives, to keep the value finite.

    Examples
    --------
    >>> train = pl.DataFrame({"x": list("aaabbb"), "y": "yes yes no no no yes".split()})
    >>> new = pl.DataFrame({"x": ["a", "b"]})
    >>> new.catenc.woe_encode("x", target="y", positive="yes", fit_on=train)["x"].round(3).to_list()
    [0.405, -0.405]
    """

    regularization: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("regularization", self.regularization, least=1e-12)

    @property
    def domain(self) -> Domain:
        return "binary"

    def learn(self, overall: Moments, summary: Named) -> Named:
        return {
            f"log odds {index}": _log_odds(overall.of(index), 2 * self.regularization)
            for index in range(len(overall.sums))
        }

    def prior(self, overall: Moments, learned: Named) -> Named:
        return {"": pl.lit(0.0)}

    def encode(self, level: Moments, prior: Named, learned: Named) -> Named:
        return {"": _log_odds(level, self.regularization) - learned[f"log odds {level.index}"]}


def _log_odds(moments: Moments, added: float) -> pl.Expr:
    negatives = (moments.weight - moments.total).clip(0.0)
    return ((moments.total.clip(0.0) + added) / (negatives + added)).log()
