"""The full model, with an effect for each level, and the test of a grouping against it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, chdtrc, entr, fdtrc, rel_entr

from polars_catenc.matrices import Floats
from polars_catenc.partitions.rule import Test

Grouping = NDArray[np.intp]

# The covariates absorb a contrast of levels if they leave less than this share of its variance.
_ABSORBED = 1e-8
_RIDGE = 1e-8
# A level that expects this many rows of the rarer class has a chi-squared deviance.
_AMPLE = 100


class Score(NamedTuple):
    bins: int
    loss: float
    """The rise in the residual sum of squares, or in the deviance."""
    statistic: float
    df: int
    p_value: float
    bic: float
    """Less that of the full model."""


class Fit(NamedTuple):
    effects: Floats
    """Each bin's mean at average covariates, less the overall mean."""
    rank: int


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Least squares on the levels D and the covariates Z, from sums alone.

    With Z centred and orthonormal, the effects β solve Aβ = u for A = diag(weight) − BBᵀ.
    """

    rows: Floats
    weight: Floats
    """Scaled to average 1 a row."""
    mean: Floats
    loadings: Floats
    """B = DᵀZ, which has no columns if there are no covariates."""
    excess: Floats
    """u: each level's sum of the residuals of the target on Z."""
    residual: float
    freedom: float

    @staticmethod
    def of(rows: Floats, weight: Floats, mean: Floats, within: float, test: Test) -> LinearModel:
        """The model without covariates, whose residual sum of squares is `within`."""
        excess = weight * (mean - np.average(mean, weights=weight))
        kind = RateModel if test == "likelihood_ratio" else LinearModel
        none = np.empty((len(rows), 0))
        return kind(rows, weight, mean, none, excess, within, float(rows.sum()) - len(rows))

    def adjusted(self, loadings: Floats, slopes: Floats) -> LinearModel:
        """This model with covariates, given as DᵀZ and Zᵀy."""
        root = np.sqrt(self.weight)
        axes, overlap, _ = np.linalg.svd(loadings / root[:, None], full_matrices=False)
        absorbed = 1 - overlap**2 < _ABSORBED
        # What rounding leaves of an absorbed contrast would be divided by almost nothing.
        excess = (self.excess - loadings @ slopes) / root
        excess -= axes[:, absorbed] @ (excess @ axes[:, absorbed])
        loadings = root[:, None] * axes * np.where(absorbed, 1.0, overlap)
        model = replace(self, loadings=loadings, excess=excess * root)
        left = self.squares - slopes @ slopes - model.excess @ model.full.effects
        freedom = float(self.rows.sum()) - len(slopes) - model.full.rank
        return replace(model, residual=max(float(left), 0.0), freedom=freedom)

    @property
    def has_covariates(self) -> bool:
        return self.loadings.size > 0

    @cached_property
    def overall(self) -> float:
        return float(np.average(self.mean, weights=self.weight))

    @cached_property
    def centred(self) -> Floats:
        return self.mean - self.overall

    @cached_property
    def squares(self) -> float:
        """What the levels explain by themselves, and what the full model leaves."""
        return float(self.weight @ self.centred**2) + self.residual

    @cached_property
    def noise(self) -> float:
        """A sum of squares that rounding alone can account for."""
        of_means = self.weight.sum() * (1e-13 * np.abs(self.mean).max()) ** 2
        return float(of_means + 1e-12 * self.squares * self.has_covariates)

    @cached_property
    def full(self) -> Fit:
        return self.fit(np.arange(len(self.rows)))

    @cached_property
    def ridged(self) -> tuple[Floats, Floats]:
        """B and u with a faint penalty on the covariates, for searching.

        A then has an inverse, and a level that fits any bin equally goes by its plain mean.
        """
        excess = (1 - _RIDGE) * self.excess + _RIDGE * self.weight * self.centred
        return np.sqrt(1 - _RIDGE) * self.loadings, excess

    def fit(self, grouping: Grouping) -> Fit:
        weight = np.bincount(grouping, self.weight)
        effects = np.bincount(grouping, self.excess) / weight
        if not self.has_covariates:
            return Fit(effects, len(weight))
        root = np.sqrt(weight)
        loadings = add_rows(self.loadings, grouping) / root[:, None]
        axes, overlap, _ = np.linalg.svd(loadings, full_matrices=False)
        spare, along = 1 - overlap**2, (effects * root) @ axes
        # Any value fits an absorbed contrast, so it keeps that of the plain means.
        plain = (np.bincount(grouping, self.weight * self.centred) / root) @ axes
        solved = np.divide(along, spare, out=plain, where=spare >= _ABSORBED)
        effects += axes @ (solved - along) / root
        return Fit(effects, len(weight) - int((spare < _ABSORBED).sum()))

    def corrected_means(self, grouping: Grouping) -> Floats:
        """Each level's mean, less what the covariates add under this grouping's slopes."""
        effects = self.fit(grouping).effects[grouping]
        correction = self.loadings @ (effects @ self.loadings)
        return np.asarray(self.overall + (self.excess + correction) / self.weight)

    def gain(self, weight: Floats, excess: Floats) -> Floats:
        """What a bin with these sums explains. Without covariates, the gains of bins add up."""
        return excess * excess / weight

    def explained(self, grouping: Grouping) -> float:
        weight, excess = (
            np.bincount(grouping, x).astype(float) for x in (self.weight, self.excess)
        )
        return float(self.gain(weight, excess).sum())

    def merged(self, grouping: Grouping, levels: slice = slice(None)) -> LinearModel:
        """Without covariates, a model to search in, whose levels are the bins of some of ours."""
        rows, weight, total = (
            np.bincount(grouping, x[levels]).astype(float)
            for x in (self.rows, self.weight, self.weight * self.centred)
        )
        test: Test = "likelihood_ratio" if isinstance(self, RateModel) else "f"
        return LinearModel.of(rows, weight, self.overall + total / weight, self.residual, test)

    def score(self, grouping: Grouping) -> Score:
        reduced = self.fit(grouping)
        df, gap = self.full.rank - reduced.rank, self.full.effects - reduced.effects[grouping]
        loss = float(self.weight @ gap**2 - ((gap @ self.loadings) ** 2).sum())
        if loss <= self.noise or df == 0:
            return self._score(reduced, 0.0, 0.0, 1.0, 0.0)
        residual = max(self.residual, self.noise)
        statistic = loss / df / residual * self.freedom
        p_value = float(fdtrc(df, self.freedom, statistic))
        misfit = self.rows.sum() * np.log1p(loss / residual)
        return self._score(reduced, loss, statistic, p_value, misfit)

    def bic_floor(self, rank: int) -> float:
        """The BIC of so many effects, if they lose nothing."""
        return float((rank - self.full.rank) * np.log(self.rows.sum()))

    def _score(self, fit: Fit, loss: float, statistic: float, p: float, misfit: float) -> Score:
        df, bic = self.full.rank - fit.rank, float(misfit) + self.bic_floor(fit.rank)
        return Score(len(fit.effects), loss, statistic, df, p, bic)


