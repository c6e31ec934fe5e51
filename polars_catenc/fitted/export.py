"""A feature's final values for every level, worked out once by the engine's own APPLY.

Single rows, SQL and `table` all read these, so that none of them holds a formula or a policy.
"""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polars_catenc import engine
from polars_catenc.encoders.base import Formula
from polars_catenc.engine import Feature, Program, State
from polars_catenc.keys import NARROW_FLOATS, Key, canonical
from polars_catenc.sources import Source, collect

type Values = tuple[Any, ...]


@dataclass(frozen=True)
class Export:
    key: Key
    levels: pl.DataFrame
    """The levels that have their own values, which excludes missing ones under another policy."""
    values: pl.DataFrame
    """Row for row with `levels`. Below a parent, the own parts come first and then the shares."""
    unseen: Values
    missing: Values | None
    """None where a missing value is looked up like any other level."""


def is_tabular(feature: Feature) -> bool:
    """Whether a finite table gives its values. Hashes and draws differ between unseen levels."""
    as_written = not any(key.tokens or key.clean for key in feature.keys)
    return as_written and feature.encoder.learns_levels and feature.encoder.draws_per is None


def per_level(feature: Feature) -> Feature:
    """The feature whose values are those of a single token, before they are reduced."""
    return replace(feature, key=replace(feature.key, tokens=None))


def export(state: State, feature: Feature) -> list[Export]:
    """For the feature's key and then each ancestor. The "error" policies are left to the caller."""
    return [_export(state, feature, key) for key in feature.keys]


def with_widened_floats(found: Export) -> Export:
    """Outside a frame, a Float32 0.1 arrives as 0.10000000149, so that is listed as well."""
    key, levels = found.key, found.levels.with_row_index("place")
    for field, dtype in zip(key.fields, key.dtypes, strict=True):
        for narrow in NARROW_FLOATS if dtype.is_float() else ():
            value = pl.col(field).cast(narrow)
            same = levels.filter(canonical(value, narrow) == pl.col(field))
            levels = pl.concat([levels, same.with_columns(value.cast(dtype))])
            levels = levels.unique(key.fields, keep="first", maintain_order=True)
    if levels.height == found.levels.height:
        return found
    values = found.values[levels["place"]] if found.values.width else found.values
    return replace(found, levels=levels.drop("place"), values=values)


def known_levels(state: State, feature: Feature, key: Key) -> pl.DataFrame:
    table, encoder = state.tables[feature.number, key], feature.encoder
    if isinstance(encoder, Formula):
        counts = [outcome.name("rows") for outcome in state.request.outcomes(encoder)]
        table = table.filter(pl.any_horizontal(pl.col(counts) > 0))
    by_policy = encoder.missing == "prior" or (encoder.missing != "level" and key == feature.key)
    return table.drop_nulls(key.fields) if by_policy else table


def _export(state: State, feature: Feature, key: Key) -> Export:
    encoder, unseen = feature.encoder, state.unseen[feature.number, key]
    table = known_levels(state, feature, key)
    looked_up = table.select(*unseen)
    looked_up = pl.concat([looked_up, pl.DataFrame([unseen], schema=looked_up.schema)])
    if feature.combines:
        values = prior = _tier(state, feature, key, looked_up)
    else:
        prior = _finish(state, feature, looked_up.tail(1), "prior")
        values = _finish(state, feature, looked_up, "null" if encoder.unseen == "null" else "prior")
    leaf, nulls = key == feature.key, (None,) * values.width
    if not values.width:
        by_policy = leaf and encoder.missing != "level"
        return Export(key, table.select(key.fields), values, (), () if by_policy else None)
    missing = prior.row(-1) if encoder.missing == "prior" else None
    return Export(
        key,
        table.select(key.fields),
        values.head(-1),
        unseen=nulls if leaf and encoder.unseen == "null" else values.row(-1),
        missing=nulls if leaf and encoder.missing in ("null", "error") else missing,
    )


def _finish(state: State, feature: Feature, looked_up: pl.DataFrame, unseen: Any) -> pl.DataFrame:
    key = per_level(feature).key
    rows = looked_up.lazy().rename(
        lambda n: engine.on_rows(engine.of_encoder(feature.number, n), key)
    )
    return collect([rows.select(**_final_values(state, feature, unseen))], 0)[0]


def _final_values(state: State, feature: Feature, unseen: Any) -> dict[str, pl.Expr]:
    key, request = per_level(feature).key, state.request
    plain = replace(
        feature, key=key, encoder=replace(feature.encoder, unseen=unseen, missing="level")
    )
    source = Source(pl.DataFrame(schema=dict(zip(key.columns, key.dtypes, strict=True))))
    values = engine.expected_values(source, request, plain, len(state.levels.get(feature, ())))
    return {str(i): x for i, x in enumerate(engine.finished(source, request, plain, values))}


def _tier(state: State, feature: Feature, key: Key, looked_up: pl.DataFrame) -> pl.DataFrame:
    return looked_up.select(_tier_names(state, feature, key))


def _tier_names(state: State, feature: Feature, key: Key) -> list[str]:
    assert isinstance(feature.encoder, Formula)
    labels = [""] if key == feature.keys[-1] else [engine.OWN, engine.SHARE]
    outputs = engine.formula_outputs(state.request, feature.encoder)
    return [o._replace(label=label).name for label in labels for o in outputs]


def program(state: State, feature: Feature, key: Key, unseen: Any = "prior") -> Program:
    """What takes the place of `Export.values` for a row with a time.

    Its inputs are the outlook's `sums` for the level, its `overall` row, and the time elapsed.
    """
    outlook = state.outlooks[feature.number, key]
    if feature.combines:
        names = (engine.of_encoder(feature.number, n) for n in _tier_names(state, feature, key))
        stages = [{name: pl.col(name) for name in names}]
    else:
        renamed = {engine.on_rows(name, key): pl.col(name) for name in outlook.program[-1]}
        stages = [renamed, _final_values(state, feature, unseen)]
    inputs = [*outlook.sums, *outlook.overall.columns, engine.ELAPSED]
    return Program(inputs, [*outlook.program, *stages])
