"""A column's levels, before and after shrinkage."""

from typing import Any, Literal

import polars as pl
lazy import altair as alt

from polars_catenc.api import fit
from polars_catenc.encoders import Sigmoid, Target
from polars_catenc.errors import CatencError, DataError, require_extra, require_number
from polars_catenc.keys import Tokens

_COLOURS = {"raw mean": "#e69f00", "shrunk value": "#0072b2"}
_GREY = "#8c959f"


def plot_levels(
    frame: pl.DataFrame | pl.LazyFrame,
    column: str | tuple[str, ...] | Tokens,
    *,
    target: str,
    smoothing: Literal["auto"] | float | Sigmoid = "auto",
    max_levels: int = 30,
    weight: str | None = None,
    positive: Any = None,
) -> alt.HConcatChart:
    """An Altair chart of each level's raw mean, the value that `Target` gives it, and its rows.

    The chart's `data` holds the figures. Of several classes, name one with `positive`.

    Parameters
    ----------
    max_levels
        Of more levels, show this many, spread evenly by rank from the commonest to the rarest.

    Examples
    --------
    >>> frame = pl.DataFrame({"city": list("aaab"), "y": [1, 0, 0, 1]})
    >>> frame.catenc.plot_levels("city", target="y", smoothing=1).data.rows()
    [('b', 1, 1.0, 0.75), ('a', 3, 0.3333333333333333, 0.375)]
    """
    require_number("max_levels", max_levels, least=2, whole=True)
    if not isinstance(column, str | tuple | Tokens) or not isinstance(target, str):
        raise CatencError("plot_levels takes one column, tuple or key of tokens, and one target.")
    encoders = [
        Target(column, smoothing=0, suffix=" raw"),
        Target(column, smoothing=smoothing, suffix=" shrunk"),
    ]
    fitted = fit(frame, encoders, target=target, weight=weight, positive=positive)
    request, table = fitted.state.request, fitted.table(column)
    key = request.features[0].key
    if len(request.targets[0].responses) > 1:
        raise CatencError(f"The target {target!r} has several classes. Name one with positive=.")
    if table.is_empty():
        raise DataError(f"The target {target!r} has no labels, so there is nothing to plot.")
    (prior,) = fitted.state.unseen[0, key].values()
    levels = _levels(table, max_levels)
    shown = f"{table.height:,} levels"
    if levels.height < table.height:
        shown = f"{levels.height} of {shown}, picked evenly from common to rare"
    return _chart(levels, prior, f"{target} by {key.name}", shown)


def _levels(table: pl.DataFrame, most: int) -> pl.DataFrame:
    table = table.sort(table.columns[-3], descending=True, maintain_order=True)
    if table.height > most:
        table = table[[round(place * (table.height - 1) / (most - 1)) for place in range(most)]]
    rows = [
        (" × ".join("(missing)" if part is None else str(part) for part in level), *figures)
        for row in table.iter_rows()
        for level, figures in [(row[:-3], row[-3:])]
    ]
    levels = pl.DataFrame(rows, ["level", "rows", *_COLOURS], orient="row")
    return levels.sort("shrunk value", descending=True, maintain_order=True)


def _chart(levels: pl.DataFrame, prior: float, title: str, shown: str) -> alt.HConcatChart:
    require_extra("altair", "plot")
    y = alt.Y("level:N", sort=levels["level"].to_list(), title=None).axis(labelLimit=300)
    scale, figures = alt.Scale(zero=False, nice=False, padding=12), [f"{n}:Q" for n in _COLOURS]
    axis = alt.Axis(tickCount=5, labelSeparation=12, labelFlush=False)
    base = alt.Chart().encode(tooltip=["level:N", "rows:Q", *figures])
    pull = base.mark_rule(color=_GREY).encode(
        alt.X(figures[0], scale=scale, axis=axis, title="mean target"), y, alt.X2(figures[1])
    )
    colours = alt.Scale(domain=[*_COLOURS], range=[*_COLOURS.values()])
    dots = (
        base.transform_fold([*_COLOURS])
        .mark_circle(size=70, opacity=1)
        .encode(
            alt.X("value:Q", scale=scale),
            y,
            alt.Color("key:N", scale=colours, legend=alt.Legend(title=None, orient="top")),
        )
    )
    mean = alt.Chart().mark_rule(color=_GREY, strokeDash=[4, 4]).encode(x=alt.datum(prior))
    # Each bar has its number, so the axis needs only its title.
    bare = alt.Axis(labels=False, ticks=False, grid=False, domain=False, titlePadding=21)
    counts = base.encode(alt.X("rows:Q", axis=bare), y.axis(None))
    labels = counts.mark_text(align="left", dx=3).encode(alt.Text("rows:Q", format=","))
    subtitle = f"{shown}. The dashed line is the overall mean."
    return alt.hconcat(
        alt.layer(mean, pull, dots, width=380),
        alt.layer(counts.mark_bar(color=_GREY), labels, width=130, view={"stroke": None}),
        data=levels,
        title=alt.Title(title, subtitle=subtitle, anchor="start"),
    )
