from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import polars as pl

from polars_catenc.encoders.base import Encoder
from polars_catenc.encoders.registry import register
from polars_catenc.engine import Chooser, Options, arguments
from polars_catenc.errors import CatencError, require_choice, require_number
from polars_catenc.keys import Columns
from polars_catenc.schemes import Folds
from polars_catenc.sources import Source

# Loading a saved encoder imports this module, and needs neither NumPy nor LightGBM.
lazy from polars_catenc.auto.choices import choices
lazy from polars_catenc.auto.families import Choice, encoders_of

Extra = Literal["numbers", "row", "joint", "text", "half_lives"]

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

    It also tries numbers as levels and relative to them, the whole row, a joint linear model, the
    parts of texts and lists, and half-lives. It keeps each of these families if it helps a small
    model on held-out rows.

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
    without
        Families not to try: "numbers", "row", "joint", "text" or "half_lives". SQL cannot express
        "text".
    others
        The numeric and List columns that may enter features too. By default all of them, unless
        `columns` are named.

    Examples
    --------
    >>> frame = pl.DataFrame({"a": list("pq") * 50, "b": list("rrss") * 25, "y": [0, 1, 1, 0] * 25})
    >>> frame.catenc.auto_encode(target="y").columns
    ['a_q', 'b_s', 'y', 'a_x_b', 'a_x_b_count']
    """

    budget: int = 300
    max_interactions: int = 60
    sample: int = 50_000
    without: Extra | Sequence[Extra] = ()
    others: Sequence[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("budget", self.budget, least=0, whole=True)
        require_number("max_interactions", self.max_interactions, least=0, whole=True)
        require_number("sample", self.sample, least=1, whole=True)
        without = self.without if isinstance(self.without, list | tuple) else [self.without]
        for family in without:
            require_choice("Each of without", family, Extra)
        object.__setattr__(self, "without", tuple(without))
        if self.others is not None:
            others = [self.others] if isinstance(self.others, str) else self.others
            object.__setattr__(self, "others", tuple(others))

    def by_default(self, columns: Columns, others: Sequence[str]) -> Self:
        if self.columns is not None:
            return self
        return replace(self, columns=columns, others=others if self.others is None else self.others)

    def choose(self, source: Source, options: Options) -> Sequence[Encoder]:
        return encoders_of(self._choices(source, options))

    def explain(
        self,
        frame: pl.DataFrame | pl.LazyFrame,
        *,
        target: str | pl.Expr | Sequence[str | pl.Expr],
        folds: Folds = ...,
        seed: int = 0,
        weight: str | pl.Expr | None = None,
        positive: Any = None,
        classes: Sequence[Any] | None = None,
    ) -> pl.DataFrame:
        """What `encode` and `fit` choose when given these arguments, and why.

        There is a row for each feature that is kept, then for each combination that was tried and
        has no `encoders`, and then for each family, whose `encoders` are null. `gain` is the share
        of the target's variance that a feature explains out of fold, beyond the columns alone if
        it is a combination, or the share of the small model's loss that a family saves. `z` is the
        evidence for that in standard errors.
        """
        source, options = arguments(frame, target, folds, seed, weight, positive, classes)
        rows = [
            (c.name, c.levels, c.encoder_names, c.gain, c.z, c.reason)
            for c in self._choices(source.settle(), options)
        ]
        return pl.DataFrame(rows, _TABLE, orient="row")

    def _choices(self, source: Source, options: Options) -> list[Choice]:
        if not options.target:
            raise CatencError("Auto needs a target. Name its column with target=.")
        return choices(self, source, options)
