from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl
lazy import numpy as np

from polars_catenc.encoders.base import Formula, LevelArrays, Named
from polars_catenc.encoders.registry import register
from polars_catenc.encoders.woe import WOE
from polars_catenc.errors import CatencError, DataError
from polars_catenc.keys import Key, Tokens
from polars_catenc.matrices import Floats
from polars_catenc.partitions.order import Lineup, Order
from polars_catenc.partitions.rule import Rule
from polars_catenc.statistics import Domain, Moments, Statistic
from polars_catenc.statistics.base import Squares
lazy from polars_catenc.partitions.models import Grouping, LinearModel
lazy from polars_catenc.partitions.search import search

_FEW_LEVELS = 30
"""A small fold may by chance have one row for each of so many levels."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Binned(Order, Rule, Formula):
    """Merges the levels that a test cannot tell apart, and gives each level its bin's value."""

    def __post_init__(self) -> None:
        Formula.__post_init__(self)
        Rule.__post_init__(self)
        Order.__post_init__(self)
        if self.needs_levels and self.min_count is not None:
            raise CatencError(
                "The pool of min_count has no place among ordered or special levels. "
                "Use min_bin_size."
            )
        if self.clean_text and (self.special or self.levels):
            raise CatencError(
                "clean_text respells the levels that special and levels name. "
                "Clean the column first."
            )
        if self.special and self.max_unique and self.cut == "width":
            raise CatencError("With max_unique, special codes need cut='quantile'.")

    @property
    def needs_levels(self) -> bool:
        return not self.is_free

    def for_columns(
        self, keys: Sequence[tuple[str, ...]], schema: pl.Schema, reserved: set[str]
    ) -> Self:
        for key in (key for key in keys if len(key) > 1 and self.needs_levels):
            raise CatencError(
                f"The interaction {key} can be neither ordered nor special. "
                f"Give it a {self.name} of its own."
            )
        return self if self.is_free else self.by_column([c for (c,) in keys], schema, reserved)

    def key(self, columns: tuple[str, ...] | Tokens, schema: pl.Schema) -> Key:
        key = super().key(columns, schema)
        codes = (code for column in key.binned for code in self.codes(column) if code is not None)
        key = replace(key, special=tuple(dict.fromkeys(map(float, codes))))
        in_order = key.cut == "quantile" and any(map(self.is_ordered, key.binned))
        return replace(key, cut="ordered") if in_order else key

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
        order, lineup = np.arange(len(levels.rows)), Lineup()
        if self.needs_levels:
            assert levels.names is not None
            positions, lineup = self.line_up(levels.names.to_series())
            order = positions.to_numpy()
            _require_repeats(levels.names.to_series(), levels.rows[order[: lineup.in_order]])
        rows, weight, mean = levels.rows[order], levels.weight[order], levels.mean[order]
        model = LinearModel.of(rows, weight, mean, levels.residual.sum(), self.test)
        # With one row a level, nothing shows that any two differ.
        grouping = search(model, self, lineup).chosen if model.freedom else _fewest(rows, lineup)
        sums = {"weight": weight, "sum": weight * mean}
        table = pl.DataFrame({name: np.bincount(grouping, x) for name, x in sums.items()})
        bins = Moments(pl.col, (pl.col("sum"),), indicator=False, shifted=False)
        overall = Moments(pl.sum, (pl.sum("sum"),), indicator=False, shifted=False)
        values = table.select(self.value(bins, overall)).to_series()
        return values.gather(grouping[np.argsort(order)]).to_numpy()


def _fewest(rows: Floats, lineup: Lineup) -> Grouping:
    """One bin, beside those of the levels that are set apart."""
    free = len(rows) - lineup.apart
    return np.maximum(np.arange(len(rows)) - max(free - 1, 0), 0)


def _require_repeats(levels: pl.Series, rows_in_order: Floats) -> None:
    """Continuous numbers that are not cut would all get one value."""
    quantity = levels.dtype.is_numeric() or levels.dtype.is_temporal()
    if quantity and len(rows_in_order) > _FEW_LEVELS and rows_in_order.max() == 1:
        raise DataError(
            f"Each of the {len(rows_in_order):,} ordered levels of {levels.name!r} has one row, "
            "which leaves nothing to test against. Leave the column out, or if it holds numbers, "
            "cut it into fewer with max_unique and cut='quantile'."
        )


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
