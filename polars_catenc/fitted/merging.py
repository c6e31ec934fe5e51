"""Adds the statistics of two fits, or of a fit and more rows."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from polars_catenc import engine
from polars_catenc.encoders.base import Embedding, Formula
from polars_catenc.engine import ARRIVAL, Constants, History, Request, State, merge_tables
from polars_catenc.errors import CatencError, SchemaError, plain_errors, require_columns
from polars_catenc.keys import TEXT, Key, common_type, convert_all, family, mismatch
from polars_catenc.sources import Source
from polars_catenc.statistics import Outcome, describe_target

type Tables = Mapping[tuple[int, Key], pl.DataFrame]


def merge(first: State, second: State) -> State:
    for state in (first, second):
        _require_additive(state)
        for column in (column for key in state.request.slots for column in key.binned):
            raise _refusal(f"the bins of {column!r}", "with max_unique they depend on the rows")
    _require_alike(first.request, second.request)
    return _with_spellings(_add(first, second), first, second)


def update(state: State, source: Source, *, labels_only: bool) -> State:
    _require_additive(state)
    request, schema = state.request, source.settle().schema
    for name in (outcome.column for outcome in request.targets if outcome.column not in schema):
        raise SchemaError(
            f"The target {name!r} is not in the data. Add it, with nulls for labels not yet known. "
            "An expression given as target= is not kept, so compute it under that name."
        )
    require_columns(request.read_columns, schema, "column")
    for key in request.slots:
        key.check(source)
    engine.require_numbers(request.measures, schema)
    blank = {c: pl.lit(None, t) for c, t in request.types.items() if source.is_all_null(c)}
    source = Source(source.original.with_columns(**blank)) if blank else source
    keys = {key: key.as_given(source.schema) for key in request.slots}
    targets = tuple(_with_new_classes(outcome, source) for outcome in request.targets)
    request = replace(_with_keys(request, keys), targets=targets)
    constants = dict(state.constants)
    for outcome in (o for o in targets if o.shifted and not state.labelled_rows(o)):
        origin = outcome.name("origin")
        constants[origin] = engine.find_constants(source, request)[origin]
    added = engine.fit(source, request, constants)
    parts = [state] if labels_only else [state, added]
    return _with_spellings(_add(state, added, labels_only=labels_only), *parts)


def _with_new_classes(outcome: Outcome, source: Source) -> Outcome:
    """Also checks that the target is of the kind that it was."""
    name = str(outcome.column)
    if source.is_all_null(name):
        return outcome
    if outcome.kind == "numeric" and source.schema[name] in TEXT:
        raise mismatch(name, pl.Float64(), source.schema[name])
    describe_target(source, name, outcome.positive, outcome.classes or None)
    if not outcome.classes or source.schema[name] not in TEXT:
        return outcome
    if source.collect(source.frame.select(source.column(name)).drop_nulls().head(1)).is_empty():
        return outcome
    found = describe_target(source, name)
    return outcome if {*found.classes} <= {*outcome.classes} else _common_outcome(outcome, found)


def _with_keys(request: Request, keys: dict[Key, Key]) -> Request:
    features = (
        replace(f, key=keys[f.key], ancestors=tuple(keys[key] for key in f.ancestors))
        for f in request.features
    )
    return replace(request, features=tuple(features))


def _add(first: State, second: State, *, labels_only: bool = False) -> State:
    features = zip(first.request.features, second.request.features, strict=True)
    pairs = {a: b for x, y in features for a, b in zip(x.keys, y.keys, strict=True)}
    keys = {a: _common_key(a, b) for a, b in pairs.items()}
    targets = tuple(map(_common_outcome, first.request.targets, second.request.targets))
    request = replace(_with_keys(first.request, keys), targets=targets)
    constants = dict(first.constants)
    for outcome in first.request.targets:
        # A fit without labels has no idea where they lie.
        if outcome.shifted and not first.labelled_rows(outcome):
            constants[outcome.name("origin")] = second.constants[outcome.name("origin")]

    def aligned(state: State, tables: Tables) -> Tables:
        """With the keys, sums and origins that the two will share."""
        found = {}
        for number, key in first.tables:
            own, names = key if state is first else pairs[key], request.sums(number)
            table = tables[number, own]
            by = [name for name in (*own.fields, ARRIVAL) if name in table]
            table = table[by + state.request.sums(number)]
            if labels_only and state is second and not request.encoders[number].supervised:
                table = table.clear()
            table = _retyped(_restated(table, state, number, constants), own, keys[key])
            table = table.with_columns(pl.lit(0.0).alias(n) for n in names if n not in table)
            found[number, keys[key]] = table[by + names]
        return found

    if first.history and second.history:
        one = History(request, first.history.latest, aligned(first, first.history.tables))
        other = History(request, second.history.latest, aligned(second, second.history.tables))
        return State.after(one.merge(other), constants)
    ours, theirs = aligned(first, first.tables), aligned(second, second.tables)
    merged = {place: merge_tables([ours[place], theirs[place]], place[1]) for place in ours}
    return State.of(replace(request, folds=None), constants, merged)


def _with_spellings(state: State, *parts: State) -> State:
    return replace(state, spellings=engine.merge_spellings(*(x.spellings for x in parts)))


def _refusal(subject: str, reason: str) -> CatencError:
    return CatencError(f"Cannot merge or update {subject}: {reason}. Fit once on all the rows.")


def _require_additive(state: State) -> None:
    formulas = (isinstance(encoder, Formula) for encoder in state.request.encoders.values())
    if state.request.decays and not state.history and any(formulas):
        raise _refusal("a fit with a half_life from format 1", "it does not hold its times")
    for feature in (
        f
        for f in state.request.features
        if not f.encoder.adds_up or isinstance(f.encoder, Embedding)
    ):
        subject = f"{feature.encoder.name} on {feature.key.name!r}"
        raise _refusal(subject, "its statistics do not add up")


def _require_alike(first: Request, second: Request) -> None:
    def settings(request: Request) -> dict[str, object]:
        return {
            "encoders": [
                (f.encoder, [key.tokens or key.columns for key in f.keys], f.orders)
                for f in request.features
            ],
            "targets": [(o.column, o.positive, bool(o.classes)) for o in request.targets],
            "weights": request.weight,
            "times": request.folds
            if request.decays or all(r.folds for r in (first, second))
            else None,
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


def _restated(table: pl.DataFrame, state: State, number: int, reference: Constants) -> pl.DataFrame:
    """A table's statistics about the origins of `reference`, with a sum for every class."""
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
