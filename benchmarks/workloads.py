"""The frames that the suites share: key columns, then the target."""

import polars as pl

import polars_catenc as catenc
from benchmarks.peers import TARGET
from polars_catenc.estimators import CatEncoder
from polars_catenc.synthetic import ORDER_LEVELS, orders

LEVELS = ORDER_LEVELS | {"product": 100_000, "customer": 500_000}
FEW_LEVELS = dict(zip(ORDER_LEVELS, [3, 5, 8, 10, 12, 15, 20, 30], strict=True))
KEYS = pl.exclude(TARGET)


def text(rows, levels=LEVELS, seed=0):
    """Levels are equally common, which is the hardest case for a hash table."""
    return orders(rows, levels, seed=seed, skew=1).drop("time", "price")


def integers(frame):
    return frame.with_columns(KEYS.str.split("_").list.last().cast(pl.Int64))


def sparse_integers(frame):
    return integers(frame).with_columns((KEYS * 0x9E3779B1 + 1) % 2**40)


def categorical(frame):
    return frame.with_columns(KEYS.cast(pl.Categorical))


def many_classes(frame, count=100):
    return frame.with_columns(pl.format("k{}", pl.row_index().hash() % count).alias(TARGET))


def wide(rows, columns):
    return text(rows, {f"c{i}": [10, 50, 200, 1_000, 5_000][i % 5] for i in range(columns)})


def interfaces(frame, encoder, names=("LazyFrame", "DataFrame"), **options):
    """Our calls by name, planning included."""
    options = {"target": TARGET, **options}
    calls = {
        "LazyFrame": lambda: catenc.encode(frame.lazy(), encoder, **options).collect(),
        "DataFrame": lambda: catenc.encode(frame, encoder, **options),
        "CatEncoder": lambda: CatEncoder(encoder).fit_transform(frame.drop(TARGET), frame[TARGET]),
        "fit_encode": lambda: catenc.fit_encode(frame, encoder, **options),
    }
    return {name: calls[name] for name in names}
