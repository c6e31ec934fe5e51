"""Merge the levels of the Ames house prices' categorical columns, against the full model.

    python examples/ames_bins.py [PATH]

PATH is the table of Kaggle's "House Prices" competition: train.csv, or the same as Parquet.
"""

import sys

import numpy as np
import polars as pl
import polars.selectors as cs

import polars_catenc as catenc


def read(path):
    if path.endswith(".parquet"):
        return pl.scan_parquet(path)
    return pl.scan_csv(path, null_values="NA", infer_schema_length=None)


def stand_in(rows=1_460):
    """Nine neighbourhoods in three price tiers. Larger houses make some look dearer."""
    random = np.random.default_rng(0)
    place, kitchen = random.integers(0, 9, rows), random.integers(0, 4, rows)
    area = random.normal(1_200 + 80 * place, 250)
    price = 70 * area + 30_000 * (place % 3) + 20_000 * (kitchen == 3)
    return pl.LazyFrame(
        {
            "Neighborhood": np.array(list("ABCDEFGHI"))[place],
            "KitchenQual": np.array(["Fa", "TA", "Gd", "Ex"])[kitchen],
            "MSSubClass": random.choice([20, 60, 120], rows),
            "GrLivArea": area,
            "SalePrice": random.normal(price + 50_000, 15_000),
        }
    )


if len(sys.argv) > 1:
    houses = read(sys.argv[1]).drop("Id", strict=False)
else:
    print("No path was given, so this runs on a small made-up stand-in, not on the Ames data.\n")
    houses = stand_in()

# MSSubClass is an integer code. Each column is tested with all the others in the model.
binning = catenc.optimal_bins(
    houses, [cs.string(), "MSSubClass"], target="SalePrice", covariates=pl.all()
)
summary = binning.summary()
with pl.Config(tbl_rows=-1, float_precision=3):
    print(summary)
print(f"{summary['levels'].sum()} levels became {summary['bins'].sum()} bins.\n")
print(binning["Neighborhood"], binning["KitchenQual"], sep="\n\n")

binned = binning.transform(houses, suffix="_bin")
print(binned.select(cs.starts_with("Neighborhood", "KitchenQual")).head().collect())
