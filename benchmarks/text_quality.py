"""`python -m benchmarks.text_quality` scores LightGBM on our text features and on skrub's.

The score is the mean over three shuffled 60/40 splits of at most 30,000 rows. A second table
holds out a fifth of the job titles of employee_salaries, ten times.
"""

import sys
from functools import partial

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.metrics import get_scorer
from skrub import TableVectorizer

import polars_catenc as catenc
from tests.datasets import load

METRICS = {"regression": "r2", "multiclass": "accuracy", "binary": "roc_auc"}
# skrub gives a column with fewer levels indicators, and treats any other as text.
MANY_LEVELS = 40
TITLE = "employee_position_title"


def ours(train, test, target, columns, folds=5):
    texts = [name for name in columns if train[name].n_unique() >= MANY_LEVELS]
    tokens = [kind(name) for name in texts for kind in (catenc.Words, catenc.Grams)]
    encoders = [
        catenc.Target(texts, clean_text=True),
        catenc.OneHot([name for name in columns if name not in texts]),
        catenc.Target(tokens, smoothing=10),
        catenc.Spelling(texts),
    ]
    rows, fitted = train.catenc.fit_encode(encoders, target=target, folds=folds)
    return [
        frame.drop(target).select(pl.selectors.numeric())
        for frame in (rows, fitted.transform(test))
    ]


def whole(train, test, target, columns):
    rows, fitted = train.catenc.fit_encode(catenc.Target(columns), target=target)
    return rows.drop(target), fitted.transform(test).drop(target)


def theirs(train, test, target, columns):
    vectorizer = TableVectorizer()
    return vectorizer.fit_transform(train.drop(target)), vectorizer.transform(test.drop(target))


def score(name, features, seed, unseen=None):
    frame, entry = load(name)
    target, columns = entry["target"], entry["categorical"]
    frame = frame.drop_nulls(target).with_columns(pl.col(columns).cast(pl.String))
    frame = frame.select(*columns, pl.selectors.numeric().exclude(target), target)
    frame = frame.sample(min(frame.height, 30_000), shuffle=True, seed=seed)
    train, test = frame[: frame.height * 6 // 10], frame[frame.height * 6 // 10 :]
    if unseen:
        held = frame[unseen].unique().sort().sample(fraction=0.2, seed=seed)
        test, train = (
            frame.filter(pl.col(unseen).is_in(held.implode()) == x) for x in (True, False)
        )
    X, X_test = (x.to_numpy().astype(float) for x in features(train, test, target, columns))
    kind = LGBMRegressor if entry["task"] == "regression" else LGBMClassifier
    model = kind(n_estimators=200, learning_rate=0.03, n_jobs=1, verbose=-1)
    model.fit(X, train[target].to_numpy())
    return get_scorer(METRICS[entry["task"]])(model, X_test, test[target].to_numpy())


if __name__ == "__main__":
    print("| Dataset | Ours | skrub's TableVectorizer |\n|---|---|---|")
    for name in sys.argv[1:] or ["employee_salaries", "midwest_survey", "open_payments"]:
        means = (np.mean([score(name, f, seed) for seed in range(3)]) for f in (ours, theirs))
        print(f"| {name} | {' | '.join(f'{mean:.3f}' for mean in means)} |", flush=True)
    print("\n| Unseen titles | R² | Worst | Best |\n|---|---|---|---|")
    for label, features in {
        "Target on whole texts": whole,
        "Ours": ours,
        "Ours, with folds by title": partial(ours, folds=catenc.KFold(group=TITLE)),
        "skrub's TableVectorizer": theirs,
    }.items():
        found = [score("employee_salaries", features, seed, TITLE) for seed in range(10)]
        print(f"| {label} | {np.mean(found):.2f} | {min(found):.2f} | {max(found):.2f} |")
