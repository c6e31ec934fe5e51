"""From a coding's columns back to its levels, by reading the export from right to left."""

from collections.abc import Sequence

import polars as pl

from polars_catenc.encoders.base import Encoder, LevelCoding
from polars_catenc.encoders.one_hot import OneHot
from polars_catenc.engine import Feature, State, replaced_column
from polars_catenc.errors import CatencError, SchemaError, checked, require_columns
from polars_catenc.fitted.export import export
from polars_catenc.sources import Source


def inverse_transform(state: State, source: Source) -> pl.LazyFrame:
    """Levels take the place of their outputs. Outputs whose column is still there are dropped."""
    given = {
        feature: names
        for feature, names in state.names.items()
        if not names or any(name in source.schema for name in names)
    }
    if not given:
        expected = [name for names in state.names.values() for name in names]
        raise SchemaError(f"The data has none of the encoded columns, such as {expected[:5]}.")
    outputs = {name for names in given.values() for name in names}
    places = {name: place for place, name in enumerate(source.passed)}
    columns = {n: (place, source.column(n)) for n, place in places.items() if n not in outputs}
    # An interaction goes last, since it knows fewer of a column's rows than the column alone.
    for feature in sorted(given, key=lambda feature: len(feature.key.columns)):
        invertible = isinstance(feature.encoder, LevelCoding) and not feature.key.tokens
        if invertible and set(feature.key.columns) - set(columns):
            require_columns(given[feature], source.schema, "encoded column")
            place = min((places[name] for name in given[feature]), default=len(places))
            for column, level in _levels(state, feature, source).items():
                columns.setdefault(column, (place, level))
    for feature, names in given.items():
        if replaced_column(feature) not in (None, *columns):
            raise CatencError(
                f"{feature.encoder.name} on {feature.key.name!r} has no inverse, since levels may "
                f"share a value. Drop {names[:5]} to restore the other columns."
            )
    ordered = sorted(columns, key=lambda name: columns[name][0])
    return source.frame.with_columns(
        columns[name][1].alias(f"restored {i}") for i, name in enumerate(ordered)
    ).select(pl.col(f"restored {i}").alias(name) for i, name in enumerate(ordered))


def _levels(state: State, feature: Feature, source: Source) -> dict[str, pl.Expr]:
    (found,), key, names = export(state, feature), feature.key, state.names[feature]
    if not names:
        sure = found.levels.height == 1 and _blank_is_a_level(feature.encoder)
        only = found.levels if sure else found.levels.clear(1)
        return {c: pl.lit(only[f]).first() for c, f in zip(key.columns, key.fields, strict=True)}
    for name in names:
        if not (source.schema[name].is_numeric() or source.schema[name] in (pl.Boolean, pl.Null)):
            raise SchemaError(
                f"The encoded column {name!r} is {source.schema[name]}, where "
                f"{feature.encoder.name} gives numbers. Pass the rows that transform gave."
            )
    no_level = [found.unseen, found.missing or found.unseen, (None,) * len(names)]
    values = pl.concat([found.values, pl.DataFrame(no_level, found.values.schema, orient="row")])
    signatures = values.select(_signature([*map(pl.col, values.columns)])).to_series()
    shared = signatures.head(found.levels.height).is_duplicated()
    table = (
        found.levels.select(pl.when(~pl.lit(shared)).then(pl.all()).name.keep())
        .vstack(found.levels.clear(len(no_level)))
        .filter(signatures.is_first_distinct())
    )
    signature = _signature([source.column(name) for name in names])
    known = signatures.unique(maintain_order=True)
    place = signature.replace_strict(known, pl.int_range(len(known), eager=True), default=None)
    message = (
        f"A row holds values that {feature.encoder.name} gives to no level of {key.name!r}. "
        "Pass the rows as transform gave them, unscaled."
    )
    place = checked(place, place.is_null(), message)
    pairs = zip(key.columns, key.fields, strict=True)
    return {column: pl.lit(table[field]).gather(place) for column, field in pairs}


def _blank_is_a_level(encoder: Encoder) -> bool:
    """Without columns, a row does not show whether its level was unseen."""
    drops_first = isinstance(encoder, OneHot) and encoder.drop_first
    return drops_first or (encoder.unseen == "error" and encoder.missing in ("level", "error"))


def _signature(values: Sequence[pl.Expr]) -> pl.Expr:
    """A hash of a row's values that survives a trip through Float32, pandas or a text file."""
    # One column may hold codes that are too large for Float32.
    narrow = pl.Float32 if len(values) > 1 else pl.Float64
    rounded = (v.cast(narrow).cast(pl.Float64).fill_nan(None).round(4) for v in values)
    return pl.struct(value.alias(str(i)) for i, value in enumerate(rounded)).hash()