class RateModel(LinearModel):
    """Logistic regression on the levels alone, whose fitted values are also their means."""

    def gain(self, weight: Floats, excess: Floats) -> Floats:
        rate = np.clip(self.overall + excess / weight, 0, 1)
        return np.asarray(-2 * weight * (entr(rate) + entr(1 - rate)))

    def score(self, grouping: Grouping) -> Score:
        reduced = self.fit(grouping)
        df = self.full.rank - reduced.rank
        weight = np.bincount(grouping, self.weight).astype(np.float64)
        kept = self.gain(weight, weight * reduced.effects).sum()
        loss = float(self.gain(self.weight, self.excess).sum() - kept)
        if loss <= 1e-13 * self.rows.sum() or df == 0:
            return self._score(reduced, 0.0, 0.0, 1.0, 0.0)
        statistic = loss / self.inflation
        return self._score(reduced, loss, statistic, float(chdtrc(df, statistic)), loss)

    @cached_property
    def inflation(self) -> float:
        """Bartlett's correction: a level's mean deviance by chance alone, if that is above 1.

        It reaches 1.39 for tiny levels, and over many of them the excess would pass for signal.
        """
        rate = max(min(self.overall, 1 - self.overall), 1e-12)
        sizes, counts = np.unique(self.rows[self.rows * rate < _AMPLE], return_counts=True)
        rows = sizes.astype(np.int64)[:, None]
        hits = np.minimum(np.arange(2 * _AMPLE), rows)
        chances = np.diff(bdtr(hits, rows, rate), prepend=0)
        deviances = 2 * (rel_entr(hits, rows * rate) + rel_entr(rows - hits, rows * (1 - rate)))
        excess = counts @ ((chances * deviances).sum(axis=1) - 1)
        return 1 + max(float(excess), 0.0) / len(self.rows)


def add_rows(matrix: Floats, grouping: Grouping) -> Floats:
    """The sum of the rows in each bin."""
    sums = np.zeros((grouping.max() + 1, matrix.shape[1]))
    np.add.at(sums, grouping, matrix)
    return sums


def tie_width(gains: Floats) -> float:
    """Groupings this close are equally good, and the first wins, so that rounding never decides."""
    return 1e-13 * float(np.abs(gains).sum())
