"""The names of the output columns, and where they go."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from polars_catenc.encoders.base import Coding, DType, Formula, LevelCoding
from polars_catenc.engine.request import Feature, Request
from polars_catenc.errors import DataError, SchemaError
from polars_catenc.keys import Key
from polars_catenc.statistics import Outcome

_REFUSED = re.compile(r'[",:<\[\]{}\x00-\x1f]')


class Output(NamedTuple):
    outcome: Outcome
    response: int
    label: str
    reduction: str = ""

    @property
    def name(self) -> str:
        """In a table of levels."""
        return f"{self.outcome.name('value')}:{self.response}:{self.label}" + (
            self.reduction and f" {self.reduction}"
        )


def formula_outputs(request: Request, formula: Formula, key: Key | None = None) -> list[Output]:
    """Those of a level, or of a row of a `key` whose tokens are reduced."""
    return [
        Output(outcome, index, label, reduction)
        for outcome in request.outcomes(formula)
        for index in range(len(outcome.responses))
        for label in formula.labels
        for reduction in (formula.reduce if key and key.tokens else [""])
    ]


def output_labels(request: Request, feature: Feature, levels: Sequence[str]) -> list[list[str]]:
    """What tells a feature's outputs apart: a level, or a target, a class and a statistic.

    `levels` are the names of a coding's levels.
    """
    encoder = feature.encoder
    if isinstance(encoder, Coding):
        return [[] if feature.one_column else [x] for x in encoder.labels(levels)]
    assert isinstance(encoder, Formula)
    return [
        [str(outcome.column)] * (len(request.outcomes(encoder)) > 1 or bool(encoder.relative_of))
        + [str(outcome.responses[index])] * (len(outcome.responses) > 1)
        + [label or "mean"] * (len(encoder.labels) > 1)
        + [reduction] * bool(reduction)
        for outcome, index, label, reduction in formula_outputs(request, encoder, feature.key)
    ]


def output_names(request: Request, feature: Feature, levels: Sequence[str]) -> list[str]:
    encoder, name = feature.encoder, feature.key.name
    labels = output_labels(request, feature, levels)
    if len(labels) > encoder.max_columns:
        raise DataError(
            f"{encoder.name} would turn {name!r} into {len(labels):,} columns, over the limit of "
            f"{encoder.max_columns:,}. Pool levels with min_count (or OneHot's max_levels), use "
            "Target, Binary or Hash, or raise max_columns."
        )
    ending = (encoder.suffix or "") + (feature.variant and f"_{feature.variant}")
    tails = ["".join(f"_{part}" for part in label) for label in labels]
    return [name + tail + ending for tail in (tails if request.raw_names else _accepted(tails))]


def _accepted(names: Sequence[str]) -> list[str]:
    """As LightGBM and XGBoost take them. A name that needs no change keeps it, and others give way.

    Spaces stay, but must not be all that tells two names apart: LightGBM reads them as "_".
    """
    cleaned = [_REFUSED.sub("_", name) for name in names]
    taken: set[str] = set()
    for i in sorted(range(len(names)), key=lambda i: (cleaned[i] != names[i], " " in names[i])):
        while cleaned[i].replace(" ", "_") in taken:
            cleaned[i] += "_"
        taken.add(cleaned[i].replace(" ", "_"))
    return cleaned


def output_type(request: Request, feature: Feature) -> DType:
    encoder = feature.encoder
    if encoder.dtype is not None:
        return encoder.dtype
    if feature.key.tokens and not isinstance(encoder, LevelCoding):
        # A mean of counts is a fraction, and many tokens may share a code.
        return pl.Float64 if isinstance(encoder, Formula) else pl.UInt16
    return encoder.output_type(request.tally.weighted)


def replaced_column(feature: Feature) -> str | None:
    replaces = not feature.encoder.suffix and len(feature.key.columns) == 1
    return feature.key.columns[0] if replaces else None


def arrange[T](
    columns: Mapping[str, T], features: Sequence[Feature], outputs: Sequence[Mapping[str, T]]
) -> dict[str, T]:
    """Outputs take the place of the column that they replace, and else go last."""
    places: dict[str | None, list[tuple[str, T]]] = {}
    for feature, values in zip(features, outputs, strict=True):
        places.setdefault(replaced_column(feature), []).extend(values.items())
    entries = [entry for name in columns for entry in places.get(name, [(name, columns[name])])]
    arranged: dict[str, T] = {}
    for name, value in entries + places.get(None, []):
        if name in arranged:
            raise SchemaError(
                f"The output would have two columns named {name!r}. "
                "Give the encoder another suffix=, or rename or drop the existing column."
            )
        arranged[name] = value
    return arranged
