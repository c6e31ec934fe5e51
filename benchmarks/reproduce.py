"""Reruns CategoricalEncodingBenchmark's comparable cells, and prints each beside its published AUC.

    python -m benchmarks.reproduce FOLDER [DATASET ...]

FOLDER keeps the finished cells, so that an interrupted run goes on where it stopped. The datasets
and published_auc.csv are read from the folder that CATENC_DATA names.
"""

import argparse

import polars as pl

import polars_catenc as catenc
from tests import datasets

DATASETS = ["telecom", "employee", "adult", "promotion", "kick"]
# The most telling first, and the wide contrasts last.
ORDER = [
    *[("double", name) for name in ("Target", "JamesStein", "LeaveOneOut", "CatBoost", "WOE")],
    *[(validation, "LeaveOneOut") for validation in ("single", "none")],
    *[("single", name) for name in ("Ordinal", "Target", "CatBoost", "JamesStein", "WOE")],
    *[(validation, "Frequency") for validation in ("single", "none")],
    *[("single", name) for name in ("Helmert", "Sum", "BackwardDifference")],
    *[("none", name) for name in ("Helmert", "Sum")],
]


def rerun(dataset, encoder, validation, folder):
    frame, entry = datasets.load(dataset)
    result = catenc.benchmark(
        frame,
        target=entry["target"],
        columns=entry["categorical"],
        encoders=encoder,
        validations=validation,
        protocol="published",
        resume=folder,
        progress=False,
    )
    return result.scores.select("score", "skipped").row(0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("datasets", nargs="*", default=DATASETS, metavar="dataset")
    arguments = parser.parse_args()
    cells = pl.read_csv(datasets.path("published_auc.csv")).filter("comparable")
    published = {(v, e, d): auc for v, e, d, auc, _ in cells.rows()}
    print("| Validation | Encoder | Dataset | Published | Ours | Difference |")
    print("|---|---|---|---|---|---|")
    for validation, encoder in ORDER:
        for dataset in arguments.datasets:
            if auc := published.get((validation, encoder, dataset)):
                score, skipped = rerun(dataset, encoder, validation, arguments.folder)
                ours = f"{skipped} |" if skipped else f"{score:.4f} | {score - auc:+.4f}"
                print(f"| {validation} | {encoder} | {dataset} | {auc:.4f} | {ours} |", flush=True)


if __name__ == "__main__":
    main()
