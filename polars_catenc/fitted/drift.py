"""Compares the levels of new rows with the saved counts."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_catenc.encoders.base import LevelCoding
from polars_catenc.engine import CELL, Feature, State, with_constants
from polars_catenc.errors import CatencError, DataError
from polars_catenc.keys import Key
from polars_catenc.sources import Source, collect

_COMMON = 0.01
"""A level with this share of the training rows is compared by itself."""
_RUNS = 10
"""The others are compared in sorted runs, each with a tenth of the training rows."""
_FIGURES = ["psi", "psi_by_chance", "unseen", "unseen_by_chance", "missing", "missing_in_training"]


@dataclass(frozen=True)
class _Counts:
    table: pl.DataFrame
    """`CELL`, whether the level is `missing`, its number of rows `before`, and its `group`."""
    has_missing: bool
    """A coding saves only the levels that have a code, so it may have left these out."""
    has_unlisted: bool


def drift(state: State, source: Source) -> pl.DataFrame:
    trained: dict[Key, list[_Counts]] = {}
    for feature in (f for f in state.request.features if f.encoder.learns_levels):
        for key in feature.keys:
            trained.setdefault(key, []).append(_training_counts(state, feature, key))
    if not trained:
        raise CatencError("Drift needs the counts of levels, which none of these encoders keeps.")
    for key in trained:
        key.check(source)
    source.settle({column for key in trained for column in key.columns})
    found = collect([_new_counts(state, source, key) for key in trained], source.size)
    if found[0].is_empty():
        raise DataError("The data has no rows, so it has no drift. Pass some rows.")
    rows = [
        {"column": key.name, **_figures(max(counts, key=_completeness), now)}
        for (key, counts), now in zip(trained.items(), found, strict=True)
    ]
    return pl.DataFrame(rows, {"column": pl.String, **dict.fromkeys(_FIGURES, pl.Float64)})


def _training_counts(state: State, feature: Feature, key: Key) -> _Counts:
    encoder = feature.encoder
    rows = pl.col(state.request.outcomes(encoder)[0].name("rows")).cast(pl.Int64)
    missing = pl.any_horizontal(pl.col(key.fields).is_null())
    table = state.tables[feature.number, key].sort(key.fields, nulls_last=True)
    table = table.select(key.cell().alias(CELL), missing=missing, before=rows, group=_group(rows))
    if not isinstance(encoder, LevelCoding):
        return _Counts(table.filter(pl.col("before") > 0), True, True)
    has_missing = table["missing"].any() if feature.lists_levels else encoder.missing == "level"
    return _Counts(table, has_missing, not feature.lists_levels)


def _group(rows: pl.Expr) -> pl.Expr:
    """Level by level, chance alone would give a large index to a column of many rare ones."""
    common = (rows > 1) & (rows >= _COMMON * rows.sum())
    run = (rows * (~common & (rows > 1))).cum_sum() * _RUNS // (rows.sum() + 1)
    return pl.when(common).then(pl.row_index() + _RUNS).otherwise(run)


def _completeness(counts: _Counts) -> tuple[Any, ...]:
    return counts.has_unlisted, counts.has_missing, counts.table["before"].sum()


def _new_counts(state: State, source: Source, key: Key) -> pl.LazyFrame:
    rows = with_constants(source.read(), {name: state.constants[name] for name in key.edges})
    levels = key.probe(source).alias(CELL), key.missing(source).alias("missing")
    if key.tokens:
        tokens = key.token_cells(key.parts(source)[0], source.schema).alias(CELL)
        rows = rows.select(tokens, levels[1]).explode(CELL)
        levels = pl.col(CELL), pl.col("missing")
    return rows.group_by(levels).agg(now=pl.len().cast(pl.Int64))


def _figures(trained: _Counts, new: pl.DataFrame) -> dict[str, Any]:
    before, now, missing = pl.col("before"), pl.col("now"), pl.col("missing")
    levels = trained.table.join(new, on=[CELL, "missing"], how="full", coalesce=True)
    unseen = before.is_null() & (~missing | trained.has_missing)
    # Good and Turing: new rows bring unseen levels as often as training had levels of one row.
    lone = (before == 1) & trained.has_unlisted
    shares = levels.select(
        unseen=now.filter(unseen).sum() / now.sum(),
        unseen_by_chance=pl.when(trained.has_unlisted).then(lone.sum() / before.sum()),
        missing=now.filter(missing).sum() / now.sum(),
        missing_in_training=pl.when(trained.has_missing).then(
            before.filter(missing).sum() / before.sum()
        ),
    )
    comparable = (~missing | trained.has_missing) & (before.is_not_null() | trained.has_unlisted)
    # Fewer unseen rows than chance gives are no drift: the training rows themselves have none.
    leaving = (now.filter(unseen).sum() / now.sum() * before.sum() / lone.sum()).fill_nan(0)
    levels = levels.filter(comparable).with_columns(gone=lone * leaving.clip(0, 1))
    by_group = levels.drop_nulls("group").group_by("group")
    known = by_group.agg(before.sum() - pl.col("gone").sum(), now.sum())
    unknown = levels.select(before=pl.sum("gone"), now=now.filter(unseen).sum())
    groups = known.sort("group").drop("group").vstack(unknown)
    return shares.hstack(_stability(groups)).fill_nan(None).row(0, named=True)


def _stability(groups: pl.DataFrame) -> pl.DataFrame:
    """The population stability index, and its mean for two samples of one population."""
    before, now = pl.col("before"), pl.col("now")
    # An empty group would make it infinite, so it gets half a row of the smaller sample.
    least = 0.5 / pl.min_horizontal(before.sum(), now.sum())
    expected, actual = (pl.max_horizontal(rows / rows.sum(), least) for rows in (before, now))
    any_rows = pl.when((before.sum() > 0) & (now.sum() > 0))
    return groups.filter(before + now > 0).select(
        psi=any_rows.then(((actual - expected) * (actual / expected).log()).sum()),
        psi_by_chance=any_rows.then((pl.len() - 1) * (1 / before.sum() + 1 / now.sum())),
    )
