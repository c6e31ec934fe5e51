"""Looks for the combinations of columns that predict what the columns alone do not."""

from itertools import combinations, islice
from statistics import NormalDist

from polars_catenc.auto.regression import Regression
from polars_catenc.auto.sample import Combination, Sample


def search(sample: Sample, singles: list[Combination], budget: int) -> list[Combination]:
    regression, chosen = Regression(sample.responses, sample.weights), []
    for values in sample.values(singles):
        regression.add(values)
    pairs = list(islice(combinations([c[0] for c in singles if len(c) == 1], 2), budget))
    bar = NormalDist().inv_cdf(1 - 0.05 / (len(pairs) + 1))
    for pair, values in zip(pairs, sample.values(pairs), strict=True):
        if pair not in singles and regression.score(values).z > bar:
            chosen.append(pair)
    return chosen[:40]
