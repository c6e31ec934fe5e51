"""APPLY: from the values that rows have looked up to the output columns.

This is where parents, repeats, draws, the policies and the output type come in.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from polars_catenc.encoders.base import Coding, Embedding, Formula
from polars_catenc.encoders.draws import Sampler
from polars_catenc.engine.codes import CODE, level_names
from polars_catenc.engine.columns import CELL, OWN, SHARE, of_encoder, on_rows
from polars_catenc.engine.layout import Output, arrange, formula_outputs, output_names, output_type
from polars_catenc.engine.request import Feature, Request
from polars_catenc.engine.tokens import token_codes
from polars_catenc.errors import checked
from polars_catenc.keys import Key, fingerprint
from polars_catenc.sources import ROW, Source
from polars_catenc.sources.source import TINY
from polars_catenc.statistics import Outcome

type Codes = Mapping[Feature, pl.DataFrame]
"""The table of each coding whose columns depend on its levels."""


def apply(source: Source, rows: pl.LazyFrame, request: Request, codes: Codes) -> pl.LazyFrame:
    outputs, looked_up = [], rows
    for feature in request.features:
        encoder = feature.encoder
        names = level_names(feature, codes[feature]) if feature in codes else ()
        if feature.key.tokens and isinstance(encoder, Coding):
            code = token_codes(source, feature, codes.get(feature))
            rows = rows.with_columns(
                code.alias(_found(feature, CODE, feature.key).meta.output_name())
            )
        elif not encoder.learns_levels:
            rows = _with_code(source, rows, feature)
        values = expected_values(source, request, feature, len(names))
        if encoder.draws_per is not None:
            rows, values = _with_draws(source, rows, looked_up, request, feature)
        if encoder.relative_of:
            number = source.column(encoder.relative_of).cast(pl.Float64).fill_nan(None)
            values = [number - value for value in values]
        values = finished(source, request, feature, values)
        outputs.append(dict(zip(output_names(request, feature, names), values, strict=True)))
    arranged = arrange({n: source.column(n) for n in source.passed}, request.features, outputs)
    if not arranged:
        return rows.drop(pl.selectors.all())
    return rows.select(value.alias(name) for name, value in arranged.items())


def _found(feature: Feature, name: str, key: Key, repeat: int = 0) -> pl.Expr:
    return pl.col(on_rows(of_encoder(feature.number, name), key, repeat))


def expected_values(
    source: Source, request: Request, feature: Feature, count: int
) -> list[pl.Expr]:
    """Before any draw or policy. `count` is a coding's number of codes."""
    encoder = feature.encoder
    if isinstance(encoder, Coding):
        code = _found(feature, CODE, feature.key)
        if feature.key.tokens is None or isinstance(encoder, Embedding):
            return list(encoder.expand(code, count))
        return [code.list.eval(x).list.sum() for x in encoder.expand(pl.element(), count)]
    assert isinstance(encoder, Formula)
    return [
        _averaged(source, request, feature, o)
        for o in formula_outputs(request, encoder, feature.key)
    ]


def finished(
    source: Source, request: Request, feature: Feature, values: Sequence[pl.Expr]
) -> list[pl.Expr]:
    """Under the policies for unseen and missing levels, and in the output type."""
    encoder, key, dtype = feature.encoder, feature.key, output_type(request, feature)
    if encoder.unseen != "prior" or encoder.missing in ("null", "error"):
        code = _found(feature, CODE, key)
        if key.tokens and not isinstance(encoder, Embedding):
            found = code.list.eval(pl.element().is_not_null()).list
            code = pl.when(found.any() if encoder.unseen == "null" else found.all()).then(0)
        known = [code.is_not_null()] * len(values)
        if isinstance(encoder, Formula):
            repeats = range(request.schemes[feature.number].repeats)
            known = [
                pl.any_horizontal(_found(feature, o.outcome.name("known"), key, r) for r in repeats)
                for o in formula_outputs(request, encoder, key)
            ]
        # In training, a level that only its own fold holds is no error.
        strict = request.serving or isinstance(encoder, Coding)
        values = [obey(source, feature, *pair, strict) for pair in zip(values, known, strict=True)]
    if encoder.dtype is None or not dtype.is_integer():
        return [value.cast(dtype) for value in values]
    message = f"A value of {key.name!r} does not fit dtype={dtype}. Choose a wider type."
    cast = [(value.cast(dtype, strict=False), value) for value in values]
    return [checked(new, new.is_null() & old.is_not_null(), message, old) for new, old in cast]


