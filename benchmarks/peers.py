"""Other libraries' encoders, each on the kind of input that it is fastest with."""

from functools import partial

import category_encoders
import catstat
import polars as pl
import shirokumas
from gators import encoders as gators
from sklearn import preprocessing
from sklearn.model_selection import KFold

from benchmarks.harness import seconds

TARGET = "returned"
_TRIAL_VALUES = 200_000
_CONVERSIONS = {
    "numpy": lambda X, y: (X.to_numpy(), y.to_numpy()),
    "pandas": lambda X, y: (X.to_pandas(), y.to_pandas()),
    "polars": lambda X, y: (X, y),
}


def inputs(frame, kind):
    return _CONVERSIONS[kind](frame.drop(TARGET), frame[TARGET])


def prepared(call, frame, kinds=("polars",)):
    """`call(X, y)`, on whichever of `kinds` was fastest on the first rows. Converting is free."""
    trial = frame.head(_TRIAL_VALUES // frame.width)
    if len(kinds) > 1:
        kinds = sorted(kinds, key=lambda kind: seconds(partial(call, *inputs(trial, kind)), 0.1))
    return partial(call, *inputs(frame, kinds[0]))


def scikit_learn(frame, name="TargetEncoder", **options):
    def call(X, y):
        return getattr(preprocessing, name)(**options).fit_transform(X, y)

    return prepared(call, frame, tuple(_CONVERSIONS))


def category_encoder(frame, name="TargetEncoder", **options):
    def call(X, y):
        return getattr(category_encoders, name)(cols=list(X), **options).fit_transform(X, y)

    return prepared(call, frame, ["pandas"])


def gator(frame, name="TargetEncoder", **options):
    def call(X, y):
        return getattr(gators, name)(subset=X.columns, **options).fit(X, y).transform(X)

    return prepared(call, frame)


def shirokuma(frame, name="TargetEncoder"):
    def call(X, y):
        options = {"folds": KFold(5, shuffle=True)} if name == "TargetEncoder" else {}
        return getattr(shirokumas, name)(**options).fit_transform(X, y)

    return prepared(call, frame)


def catstat_encoder(frame, name="TargetEncoder"):
    def call(X, y):
        return getattr(catstat, name)(cols=list(X)).fit_transform(X, y)

    return prepared(call, frame, ["pandas"])


def windows(frame, m=10):
    """Out-of-fold means as one would write them by hand, with a fixed smoothing."""
    y, n = pl.col(TARGET).sum(), pl.len()
    prior = (y - y.over("fold")) / (n - n.over("fold"))
    rows = frame.lazy().with_columns(fold=pl.row_index().hash() % 5).with_columns(prior=prior)
    return rows.select(
        (
            (y.over(c) - y.over(c, "fold") + m * pl.col("prior"))
            / (n.over(c) - n.over(c, "fold") + m)
        ).alias(c)
        for c in frame.drop(TARGET).columns
    ).collect


def floor(frame):
    """The cost of one pass: counting the levels of each column."""
    plans = [frame.lazy().group_by(c).len() for c in frame.drop(TARGET).columns]
    return lambda: [plan.collect() for plan in plans]
