"""What a cell may take before it is skipped."""

from dataclasses import dataclass

from polars_catenc.errors import CatencError


@dataclass(frozen=True)
class Limits:
    max_features: int = 1_000
    max_memory: float = 4.0

    def check(self, features: int, size: float) -> None:
        if features > self.max_features:
            raise CatencError(
                f"It would make {features:,} features, over max_features={self.max_features:,}."
            )
        if size > self.max_memory * 1e9:
            raise CatencError(
                f"It would take about {size / 1e9:.2g} GB, over max_memory={self.max_memory:g}."
            )
