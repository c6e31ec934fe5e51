"""The plan that replaces levels by their bins."""

from collections.abc import Callable, Collection, Sequence

import polars as pl

from polars_catenc.binning.bins import Bins
from polars_catenc.encoders.base import Encoder
from polars_catenc.engine import CELL, SLOT, Feature, Lookup, arrange, batches, look_up, obey
from polars_catenc.keys import Key, canonical
from polars_catenc.sources import Source


def table_schema(labels: bool) -> pl.Schema:
    bins = pl.String() if labels else pl.Int32()
    return pl.Schema(
        {CELL: pl.UInt64(), SLOT: pl.Int32(), "bin": bins, "typical": bins, "place": pl.Float64()}
    )


def lookup_table(columns: Sequence[Bins], labels: bool) -> pl.DataFrame:
    """Every level's bin, and its column's typical one, whose mean is nearest the overall mean."""
    parts = []
    for slot, bins in enumerate(columns):
        table, members = bins.table(), bins.members()
        values = table["label" if labels else "bin"]
        typical = (table["adjusted_mean"] - bins.model.overall).abs().arg_min() or 0
        source = Source(members["level"].to_frame(bins.column))
        part = source.frame.select(
            bins.key.probe(source, slot).alias(CELL),
            pl.lit(slot).alias(SLOT),
            bin=values.gather(members["bin"]),
            typical=pl.lit(values[typical]),
            place=_place(source, bins.key) if _has_distances(bins.key) else None,
        )
        parts.append(part.cast(table_schema(labels)))
    return pl.concat(parts).collect(engine="in-memory")


def _has_distances(key: Key) -> bool:
    return key.dtypes[0].is_numeric() or key.dtypes[0].is_temporal()


def _place(source: Source, key: Key) -> pl.Expr:
    """Where each number, date or time lies on the scale of training."""
    level = canonical(source.column(key.name), source.schema[key.name])
    if key.dtypes[0].is_temporal():
        level = level.cast(key.dtypes[0], strict=False).to_physical()
    return level.cast(pl.Float64, strict=False)


def _nearest(
    place: pl.Expr, typical: pl.Expr, slot: int, computed: Callable[[], pl.DataFrame]
) -> pl.Expr:
    """The bin of the nearest level, or of the lower of two.

    A native search would need the levels when the plan is built, or a copy of them in each row.
    """

    def search(batch: pl.Series) -> pl.Series:
        places, fallback = batch.struct.unnest()
        levels = computed().filter(pl.col(SLOT) == slot).sort("place", nulls_last=True)
        edges = (levels["place"] / 2 + levels["place"].shift(-1) / 2).drop_nulls()
        found = levels["bin"].gather(edges.search_sorted(places, "left"))
        return found.zip_with(places.is_not_null(), fallback)

    return pl.struct(place, typical).map_batches(search, pl.dtype_of(typical), is_elementwise=True)


def relabel(
    source: Source,
    keys: Sequence[Key],
    ordered: Collection[str],
    table: pl.LazyFrame,
    computed: Callable[[], pl.DataFrame],
    options: Encoder,
) -> pl.LazyFrame:
    """`options` hold the suffix and the policies for unseen and missing levels.

    `computed` gives the rows of `table`, and is called only once that has run.
    """
    for key in keys:
        key.check(source)
    slots = range(len(keys))
    typical = table.select(
        pl.col("typical").filter(pl.col(SLOT) == slot).first().alias(f"typical {slot}")
        for slot in slots
    )
    lookups = [
        Lookup(
            table.filter(pl.col(SLOT).is_between(batch[0], batch[-1])).select(CELL, "bin"),
            [keys[slot].probe(source, slot) for slot in batch],
            [{"bin": f"bin {slot}"} for slot in batch],
        )
        for batch in batches(source, slots)
    ]
    rows = look_up(source, source.read, lookups).join(typical, how="cross", maintain_order="left")
    features, outputs = [Feature(0, options, key) for key in keys], []
    for slot, feature in enumerate(features):
        found, fallback = pl.col(f"bin {slot}"), pl.col(f"typical {slot}")
        value = found.fill_null(fallback)
        if feature.key.name in ordered and _has_distances(feature.key):
            value = found.fill_null(_nearest(_place(source, feature.key), fallback, slot, computed))
        if options.missing == "prior":
            value = pl.when(feature.key.missing(source)).then(fallback).otherwise(value)
        value = obey(source, feature, value, found.is_not_null(), strict=True)
        outputs.append({feature.key.name + (options.suffix or ""): value})
    columns = arrange({name: source.column(name) for name in source.schema}, features, outputs)
    return rows.select(value.alias(name) for name, value in columns.items())
