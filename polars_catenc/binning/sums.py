"""One pass over the rows, which adds up the cross products that every grouping's test needs."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_catenc.binning.request import BinRequest
from polars_catenc.errors import DataError, checked, plain_errors
from polars_catenc.keys import canonical, level_type
from polars_catenc.matrices import Floats
from polars_catenc.sources import Source
from polars_catenc.statistics.outcome import row_weight

MOST_COVARIATES = 2_000
MOST_CROSS_PRODUCTS = 20_000_000
_CHUNK_VALUES = 2_000_000


class Sums:
    """Weighted sums of products of V = (1, y, the numeric covariates) and of indicators of levels.

    V is taken less `origin`, so that squares do not cancel. A missing number counts as its origin,
    and has an indicator of its own at the end of V.
    """

    def __init__(self, source: Source, request: BinRequest) -> None:
        self.source, self.request = source, request
        self.starts = self._find_starts()
        """For each column that is cut, the lowest value of each interval."""
        self.levels = {
            name: pl.Series(
                "level",
                dtype=pl.Float64 if name in self.starts else level_type(source.schema[name]),
            )
            for name in [*request.keys, *request.factors]
        }
        """In order of first appearance, as are the entries of every array."""
        self.origin = np.full(1 + len(request.numbers), np.nan)
        self.gram = np.zeros((0, 0))
        self.rows: dict[str, Floats] = {}
        self.by_level: dict[str, Floats] = {}
        self._tables: dict[tuple[str, str], Floats] = {}
        with plain_errors():
            for chunk in self._chunks():
                if chunk.height:
                    self._add(chunk)

    def table(self, column: str, factor: str) -> Floats:
        """The weight of each pair of levels."""
        if column == factor:
            return np.diag(self.by_level[column][:, 0])
        found = self._tables.get((column, factor))
        return self._tables[factor, column].T if found is None else found

    def _find_starts(self) -> dict[str, list[float]]:
        source, starts = self.source, {}
        for name, key in self.request.cut.items():
            (constant,) = key.bin_constants(source.settle()).values()
            if (found := source.collect(source.frame.select(constant)).item()) is not None:
                starts[name] = found.to_list()
        return starts

    def _level(self, name: str) -> pl.Expr:
        if name in self.starts:
            return self.request.cut[name].parts(self.source)[0]
        return canonical(self.source.column(name), self.source.schema[name])

    def _chunks(self) -> Iterator[pl.DataFrame]:
        source, request = self.source, self.request
        label, (response,) = request.outcome.label(source), request.outcome.responses
        numbers = [label if response is None else label == response]
        numbers += map(self._number, request.numbers)
        edges = {request.cut[name].edges[0]: pl.lit(x) for name, x in self.starts.items()}
        rows = (
            source.frame.with_columns(**edges)
            .with_columns(
                *[number.cast(pl.Float64).alias(f"number {i}") for i, number in enumerate(numbers)],
                *[self._level(name).alias(f"level:{name}") for name in self.levels],
                weight=row_weight(source, request.weight) if request.weight is not None else 1.0,
            )
            .select(pl.exclude("^column .*$", *edges))
        )
        rows = rows.filter(pl.col("number 0").is_not_null(), pl.col("weight") > 0)
        size = max(_CHUNK_VALUES // (len(numbers) + len(self.levels)), 20_000)
        if isinstance(source.original, pl.DataFrame):
            return source.collect(rows).iter_slices(size)
        return iter(rows.collect_batches(chunk_size=size))

    def _number(self, name: str) -> pl.Expr:
        x = self.source.column(name)
        x = (x.to_physical() if self.source.schema[name].is_temporal() else x).cast(pl.Float64)
        message = f"The covariate {name!r} has an infinite value. Clip it, or set it to null."
        return checked(x, x.is_infinite(), message)

    def _add(self, chunk: pl.DataFrame) -> None:
        codes = {name: self._codes(name, chunk[f"level:{name}"]) for name in self.levels}
        self._check_size()
        weight, values = chunk["weight"].to_numpy(), self._values(chunk)
        weighted = values * weight
        self.gram = _grown(self.gram, weighted @ values.T)
        for name, code in codes.items():
            size = len(self.levels[name])
            sums = np.column_stack([np.bincount(code, row, size) for row in weighted])
            self.by_level[name] = _grown(self.by_level.get(name), sums)
            self.rows[name] = _grown(self.rows.get(name), np.bincount(code, minlength=size) * 1.0)
            for factor in self.request.factors:
                if name != factor and (factor, name) not in self._tables:
                    width = len(self.levels[factor])
                    table = np.bincount(code * width + codes[factor], weight, size * width)
                    earlier = self._tables.get((name, factor))
                    self._tables[name, factor] = _grown(earlier, table.reshape(size, width))

    def _values(self, chunk: pl.DataFrame) -> Floats:
        """V, transposed."""
        count = len(self.origin)
        values = np.ones((2 * count, chunk.height))
        for i in range(count):
            x = chunk[f"number {i}"].fill_nan(None)
            if np.isnan(self.origin[i]) and x.count():
                self.origin[i] = x.drop_nulls().head(1_000).quantile(0.5)
            values[1 + i] = (x - self.origin[i]).fill_null(0.0).to_numpy()
            if i:
                values[count + i] = x.is_null().to_numpy()
        return values

    def _codes(self, name: str, column: pl.Series) -> NDArray[np.intp]:
        known = pl.concat([self.levels[name], column.alias("level")]).unique(maintain_order=True)
        self.levels[name] = known
        if known.dtype == pl.Null:
            return np.zeros(len(column), np.intp)
        numbered = known.to_frame().with_row_index("code")
        rows = column.to_frame("level")
        rows = rows.join(numbered, on="level", how="left", nulls_equal=True, maintain_order="left")
        return rows["code"].to_numpy().astype(np.intp)

    def _check_size(self) -> None:
        sizes = {name: len(levels) for name, levels in self.levels.items()}
        factors = self.request.factors
        width = len(self.request.numbers) + sum(sizes[name] for name in factors)
        if width > MOST_COVARIATES:
            widest = max(factors, key=sizes.__getitem__, default=None)
            raise DataError(
                f"The covariates make over {MOST_COVARIATES:,} columns, counting each level of a "
                "categorical one. Leave some out"
                + (f", or encode {widest!r}, which has the most levels." if widest else ".")
            )
        if width * sum(sizes.values()) > MOST_CROSS_PRODUCTS:
            raise DataError(
                f"The levels times the columns of covariates are over {MOST_CROSS_PRODUCTS:,}. Bin "
                f"{max(sizes, key=sizes.__getitem__)!r} with fewer covariates, or with none."
            )


def _grown(earlier: Floats | None, new: NDArray[np.generic]) -> Floats:
    """The sum of both, where `new` may have more levels."""
    total = np.asarray(new, np.float64)
    if earlier is not None:
        total[tuple(map(slice, earlier.shape))] += earlier
    return total
