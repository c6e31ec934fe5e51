"""`target_encode` on inputs that it was not tuned to."""

import tomllib
from datetime import date

import polars as pl

import polars_catenc as catenc
from benchmarks import peers
from benchmarks.harness import compare
from benchmarks.peers import TARGET
from benchmarks.workloads import KEYS, integers, interfaces, text, wide
from polars_catenc.synthetic import ORDER_LEVELS
from tests.datasets import FOLDER

ROWS = 500_000


def _shapes():
    base = text(ROWS, ORDER_LEVELS)
    keys, chance = base.drop(TARGET).columns, pl.row_index().hash() % 100
    yield "100-character text", base.with_columns(KEYS.str.pad_start(100, "x"))
    yield "Categorical keys", base.cast(dict.fromkeys(keys, pl.Categorical))
    yield "Enum keys", base.cast({key: pl.Enum(base[key].unique()) for key in keys})
    yield "date keys", integers(base).with_columns(KEYS.cast(pl.Date).clip(None, date(2200, 1, 1)))
    yield "nearly unique keys", text(ROWS, dict.fromkeys(keys, 10 * ROWS))
    yield (
        "one level in 99% of rows",
        base.with_columns(pl.when(chance == 0).then(KEYS).otherwise(pl.lit("top"))),
    )
    yield "half nulls", base.with_columns(pl.when(chance < 50).then(KEYS))
    yield "100 classes", base.head(100_000).with_columns(pl.format("k{}", chance).alias(TARGET))
    yield "1,000 columns", wide(5_000, 1_000)
    yield "100 rows", base.head(100)


def _real():
    if (FOLDER / "datasets.toml").exists():
        for name, entry in tomllib.loads((FOLDER / "datasets.toml").read_text()).items():
            frame = pl.read_parquet(FOLDER / entry["file"]).drop_nulls(entry["target"])
            yield f"{name} data", frame.select(*entry["categorical"], **{TARGET: entry["target"]})


def _beside(frame):
    numeric = frame[TARGET].dtype.is_numeric()
    many = numeric and frame[TARGET].n_unique() > 2
    calls = {
        "scikit-learn": peers.scikit_learn(frame, target_type="continuous" if many else "auto")
    }
    if numeric and set(frame.drop(TARGET).dtypes) == {pl.String}:
        calls["gators (leaks)"] = peers.gator(frame)
    return calls


def run():
    encoder = catenc.Target(KEYS)
    for name, frame in [*_shapes(), *_real()]:
        work = f"{name}, {frame.height:,} × {frame.width - 1:,}"
        compare(work, interfaces(frame, encoder), _beside(frame), 0.5)
    base = text(ROWS, ORDER_LEVELS)
    padded = base.with_columns(pl.row_index(f"other {i}") for i in range(300))
    ours = interfaces(padded, catenc.Target())
    compare(f"300 untouched columns, {ROWS:,} × 8", ours, _beside(base), 0.5)
    huge = text(20_000_000)
    ours = interfaces(huge, encoder)
    compare("ten times the main job, 20M × 8", ours, {"gators (leaks)": peers.gator(huge)}, 20)
