from itertools import pairwise

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import polars_catenc as catenc
from polars_catenc.synthetic import orders


def rows(count=600, seed=0):
    """Every kind of column, with nulls. `month` and `price` drift from file to file."""
    rng = np.random.default_rng(seed)
    frame = orders(count, {"channel": 4, "shop": 40, "customer": 150}, seed=seed)
    return frame.with_columns(
        shop=pl.when(pl.Series(rng.random(count)) > 0.05).then("shop"),
        price=pl.col("price") + pl.row_index(),
        month=pl.col("time").dt.month(),
        amount=pl.when(pl.Series(rng.random(count)) > 0.05).then(1e9 + pl.col("price")),
        weight=rng.integers(0, 4, count),
        fold=rng.choice(["north", "south", "east"], count),
        grade=pl.when(pl.row_index() > count - 20)
        .then(pl.lit("late"))
        .otherwise(pl.Series(rng.choice(["good", "bad"], count))),
    )


def split(frame, folder, cuts=(0, 7, 131, 131, 402)):
    """Files of uneven lengths, some of them empty, and enough for two tiers of merging."""
    folder.mkdir()
    for number, (start, end) in enumerate(pairwise([0, *cuts, frame.height])):
        frame[start:end].write_parquet(folder / f"{number:02}.parquet")
    return folder


def read(folder):
    return pl.concat(pl.read_parquet(part) for part in sorted(folder.iterdir()))


def assert_close(ours, theirs):
    assert_frame_equal(ours, theirs, rel_tol=1e-9, abs_tol=1e-9)


TRAIN, NEW = rows(), rows(500, seed=1).drop("returned", "amount", "grade")


def each(*kinds, columns):
    return [kind(columns, suffix=f"_{kind.__name__}") for kind in kinds]


FORMULAS = [catenc.Target, catenc.MEstimate, catenc.JamesStein, catenc.WOE, catenc.CatBoost]
FORMULAS += [catenc.LeaveOneOut, catenc.GLMM, catenc.Bayesian, catenc.Count, catenc.Frequency]
CODINGS = [catenc.Ordinal, catenc.OneHot, catenc.Binary, catenc.Hash, catenc.Helmert]

CASES = {
    "formulas": (each(*FORMULAS, columns="shop"), {"target": "returned", "folds": 5}),
    "codings": (each(*CODINGS, columns=["channel", "month"]), {}),
    "repeats and weights": (
        catenc.Target(["shop", ("channel", "month")], min_count=3, stats=["mean", "std"]),
        {"target": "amount", "weight": "weight", "folds": catenc.KFold(3, repeats=2), "seed": 4},
    ),
    "groups": (
        catenc.Target("customer", parents={"customer": "channel"}),
        {"target": "returned", "folds": catenc.KFold(4, group="shop")},
    ),
    "fold column": (catenc.Target("shop"), {"target": ["returned", "amount"], "folds": "fold"}),
    "no folds": (catenc.Target("shop", missing="null"), {"target": "returned", "folds": None}),
    "class in one file": (catenc.Target("shop"), {"target": "grade"}),
    "positive in one file": (catenc.WOE("shop"), {"target": "grade", "positive": "late"}),
    "bins": (
        [catenc.Target(["price", "month"], max_unique=8), catenc.Count("weight", max_unique=4)],
        {"target": "returned"},
    ),
    "auto": (catenc.Auto(["channel", "shop", "customer"], sample=400), {"target": "returned"}),
    "draws": (
        catenc.Bayesian("shop", sample=True, per="row"),
        {"target": "returned", "folds": "fold"},
    ),
}
