"""Seeded random variates as native expressions."""

import math
from collections.abc import Sequence

import polars as pl

from polars_catenc.hashing import mix, salt

# An attempt at a gamma variate fails under 5% of the time, and all four 6 times in a million.
_PAIRS_OF_ATTEMPTS = 2


class Sampler:
    """Draws that depend only on a row's UInt64 `identity` and on `stream`.

    Intermediate results become columns of `frame`, which keeps the expressions small. Evaluate
    the draws on `frame` as it stands after the last of them.
    """

    def __init__(self, frame: pl.LazyFrame, identity: pl.Expr, stream: str) -> None:
        self.frame = frame
        self._stream = stream
        self._columns = 0
        self._identity = self._keep(mix(self._keep(identity)))

    def _keep(self, value: pl.Expr) -> pl.Expr:
        self._columns += 1
        name = f"draw {self._columns} of {self._stream}"
        self.frame = self.frame.with_columns(value.alias(name))
        return pl.col(name)

    def _uniforms(self) -> tuple[pl.Expr, pl.Expr]:
        bits = self._keep(mix(self._identity + salt(self._stream, self._columns)))
        high, low = bits // 2**32, bits % 2**32
        return (high.cast(pl.Float64) + 0.5) / 2**32, (low.cast(pl.Float64) + 0.5) / 2**32

    def _normals(self) -> tuple[pl.Expr, pl.Expr]:
        """Box and Muller's pair."""
        first, second = self._uniforms()
        radius, angle = self._keep((-2 * first.log()).sqrt()), 2 * math.pi * second
        return self._keep(radius * angle.cos()), self._keep(radius * angle.sin())

    def normal(self) -> pl.Expr:
        return self._normals()[0]

    def log_gamma(self, shape: pl.Expr) -> pl.Expr:
        """The log of a gamma variate, by Marsaglia and Tsang. Small shapes would underflow."""
        shape = self._keep(shape.clip(0.0))
        d = self._keep(pl.when(shape < 1).then(shape + 1).otherwise(shape) - 1 / 3)
        scale = self._keep((9 * d).sqrt())
        attempts = []
        for _ in range(_PAIRS_OF_ATTEMPTS):
            for z, u in zip(self._normals(), self._uniforms(), strict=True):
                root = 1 + z / scale
                log_v = self._keep(3 * root.log())
                accepted = (root > 0) & (u.log() < z * z / 2 + d * (1 - root * root * root + log_v))
                attempts.append(pl.when(accepted).then(log_v))
        boost = pl.when(shape < 1).then(self._uniforms()[0].log() / shape).otherwise(0.0)
        return self._keep(d.log() + pl.coalesce(*attempts, 0.0) + boost)

    def dirichlet(self, shapes: Sequence[pl.Expr]) -> list[pl.Expr]:
        logs = [self.log_gamma(shape) for shape in shapes]
        largest = self._keep(pl.max_horizontal(logs))
        gammas = [self._keep((log - largest).exp()) for log in logs]
        total = self._keep(pl.sum_horizontal(gammas))
        return [gamma / total for gamma in gammas]
