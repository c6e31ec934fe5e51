"""Encode a CSV file as a stream. Memory follows the number of levels, whatever the rows."""

import tempfile
from pathlib import Path

import polars as pl

import polars_catenc as catenc
from polars_catenc.synthetic import orders

with tempfile.TemporaryDirectory() as folder:
    source, output = Path(folder, "orders.csv"), Path(folder, "encoded.parquet")
    orders(600_000).write_csv(source)

    encoders = [
        catenc.Target(["city", "shop", ("channel", "country")], dtype=pl.Float32),
        catenc.Count("customer", suffix="_orders"),
    ]
    plan = pl.scan_csv(source).catenc.encode(encoders, target="returned")  # nothing has run yet
    plan.sink_parquet(output)
    print(pl.read_parquet(output, columns=["city", "channel_x_country", "customer_orders"]))