def _with_code(source: Source, rows: pl.LazyFrame, feature: Feature) -> pl.LazyFrame:
    assert isinstance(feature.encoder, Coding)
    name = _found(feature, CODE, feature.key).meta.output_name()
    code = feature.encoder.code(pl.col(name))
    if feature.encoder.missing == "prior":
        code = pl.when(~feature.key.missing(source)).then(code)
    return rows.with_columns(feature.key.digest(source).alias(name)).with_columns(code.alias(name))


def towards_parents[Number: Any](top: Number, finer: Sequence[tuple[Number, Number]]) -> Number:
    """A level's value, from its top ancestor's and the own part and share of each one below."""
    value = top
    for own, share in finer:
        value = own + share * value
    return value


def _averaged(source: Source, request: Request, feature: Feature, output: Output) -> pl.Expr:
    def read(label: str, key: Key, repeat: int) -> pl.Expr:
        name = output._replace(label=label).name
        value = _found(feature, name, key, repeat)
        if feature.encoder.missing != "prior":
            return value
        prior = _found(feature, f"prior {name}", key, repeat)
        return pl.when(key.missing(source)).then(prior).otherwise(value)

    top, *finer = reversed(feature.keys)
    values = [
        towards_parents(
            read(output.label, top, repeat),
            [(read(OWN, key, repeat), read(SHARE, key, repeat)) for key in finer],
        )
        for repeat in range(request.schemes[feature.number].repeats)
    ]
    return values[0] if len(values) == 1 else pl.mean_horizontal(values)


def _with_draws(
    source: Source, rows: pl.LazyFrame, looked_up: pl.LazyFrame, request: Request, feature: Feature
) -> tuple[pl.LazyFrame, list[pl.Expr]]:
    formula, key = feature.encoder, feature.key
    assert isinstance(formula, Formula)
    identity = pl.col(ROW).cast(pl.UInt64) if formula.draws_per == "row" else key.digest(source)
    # Drawing is slow, and rows that share a level and its values share their draw.
    many = (source.size or 0) >= TINY and not source.query.is_long_chain
    shared, frame = many and formula.draws_per == "level", rows
    if shared:
        own = pl.selectors.starts_with(of_encoder(feature.number, ""))
        values = [
            pl.col(n) for n in looked_up.select(own).collect_schema() if f"@{key.columns}" in n
        ]
        cells = looked_up.with_columns(fingerprint([*key.parts(source), *values], 0).alias(CELL))
        cells = cells.cache()
        frame = cells.unique(CELL)
    draws: dict[str, pl.Expr] = {}
    for outcome in request.targets:

        def value(label: str, outcome: Outcome = outcome) -> list[pl.Expr]:
            outputs = (Output(outcome, index, label) for index in range(len(outcome.responses)))
            return [_averaged(source, request, feature, output) for output in outputs]

        stream = repr((request.seed, key.columns, formula.suffix, outcome.column))
        sampler = Sampler(frame, identity, stream)
        for draw in formula.for_target(outcome.kind).draw(sampler, value):
            draws[on_rows(f"drawn {feature.number} {len(draws)}", key)] = draw
        frame = sampler.frame
    if not shared:
        return frame, list(draws.values())
    table = frame.select(CELL, **draws)
    found = cells.select(CELL).join(table, on=CELL, how="left", maintain_order="left")
    return pl.concat([rows, found.drop(CELL)], how="horizontal"), [*map(pl.col, draws)]


def policy_message(key: Key, policy: str) -> str:
    if policy == "missing":
        cause, remedy = "a missing value", "Fill it"
    else:
        cause, remedy = "a level that was unseen in training", "Fit again"
    return (
        f"The column {key.name!r} has {cause}, and {policy}='error'. "
        f"{remedy}, or choose another policy."
    )


def obey(source: Source, feature: Feature, value: pl.Expr, known: pl.Expr, strict: bool) -> pl.Expr:
    """Apply the policies "null" and "error". An unseen level is an error only if `strict`."""
    encoder, key = feature.encoder, feature.key
    missing = key.missing(source)
    unseen = ~known if encoder.missing == "level" else ~known & ~missing
    if encoder.unseen == "null":
        value = pl.when(~unseen).then(value)
    elif encoder.unseen == "error" and strict:
        shown = None if source.schema[key.columns[0]].is_nested() else source.column(key.columns[0])
        value = checked(value, unseen, policy_message(key, "unseen"), shown)
    if encoder.missing == "null":
        value = pl.when(~missing).then(value)
    elif encoder.missing == "error":
        value = checked(value, missing, policy_message(key, "missing"))
    return value
