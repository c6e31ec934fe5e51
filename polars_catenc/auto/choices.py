"""Which encoders each column and combination gets."""

from dataclasses import fields
from typing import NamedTuple

import polars as pl

from polars_catenc.auto.encoder import Auto
from polars_catenc.auto.sample import Sample
from polars_catenc.auto.search import Search, Trial
from polars_catenc.auto.share import Share
from polars_catenc.encoders import Centred, Count, OneHot
from polars_catenc.encoders.base import Encoder
from polars_catenc.plan.request import Options, resolve
from polars_catenc.plan.source import Source

# Out of fold, each of a few large levels has a value for every fold, and a model fits that noise.
_FEW_LEVELS = 10
# An indicator shrinks nothing, so that a rarer level needs the mean.
_LEAST_ROWS = 5
# The share of rows that are alone in their level, which is also that of unseen levels in new rows.
_SPARSE = 0.01


class Choice(NamedTuple):
    trial: Trial
    levels: int | None
    encoders: list[Encoder]
    reason: str


class _Probe(Centred):
    """Checks the arguments under the name that the user knows."""

    name = "Auto"


def choices(auto: Auto, source: Source, options: Options) -> list[Choice]:
    """The columns, the combinations that are kept, and then the others that were tried."""
    menu = _Menu(auto)
    request = resolve(source, _Probe(auto.columns, **menu.shared), options, serving=True)
    sample = Sample(source, request, auto.sample)
    search = Search(sample, Centred(), [feature.key.columns for feature in request.features])
    # A share would come once for each class and target.
    shares = sum(len(outcome.responses) for outcome in request.targets) == 1

    made = []
    for trial in search.given:
        sizes, (first, *others) = sample.level_sizes(trial.columns), trial.columns
        if not others and 1 < len(sizes) <= _FEW_LEVELS and (sizes >= _LEAST_ROWS).all():
            encoders, reason = menu.indicators(len(sizes)), "few levels, none rare"
        else:
            stays = not others and source.schema[first].is_numeric() and len(sizes) > _FEW_LEVELS
            encoders = menu.statistics(shares and _is_sparse(sizes), stays)
            reason = "many or rare levels" + "; the number stays, as its order may matter" * stays
        made.append(Choice(trial, len(sizes), encoders, reason))
    for trial, kept, reason in search.interactions(auto.budget, auto.max_interactions):
        if kept:
            sizes = sample.level_sizes(trial.columns)
            encoders = menu.statistics(shares and _is_sparse(sizes))
            made.append(Choice(trial, len(sizes), encoders, reason))
        else:
            made.append(Choice(trial, None, [], reason))
    return made


def _is_sparse(sizes: pl.Series) -> bool:
    return bool((sizes == 1).sum() > _SPARSE * sizes.sum())


class _Menu:
    """Encoders with the options that `Auto` was given."""

    def __init__(self, auto: Auto) -> None:
        self.shared = {field.name: getattr(auto, field.name) for field in fields(Encoder)[1:]}

    def indicators(self, levels: int) -> list[Encoder]:
        # Rows outside the sample may hold any number of rare levels.
        return [OneHot(max_levels=_FEW_LEVELS, drop_first=levels == 2, **self.shared)]

    def statistics(self, sparse: bool, stays: bool = False) -> list[Encoder]:
        return [
            self._named(Centred, "_effect" * stays),
            self._named(Share, "_share") if sparse else self._named(Count, "_count"),
        ]

    def _named(self, kind: type[Encoder], ending: str) -> Encoder:
        return kind(**self.shared | {"suffix": ending + (self.shared["suffix"] or "") or None})
