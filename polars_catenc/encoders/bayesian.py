from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from polars_catenc.encoders.base import Formula, Named, Per
from polars_catenc.encoders.draws import Sampler
from polars_catenc.encoders.registry import register
from polars_catenc.errors import CatencError, require_choice, require_number
from polars_catenc.statistics import Additive, Domain, Moments, Statistic, Summary, TargetKind
from polars_catenc.statistics.base import Squares

Dist = Literal["bernoulli", "multinomial", "normal", "exponential", "gamma", "invgamma"]

_DOMAINS: dict[Dist | None, Domain] = {
    "bernoulli": "binary",
    "exponential": "non-negative",
    "gamma": "positive",
    "invgamma": "positive",
}
# An inverse gamma whose shape is 1 or less has no mean.
_LEAST_INVGAMMA_SHAPE = 1.1
_LEAST_DISPERSION = 1e-200


class Inverse(Additive):
    name = "inverse"

    def term(self, label: pl.Expr, centred: pl.Expr) -> pl.Expr:
        return 1 / label


class InverseSquares(Additive):
    name = "inverse squares"

    def term(self, label: pl.Expr, centred: pl.Expr) -> pl.Expr:
        return 1 / (label * label)


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class Bayesian(Formula):
    """Replace each level by the posterior of its mean target: the expectation, or a seeded draw.

    The prior is conjugate, centred on the overall mean, and worth `m` rows. Unseen levels get
    its expectation, or a draw from it.

    Parameters
    ----------
    dist
        The likelihood. By default "multinomial" for classes, "bernoulli" for a Boolean or a
        target with `positive=`, and else "normal". A variance or shape is pooled over the levels.
    m
        How many rows the prior is worth.
    sample
        Give a draw instead of the expectation. Draws are independent between columns.
    per
        Whether the rows of a level share their random numbers, or each row has its own.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": list("aaab"), "y": [True, False, False, True]})
    >>> frame.catenc.bayesian_encode("x", target="y", folds=None)["x"].to_list()
    [0.375, 0.375, 0.375, 0.75]
    """

    dist: Dist | None = None
    m: float = 1.0
    sample: bool = False
    per: Per = "level"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("dist", "normal" if self.dist is None else self.dist, Dist)
        require_choice("sample", self.sample, Literal[False, True])
        require_choice("per", self.per, Per)
        require_number("m", self.m, least=1e-12)

    def for_target(self, kind: TargetKind) -> Formula:
        if kind == "numeric" and self.dist == "multinomial":
            raise CatencError("dist='multinomial' needs classes. List them with classes=[...].")
        if kind == "numeric":
            return replace(self, dist=self.dist or "normal")
        if self.dist not in (None, "bernoulli", "multinomial"):
            raise CatencError(f"dist={self.dist!r} needs a numeric target, but this one is {kind}.")
        return replace(self, dist="bernoulli" if kind == "binary" else "multinomial")

    @property
    def draws_per(self) -> Per | None:
        return self.per if self.sample else None

    @property
    def describes_posterior(self) -> bool:
        """Whether the outputs include the concentration that `draw` needs."""
        return self.sample

    @property
    def domain(self) -> Domain:
        return _DOMAINS.get(self.dist, "real")

    @property
    def needs(self) -> tuple[Statistic, ...]:
        if self.dist == "invgamma":
            return (Inverse(), InverseSquares())
        return (Squares(),) if self.describes_posterior and self.dist in ("normal", "gamma") else ()

    def _scatter(self, moments: Moments) -> pl.Expr:
        """Squared deviations from the mean, relative to it where the spread grows with the mean."""
        if self.dist == "invgamma":
            inverse_mean = moments.statistic("inverse") / moments.weight
            return moments.statistic("inverse squares") / inverse_mean**2 - moments.weight
        return moments.residual / moments.mean**2 if self.dist == "gamma" else moments.residual

    def summaries(self, level: Moments) -> Mapping[str, Summary]:
        if not self.needs:
            return {}
        return {"levels": Summary(pl.lit(1.0), 0), "scatter": Summary(self._scatter(level), 1)}

    def learn(self, overall: Moments, summary: Named) -> Named:
        """The shape of a gamma likelihood, or the precision of a normal one."""
        if not self.needs:
            return {"shape": pl.lit(1.0)}
        rows, freedom = overall.rows, overall.rows - summary["levels"]
        pooled = summary["scatter"] / freedom
        unpooled = self._scatter(overall) / (rows - 1).clip(1.0)
        dispersion = pl.when(freedom > 0).then(pooled).otherwise(unpooled) * rows / overall.weight
        shape = 1.0 / dispersion.clip(_LEAST_DISPERSION)
        if self.dist != "invgamma":
            return {"shape": shape}
        return {
            "shape": shape.clip(_LEAST_INVGAMMA_SHAPE),
            "inverse": overall.statistic("inverse") / overall.weight,
        }

    def prior(self, overall: Moments, learned: Named) -> Named:
        zero = pl.lit(0.0)
        return self._posterior(zero, zero, overall.mean, learned)

    def encode(self, level: Moments, prior: Named, learned: Named) -> Named:
        total = level.statistic("inverse") if self.dist == "invgamma" else level.total
        return self._posterior(level.weight, total, prior[""], learned)

    def _posterior(self, n: pl.Expr, total: pl.Expr, prior: pl.Expr, learned: Named) -> Named:
        shape, strength = learned["shape"], n + self.m
        if self.dist == "invgamma":
            mean = shape / (shape - 1) * strength / (total + self.m * learned["inverse"])
        else:
            mean = (total + self.m * prior) / strength
        return (
            {"": mean, "concentration": shape * strength}
            if self.describes_posterior
            else {"": mean}
        )

    def draw(self, sampler: Sampler, value: Callable[[str], list[pl.Expr]]) -> Sequence[pl.Expr]:
        means, concentration = value(""), value("concentration")[0]
        mean = means[0]
        if self.dist == "normal":
            return [mean + sampler.normal() / concentration.sqrt()]
        if self.dist == "multinomial":
            return sampler.dirichlet([share * concentration for share in means])
        if self.dist == "bernoulli":
            return sampler.dirichlet([mean * concentration, (1 - mean) * concentration])[:1]
        if self.dist == "invgamma":
            return [mean * (sampler.log_gamma(concentration) - concentration.log()).exp()]
        return [mean * (concentration.log() - sampler.log_gamma(concentration + 1)).exp()]
