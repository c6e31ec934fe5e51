"""`Auto` and LightGBM beside CatBoost's own model and encodings, from raw rows to predictions.

Each trains the first of the three models of `benchmarks.auto_quality`. CatBoost has its defaults,
and stops after 100 rounds without a better validation loss.
"""

from functools import partial

import polars.selectors as cs

from benchmarks.auto_quality import load, predict, with_auto
from benchmarks.harness import compare, optional
from tests import datasets

catboost = optional("catboost")


def with_catboost(*parts):
    train, valid, test = (p.with_columns(cs.string().fill_null("")).to_pandas() for p in parts)
    model = catboost.CatBoostClassifier(
        early_stopping_rounds=100,
        cat_features=parts[0].select(cs.string()).columns,
        allow_writing_files=False,
        verbose=False,
    )
    y_train, y_valid, _ = (part.pop("y") for part in (train, valid, test))
    return model.fit(train, y_train, eval_set=(valid, y_valid)).predict_proba(test)


def measure(name):
    data = load(name)
    parts = (*data.parts()[0], data.test)
    compare(
        f"Encode, train and predict one fold of {name}",
        {"`Auto` and LightGBM": partial(predict, data.task, with_auto, *parts)},
        {"CatBoost": partial(with_catboost, *parts)} if catboost else {},
    )


def run():
    if (datasets.FOLDER / "datasets.toml").exists():
        for name in ("employee", "kick", "promotion", "adult", "open_payments"):
            measure(name)
