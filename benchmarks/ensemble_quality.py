"""Does a Bayesian ensemble beat one model? `python -m benchmarks.ensemble_quality`, in minutes.

Each figure is the mean over three random 60/40 splits of up to 10,000 rows: AUC for classes, and
R² for numbers. Every model is LightGBM with its defaults, and every ensemble has ten members.
"""

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.metrics import get_scorer
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline

import polars_catenc as catenc
from polars_catenc.estimators import (
    BayesianTargetClassifier,
    BayesianTargetEncoder,
    BayesianTargetRegressor,
    CatEncoder,
)
from tests import datasets

DATASETS = ["telecom", "adult", "employee", "promotion", "kick", "ames", "employee_salaries"]
ROWS, MEMBERS = 10_000, 10


def load(name):
    frame, entry = datasets.load(name)
    frame = frame.sample(min(ROWS, frame.height), seed=0, shuffle=True)
    X = frame.drop(entry["target"], *entry.get("not_features", []))
    X = X.with_columns(pl.col(entry["categorical"]).cast(pl.String))
    return X, frame[entry["target"]].to_numpy(), entry["task"] == "regression"


def models(regression):
    learner = (LGBMRegressor if regression else LGBMClassifier)(n_jobs=1, verbose=-1)
    ensemble = BayesianTargetRegressor if regression else BayesianTargetClassifier

    def on_means(seed):
        return make_pipeline(CatEncoder(catenc.Bayesian(), seed=seed), learner)

    def on_draws(**options):
        return ensemble(learner, BayesianTargetEncoder(**options), MEMBERS)

    refolded = [(f"seed {seed}", on_means(seed)) for seed in range(MEMBERS)]
    return {
        "One model": on_means(0),
        "Ensemble": on_draws(),
        'with `per="row"`': on_draws(per="row"),
        "with `folds=None`": on_draws(folds=None),
        "Ten fold seeds": (
            VotingRegressor(refolded) if regression else VotingClassifier(refolded, voting="soft")
        ),
    }


def main():
    titles = list(models(regression=False))
    print("| Dataset |", " | ".join(titles), "|\n|---|" + "---|" * len(titles))
    for name in DATASETS:
        X, y, regression = load(name)
        scorer = get_scorer("r2" if regression else "roc_auc")
        splits = list(ShuffleSplit(3, test_size=0.4, random_state=0).split(X))
        scores = [
            np.mean([scorer(model.fit(X[a], y[a]), X[b], y[b]) for a, b in splits])
            for model in models(regression).values()
        ]
        print(f"| {name} |", " | ".join(f"{score:.4f}" for score in scores), "|", flush=True)


if __name__ == "__main__":
    main()
