"""From the sums to each column's full model, and from that to its bins."""

from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from polars_catenc.binning.binning import Binning
from polars_catenc.binning.bins import Bins
from polars_catenc.binning.request import BinRequest
from polars_catenc.binning.sums import Sums
from polars_catenc.errors import DataError
from polars_catenc.matrices import Floats
from polars_catenc.partitions.models import LinearModel, Score
from polars_catenc.partitions.order import Lineup
from polars_catenc.partitions.search import search
from polars_catenc.sources import Source

# Beyond the choice, every number of bins is listed for so many levels, and else only a few.
_ALL_LISTED, _FEW_LISTED = 100, 20
_COLLINEAR = 1e-10


def fit_bins(source: Source, request: BinRequest, *, listed: bool = True) -> Binning:
    """Unless `listed`, the search stops as soon as it has chosen."""
    models, found = _Models(Sums(source, request)), []
    options, target = request.options, str(request.outcome.column)
    for column in request.keys:
        levels, lineup, model = models.of(column)
        if _has_nanoseconds(levels):
            raise DataError(
                f"The column {column!r} has nanoseconds, which the Python values in `groups` "
                "cannot hold. Round it, or cast it to an integer."
            )
        if model.freedom < 1 and len(levels) > 1:
            raise _nothing_to_test(column, model, request)
        at_least = len(levels) if len(levels) <= _ALL_LISTED else _FEW_LISTED
        result = search(model, options, lineup, at_least if listed else 1)
        bins = Bins(
            column,
            target,
            levels,
            model,
            result.groupings,
            candidates=pl.DataFrame(result.scores, list(Score._fields), orient="row").drop("loss"),
            exact=result.exact,
            ordered=lineup.in_order > 0,
            alpha=options.alpha,
            special=options.codes(column),
            cut=column in models.sums.starts,
        )
        bins.groups = bins.best(int(result.chosen.max()) + 1)
        found.append(bins)
    return Binning(target, found, options.unseen, options.missing)


def _nothing_to_test(column: str, model: LinearModel, request: BinRequest) -> DataError:
    levels, rows = len(model.rows), model.rows.sum()
    if levels < rows:
        return DataError(
            f"The {levels:,} levels of {column!r} and the covariates fit all {rows:,.0f} rows "
            "exactly, which leaves nothing to test against. Leave the column out, or use fewer "
            "covariates."
        )
    remedy = "Leave the column out, or if it holds ordered numbers, cut it with max_unique."
    if request.weight is not None:
        remedy = f"The weight {request.weight!r} adds no rows, so give the rows before grouping."
    return DataError(
        f"Each of the {levels:,} levels of {column!r} has one row, so nothing shows how rows vary "
        f"within a level, which leaves nothing to test against. {remedy}"
    )


def _has_nanoseconds(levels: pl.Series) -> bool:
    counted = levels.dtype == pl.Time or getattr(levels.dtype, "time_unit", None) == "ns"
    return counted and bool((levels.to_physical() % 1_000 != 0).any())


class _Models:
    def __init__(self, sums: Sums) -> None:
        self.sums, self.request = sums, sums.request
        target = self.request.outcome.column
        if not sums.rows:
            raise DataError(
                f"No row has a value of the target {target!r} and a weight above 0. "
                "Check the filter before this call."
            )
        # Checking the label costs a pass, so it waits until no row has had it.
        check = self.request.outcome.check_positive(sums.source)
        if check is not None and sums.origin[0] == sums.gram[1, 1] == 0:
            sums.source.collect(sums.source.frame.select(check))
        self.scale = next(iter(sums.rows.values())).sum() / sums.gram[0, 0]
        # Columns that are not among the covariates share theirs.
        self._whitener = lru_cache(maxsize=1)(self._whiten)

    def of(self, column: str) -> tuple[pl.Series, Lineup, LinearModel]:
        """The levels as they line up, and the model in which each has an effect."""
        sums, dtype = self.sums, self.sums.source.schema[column]
        levels = sums.levels[column]
        ranks = levels.cast(dtype) if dtype == pl.Enum else levels
        positions, lineup = self.request.options.line_up(ranks.alias(column))
        order = positions.to_numpy()
        cross = self._cross(column)[order] * self.scale
        weight, total = cross[:, 0], cross[:, 1]
        within = max(sums.gram[1, 1] * self.scale - total @ (total / weight), 0.0)
        mean, test = total / weight + sums.origin[0], self.request.options.test
        model = LinearModel.of(sums.rows[column][order], weight, mean, float(within), test)
        whitener = self._whitener(column if column in self.request.factors else None)
        if whitener.size:
            centred = cross - np.outer(weight, self._gram[0] / self._gram[0, 0])
            model = model.adjusted(centred @ whitener, self._scatter[1] @ whitener)
        return levels.gather(order), lineup, model

    def _cross(self, column: str) -> Floats:
        """Each level's sums of X = (V, the indicators of the categorical covariates)."""
        tables = (self.sums.table(column, factor) for factor in self.request.factors)
        return np.hstack([self.sums.by_level[column], *tables])

    @cached_property
    def _gram(self) -> Floats:
        """XᵀX."""
        factors = self.request.factors
        top = np.hstack([self.sums.gram, *(self.sums.by_level[factor].T for factor in factors)])
        return np.asarray(np.vstack([top, *map(self._cross, factors)]) * self.scale)

    @cached_property
    def _scatter(self) -> Floats:
        """XᵀX, with X centred."""
        return np.asarray(self._gram - np.outer(self._gram[0], self._gram[0] / self._gram[0, 0]))

    def _whiten(self, left_out: str | None) -> Floats:
        """The matrix that turns centred X into orthonormal covariates, less any collinear ones."""
        wanted = [np.arange(len(self.sums.gram)) > 1]
        wanted += [np.full(len(self.sums.levels[f]), f != left_out) for f in self.request.factors]
        variance = np.diag(self._scatter)
        used = np.concatenate(wanted) & (variance > _COLLINEAR * np.diag(self._gram))
        spread = np.sqrt(variance[used])
        values, vectors = np.linalg.eigh(self._scatter[used][:, used] / np.outer(spread, spread))
        kept = values > _COLLINEAR
        whitener = np.zeros((len(used), np.count_nonzero(kept)))
        whitener[used] = vectors[:, kept] / np.sqrt(values[kept]) / spread[:, None]
        return whitener
