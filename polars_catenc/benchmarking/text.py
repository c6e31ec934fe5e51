"""The scores as people read them: the cells of the tables, and the printed ranking."""

import textwrap
from collections.abc import Sequence

import polars as pl

from polars_catenc.benchmarking import summary
from polars_catenc.benchmarking.splits import OWN

LEGEND = (
    "± is a standard error. ≈ marks the best and those within noise of it, compared on the same "
    "rows, which tells apart scores that are closer than ±. "
    "The gap is the validation score less the test score."
)
_WIDTH = 96


def distinct(rows: pl.DataFrame) -> pl.DataFrame:
    """The scored cells, with those that are one run (see `Contestant.validations`) as one row."""
    runs = rows.drop_nulls("score").group_by("encoder", "train_seconds", maintain_order=True)
    others = pl.exclude("encoder", "train_seconds", "validation")
    return runs.agg(pl.col("validation").str.join(", "), others.first())


def ranked(rows: pl.DataFrame) -> list[list[str]]:
    """A header, and then one dataset's scored cells."""
    header = ["encoder", "validation", f"test {rows['metric'][0]}", "±", "best", "gap"]
    return [[*header, "features", "encode s", "train s"]] + [
        [
            row["encoder"],
            row["validation"],
            number(row["score"]),
            number(row["score_se"]),
            "≈" * row["within_noise"],
            number(row["gap"], "+.4f"),
            f"{row['features']:,}",
            f"{row['encode_seconds']:.2f}",
            f"{row['train_seconds']:.2f}",
        ]
        for row in distinct(rows).to_dicts()
    ]


def overall(scores: pl.DataFrame) -> list[list[str]]:
    """The scaled ranking, with a column for each validation."""
    ranking = summary.ranking(scores).sort("scaled_score", descending=True, maintain_order=True)
    present = [v for v in ("none", "single", "double", OWN) if v in ranking["validation"]]
    header, *rows = table(
        ranking.pivot("validation", present, index="encoder", values="scaled_score")
    )
    # An encoder that was skipped on a hard dataset would otherwise look better than it is.
    scored = dict(ranking.group_by("encoder").agg(pl.col("datasets").min()).rows())
    return [[*header, "datasets"], *([*row, str(scored[row[0]])] for row in rows)]


def table(frame: pl.DataFrame, form: str = ".4f") -> list[list[str]]:
    """For a frame of one text column and then numbers."""
    rows = [[name, *(number(value, form) for value in values)] for name, *values in frame.rows()]
    return [[name.replace("_", " ") for name in frame.columns], *rows]


def number(value: float | None, form: str = ".4f") -> str:
    return "" if value is None else format(value, form)


def skips(rows: pl.DataFrame) -> list[str]:
    reasons = rows.drop_nulls("skipped").group_by("encoder", "skipped", maintain_order=True)
    return [
        f"Skipped {encoder} ({', '.join(validations)}). {reason}"
        for encoder, reason, validations in reasons.agg("validation").rows()
    ]


def as_text(scores: pl.DataFrame, descriptions: dict[str, str], recommendation: str) -> str:
    blocks = []
    for rows in scores.partition_by("dataset"):
        name = rows["dataset"][0]
        lines = [_wrap([f"{name}: {descriptions[name]}"]), _aligned(ranked(rows), left=2)]
        blocks += [*lines, _wrap(skips(rows))]
    blocks.append(_wrap([LEGEND]))
    if len(descriptions) > 1:
        blocks += ["Scaled scores over all datasets", _aligned(overall(scores), left=1)]
    return "\n\n".join(filter(None, [*blocks, _wrap(recommendation.splitlines())]))


def _wrap(paragraphs: Sequence[str]) -> str:
    return "\n".join(textwrap.fill(line, _WIDTH, subsequent_indent="  ") for line in paragraphs)


def _aligned(rows: list[list[str]], left: int) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = "<" * left + ">" * len(widths)
    return "\n".join(
        "  ".join(f"{cell:{sides[i]}{widths[i]}}" for i, cell in enumerate(row)).rstrip()
        for row in rows
    )
