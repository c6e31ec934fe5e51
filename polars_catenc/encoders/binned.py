from abc import abstractmethod
from dataclasses import dataclass

import polars as pl
lazy import numpy as np

from polars_catenc.encoders.base import Formula, LevelArrays, Named
from polars_catenc.encoders.registry import register
from polars_catenc.encoders.woe import WOE
from polars_catenc.matrices import Floats
from polars_catenc.partitions.rule import Rule
from polars_catenc.statistics import Domain, Moments, Statistic
from polars_catenc.statistics.base import Squares
lazy from polars_catenc.partitions.models import LinearModel
lazy from polars_catenc.partitions.search import search


@dataclass(frozen=True, repr=False, kw_only=True)
class Binned(Rule, Formula):
    """Merges the levels that a test cannot tell apart, and gives each level its bin's value."""

    def __post_init__(self) -> None:
        Formula.__post_init__(self)
        Rule.__post_init__(self)

    @property
    def iterative(self) -> bool:
        return True

    @property
    def needs(self) -> tuple[Statistic, ...]:
        return (Squares(),)

    @abstractmethod
    def value(self, bins: Moments, overall: Moments) -> pl.Expr: ...

    def encode(self, level: Moments, prior: Named, learned: Named) -> Named:
        return {"": level.statistic("solution")}

    def solve(self, levels: LevelArrays) -> Floats:
        rows, weight, mean, residual, _ = levels
        model = LinearModel.of(rows, weight, mean, residual.sum(), self.test)
        # With one row a level, nothing shows that any two differ.
        grouping = search(model, self).chosen if model.freedom else np.zeros(len(rows), np.intp)
        sums = {"weight": weight, "sum": weight * mean}
        table = pl.DataFrame({name: np.bincount(grouping, x) for name, x in sums.items()})
        bins = Moments(pl.col, (pl.col("sum"),), indicator=False, shifted=False)
        overall = Moments(pl.sum, (pl.sum("sum"),), indicator=False, shifted=False)
        return table.select(self.value(bins, overall)).to_series().gather(grouping).to_numpy()


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class BinnedWOE(Binned):
    """Merge levels into bins, and replace each by its bin's weight of evidence.

    A training row's bins and value both come from the other folds. The search runs NumPy on the
    table of levels when the plan is collected. Unseen levels get 0.

    Parameters
    ----------
    regularization
        Added to each bin's count of positives and of negatives. Weights are scaled to average 1.

    Examples
    --------
    >>> y = [1] * 9 + [0] * 1 + [1] * 8 + [0] * 2 + [1] * 2 + [0] * 8
    >>> train = pl.DataFrame({"x": list("a" * 10 + "b" * 10 + "c" * 10), "y": y})
    >>> new = pl.DataFrame({"x": ["a", "b", "c"]})
    >>> catenc.encode(new, catenc.BinnedWOE(), target="y", fit_on=train)["x"].round(2).to_list()
    [1.02, 1.02, -1.58]
    """

    regularization: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        WOE(regularization=self.regularization)

    @property
    def domain(self) -> Domain:
        return "binary"

    def prior(self, overall: Moments, learned: Named) -> Named:
        return {"": pl.lit(0.0)}

    def value(self, bins: Moments, overall: Moments) -> pl.Expr:
        woe = WOE(regularization=self.regularization)
        return woe.encode(bins, {}, woe.learn(overall, {}))[""]


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class BinnedTarget(Binned):
    """Merge levels into bins, and replace each by its bin's mean target.

    A training row's bins and value both come from the other folds. The search runs NumPy on the
    table of levels when the plan is collected. Classes are binned apart, each against the rest.

    Examples
    --------
    >>> train = pl.DataFrame({"x": list("aabbcc"), "y": [1.0, 2.0, 2.0, 3.0, 8.0, 9.0]})
    >>> new = pl.DataFrame({"x": ["a", "b", "c"]})
    >>> catenc.encode(new, catenc.BinnedTarget(), target="y", fit_on=train)["x"].to_list()
    [2.0, 2.0, 8.5]
    """

    @property
    def domain(self) -> Domain:
        return "binary" if self.test == "likelihood_ratio" else "real"

    def value(self, bins: Moments, overall: Moments) -> pl.Expr:
        return bins.mean
