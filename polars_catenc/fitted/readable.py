"""A fitted encoder for people to read."""

from collections.abc import Iterator
from html import escape

import polars as pl

from polars_catenc.encoders.base import Embedding
from polars_catenc.engine import Feature, State, output_labels, output_names
from polars_catenc.errors import CatencError, SchemaError
from polars_catenc.fitted.export import export, known_levels, per_level
from polars_catenc.keys import Key, Tokens, cleaned

_MOST_LINES = 20


def level_table(state: State, column: str | tuple[str, ...] | Tokens) -> pl.DataFrame:
    wanted = (
        "_x_".join(column) if isinstance(column, tuple | list) else getattr(column, "name", column)
    )
    names = dict.fromkeys(feature.key.name for feature in state.request.features)
    if wanted not in names:
        raise SchemaError(f"{column!r} is not encoded. The encoded columns are {[*names]}.")
    features = [f for f in state.request.features if f.key.name == wanted]
    features = [feature for feature in features if feature.encoder.learns_levels]
    if not features:
        raise CatencError(f"The encoder of {column!r} learns no levels, so it has no table.")
    key = features[0].key
    levels = ["level"] if len(key.columns) == 1 else [f"level_{name}" for name in key.columns]
    table, *others = [_feature_table(state, f) for f in features if f.key == key]
    for other in others:
        table = table.join(
            other, on=key.fields, how="full", nulls_equal=True, coalesce=True, suffix=" more"
        )
        table = table.with_columns(pl.coalesce("rows", "rows more")).drop("rows more")
    outputs = {name: name.removeprefix("= ") for name in table.columns if name.startswith("= ")}
    taken = {*levels, "count"}
    outputs = {old: f"{new}_value" if new in taken else new for old, new in outputs.items()}
    renamed = {**dict(zip(key.fields, levels, strict=True)), "rows": "count", **outputs}
    table = table.sort(key.fields, nulls_last=True)
    return table.with_columns(_commonest_spellings(state, key)).rename(renamed)


def _commonest_spellings(state: State, key: Key) -> Iterator[pl.Expr]:
    for column, field in zip(key.columns, key.fields, strict=True):
        if key.clean and not key.tokens and column in state.spellings:
            found = state.spellings[column].drop_nulls().sort(-pl.col("rows"), "spelling")
            found = found.with_columns(level=cleaned(pl.col("spelling"))).unique(
                "level", keep="first"
            )
            yield pl.col(field).replace(found["level"], found["spelling"])


def _feature_table(state: State, feature: Feature) -> pl.DataFrame:
    if isinstance(feature.encoder, Embedding):
        return known_levels(state, feature, feature.key).select(
            *feature.key.fields, pl.col("rows").cast(pl.Int64)
        )
    found = export(state, feature)[0]
    names = output_names(state.request, per_level(feature), state.levels.get(feature, ()))
    if feature.ancestors:
        names = [f"{name}_{part}" for part in ("own", "parent_share") for name in names]
    names = [f"{name}_mean" for name in names] if feature.encoder.relative_of else names
    rows = state.request.outcomes(feature.encoder)[0].name("rows")
    counts = known_levels(state, feature, feature.key).get_column(rows).cast(pl.Int64)
    values = [values.alias(f"= {name}") for name, values in zip(names, found.values, strict=True)]
    return found.levels.with_columns(counts.alias("rows"), *values)


def feature_table(state: State) -> pl.DataFrame:
    rows = []
    for feature, names in state.names.items():
        labels = output_labels(state.request, feature, state.levels.get(feature, ()))
        for name, label in zip(names, labels, strict=True):
            parts = [*label, feature.variant] if feature.variant else label
            text = "_".join(parts) if parts else None
            rows.append((name, list(feature.key.columns), feature.encoder.name, text))
    schema = {"output": str, "columns": list[str], "encoder": str, "label": str}
    return pl.DataFrame(rows, schema, orient="row")


def _overview(state: State) -> tuple[str, list[tuple[str, ...]]]:
    request = state.request
    title = "FittedEncoder"
    if request.targets:
        title += f" for {', '.join(repr(o.column) for o in request.targets)}"
        if not any(key.tokens for key in request.slots):
            title += f", from {state.labelled_rows(request.targets[0]):,} rows"
    lines: list[tuple[str, ...]] = []
    for feature, names in list(state.names.items())[:_MOST_LINES]:
        table = state.tables.get((feature.number, feature.key))
        levels = "" if table is None else f"{table.height:,} levels"
        shown = names if len(names) <= 3 else [*names[:2], f"… {len(names):,} columns"]
        lines.append((feature.key.name, repr(feature.encoder), levels, ", ".join(shown)))
    if len(state.names) > _MOST_LINES:
        lines.append((f"… {len(state.names) - _MOST_LINES:,} more", "", "", ""))
    return title, lines


def as_text(state: State) -> str:
    title, lines = _overview(state)
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    padded = ([*map(str.ljust, line[:3], widths), "→" * bool(line[3]), line[3]] for line in lines)
    return "\n".join([title, *("  " + "  ".join(cells).rstrip() for cells in padded)])


def as_html(state: State) -> str:
    title, lines = _overview(state)
    head = "".join(f"<th>{cell}</th>" for cell in ("column", "encoder", "levels", "output"))
    rows = "".join(
        "<tr>" + "".join(f"<td>{escape(c)}</td>" for c in line) + "</tr>" for line in lines
    )
    return f"<table><caption>{escape(title)}</caption><tr>{head}</tr>{rows}</table>"
