"""`Auto` and LightGBM beside CatBoost's own model and encodings, from raw rows to predictions.

Both train one fold of the published protocol: at most 5,000 trees at the rate 0.02, stopped after
100 rounds without a better validation AUC.
"""

from functools import partial

import polars as pl

from benchmarks import auto_quality
from benchmarks.harness import compare, optional
from polars_catenc.benchmarking.models import PUBLISHED
from tests import datasets

catboost = optional("catboost")


def with_catboost(data):
    columns, target = [name for (name,) in data.columns], data.roles.target
    train, valid, test = (
        part.with_columns(pl.col(columns).cast(pl.String).fill_null("")).to_pandas()
        for part in auto_quality.parts(data, 0)
    )
    model = catboost.CatBoostClassifier(
        iterations=5_000,
        learning_rate=PUBLISHED.rate,
        early_stopping_rounds=PUBLISHED.patience,
        eval_metric="AUC",
        cat_features=columns,
        allow_writing_files=False,
        verbose=False,
    )
    y_train, y_valid, _ = (part.pop(target) for part in (train, valid, test))
    return model.fit(train, y_train, eval_set=(valid, y_valid)).predict_proba(test)


def measure(name):
    data = auto_quality.load(name)
    compare(
        f"Encode, train and predict one fold of {name}",
        {"`Auto` and LightGBM": partial(auto_quality.predict, data, 0, auto_quality.with_auto)},
        {"CatBoost": partial(with_catboost, data)} if catboost else {},
    )


def run():
    if (datasets.FOLDER / "datasets.toml").exists():
        for name in ("telecom", "employee", "promotion"):
            measure(name)
