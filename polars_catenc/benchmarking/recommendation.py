"""The table of scores in a few plain sentences."""

from typing import Any

import polars as pl

from polars_catenc.benchmarking import summary
from polars_catenc.benchmarking.splits import OWN

_LISTED = 5
_GUESSING = {"AUC": 0.5, "macro AUC": 0.5, "R²": 0.0}


def recommend(scores: pl.DataFrame) -> str:
    datasets = scores.partition_by("dataset")
    if len(datasets) == 1:
        return _for_one(scores)
    lines = [f"{rows['dataset'][0]}: {_for_one(rows)}" for rows in datasets]
    return "\n".join([*_overall(scores, len(datasets)), *lines])


def _overall(scores: pl.DataFrame, datasets: int) -> list[str]:
    by = ["encoder", "validation"]
    tallies = scores.group_by(by).agg(pl.col("leak_free").all(), pl.col("within_noise").sum())
    ranked = summary.ranking(scores).filter(datasets=datasets).join(tallies, on=by)
    if ranked.is_empty():
        return []
    order = ["leak_free", "scaled_score", *by]
    best = ranked.sort(order, descending=[True, True, False, False]).row(0, named=True)
    return [
        f"Over the {datasets} datasets, {_named(best)} ranks first"
        f"{' of the leak-free choices' * best['leak_free']}. It is the best or within noise of "
        f"it on {best['within_noise']} of them."
    ]


def _for_one(scores: pl.DataFrame) -> str:
    rows = scores.drop_nulls("score").to_dicts()
    if not rows:
        return "No encoder could be scored. See the reasons for the skips."
    best = rows[0]
    choice = next((row for row in rows if row["leak_free"]), best)
    sentences = [f"Use {_named(choice)}: test {choice['metric']} {choice['score']:.4f}."]
    if choice["recipe"]:
        sentences.append(f"Its arguments to fit_encode are {choice['recipe']}.")
    if choice["recipe"] and "PointInTime(" in choice["recipe"]:
        sentences.append("The score holds only if the encoder is updated as each label arrives.")
    if choice is not best:
        margin = "within noise" if choice["within_noise"] else "more than noise"
        sentences.append(
            f"{_named(best)} scores {choice['behind_best']:.4f} higher, which is {margin}, "
            "but it trains on values that hold the rows' own labels."
        )
    elif not choice["leak_free"]:
        sentences.append("It leaks the target in training, so try double validation as well.")
    sentences += _noise(rows, choice)
    chance = _GUESSING.get(choice["metric"], -float("inf"))
    if best["score"] - chance <= 2 * (best["score_se"] or 0.0):
        sentences.append("No score is clearly better than guessing.")
    return " ".join(sentences)


def _noise(rows: list[dict[str, Any]], choice: dict[str, Any]) -> list[str]:
    """Compares the encoders, each under its best validation."""
    others: dict[str, dict[str, Any]] = {}
    for row in rows:
        if row["encoder"] != choice["encoder"]:
            others.setdefault(row["encoder"], row)
    close = [name for name, row in others.items() if row["within_noise"]]
    if not others:
        return []
    if not close:
        return ["Every other encoder is behind by more than noise."]
    if len(close) == len(others) and choice["within_noise"]:
        return ["The differences between the encoders are within noise, so any of them will do."]
    more = f" and {len(close) - _LISTED} more" * (len(close) > _LISTED)
    return [f"Within noise of the best: {', '.join(close[:_LISTED])}{more}."]


def _named(row: dict[str, Any]) -> str:
    if row["validation"] == OWN:
        return str(row["encoder"])
    validation = "no" if row["validation"] == "none" else row["validation"]
    return f"{row['encoder']} with {validation} validation"
