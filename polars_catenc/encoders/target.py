from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from polars_catenc.encoders.base import Named, Shrinkage
from polars_catenc.encoders.registry import register
from polars_catenc.errors import CatencError, require_choice, require_number
from polars_catenc.statistics import Moments, Statistic, Summary
from polars_catenc.statistics.base import Squares

Stat = Literal["mean", "var", "std", "count"]

# Learned smoothing is never less than this many rows, so that no rare level keeps its raw mean.
_LEAST_SMOOTHING = 0.1


@dataclass(frozen=True)
class Sigmoid:
    """Smoothing that trusts a level of `min_samples_leaf` rows by half.

    The level's own mean has the weight 1 / (1 + exp(-(n - min_samples_leaf) / smoothing)).
    """

    min_samples_leaf: float = 20
    smoothing: float = 10

    def __post_init__(self) -> None:
        require_number("min_samples_leaf", self.min_samples_leaf, least=0)
        require_number("Sigmoid's smoothing", self.smoothing, least=1e-12)


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class Target(Shrinkage):
    """Replace each level by its mean target, shrunk towards the overall mean.

    The value is (s + m·prior) / (n + m) for a level with n rows and the target sum s.

    Parameters
    ----------
    smoothing
        m as a number, a `Sigmoid`, or "auto" to learn m as the ratio of the variance within
        levels to that between them.
    stats
        Any of "mean", "var", "std" and "count". The variance is the sample variance, unshrunk;
        a level with under two rows gets the overall one.

    Examples
    --------
    >>> frame = pl.DataFrame({"city": list("abab"), "y": [1, 0, 0, 1], "fold": [0, 1, 1, 0]})
    >>> frame.catenc.target_encode("city", target="y", folds="fold", smoothing=0)["city"].to_list()
    [0.0, 1.0, 1.0, 0.0]
    """

    smoothing: Literal["auto"] | float | Sigmoid = "auto"
    stats: Sequence[Stat] = ("mean",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.smoothing != "auto" and not isinstance(self.smoothing, Sigmoid):
            require_number("smoothing, unless 'auto' or a Sigmoid,", self.smoothing, least=0)
        stats = (self.stats,) if isinstance(self.stats, str) else tuple(dict.fromkeys(self.stats))
        for stat in stats or (None,):
            require_choice("Each of stats", stat, Stat)
        object.__setattr__(self, "stats", stats)
        if self.parents and stats != ("mean",):
            raise CatencError("parents shrink the mean alone. Ask a second Target for other stats.")

    @property
    def needs(self) -> tuple[Statistic, ...]:
        return (Squares(),) if self.smoothing == "auto" or {"var", "std"} & {*self.stats} else ()

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple("" if stat == "mean" else stat for stat in self.stats)

    def summaries(self, level: Moments) -> Mapping[str, Summary]:
        if self.smoothing != "auto":
            return {}
        return {
            "levels": Summary(pl.lit(1.0), degree=0),
            "explained": Summary(level.explained, degree=1),
            "weight squared": Summary(level.weight * level.weight, degree=2),
        }

    def learn(self, overall: Moments, summary: Named) -> Named:
        if self.smoothing != "auto":
            return {}
        # One-way analysis of variance. `size` is the weight of a typical level.
        levels, rows, weight = summary["levels"], overall.rows, overall.weight
        within = (overall.squares - summary["explained"]).clip(0.0) / (rows - levels)
        between = (summary["explained"] - overall.explained) / (levels - 1)
        size = (weight - summary["weight squared"] / weight) / (levels - 1)
        trust = ((between / within - 1) / size).clip(0.0, rows / weight / _LEAST_SMOOTHING)
        estimable = (levels > 1) & (rows > levels)
        return {"1/m": pl.when(estimable).then(trust.fill_nan(0.0)).otherwise(0.0)}

    def prior_share(self, level: Moments, learned: Named) -> pl.Expr:
        if isinstance(self.smoothing, Sigmoid):
            excess = level.weight - self.smoothing.min_samples_leaf
            return 1.0 / (1.0 + (excess / self.smoothing.smoothing).exp())
        if self.smoothing == "auto":
            return 1.0 / (1.0 + level.weight * learned["1/m"])
        return self.smoothing / (level.weight + self.smoothing)

    def prior(self, overall: Moments, learned: Named) -> Named:
        return {"": overall.mean, **self._other_stats(overall, pl.lit(0.0), pl.lit(0.0))}

    def encode(self, level: Moments, prior: Named, learned: Named) -> Named:
        others = self._other_stats(level, level.weight, prior.get("var", pl.lit(0.0)))
        return {**super().encode(level, prior, learned), **others}

    def _other_stats(self, moments: Moments, count: pl.Expr, fallback: pl.Expr) -> Named:
        others = {"count": count} if "count" in self.stats else {}
        if {"var", "std"} & {*self.stats}:
            spread = moments.alone().residual / (moments.weight - 1)
            # A decayed weight of exactly one may round either way.
            others["var"] = pl.when(moments.weight > 1 + 1e-6).then(spread).otherwise(fallback)
            others["std"] = others["var"].sqrt()
        return others
