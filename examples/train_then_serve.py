"""Train on out-of-fold rows, save the encoder, and serve a batch, one row and SQL from it."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import lightgbm

import polars_catenc as catenc
from polars_catenc.synthetic import orders

LEVELS = {"country": 30, "shop": 1_000}
FEATURES = [*LEVELS, "price"]

rows, fitted = orders(20_000, LEVELS).catenc.fit_encode(catenc.Target(), target="returned")
data = lightgbm.Dataset(rows[FEATURES].to_numpy(), rows["returned"].to_numpy())
model = lightgbm.train({"objective": "binary", "verbose": -1}, data, num_boost_round=30)

with tempfile.TemporaryDirectory() as folder:
    fitted.save(Path(folder, "orders.catenc"))
    served = catenc.load(Path(folder, "orders.catenc"))

new = orders(3, LEVELS, seed=1)[FEATURES]
print("A batch:", model.predict(served.transform(new).to_numpy()))

row = served.transform_row(new.row(0, named=True))
print("One row:", model.predict([list(row.values())]))

with closing(sqlite3.connect(":memory:")) as database:
    database.execute("CREATE TABLE orders (country TEXT, shop TEXT, price REAL)")
    database.executemany("INSERT INTO orders VALUES (?, ?, ?)", new.rows())
    query = served.to_sql("orders", dialect="sqlite", keep=FEATURES)
    print("In SQL: ", model.predict(database.execute(query).fetchall()))
