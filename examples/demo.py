"""Target-encode a large file as a stream, and see what leak-free encoding is worth to a model."""

import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import polars as pl
from sklearn.metrics import roc_auc_score

import polars_catenc as catenc
from polars_catenc.synthetic import ORDER_LEVELS, orders

ROWS = int(sys.argv[1]) if len(sys.argv) > 1 else 3_000_000
LEVELS = ORDER_LEVELS | {"customer": ROWS // 6}
FEATURES = [*LEVELS, "price"]
MODEL_ROWS = 500_000


def held_out_auc(encoded, test):
    """LightGBM learns from a sample, to keep the demo short. The encoding used every row."""
    train = encoded.head(MODEL_ROWS).collect()
    data = lightgbm.Dataset(train[FEATURES].to_numpy(), train["returned"].to_numpy())
    model = lightgbm.train({"objective": "binary", "verbose": -1}, data, num_boost_round=60)
    return roc_auc_score(test["returned"], model.predict(test[FEATURES].to_numpy()))


with tempfile.TemporaryDirectory() as folder:
    source, output = Path(folder, "orders.parquet"), Path(folder, "encoded.parquet")
    print(f"Writing {ROWS:,} orders with {len(LEVELS)} text columns ...")
    orders(ROWS, LEVELS).write_parquet(source)
    train = pl.scan_parquet(source)

    start = time.perf_counter()
    train.catenc.target_encode(target="returned").sink_parquet(output)
    print(f"Encoded them out of fold, file to file, in {time.perf_counter() - start:.1f} s:")
    print(
        pl.scan_parquet(output).select(pl.col(FEATURES[3:]).round(3), "returned").head(3).collect()
    )

    print("Training LightGBM ...")
    test = catenc.fit(train, catenc.Target(), target="returned").transform(
        orders(ROWS // 10, LEVELS, seed=1)
    )
    leaky = train.catenc.target_encode(target="returned", folds=None)
    for name, encoded in {
        "out of fold": pl.scan_parquet(output),
        "in sample (leaks)": leaky,
    }.items():
        print(f"Held-out AUC {held_out_auc(encoded, test):.3f} when encoded {name}")
