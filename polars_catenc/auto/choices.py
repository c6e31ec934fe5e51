"""Which encoders each column and combination gets."""

from collections.abc import Sequence
from dataclasses import fields, replace
from itertools import islice, starmap
from typing import NamedTuple

from polars_catenc.auto.encoder import Auto
from polars_catenc.auto.sample import Sample, is_sparse
from polars_catenc.auto.search import Search
from polars_catenc.auto.share import Share
from polars_catenc.auto.trials import Trial, counts_tell
from polars_catenc.encoders import Centred, Count, OneHot
from polars_catenc.encoders.base import Encoder
from polars_catenc.engine import Options, Request, resolve
from polars_catenc.sources import Source

# Out of fold, each of a few large levels has a value for every fold, and a model fits that noise.
_FEW_LEVELS = 10
# An indicator shrinks nothing, so that a rarer level needs the mean.
_LEAST_ROWS = 5
_MOST_NUMBERS = 100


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
    shared = {field.name: getattr(auto, field.name) for field in fields(Encoder)[1:]}
    request = resolve(source, _Probe(auto.columns, **shared), options, serving=True)
    sample = Sample(
        source, request, auto.sample, _other_numbers(source, request, options.label_columns)
    )
    search = Search(sample, [feature.key.columns for feature in request.features])
    verdicts = search.interactions(auto.budget, auto.max_interactions)
    kept = [(trial, "many or rare levels") for trial in search.given]
    kept += [(trial, reason) for trial, is_kept, reason in verdicts if is_kept]

    sizes = {trial.columns: sample.level_sizes(trial.columns) for trial, _ in kept}
    sparse = [key for key in sizes if is_sparse(sizes[key])]
    # A share would come once for each class and target.
    rarity = [Share if sum(len(o.responses) for o in request.targets) == 1 else Count]
    rarity = rarity if counts_tell(sample, sparse) else []

    def named(kind: type[Encoder], ending: str) -> Encoder:
        return replace(kind(**shared), suffix=ending + (auto.suffix or "") or None)

    def choice(trial: Trial, reason: str) -> Choice:
        key, levels = trial.columns, len(sizes[trial.columns])
        if len(key) == 1 and 1 < levels <= _FEW_LEVELS and (sizes[key] >= _LEAST_ROWS).all():
            # Rows outside the sample may hold any number of rare levels.
            indicators = OneHot(max_levels=_FEW_LEVELS, drop_first=levels == 2, **shared)
            return Choice(trial, levels, [indicators], "few levels, none rare")
        stays = len(key) == 1 and source.schema[key[0]].is_numeric() and levels > _FEW_LEVELS
        encoders = [named(Centred, "_effect" * stays)]
        encoders += [
            named(k, f"_{k.__name__.lower()}") for k in (rarity if key in sparse else [Count])
        ]
        return Choice(trial, levels, encoders, reason + "; the number stays" * stays)

    rejected = [Choice(t, None, [], reason) for t, is_kept, reason in verdicts if not is_kept]
    return [*starmap(choice, kept), *rejected]


def _other_numbers(source: Source, request: Request, labels: Sequence[str]) -> list[str]:
    """The model will have these too, so a combination that only stands in for them is no gain."""
    taken = {*request.read_columns, *labels}
    numbers = (n for n, dtype in source.schema.items() if dtype.is_numeric() and n not in taken)
    return list(islice(numbers, _MOST_NUMBERS))
