"""`python -m benchmarks.imputer_quality`: accuracy and calibration on the public datasets.

Hides a fifth of one column at a time, and predicts it from all the other columns. In a small
dataset this is repeated, as chance alone gives a few hundred rows a calibration error over 0.05.
"""

import math

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import polars_catenc as catenc
from tests import datasets

COLUMNS = {
    "adult": ["workclass", "occupation", "relationship"],
    "ames": ["MSZoning", "Neighborhood", "KitchenQual"],
    "employee": ["ROLE_ROLLUP_2", "ROLE_DEPTNAME", "ROLE_FAMILY"],
    "employee_salaries": ["gender", "division", "employee_position_title"],
    "flights": ["carrier", "origin", "dest"],
    "kick": ["Auction", "Color", "Model"],
    "midwest_survey": ["Age", "Education", "Census_Region"],
    "open_payments": ["Physician_Specialty", "Name_of_Associated_Covered_Drug_or_Biological1"],
    "promotion": ["department", "region", "education"],
    "telecom": ["Contract", "PaymentMethod", "StreamingTV"],
}
SCORED_ROWS = 2_000
"""Accuracies are taken on this many of the hidden rows, since the neighbours are slow to find."""
CALIBRATED_ROWS = 5_000
"""Calibration is taken on at least this many."""


def hide(frame, column, seed=0):
    """The frame without a fifth of the column's values, and those rows' numbers in random order."""
    known = np.flatnonzero(frame[column].is_not_null())
    hidden = np.random.default_rng(seed).permutation(known)[: len(known) // 5]
    return frame.with_columns(frame[column].clone().scatter(np.sort(hidden), None)), hidden


def scaled(references, categorical):
    """Standardised numbers and one-hot levels, dense where that is faster to search."""
    levels = [c for c, t in references.schema.items() if c in categorical or not t.is_numeric()]
    text = references.select(pl.col(levels).cast(pl.String).fill_null("null"))
    parts = [OneHotEncoder().fit_transform(text)] if levels else []
    if numbers := [c for c in references.columns if c not in levels]:
        standard = StandardScaler().fit_transform(references.select(numbers))
        parts.append(sparse.csr_array(np.nan_to_num(standard)))
    matrix = sparse.hstack(parts, format="csr", dtype=np.float32)
    return matrix.toarray() if matrix.shape[1] < 500 else matrix


def neighbours(masked, column, categorical):
    """A fitted 5-nearest-neighbour classifier, and the features of every row."""
    features, known = scaled(masked.drop(column), categorical), masked[column].is_not_null()
    labels = masked[column].drop_nulls().to_numpy()
    return KNeighborsClassifier(5, n_jobs=-1).fit(features[known.to_numpy()], labels), features


def calibration_error(probability, right):
    """The gap between probability and accuracy in ten bins of equal width, weighted by rows."""
    bins = np.minimum(probability * 10, 9).astype(int)
    return np.abs(np.bincount(bins, probability - right)).sum() / len(right)


def measure(frame, column, categorical, calibrated_rows=CALIBRATED_ROWS):
    repeats = math.ceil(calibrated_rows / (frame[column].count() // 5))
    truth, accuracies, answers = frame[column].to_numpy(), [], []
    for seed in range(repeats):
        masked, hidden = hide(frame, column, seed)
        imputed, scored = catenc.impute(masked, column), hidden[: SCORED_ROWS // repeats]
        right = imputed[f"predicted_feature_{column}"].to_numpy() == truth
        answers.append([imputed[f"feature_probability_{column}"][hidden], right[hidden]])
        peer, features = neighbours(masked, column, categorical)
        accuracies.append(
            {
                "most frequent": np.mean(truth[scored] == masked[column].drop_nulls().mode().min()),
                "5 neighbours": np.mean(peer.predict(features[scored]) == truth[scored]),
                "impute": right[scored].mean(),
            }
        )
    means = pl.DataFrame(accuracies).mean().row(0, named=True)
    return means | {"calibration error": calibration_error(*np.hstack(answers))}


def main():
    print("| Dataset | Column | Most frequent | 5 neighbours | `impute` | Calibration error |")
    print("|---|---|---|---|---|---|")
    results = []
    for name, columns in COLUMNS.items():
        frame, entry = datasets.load(name)
        for column in columns:
            results.append(measure(frame, column, entry["categorical"]))
            _print_row(name, column, results[-1].values())
    _print_row("mean", "", pl.DataFrame(results).mean().row(0))


def _print_row(name, column, figures):
    print(f"| {name} | {column} | {' | '.join(f'{x:.3f}' for x in figures)} |", flush=True)


if __name__ == "__main__":
    main()
