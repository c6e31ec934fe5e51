"""A row of figures for each categorical column."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from polars_catenc.encoders import Count
from polars_catenc.encoders.centred import Centred
from polars_catenc.engine import Options, State, fit, resolve
from polars_catenc.errors import CatencError, SchemaError, require_number
from polars_catenc.exploring.signal import signals
from polars_catenc.fitted.drift import drift
from polars_catenc.keys import Columns, Key, cleaned, select_columns
from polars_catenc.sources import Source

_SIZES = {
    "column": pl.String,
    "levels": pl.Int64,
    "missing": pl.Float64,
    "rare": pl.Float64,
    "spellings": pl.Int64,
}
_DRIFT = dict.fromkeys(["unseen", "psi", "psi_by_chance"], pl.Float64)


def describe(
    frame: pl.DataFrame | pl.LazyFrame,
    columns: Columns = None,
    *,
    target: str | None = None,
    other: pl.DataFrame | pl.LazyFrame | None = None,
    min_count: int = 10,
    sample: int = 1_000_000,
    seed: int = 0,
    positive: Any = None,
    classes: Sequence[Any] | None = None,
) -> pl.DataFrame:
    """A row for each column or interaction, computed now.

    `levels` counts the distinct values that are not missing. `missing` and `rare` are shares of
    the rows. `spellings` counts the levels that `clean_text=True` would merge into others.
    `columns`, `seed`, `positive` and `classes` are as in `encode`.

    Parameters
    ----------
    target
        Adds `signal`, the share of the target's variance that the column explains out of fold,
        and for a binary target `information_value`, also out of fold. Noise gives about 0.
    other
        Later rows, such as a test set. Adds three figures of `FittedEncoder.drift`: `unseen`, the
        share of them whose level is new, `psi`, and `psi_by_chance`.
    min_count
        A level with fewer rows is rare.
    sample
        The most rows that `signal` and `information_value` are measured on.

    Examples
    --------
    >>> frame = pl.DataFrame({"city": ["Rome", "Rome", "Oslo", None]})
    >>> later = pl.DataFrame({"city": ["Rome", "Bern"]})
    >>> frame.catenc.describe(other=later, min_count=2).drop("^psi.*$", "spellings").to_dicts()
    [{'column': 'city', 'levels': 2, 'missing': 0.25, 'rare': 0.25, 'unseen': 0.5}]
    """
    require_number("min_count", min_count, least=1, whole=True)
    require_number("sample", sample, least=1, whole=True)
    if not isinstance(target, str | None):
        raise CatencError(f"describe takes one target, not {target!r}. Call it once for each.")
    source = Source(frame).settle()
    if columns is None and not select_columns(None, source.schema, {target or ""}):
        raise SchemaError(
            "describe found no String, Categorical or Enum column. "
            "Name the columns, which may also be integer codes."
        )
    options = Options(target, seed=seed, positive=positive, classes=classes)
    request = resolve(source, (Count if target is None else Centred)(columns), options)
    keys = [feature.key for feature in request.features]
    later = None if other is None else Source(other).settle()
    for key in keys if later else ():
        key.check(later or source)

    counter = Count([key.tokens or key.columns for key in keys])
    counts = fit(source, resolve(source, counter, Options()))
    rows = [_sizes(key, table, min_count) for (_, key), table in counts.tables.items()]
    parts = [pl.DataFrame(rows, _SIZES, orient="row")]
    if target is not None:
        parts.append(signals(source, request, sample))
    if later is not None:
        parts.append(_drift(counts, later))
    return pl.concat(parts, how="horizontal")


def _sizes(key: Key, table: pl.DataFrame, min_count: int) -> tuple[Any, ...]:
    rows, missing = pl.col("rows"), pl.any_horizontal(pl.col(key.fields).is_null())
    parts = (
        cleaned(pl.col(f)) if t == pl.String else pl.col(f)
        for f, t in zip(key.fields, key.dtypes, strict=True)
    )
    figures = table.select(
        levels=(~missing).sum(),
        missing=(rows * missing).sum() / rows.sum(),
        rare=(rows * (~missing & (rows < min_count))).sum() / rows.sum(),
        spellings=pl.len() - pl.struct(parts).n_unique(),
    )
    return key.name, *figures.fill_nan(None).row(0)


def _drift(counts: State, later: Source) -> pl.DataFrame:
    """`drift` refuses a frame with no rows, where a summary has nothing to say."""
    if later.collect(later.frame.head(1)).is_empty():
        return pl.DataFrame(schema=_DRIFT).clear(len(counts.tables))
    return drift(counts, later).select(*_DRIFT)
