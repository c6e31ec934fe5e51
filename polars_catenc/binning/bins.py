"""One column's bins, which can be read, edited and tested again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl
lazy import altair

from polars_catenc.errors import CatencError, SchemaError, require_extra, require_number
from polars_catenc.keys import Key
from polars_catenc.partitions.models import Grouping, LinearModel, Score
from polars_catenc.partitions.order import is_among
lazy from polars_catenc.binning.plot import chart

Groups = list[list[Any]]

_NAMED_LEVELS = 4
_SHOWN_BINS = 20


@dataclass(repr=False, eq=False)
class Bins:
    """The grouping of one column's levels. The test, table and plot follow edits to `groups`.

    Attributes
    ----------
    groups
        The levels of each bin, with None for the missing one. Bins run from the lowest mean to the
        highest, or in the order of the levels if that was kept. To edit them, assign new lists or
        change these. Each training level must stay in exactly one, and others may be added.
    exact
        Whether the search was sure to find the best grouping for each number of bins.
    cut
        Whether `max_unique` cut the column. A level then stands for the values up to the next one.
    candidates
        The test of the best grouping for each number of bins that was tried.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": list("aabbcc"), "y": [1.0, 2.0, 2.0, 3.0, 8.0, 9.0]})
    >>> bins = frame.catenc.optimal_bins("x", target="y")["x"]
    >>> bins
    'x': 3 levels in 2 bins, p = 0.252 (exact search)
      a | b  4 rows  mean 2
      c      2 rows  mean 8.5
    >>> bins.groups = [["a"], ["b", "c"]]
    >>> round(bins.p_value, 4)
    0.0034
    """

    column: str
    target: str
    levels: pl.Series
    model: LinearModel
    groupings: Sequence[Grouping]
    candidates: pl.DataFrame
    exact: bool
    ordered: bool
    alpha: float
    groups: Groups = field(default_factory=list)
    special: Sequence[Any] = ()
    cut: bool = False

    @property
    def key(self) -> Key:
        return Key((self.column,), (self.levels.dtype,))

    @property
    def score(self) -> Score:
        """The test of `groups` against the full model: `statistic`, `df`, `p_value` and `bic`."""
        return self.model.score(np.unique(self._grouping(), return_inverse=True)[1])

    @property
    def p_value(self) -> float:
        """The chance of so large a loss of fit, if the levels within each bin are truly alike."""
        return self.score.p_value

    @property
    def absorbed(self) -> int:
        """How many contrasts of levels the covariates account for wholly. These go untested."""
        return len(self.levels) - self.model.full.rank

    def best(self, bins: int) -> Groups:
        """The best grouping into so many bins, which can be assigned to `groups`."""
        require_number("bins", bins, least=1, whole=True)
        fewest, *_ = tried = self.candidates["bins"].to_list()
        if bins not in tried:
            raise CatencError(
                f"The search for {self.column!r} began at {fewest} and ended at {tried[-1]} bins, "
                f"so it has no grouping into {bins}. Choose one of those in `candidates`."
            )
        grouping = self.groupings[bins - fewest].astype(np.intp)
        ranks = grouping if self.ordered else self.model.fit(grouping).effects[grouping]
        table = pl.DataFrame({"level": self.levels, "bin": grouping, "rank": ranks})
        table = table if self.ordered else table.sort("rank", maintain_order=True)
        listed = table.with_row_index().group_by("bin", maintain_order=True).agg("index")["index"]
        levels = table["level"].to_list()
        return [[levels[place] for place in places] for places in listed.to_list()]

    def members(self) -> pl.DataFrame:
        """Each `level` in `groups` with its `bin`, once they are checked."""
        groups = self.groups
        lists = isinstance(groups, list | tuple) and all(
            isinstance(group, list | tuple) and group for group in groups
        )
        if not lists:
            raise CatencError(
                f"The groups of {self.column!r} must be lists of levels, none of them empty, such "
                "as [['a', 'b'], ['c']]."
            )
        listed = [level for group in groups for level in group]
        levels = self._typed(listed)
        faults = {
            "more than once": levels.filter(levels.is_duplicated()).unique(maintain_order=True),
            "nowhere": self.levels.filter(~self.levels.is_in(levels.implode(), nulls_equal=True)),
        }
        for fault, wrong in faults.items():
            if len(wrong):
                raise CatencError(
                    f"The groups of {self.column!r} list {wrong.head(5).to_list()} {fault}. "
                    "Put each level in exactly one group."
                )
        numbers = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        return pl.DataFrame({"level": levels, "bin": numbers})

    def _typed(self, listed: list[Any]) -> pl.Series:
        message = f"The groups of {self.column!r} must hold {self.levels.dtype} levels or None."
        try:
            levels = pl.Series(listed, dtype=self.levels.dtype)
        except TypeError, OverflowError, pl.exceptions.PolarsError:
            raise SchemaError(message) from None
        return levels.fill_nan(None) if levels.dtype.is_float() else levels

    def _grouping(self) -> Grouping:
        found = self.levels.to_frame("level").join(
            self.members(), on="level", how="left", nulls_equal=True, maintain_order="left"
        )
        return found["bin"].to_numpy()

    def level_table(self) -> pl.DataFrame:
        """Each training `level` with its `bin`, `rows`, `mean` and `adjusted_mean`."""
        model = self.model
        return pl.DataFrame(
            {
                "level": self.levels,
                "bin": self._grouping(),
                "rows": model.rows.astype(np.int64),
                "mean": model.mean,
                "adjusted_mean": model.overall + model.full.effects,
            }
        )

    def table(self) -> pl.DataFrame:
        """Each `bin` with its `label`, `levels`, `rows` and `mean` target.

        `adjusted_mean` is the mean that the model gives the bin at average covariates.
        """
        model = self.model
        used, grouping = np.unique(self._grouping(), return_inverse=True)
        totals = np.bincount(grouping, model.weight * model.centred)
        measured = {
            "bin": used,
            "rows": np.bincount(grouping, model.rows).astype(np.int64),
            "mean": model.overall + totals / np.bincount(grouping, model.weight),
            "adjusted_mean": model.overall + model.fit(grouping).effects,
        }
        table = self.members().group_by("bin", maintain_order=True).agg(levels="level")
        table = table.select(
            "bin",
            pl.Series("label", _distinct(map(self._interval if self.cut else _label, self.groups))),
            "levels",
        )
        table = table.join(pl.DataFrame(measured), on="bin", how="left", maintain_order="left")
        return table.with_columns(pl.col("rows").fill_null(0))

    def _interval(self, group: Sequence[Any]) -> str:
        """Such as "[-inf, 20) | null". Each run of neighbours is one interval."""
        starts = self.levels.filter(~is_among(self.levels, [*self.special, None])).to_list()
        spans = zip([-np.inf, *starts[1:]], [*starts[1:], np.inf], strict=True)
        runs = groupby(zip(starts, spans, strict=False), lambda pair: pair[0] in group)
        inside = [[span for _, span in run] for member, run in runs if member]
        names = [f"[{run[0][0]:.15g}, {run[-1][1]:.15g})" for run in inside]
        return " | ".join(names + [_name(level) for level in group if level not in starts])

    def plot(self) -> altair.HConcatChart:
        """The levels' means by bin, beside the p-value of each number of bins. Needs Altair."""
        require_extra("altair", "plot")
        means = self.table().select("bin", bin_mean="adjusted_mean")
        names = _distinct(map(_name, self.levels))
        levels = self.level_table().with_columns(level=pl.Series(names))
        levels = levels.join(means, on="bin", maintain_order="left")
        if not self.ordered:
            levels = levels.sort("bin_mean", "bin", "adjusted_mean")
        tests = self.candidates.select("bins", "p_value", chosen=False)
        ours = {"bins": self.score.bins, "p_value": self.p_value, "chosen": True}
        tests = pl.concat([tests, pl.DataFrame([ours])])
        measure = f"mean of {self.target}" + " at average covariates" * self.model.has_covariates
        return chart(self.headline(), measure, levels, tests, self.alpha)

    def headline(self) -> str:
        how = "exact search" if self.exact else "heuristic search"
        if self.absorbed:
            how += f"; the covariates absorb {self.absorbed} of {len(self.levels) - 1} contrasts"
        counts = f"{_count(len(self.levels), 'level')} in {_count(len(self.groups), 'bin')}"
        return f"{self.column!r}: {counts}, p = {self.p_value:.3g} ({how})"

    def __repr__(self) -> str:
        lines = []
        for row in self.table().head(_SHOWN_BINS).iter_rows(named=True):
            means = ["mean", "adjusted_mean"][: bool(row["rows"]) * (1 + self.model.has_covariates)]
            shown = [f"{name.removesuffix('_mean')} {row[name]:,.6g}" for name in means]
            lines.append((row["label"], _count(row["rows"], "row"), "  ".join(shown)))
        left, right = (max(len(line[i]) for line in lines) for i in (0, 1))
        text = [f"  {label:{left}}  {rows:>{right}}  {means}" for label, rows, means in lines]
        if len(self.groups) > _SHOWN_BINS:
            text.append(f"  … {len(self.groups) - _SHOWN_BINS:,} more")
        return "\n".join([self.headline(), *text])


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _name(level: Any) -> str:
    return "null" if level is None else str(level)


def _label(group: Sequence[Any]) -> str:
    """The last level is always named: it ends a run of ordered ones, or is the missing one."""
    if len(group) > _NAMED_LEVELS:
        group = [*group[:2], f"{len(group) - 3:,} more", group[-1]]
    return " | ".join(map(_name, group))


def _distinct(names: Iterable[str]) -> list[str]:
    """The text "null" and a null, for one, would otherwise become the same bin."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "_"
        taken[name] = None
    return list(taken)
