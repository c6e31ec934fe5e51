from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polars_catenc.encoders.base import Encoder
from polars_catenc.encoders.registry import register
from polars_catenc.engine import Chooser, Options
from polars_catenc.errors import CatencError, require_number
from polars_catenc.schemes import Folds
from polars_catenc.sources import Source

# Loading a saved encoder imports this module, and needs neither NumPy nor LightGBM.
lazy from polars_catenc.auto.choices import Choice, choices

_TABLE: dict[str, Any] = {
    "feature": pl.String,
    "levels": pl.Int64,
    "encoders": pl.List(pl.String),
    "gain": pl.Float64,
    "z": pl.Float64,
    "reason": pl.String,
}


@register
@dataclass(frozen=True, repr=False, kw_only=True)
class Auto(Chooser):
    """Choose each column's encoding, and the pairs and triples of columns worth encoding too.

    The call reads a sample of the training rows to choose. The same rows and seed give the same
    columns through `encode` and `fit`, and `explain` says why each was chosen.

    Parameters
    ----------
    budget
        The most pairs and triples to try. With 0, columns are encoded only one by one.
    max_interactions
        The most of them to keep.
    sample
        The most rows to choose from. All rows are encoded.

    Examples
    --------
    >>> frame = pl.DataFrame({"a": list("pq") * 50, "b": list("rrss") * 25, "y": [0, 1, 1, 0] * 25})
    >>> frame.catenc.auto_encode(target="y").columns
    ['a_q', 'b_s', 'y', 'a_x_b', 'a_x_b_count']
    """

    budget: int = 300
    max_interactions: int = 60
    sample: int = 50_000

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("budget", self.budget, least=0, whole=True)
        require_number("max_interactions", self.max_interactions, least=0, whole=True)
        require_number("sample", self.sample, least=1, whole=True)

    def choose(self, source: Source, options: Options) -> Sequence[Encoder]:
        # Columns that share an encoder share its passes over the data.
        keys: dict[Encoder, list[tuple[str, ...]]] = {}
        for choice in self._choices(source, options):
            for encoder in choice.encoders:
                keys.setdefault(encoder, []).append(choice.trial.columns)
        return [replace(encoder, columns=columns) for encoder, columns in keys.items()]

    def explain(
        self,
        frame: pl.DataFrame | pl.LazyFrame,
        *,
        target: str | Sequence[str],
        folds: Folds = ...,
        seed: int = 0,
        weight: str | None = None,
        positive: Any = None,
        classes: Sequence[Any] | None = None,
    ) -> pl.DataFrame:
        """What `encode` and `fit` choose when given these arguments, and why.

        There is a row for each column, then for each combination that is kept, and then for each
        that was tried and has no `encoders`. `gain` is the share of the target's variance that it
        explains out of fold, beyond the columns alone if it is a combination. `z` is the evidence
        for that in standard errors.
        """
        options = Options(target, folds, seed, weight, positive, classes)
        rows = [
            ("_x_".join(trial.columns), levels, [e.name for e in encoders], *trial[1:], reason)
            for trial, levels, encoders, reason in self._choices(Source(frame).settle(), options)
        ]
        return pl.DataFrame(rows, _TABLE, orient="row")

    def _choices(self, source: Source, options: Options) -> list[Choice]:
        if not options.target:
            raise CatencError("Auto needs a target. Name its column with target=.")
        return choices(self, source, options)
