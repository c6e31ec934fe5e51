"""For a `Linear` formula: from its key, which is the whole row, to the terms that it adds up.

Training rows get the sum from the table of whole rows. New rows may be new combinations, so they
look up each term, as the ancestors of the key.
"""

from dataclasses import replace

import polars as pl

from polars_catenc.encoders.base import Linear
from polars_catenc.engine.columns import OWN, SHARE
from polars_catenc.engine.layout import Output
from polars_catenc.engine.learn import Formulas
from polars_catenc.engine.request import Feature
from polars_catenc.engine.rows import Constants
lazy from polars_catenc.engine.solving import effects, term_codes

type Tier = tuple[pl.DataFrame, dict[str, float | None]]
"""A term's table, and the values of a level that is not in it."""


def with_terms(feature: Feature) -> Feature:
    if not isinstance(feature.encoder, Linear):
        return feature
    key, terms = feature.key, feature.encoder.terms
    parts = (key.of_columns(term) for term in terms if len(term) < len(key.columns))
    return replace(feature, ancestors=tuple(parts))


def term_tables(
    feature: Feature, formulas: Formulas, wholes: pl.DataFrame, constants: Constants
) -> list[Tier]:
    """For each of the feature's keys, from the statistics of the whole rows."""
    key, formula = feature.key, feature.encoder
    assert isinstance(formula, Linear)
    names = wholes.select(key.shown()).to_series().struct.unnest()
    codes, sums = term_codes(names, formula.terms), {n: wholes[n].to_numpy() for n in formulas.sums}
    found = {
        Output(part.outcome, index, ""): effects(
            part, index, sums, constants.get(part.outcome.name("origin")) or 0.0, codes
        )
        for part, index in formulas.solutions.values()
    }
    places = {frozenset(term): place for place, term in enumerate(formula.terms)}
    tiers = []
    for own in feature.keys:
        values, unseen = dict[str, pl.Expr](), dict[str, float | None]()
        place = places.get(frozenset(own.columns))
        for output, effect in found.items():
            zero = 0.0 if sums[output.outcome.name("weight")].any() else None
            value = pl.lit(0.0 if place is None else pl.Series(effect[codes[:, place]]))
            value += pl.lit(zero, pl.Float64)
            outputs = [output._replace(label=label).name for label in ("", OWN, SHARE)]
            values |= zip(outputs, [value, value, pl.lit(1.0)], strict=True)
            unseen |= zip(outputs, [zero, zero, 1.0], strict=True)
        levels = (pl.lit(names[c]).alias(f) for c, f in zip(own.columns, own.fields, strict=True))
        table = wholes.lazy().select(*levels, *formulas.sums, **values)
        table = table.group_by(own.fields).agg(pl.sum(*formulas.sums), pl.first(*values))
        tiers.append((table.sort(own.cell()).collect(engine="in-memory"), unseen))
    return tiers
