"""Scores `Auto` and its peers, each as the features of one LightGBM model.

    python -m benchmarks.auto_quality [--validate] [--ways WAY ...] [--datasets NAME ...]

The first 60% of the rows train and the rest test. Three models are averaged, each with its encoder
fitted on four fifths of the training rows, and stopped early on the other fifth. `--validate`
scores those fifths, and leaves the test rows unread. The datasets are read from the folder that
CATENC_DATA names.
"""

import argparse
from itertools import islice
from typing import NamedTuple

import lightgbm
import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import TargetEncoder
lazy from skrub import TableVectorizer

import polars_catenc as catenc
from tests import datasets

DATASETS = ["employee", "kick", "promotion", "adult", "telecom"]
DATASETS += ["open_payments", "ames", "employee_salaries", "flights", "midwest_survey"]
MOST_ROWS = 65_000
METRICS = {"binary": "AUC", "regression": "R²", "multiclass": "accuracy"}


class Data(NamedTuple):
    task: str
    train: pl.DataFrame
    test: pl.DataFrame

    def parts(self):
        """Each model's training rows and validation rows."""
        splits = KFold(5, shuffle=True, random_state=42).split(np.arange(self.train.height))
        return [(self.train[seen], self.train[held]) for seen, held in islice(splits, 3)]


def load(name):
    """With the categories as text, and the target as `y`."""
    frame, entry = datasets.load(name)
    frame = frame.drop(entry.get("not_features", [])).rename({entry["target"]: "y"}).drop_nulls("y")
    if not entry.get("in_published_benchmark"):
        frame = frame.sample(fraction=1, shuffle=True, seed=0).head(MOST_ROWS)
    frame = frame.cast(dict.fromkeys(entry["categorical"], pl.String))
    if "positive_class" in entry:
        frame = frame.with_columns((pl.col("y") == entry["positive_class"]).cast(pl.Int8))
    cut = int(0.6 * frame.height)
    return Data(entry["task"], frame[:cut], frame[cut:])


def with_auto(task, train, others, **options):
    rows, fitted = catenc.fit_encode(train, catenc.Auto(**options), target="y")
    parts = [rows, *map(fitted.transform, others)]
    return [part.drop("y").cast(pl.Float64).to_numpy() for part in parts]


def with_scikit_learn(task, train, others):
    folds = (KFold if task == "regression" else StratifiedKFold)(shuffle=True, random_state=0)
    encoder = TargetEncoder(target_type="continuous" if task == "regression" else task, cv=folds)
    parts = [part.drop("y") for part in (train, *others)]
    first, *rest = (part.select(cs.string().fill_null("")).to_numpy() for part in parts)
    values = [encoder.fit_transform(first, train["y"]), *map(encoder.transform, rest)]
    numbers = (part.with_columns(zero=0).drop(cs.string()).to_numpy() for part in parts)
    return [np.hstack(pair) for pair in zip(numbers, values, strict=True)]


def with_skrub(task, train, others):
    vectorizer = TableVectorizer().fit(train.drop("y"))
    return [vectorizer.transform(part.drop("y")).to_numpy() for part in (train, *others)]


def with_own_categories(task, train, others):
    texts = train.drop("y").select(cs.string())
    levels = {column.name: pl.Enum(column.drop_nulls().unique().sort()) for column in texts}
    parts = (part.cast(levels, strict=False).drop("y").to_pandas() for part in (train, *others))
    # LightGBM reads an ordered category as a number.
    return [part.assign(**{c: part[c].cat.as_unordered() for c in levels}) for part in parts]


WAYS = {
    "LightGBM": with_own_categories,
    "TargetEncoder": with_scikit_learn,
    "skrub": with_skrub,
    "Auto": with_auto,
}


def predict(task, encode, train, valid, test):
    x_train, x_valid, x_test = encode(task, train, [valid, test])
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    # LightGBM numbers the classes of the training rows, but not those of `eval_y`.
    classes = train["y"].unique().sort()
    y_train, y_valid = (
        (classes.search_sorted(part["y"]) if task == "multiclass" else part["y"]).to_numpy()
        for part in (train, valid)
    )
    model = kind(n_estimators=5_000, learning_rate=0.05, n_jobs=1, verbose=-1).fit(
        x_train,
        y_train,
        eval_X=x_valid,
        eval_y=y_valid,
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
    )
    return model.predict(x_test) if task == "regression" else model.predict_proba(x_test)


def score(data, rows, predicted):
    if data.task == "multiclass":
        return accuracy_score(rows["y"], data.train["y"].unique().sort()[predicted.argmax(axis=1)])
    if data.task == "binary":
        return roc_auc_score(rows["y"], predicted[:, 1])
    return r2_score(rows["y"], predicted)


def on_validation(data, encode):
    scores = [score(data, v, predict(data.task, encode, t, v, v)) for t, v in data.parts()]
    return np.mean(scores)


def on_test(data, encode):
    predicted = [predict(data.task, encode, *part, data.test) for part in data.parts()]
    return score(data, data.test, np.mean(predicted, axis=0))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--ways", nargs="+", default=[*WAYS], choices=WAYS)
    parser.add_argument("--datasets", nargs="+", default=DATASETS, choices=DATASETS)
    arguments = parser.parse_args()
    quality = on_validation if arguments.validate else on_test
    print(f"| Dataset | {' | '.join(arguments.ways)} |\n|---|{'---|' * len(arguments.ways)}")
    for name in arguments.datasets:
        data = load(name)
        scores = " | ".join(f"{quality(data, WAYS[way]):.4f}" for way in arguments.ways)
        print(f"| {name}, {METRICS[data.task]} | {scores} |", flush=True)


if __name__ == "__main__":
    main()
