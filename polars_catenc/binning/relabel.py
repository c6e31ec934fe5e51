"""The plan that replaces levels by their bins."""

from collections.abc import Sequence

import polars as pl

from polars_catenc.binning.bins import Bins
from polars_catenc.encoders.base import Encoder
from polars_catenc.errors import require_columns
from polars_catenc.plan.cells import CELL, SLOT
from polars_catenc.plan.finish import obey
from polars_catenc.plan.keys import Key
from polars_catenc.plan.layout import arrange
from polars_catenc.plan.lookup import Lookup, look_up
from polars_catenc.plan.request import Feature
from polars_catenc.plan.source import Source


def table_schema(labels: bool) -> pl.Schema:
    bins = pl.String() if labels else pl.Int32()
    return pl.Schema({CELL: pl.UInt64(), SLOT: pl.Int32(), "bin": bins, "typical": bins})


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
        )
        parts.append(part.cast(table_schema(labels)))
    return pl.concat(parts).collect(engine="in-memory")


def relabel(
    source: Source, keys: Sequence[Key], table: pl.LazyFrame, options: Encoder
) -> pl.LazyFrame:
    """`options` hold the suffix and the policies for unseen and missing levels."""
    require_columns([key.name for key in keys], source.schema, "column")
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
        for batch in source.batches(slots)
    ]
    rows = look_up(source, source.frame, lookups).join(typical, how="cross", maintain_order="left")
    features, outputs = [Feature(0, options, key) for key in keys], []
    for slot, feature in enumerate(features):
        found, fallback = pl.col(f"bin {slot}"), pl.col(f"typical {slot}")
        value = found.fill_null(fallback)
        if options.missing == "prior":
            value = pl.when(feature.key.missing(source)).then(fallback).otherwise(value)
        value = obey(source, feature, value, found.is_not_null(), strict=True)
        outputs.append({feature.key.name + (options.suffix or ""): value})
    columns = arrange({name: source.column(name) for name in source.schema}, features, outputs)
    return rows.select(value.alias(name) for name, value in columns.items())
