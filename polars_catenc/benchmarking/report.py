"""One HTML page that needs no script, no network and no plotting library."""

from collections.abc import Sequence
from html import escape
from typing import Any

import polars as pl

from polars_catenc.benchmarking import summary, text
from polars_catenc.benchmarking.chart import COLOURS, span
from polars_catenc.benchmarking.tidy import NOISE

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1f2328; background: #fff;
  max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin: 2rem 0 .3rem; font-size: 1.2rem }
.advice { background: #eef4fb; border-left: 4px solid #0072b2; padding: .2rem 1rem }
.note { color: #57606a; font-size: .9rem; margin: .3rem 0 }
.table { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: .6rem 0 }
th, td { padding: .2rem .6rem; border-bottom: 1px solid #e4e7eb; text-align: right;
  white-space: nowrap }
th { font-weight: 600; border-bottom-color: #8c959f }
th:first-child, td:first-child { text-align: left }
.scores :is(th, td):nth-child(2) { text-align: left }
svg { display: block; overflow: visible }
"""
_CHART_WIDTH = 240
_VALIDATIONS = (
    "The validation is how the encoder is fitted. None: once, on all training rows. Single: anew "
    "for each of five models. Double: out of fold for each model, so that no row's value holds its "
    "own label. Own: by the contestant's scheme, or a transformer's fit_transform."
)


def as_html(scores: pl.DataFrame, descriptions: dict[str, str], recommendation: str) -> str:
    advice = "".join(f"<p>{escape(line)}</p>" for line in recommendation.splitlines())
    parts = [
        "<h1>Encoder benchmark</h1>",
        f'<div class="advice">{advice}</div>',
        _note(_VALIDATIONS),
    ]
    for rows in scores.partition_by("dataset"):
        parts += _dataset(rows, descriptions[rows["dataset"][0]])
    parts += _across_datasets(scores) if len(descriptions) > 1 else []
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Encoder benchmark</title><style>{_STYLE}</style></head>\n<body>\n"
        + "\n".join(parts)
        + "\n</body></html>\n"
    )


def _across_datasets(scores: pl.DataFrame) -> list[str]:
    return [
        "<h2>Scaled ranking</h2>",
        _note("Each dataset's scores run from 0, its worst, to 1, its best, and are averaged."),
        _table(text.overall(scores)),
        *_changes(
            "Change in the top score",
            "In percentage points, from one validation to the next.",
            summary.top_score_improvement(scores),
        ),
        *_changes(
            "Change in each encoder's score",
            "In percent, averaged over the datasets.",
            summary.encoder_improvement(scores),
        ),
    ]


def _changes(title: str, note: str, changes: pl.DataFrame) -> list[str]:
    """Only the steps between validations that both ran."""
    found = pl.DataFrame([column for column in changes if column.count()])
    if found.width < 2:
        return []
    return [f"<h2>{title}</h2>", _note(note), _table(text.table(found, "+.2f"))]


def _dataset(rows: pl.DataFrame, description: str) -> list[str]:
    parts = [
        f"<h2>{escape(rows['dataset'][0])}</h2>",
        _note(description[0].upper() + description[1:]),
    ]
    scored = rows.drop_nulls("score")
    if scored.height:
        low, high = span(scored)
        axis = (
            f'<svg width="{_CHART_WIDTH}" height="16" font-size="12" fill="#57606a">'
            f'<text y="13">{low:.3f}</text>'
            f'<text x="{_CHART_WIDTH}" y="13" text-anchor="end">{high:.3f}</text></svg>'
        )
        marks = [_mark(row, low, high) for row in text.distinct(rows).to_dicts()]
        table = _table(text.ranked(rows), [axis, *marks])
        bars = f"Bars span {NOISE:g} standard errors each way."
        bars += " Triangles are off the scale." * (scored["score"] < low).any()
        parts += [f'<div class="scores">{table}</div>', _note(f"{text.LEGEND} {bars}")]
    return parts + [_note(line) for line in text.skips(rows)]


def _mark(row: dict[str, Any], low: float, high: float) -> str:
    """A dot with its error bar, or an arrow for a score that is off the scale."""
    reach, colour = NOISE * (row["score_se"] or 0.0), COLOURS[row["validation"].split(",")[0]]
    start, middle, end = (
        _CHART_WIDTH * min(max((row["score"] + step - low) / (high - low), 0), 1)
        for step in (-reach, 0, reach)
    )
    shape = (
        '<path d="M0 8l8 -4v8z"/>'
        if row["score"] < low
        else f'<path d="M{start:.1f} 8H{end:.1f}"/><circle cx="{middle:.1f}" cy="8" r="3.5"/>'
    )
    return (
        f'<svg width="{_CHART_WIDTH}" height="16" fill="{colour}" stroke="{colour}">{shape}</svg>'
    )


def _table(rows: list[list[str]], drawings: Sequence[str] = ()) -> str:
    """`rows` are text, with the header first. `drawings` are markup for one more column."""
    lines = []
    for place, row in enumerate(rows):
        tag, cells = "td" if place else "th", [*map(escape, row), *drawings[place : place + 1]]
        lines.append("<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>")
    return '<div class="table"><table>\n' + "\n".join(lines) + "\n</table></div>"


def _note(words: str) -> str:
    return f'<p class="note">{escape(words)}</p>'
