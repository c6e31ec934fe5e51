"""What many folds and many repeats leak, and what that costs a model.

`python -m benchmarks.fold_leak`. The library refuses the worst settings, so the values here come
from a plain NumPy m-estimate.
"""

import lightgbm
import numpy as np
from sklearn.metrics import roc_auc_score

LEVELS = (4, 30, 300, 3_000)
SETTINGS = [(5, 1), (10, 1), (20, 1), (50, 1), (100, 1), (300, 1)]
SETTINGS += [(5, 2), (5, 3), (5, 5), (5, 10), (5, 20), (5, 50)]
TRIALS = 8


def m_estimate(keys, y, new):
    size = max(LEVELS)
    return ((np.bincount(keys, y, size) + y.mean()) / (np.bincount(keys, minlength=size) + 1))[new]


def out_of_fold(keys, y, folds, repeats, random):
    values = np.zeros(len(y))
    for _ in range(repeats):
        fold = random.permutation(len(y)) % folds
        for held in (fold == one for one in range(folds)):
            values[held] += m_estimate(keys[~held], y[~held], keys[held]) / repeats
    return values


def noise_auc(rows, folds, repeats, random):
    """How well the values of unique keys rank a random target, either way round."""
    y = random.integers(0, 2, rows)
    values = out_of_fold(np.arange(rows), y, folds, repeats, random)
    return 0.5 + abs(roc_auc_score(y, values) - 0.5)


def model_auc(rows, folds, repeats, random):
    """LightGBM on four columns with real effects, scored on 10,000 new rows."""
    columns = [random.integers(0, count, rows + 10_000) for count in LEVELS]
    log_odds = sum(random.normal(0, 0.7, max(LEVELS))[keys] for keys in columns)
    y = (random.logistic(size=len(log_odds)) < log_odds).astype(float)
    seed, known = random.integers(2**32), y[:rows]
    train = [
        out_of_fold(keys[:rows], known, folds, repeats, np.random.default_rng(seed))
        for keys in columns
    ]
    test = [m_estimate(keys[:rows], known, keys[rows:]) for keys in columns]
    data = lightgbm.Dataset(np.column_stack(train), known)
    model = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1}, data, 50)
    return roc_auc_score(y[rows:], model.predict(np.column_stack(test)))


if __name__ == "__main__":
    measures = [(noise_auc, 300), (noise_auc, 3_000)]
    measures += [(model_auc, 300), (model_auc, 3_000), (model_auc, 30_000)]
    print("| Folds × repeats |", " | ".join(f"{f.__name__}, {n:,}" for f, n in measures), "|")
    for folds, repeats in SETTINGS:
        means = [
            np.mean([f(n, folds, repeats, np.random.default_rng(t)) for t in range(TRIALS)])
            for f, n in measures
        ]
        print(f"| {folds} × {repeats} |", " | ".join(f"{mean:.3f}" for mean in means), "|")
