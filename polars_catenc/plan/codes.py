"""Numbers the levels for a coding, and names them."""

from collections.abc import Sequence
from decimal import Decimal

import polars as pl

from polars_catenc.encoders import OneHot, Ordinal
from polars_catenc.plan.request import Feature

CODE, POOLED = "code", "pooled"


def _order(feature: Feature, place: int) -> pl.Series:
    key = feature.key
    return pl.Series(key.fields[place], feature.orders[place]).cast(key.dtypes[place])


def code_table(feature: Feature, counts: pl.LazyFrame | None) -> pl.LazyFrame:
    """The levels in order, with `rows`, `POOLED` and `CODE`. Pooled levels share the last code."""
    encoder, fields = feature.encoder, feature.key.fields
    if feature.lists_levels:
        declared = _order(feature, 0)
        # A code for null costs Ordinal nothing, whereas the others would need a column for it.
        if isinstance(encoder, Ordinal) and not declared.has_nulls():
            declared = declared.extend_constant(None, 1)
        levels = declared.to_frame().lazy()
        if counts is None:
            levels = levels.with_columns(rows=pl.lit(None, pl.Float64))
        else:
            levels = levels.join(
                counts, on=fields, how="left", nulls_equal=True, maintain_order="left"
            ).with_columns(pl.col("rows").fill_null(0.0))
    else:
        assert counts is not None
        ranks = [rank for place in range(len(fields)) for rank in _ranks(feature, place)]
        levels = counts.sort(ranks, nulls_last=True)
    if encoder.missing != "level":
        levels = levels.drop_nulls(fields)
    rows = pl.col("rows")
    pooled = rows < encoder.min_count if encoder.min_count else pl.lit(False)
    if most := getattr(encoder, "max_levels", None):
        pooled |= (pl.len() > most) & (rows.rank("ordinal", descending=True) >= most)
    kept = (~pl.col(POOLED)).cast(pl.Int32)
    code = pl.when(POOLED).then(kept.sum()).otherwise(kept.cum_sum() - 1)
    return levels.with_columns(pooled.alias(POOLED)).with_columns(code.alias(CODE))


def _ranks(feature: Feature, place: int) -> list[pl.Expr]:
    """What one column is sorted by: its declared order, if it has one, then its value."""
    field = pl.col(feature.key.fields[place])
    if feature.orders[place] is None:
        return [field]
    order = _order(feature, place)
    return [field.replace_strict(order, range(len(order)), default=None).alias(f"{place}"), field]


def level_names(feature: Feature, table: pl.DataFrame) -> Sequence[str]:
    """A distinct name for each code. Real text keeps its name, and null or the pool gives way."""
    kept = table.filter(~pl.col(POOLED))
    if not isinstance(feature.encoder, OneHot):
        return [""] * (kept.height + table[POOLED].any())
    levels = kept.select(feature.key.fields).rows()
    wanted = [("_".join(map(_spelt, row)), None in row) for row in levels]
    wanted += [("other", True)] * table[POOLED].any()
    names, taken = {}, set()
    for place, (name, _) in sorted(enumerate(wanted), key=lambda entry: entry[1][1]):
        while name in taken:
            name += "_"
        taken.add(name)
        names[place] = name
    return [names[place] for place in range(len(wanted))]


def _spelt(level: object) -> str:
    """A decimal has the name of the float that equals it, if one does."""
    if isinstance(level, Decimal) and Decimal(repr(float(level))) == level:
        level = float(level)
    return "null" if level is None else str(level)
