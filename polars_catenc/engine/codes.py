"""Numbers the levels for a coding, and names them."""

from collections.abc import Sequence
from decimal import Decimal

import polars as pl

from polars_catenc.encoders.base import LevelCoding
from polars_catenc.engine.request import Feature
from polars_catenc.sources import AnyFrame

CODE, POOLED, VECTOR = "code", "pooled", "vector"
_IN_TURN = pl.lit(False).alias(POOLED), pl.int_range(pl.len(), dtype=pl.Int32).alias(CODE)


def _order(feature: Feature, place: int) -> pl.Series:
    key = feature.key
    return pl.Series(key.fields[place], feature.orders[place]).cast(key.dtypes[place])


def coded_levels(feature: Feature, counts: AnyFrame | None) -> pl.LazyFrame:
    """As `with_codes`, without the levels that have none."""
    coding = feature.encoder
    assert isinstance(coding, LevelCoding)
    all_count = coding.missing == "level" and coding.pools(pl.first()) is None
    if counts is not None and all_count and all(order is None for order in feature.orders):
        return counts.lazy().sort(feature.key.fields, nulls_last=True).with_columns(_IN_TURN)
    return with_codes(feature, None if counts is None else counts.lazy()).drop_nulls(CODE)


def with_codes(feature: Feature, counts: pl.LazyFrame | None) -> pl.LazyFrame:
    """The levels in order, with `POOLED` and `CODE`. Those that count as unseen have no code.

    Pooled levels share the last code. Declared levels that are never pooled need no `counts`.
    """
    coding, fields = feature.encoder, feature.key.fields
    assert isinstance(coding, LevelCoding)
    ranks = [rank for place in range(len(fields)) for rank in _ranks(feature, place)]
    coded = pl.lit(True)
    if feature.lists_levels:
        declared = _order(feature, 0)
        # A code for null costs nothing in one column, whereas the others would need one more.
        if coding.one_column and not declared.has_nulls():
            declared = declared.extend_constant(None, 1)
        listed, coded = declared.to_frame().lazy().with_columns(listed=True), pl.col("listed")
        if counts is None:
            counts = listed.with_columns(rows=0.0)
        else:
            counts = counts.join(listed, on=fields, how="full", nulls_equal=True, coalesce=True)
            counts = counts.with_columns(pl.col("rows").fill_null(0.0), coded.fill_null(False))
    assert counts is not None
    if coding.missing != "level":
        coded &= pl.all_horizontal(pl.col(fields).is_not_null())
    pooled = coding.pools(pl.when(coded).then("rows"))
    kept = (coded & ~pl.col(POOLED)).cast(pl.Int32)
    code = pl.when(POOLED).then(kept.sum()).when(coded).then(kept.cum_sum() - 1)
    return (
        counts.sort(ranks, nulls_last=True)
        .with_columns((pl.lit(False) if pooled is None else coded & pooled).alias(POOLED))
        .with_columns(code.alias(CODE))
        .drop("listed", strict=False)
    )


def _ranks(feature: Feature, place: int) -> list[pl.Expr]:
    """What one column is sorted by: its declared order, if it has one, then its value."""
    field = pl.col(feature.key.fields[place])
    if feature.orders[place] is None:
        return [field]
    order = _order(feature, place)
    return [field.replace_strict(order, range(len(order)), default=None).alias(f"{place}"), field]


def level_names(feature: Feature, table: pl.DataFrame) -> Sequence[str]:
    """A distinct name for each code. Real text keeps its name, and null or the pool gives way."""
    pools = table.get_column(POOLED).any()
    kept = table.filter(~pl.col(POOLED)) if pools else table
    if not (isinstance(feature.encoder, LevelCoding) and feature.encoder.names_levels):
        return [""] * (kept.height + pools)
    levels = zip(*(kept.get_column(field).to_list() for field in feature.key.fields), strict=True)
    wanted = [("_".join(map(_spelt, row)), None in row) for row in levels]
    wanted += [("other", True)] * pools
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
