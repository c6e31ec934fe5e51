"""Each training row's posterior, worked out once, from which any number of members draw."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import polars as pl

from polars_catenc.encoders import Bayesian
from polars_catenc.encoders.draws import Sampler
from polars_catenc.estimators.conversion import subset
from polars_catenc.fitted.encoder import FittedEncoder
from polars_catenc.hashing import GOLDEN, mix, salt, u64
from polars_catenc.matrices import Array
from polars_catenc.sources import Source

_IDENTITY, _CONCENTRATION = "identity", "concentration"


@dataclass(frozen=True, repr=False, kw_only=True)
class Posterior(Bayesian):
    """Gives each class's posterior mean, followed by the concentration that a draw needs."""

    suffix: str | None = " of the posterior"  # or a column such as `shop_mean` would clash

    @property
    def describes_posterior(self) -> bool:
        return True

    @property
    def labels(self) -> tuple[str, ...]:
        return ("", _CONCENTRATION)


def posterior_means(fitted: FittedEncoder, encoded: pl.DataFrame) -> Array:
    means = [name for names in fitted.state.names.values() for name in names[::2]]
    return subset(encoded, means).to_numpy()


class Draws:
    """Rows of one level and fold share a posterior and a draw, so only those cells are sampled."""

    def __init__(self, fitted: FittedEncoder, X: pl.DataFrame, encoded: pl.DataFrame) -> None:
        request, source = fitted.state.request, Source(X)
        formula = cast(Posterior, request.encoders[0])
        self._formula = cast(Bayesian, formula.for_target(request.targets[0].kind))
        self._seed = request.seed
        self._means = [f"mean {i}" for i in range(len(request.targets[0].responses))]
        tables, self._cells, start = [], [], 0
        for place, (feature, names) in enumerate(fitted.state.names.items()):
            own = feature.key.digest(source)
            if formula.per == "row":
                own = pl.int_range(pl.len(), dtype=pl.UInt64) * u64(GOLDEN)
            rows = source.frame.select((mix(own) + salt(place)).alias(_IDENTITY)).collect()
            columns = zip([*self._means, _CONCENTRATION], [*names[::2], names[1]], strict=True)
            rows = rows.hstack([encoded.get_column(old).alias(new) for new, old in columns])
            _, first, cells = np.unique(rows.hash_rows(), return_index=True, return_inverse=True)
            tables.append(rows[first])
            self._cells.append(cells + start)
            start += len(first)
        self._table = pl.concat(tables)

    def of(self, member: int) -> Array:
        """A row for each training row, laid out as `posterior_means`."""
        sampler = Sampler(self._table.lazy(), pl.col(_IDENTITY), repr((self._seed, member)))
        draws = self._formula.draw(
            sampler, lambda label: [*map(pl.col, [label] if label else self._means)]
        )
        table = sampler.frame.select(
            draw.alias(name) for draw, name in zip(draws, self._means, strict=True)
        )
        values = table.collect().to_numpy()
        return np.hstack([values[cells] for cells in self._cells])
