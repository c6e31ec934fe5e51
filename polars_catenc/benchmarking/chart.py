"""Each encoder's test scores as dots, with a panel for each dataset."""

from typing import Any

import numpy as np
import polars as pl
lazy import altair as alt

from polars_catenc.benchmarking.splits import OWN
from polars_catenc.benchmarking.tidy import NOISE
from polars_catenc.errors import require_extra

COLOURS = {"double": "#0072b2", "single": "#e69f00", "none": "#8c959f", OWN: "#009e73"}


def span(scored: pl.DataFrame) -> tuple[float, float]:
    """The range to draw. A leak's collapsed score is left off it, or the rest would be one dot."""
    score = scored["score"].to_numpy()
    reach = NOISE * scored["score_se"].fill_null(0.0).to_numpy() + 1e-4
    high = (score + reach).max()
    near = high - score <= 4 * (high - np.median(score))
    return float((score - reach)[near].min()), float(high)


def chart(scores: pl.DataFrame) -> alt.VConcatChart:
    require_extra("altair", "plot")
    panels = []
    for rows in scores.drop_nulls("score").partition_by("dataset"):
        low, high = span(rows)
        score, reach = pl.col("score"), NOISE * pl.col("score_se")
        points = rows.select(
            "encoder", "validation", "score", "gap", low=score - reach, high=score + reach
        ).with_columns(shape=pl.when(score < low).then(pl.lit("triangle-left")))
        scale = alt.Scale(domain=[low, high], clamp=True, nice=False)
        title = f"test {rows['metric'][0]}, ± {NOISE:g} standard errors"
        title += " (triangles are off the scale)" * points["shape"].is_not_null().any()
        present = [name for name in COLOURS if name in rows["validation"]]
        base = alt.Chart(points.with_columns(pl.col("shape").fill_null("circle"))).encode(
            y=alt.Y(
                "encoder:N", sort=None, title=None, axis=alt.Axis(grid=True, tickBand="extent")
            ),
            yOffset=alt.YOffset("validation:N", sort=present),
            color=alt.Color("validation:N").scale(
                domain=present, range=[COLOURS[name] for name in present]
            ),
            tooltip=["encoder:N", "validation:N", "score:Q", "gap:Q"],
        )
        along: dict[str, Any] = {"scale": scale, "axis": alt.Axis(title=title, tickCount=6)}
        bars = base.mark_rule().encode(x=alt.X("low:Q", **along), x2="high:Q")
        dots = base.mark_point(filled=True, size=45, opacity=1).encode(
            x=alt.X("score:Q", **along), shape=alt.Shape("shape:N", scale=None)
        )
        height = 26 * rows["encoder"].n_unique()
        name = rows["dataset"][0] if scores["dataset"].n_unique() > 1 else ""
        panels.append((bars + dots).properties(title=name, width=460, height=height))
    return alt.vconcat(*panels)
