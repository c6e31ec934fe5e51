from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polars_catenc.encoders.base import Formula, Named
from polars_catenc.encoders.registry import register
from polars_catenc.errors import CatencError, require_number
from polars_catenc.statistics import Aggregate, Moments, Statistic


@dataclass(frozen=True)
class LabelQuantile(Aggregate):
    q: float

    @property
    def name(self) -> str:
        return f"quantile {self.q}"

    def of(self, labels: pl.Expr) -> pl.Expr:
        return labels.quantile(self.q, "linear")


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class Quantile(Formula):
    """Replace each level by (n·q + m·Q) / (n + m), for its quantile q and the overall one Q.

    Quantiles are exact and linearly interpolated, so the rows are sorted in memory.

    Parameters
    ----------
    quantile
        One or several, from 0 to 1. Several give columns such as `city_25` and `city_75`.
    m
        How many rows the overall quantile is worth.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": list("aaabb"), "y": [1, 2, 90, 4, 6]})
    >>> frame.catenc.quantile_encode("x", target="y", m=0, folds=None)["x"].to_list()
    [2.0, 2.0, 2.0, 5.0, 5.0]
    """

    quantile: float | Sequence[float] = 0.5
    m: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("m", self.m, least=0)
        if not self.quantiles or not all(0 <= q <= 1 for q in self.quantiles):
            raise CatencError(f"quantile must be from 0 to 1, not {self.quantile!r}.")
        if self.min_count is not None:
            raise CatencError("Quantile cannot pool rare levels with min_count. Raise m instead.")

    @property
    def quantiles(self) -> list[float]:
        given = self.quantile if isinstance(self.quantile, Sequence) else [self.quantile]
        for quantile in given:
            require_number("quantile", quantile, least=0)
        return list(dict.fromkeys(map(float, given)))

    @property
    def needs(self) -> tuple[Statistic, ...]:
        return tuple(map(LabelQuantile, self.quantiles))

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(f"{100 * q:.10g}" for q in self.quantiles)

    def prior(self, overall: Moments, learned: Named) -> Named:
        return dict(zip(self.labels, (overall[need] for need in self.needs), strict=True))

    def encode(self, level: Moments, prior: Named, learned: Named) -> Named:
        return {
            label: (level.rows * level[need] + self.m * prior[label]) / (level.rows + self.m)
            for label, need in zip(self.labels, self.needs, strict=True)
        }
