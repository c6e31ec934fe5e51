"""Adds the statistics of two fits."""

from dataclasses import replace

import polars as pl

from polars_catenc.engine import Constants, Request, State, merge_tables
from polars_catenc.errors import CatencError, plain_errors
from polars_catenc.keys import Key, common_type, convert_all, family, mismatch
from polars_catenc.statistics import Outcome


def merge(first: State, second: State) -> State:
    for state in (first, second):
        _require_additive(state)
    _require_alike(first.request, second.request)
    features = zip(first.request.features, second.request.features, strict=True)
    pairs = {a: b for x, y in features for a, b in zip(x.keys, y.keys, strict=True)}
    keys = {a: _common_key(a, b) for a, b in pairs.items()}
    request = replace(
        first.request,
        features=tuple(
            replace(f, key=keys[f.key], ancestors=tuple(keys[key] for key in f.ancestors))
            for f in first.request.features
        ),
        targets=tuple(map(_common_outcome, first.request.targets, second.request.targets)),
    )
    constants, statistics = dict(first.constants), {}
    for outcome in first.request.targets:
        # A fit without labels has no idea where they lie.
        if outcome.shifted and not first.labelled_rows(outcome):
            constants[outcome.name("origin")] = second.constants[outcome.name("origin")]
    for number, key in first.tables:
        parts = [
            _retyped(_restated(state, number, own, constants), own, keys[key])
            for state, own in ((first, key), (second, pairs[key]))
        ]
        statistics[number, keys[key]] = merge_tables(parts, key)[key.fields + request.sums(number)]
    return State.of(request, constants, statistics)


def _require_additive(state: State) -> None:
    def refuse(subject: str, reason: str) -> CatencError:
        return CatencError(f"Cannot merge {subject}: {reason}. Fit once on all the rows.")

    if state.request.decays:
        raise refuse("fits with a half_life", "each has decayed to its own last time")
    for feature in state.request.features:
        if not feature.encoder.adds_up:
            raise refuse(
                f"{feature.encoder.name} on {feature.key.name!r}", "its statistics do not add up"
            )
        for column in (column for key in feature.keys for column in key.binned):
            raise refuse(f"the bins of {column!r}", "with max_unique they depend on the rows")


def _require_alike(first: Request, second: Request) -> None:
    def settings(request: Request) -> dict[str, object]:
        return {
            "encoders": [
                (f.encoder, [key.columns for key in f.keys], f.orders) for f in request.features
            ],
            "targets": [(o.column, o.positive, bool(o.classes)) for o in request.targets],
            "weights": request.weight,
        }

    for (name, ours), theirs in zip(
        settings(first).items(), settings(second).values(), strict=True
    ):
        if ours != theirs:
            raise CatencError(f"Cannot merge fits with different {name}: {ours} and {theirs}.")


def _common_key(first: Key, second: Key) -> Key:
    dtypes = []
    for column, ours, theirs in zip(first.columns, first.dtypes, second.dtypes, strict=True):
        if family(ours) != family(theirs) and pl.Null not in (ours, theirs):
            raise mismatch(column, ours, theirs)
        dtypes.append(common_type([ours, theirs]))
    return replace(first, dtypes=tuple(dtypes))


def _retyped(table: pl.DataFrame, key: Key, common: Key) -> pl.DataFrame:
    columns = zip(key.fields, key.dtypes, common.dtypes, key.columns, strict=True)
    with plain_errors():
        return table.with_columns(
            convert_all(pl.col(field), given, wanted, name).alias(field)
            for field, given, wanted, name in columns
        )


def _common_outcome(first: Outcome, second: Outcome) -> Outcome:
    if first.classes == second.classes:
        return first
    return replace(first, classes=tuple(sorted({*first.classes, *second.classes})))


def _restated(state: State, number: int, key: Key, reference: Constants) -> pl.DataFrame:
    """A table's statistics about the origins of `reference`, with a sum for every class."""
    table = state.tables[number, key][key.fields + state.request.sums(number)]
    for outcome in state.request.targets if state.request.encoders[number].supervised else ():
        weight, total = (
            pl.col(outcome.name("weight")),
            pl.col(outcome.sum_name(outcome.responses[0])),
        )
        if len(outcome.classes) > len(outcome.responses):
            table = table.with_columns((weight - total).alias(outcome.sum_name(outcome.classes[0])))
        if outcome.shifted:
            ours, theirs = (
                float(c[outcome.name("origin")] or 0) for c in (state.constants, reference)
            )
            shift, squares = ours - theirs, pl.col(outcome.name("squares"))
            table = table.with_columns(
                total + shift * weight, squares + shift * (2 * total + shift * weight)
            )
    return table
