"""The plan that replaces levels by their bins."""

from collections.abc import Callable, Collection, Sequence

import polars as pl

from polars_catenc.binning.bins import Bins
from polars_catenc.encoders.base import Encoder
from polars_catenc.engine import CELL, SLOT, Feature, Lookup, arrange, batches, look_up, obey
from polars_catenc.keys import Key, canonical
from polars_catenc.partitions.order import is_among
from polars_catenc.sources import Source


def table_schema(labels: bool) -> pl.Schema:
    bins = pl.String() if labels else pl.Int32()
    of_level = {CELL: pl.UInt64(), SLOT: pl.Int32(), "bin": bins, "place": pl.Float64()}
    return pl.Schema(of_level | {"seen": pl.Boolean(), "typical": bins, "cut": pl.Boolean()})


def lookup_table(columns: Sequence[Bins], labels: bool) -> pl.DataFrame:
    """Every level's bin, and its column's typical one, whose mean is nearest the overall mean."""
    parts = []
    for slot, bins in enumerate(columns):
        table, members = bins.table(), bins.members()
        values = table["label" if labels else "bin"]
        typical, seen = _typical(bins, table, members), members.height
        # A special code that training lacked is unseen, and has no neighbours.
        codes = [*set(bins.special).difference(members["level"], [None])]
        absent = pl.Series("level", codes, strict=False).cast(bins.levels.dtype, strict=False)
        absent = absent.filter(is_among(absent, codes))
        members = members.vstack(absent.to_frame().with_columns(bin=pl.lit(typical, pl.Int64)))
        source = Source(members["level"].to_frame(bins.column))
        ordinary = pl.when(~pl.lit(is_among(members["level"], bins.special)))
        part = source.frame.select(
            bins.key.probe(source, slot).alias(CELL),
            pl.lit(slot).alias(SLOT),
            bin=values.gather(members["bin"]),
            place=ordinary.then(_place(source, bins.key)) if _has_distances(bins.key) else None,
            seen=pl.int_range(pl.len()) < seen,
            typical=pl.lit(values[typical]),
            cut=bins.cut,
        )
        parts.append(part.cast(table_schema(labels)))
    return pl.concat(parts).collect(engine="in-memory")


def _typical(bins: Bins, table: pl.DataFrame, members: pl.DataFrame) -> int:
    """An unseen level does not pass for a special code, or beside those, for the missing level."""
    apart = is_among(members["level"], [*bins.special, None] if bins.special else [])
    ordinary = pl.col("bin").is_in(members["bin"].filter(~apart).implode())
    distance = (pl.col("adjusted_mean") - bins.model.overall).abs()
    return table.select(pl.when(ordinary).then(distance).arg_min()).item() or 0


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
    """The bin of the nearest level, or of the lower of two. In a cut column, of the level below.

    A native search would need the levels when the plan is built, or a copy of them in each row.
    """

    def search(batch: pl.Series) -> pl.Series:
        places, fallback = batch.struct.unnest()
        levels = computed().filter(pl.col(SLOT) == slot).sort("place", nulls_last=True)
        own, cut = levels["place"], levels["cut"].any()
        edges = (own.shift(-1) if cut else own / 2 + own.shift(-1) / 2).drop_nulls()
        found = levels["bin"].gather(edges.search_sorted(places, "right" if cut else "left"))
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
        pl.col(name).filter(pl.col(SLOT) == slot).first().alias(f"{name} {slot}")
        for slot in slots
        for name in ("typical", "cut")
    )
    lookups = [
        Lookup(
            table.filter(pl.col(SLOT).is_between(batch[0], batch[-1])).select(CELL, "bin", "seen"),
            [keys[slot].probe(source, slot) for slot in batch],
            [{"bin": f"bin {slot}", "seen": f"seen {slot}"} for slot in batch],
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
        known = pl.coalesce(f"seen {slot}", pl.col(f"cut {slot}") & ~feature.key.missing(source))
        value = obey(source, feature, value, known, strict=True)
        outputs.append({feature.key.name + (options.suffix or ""): value})
    columns = arrange({name: source.column(name) for name in source.schema}, features, outputs)
    return rows.select(value.alias(name) for name, value in columns.items())
