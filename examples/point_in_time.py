"""Features as they were known at the time of each order, for training and for later orders."""

import polars as pl

import polars_catenc as catenc
from polars_catenc.synthetic import orders

year = orders(50_000, {"shop": 200, "customer": 5_000})
history, later = year.head(45_000), year.tail(5_000).drop("returned")

encoders = [
    catenc.Target("shop", suffix="_return_rate"),
    catenc.Count("customer", suffix="_recent_orders"),
]
# A return is known only 14 days after the order, and old orders fade.
as_of = catenc.PointInTime("time", delay="14d", half_life="90d")

train = history.catenc.encode(encoders, target="returned", folds=as_of)
print("Orders with nothing to learn from yet:", train["shop_return_rate"].null_count())

new = later.catenc.encode(encoders, target="returned", folds=as_of, fit_on=history)
print(new.select("time", "shop", pl.col("shop_return_rate", "customer_recent_orders").round(3)))
