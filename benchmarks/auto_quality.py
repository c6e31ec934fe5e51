"""Scores `Auto` beside scikit-learn's TargetEncoder, under the published protocol's model.

    python -m benchmarks.auto_quality [DATASET ...]

Each of the five model folds calls `fit_encode` on its own training part, as a user would. The
datasets are read from the folder that CATENC_DATA names.
"""

import argparse

import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import TargetEncoder

import polars_catenc as catenc
from polars_catenc.benchmarking.dataset import Roles, prepare
from polars_catenc.benchmarking.models import PUBLISHED, Rows
from polars_catenc.benchmarking.scores import METRICS, combined, score
from polars_catenc.benchmarking.splits import FOLDS
from tests import datasets

DATASETS = ["employee", "kick", "promotion", "adult", "telecom"]
DATASETS += ["open_payments", "ames", "employee_salaries", "flights", "midwest_survey"]
MOST_ROWS = 75_000


def load(name):
    """The study's datasets are split as it split them, and the others at random."""
    frame, entry = datasets.load(name)
    published = entry.get("in_published_benchmark", False)
    frame = frame.drop(entry.get("not_features", []))
    if published:
        frame = frame.with_row_index()
    elif frame.height > MOST_ROWS:
        frame = frame.gather_every(frame.height // MOST_ROWS + 1)
    return prepare(frame, Roles(entry["target"], entry["categorical"]), 0.4, 0, published)


def with_auto(data, train, others, numbers=()):
    auto = catenc.Auto([*data.columns, *numbers])
    options = {name: getattr(data.options, name) for name in ("target", "positive", "classes")}
    rows, fitted = catenc.fit_encode(train, auto, **options)
    parts = [rows, *map(fitted.transform, others)]
    return [part.drop(data.roles.target).cast(pl.Float64).to_numpy() for part in parts]


def with_numbers_too(data, train, others):
    return with_auto(data, train, others, [cs.numeric() - cs.by_name("index", require_all=False)])


def with_scikit_learn(data, train, others):
    columns, regression = [name for (name,) in data.columns], data.task == "regression"
    folds = (KFold if regression else StratifiedKFold)(shuffle=True, random_state=0)
    encoder = TargetEncoder(target_type="continuous" if regression else data.task, cv=folds)
    parts = [train, *others]
    first, *rest = (part[columns].cast(pl.String).fill_null("").to_numpy() for part in parts)
    values = [encoder.fit_transform(first, train[data.roles.target]), *map(encoder.transform, rest)]
    numbers = (part.drop(*columns, data.roles.target).cast(pl.Float64) for part in parts)
    return [np.hstack(pair) for pair in zip(numbers, values, strict=True)]


def parts(data, fold):
    """A model fold's training rows, its validation rows, and the test rows."""
    training, held = data.frame.head(data.splits.training), data.model_folds == fold
    return training.filter(~held), training.filter(held), data.frame.slice(training.height)


def predict(data, fold, encode):
    train, valid, test = parts(data, fold)
    x_train, x_valid, x_test = encode(data, train, [valid, test])
    y_train, y_valid = (part[data.roles.target].to_numpy() for part in (train, valid))
    return PUBLISHED.train(data, Rows(x_train, y_train), Rows(x_valid, y_valid), ())(x_test)


def quality(data, encode):
    predicted = combined(data.task, [predict(data, fold, encode) for fold in range(FOLDS)])
    return score(data.task, data.y[data.splits.training :], predicted)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", nargs="*", default=DATASETS, metavar="dataset")
    print("| Dataset | Metric | TargetEncoder | Auto | Auto, numbers too |\n|---|---|---|---|---|")
    for name in parser.parse_args().datasets:
        data = load(name)
        ways = (with_scikit_learn, with_auto, with_numbers_too)
        scores = " | ".join(f"{quality(data, encode):.4f}" for encode in ways)
        print(f"| {name} | {METRICS[data.task]} | {scores} |", flush=True)


if __name__ == "__main__":
    main()
