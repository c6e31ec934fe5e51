from dataclasses import dataclass

import polars as pl

from polars_catenc.encoders.base import Named
from polars_catenc.encoders.registry import register
from polars_catenc.encoders.target import Target
from polars_catenc.errors import CatencError
from polars_catenc.statistics import Moments


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class Centred(Target):
    """Replace each level by how far its shrunk mean target lies from the overall mean.

    This is `Target` less its prior. Unseen levels get 0 in every fold, so a model cannot tell
    the folds apart by their priors.

    Examples
    --------
    >>> train = pl.DataFrame({"city": list("aabb"), "y": [1, 1, 0, 0]})
    >>> new = pl.DataFrame({"city": list("abc")})
    >>> new.catenc.encode(catenc.Centred(smoothing=2), target="y", fit_on=train)["city"].to_list()
    [0.25, -0.25, 0.0]
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.parents or self.stats != ("mean",):
            raise CatencError("Centred takes neither parents nor stats. Use Target for those.")

    def learn(self, overall: Moments, summary: Named) -> Named:
        means = {f"mean {index}": overall.of(index).mean for index in range(len(overall.sums))}
        return {**super().learn(overall, summary), **means}

    def prior(self, overall: Moments, learned: Named) -> Named:
        return {"": pl.lit(0.0)}

    def encode(self, level: Moments, prior: Named, learned: Named) -> Named:
        trust = 1.0 - self.prior_share(level, learned)
        return {"": trust * (level.mean - learned[f"mean {level.index}"])}
