"""The chart of one column's bins. It takes tables, and knows nothing of the search."""

import polars as pl

try:
    import altair as alt
except ImportError as error:
    raise ImportError(
        "The plot needs Altair. Install the extra: pip install 'polars-catenc[plot]'."
    ) from error

_MOST_LEVELS = 60
_LEAST_P = 1e-6


def chart(
    title: str, levels: pl.DataFrame, candidates: pl.DataFrame, alpha: float, adjusted: bool
) -> alt.HConcatChart:
    """`levels` are in the order to show, and `candidates` mark the `chosen` grouping."""
    both: alt.HConcatChart = alt.hconcat(
        _means(levels, "mean at average covariates" if adjusted else "mean"),
        _p_values(candidates, alpha),
        title=title,
    ).resolve_scale(color="independent", size="independent")
    return both


def _means(levels: pl.DataFrame, measure: str) -> alt.LayerChart | alt.FacetChart:
    shown = levels.filter(pl.col("rows").rank("ordinal", descending=True) <= _MOST_LEVELS)
    title = "Levels (dots) and their bins (lines)"
    if shown.height < levels.height:
        title += f": the {_MOST_LEVELS} largest of {levels.height:,}"
    base = alt.Chart(alt.InlineData(shown.to_dicts())).encode(
        y=alt.Y("level:N", sort=None, title=None),
        color=alt.Color("bin:N", legend=None),
    )
    scale = alt.Scale(zero=False, padding=12)
    dots = base.mark_circle(opacity=0.8).encode(
        x=alt.X("adjusted_mean:Q", title=measure, scale=scale),
        size=alt.Size(
            "rows:Q", scale=alt.Scale(range=[25, 250], zero=False), legend=alt.Legend(tickCount=3)
        ),
        tooltip=["level:N", "bin:N", "rows:Q", "mean:Q", "adjusted_mean:Q"],
    )
    lines = base.mark_tick(thickness=2, size=16).encode(x="bin_mean:Q")
    return alt.layer(lines, dots).properties(title=title, width=360, height=alt.Step(16))


def _p_values(candidates: pl.DataFrame, alpha: float) -> alt.LayerChart | alt.FacetChart:
    shown = candidates.with_columns(shown=pl.col("p_value").clip(_LEAST_P))
    scale = alt.Scale(type="log", domain=[_LEAST_P, 1])
    base = alt.Chart(alt.InlineData(shown.to_dicts())).encode(
        x=alt.X(
            "bins:Q",
            title="number of bins",
            axis=alt.Axis(tickMinStep=1, format="d"),
            scale=alt.Scale(zero=False, nice=False, padding=8),
        ),
        y=alt.Y(
            "shown:Q",
            title=f"p-value (drawn down to {_LEAST_P:g})",
            scale=scale,
            axis=alt.Axis(values=[10.0**-power for power in range(7)], format="~g"),
        ),
        tooltip=["bins:Q", "p_value:Q"],
    )
    best = base.transform_filter("!datum.chosen").mark_line(
        color="gray", point=alt.OverlayMarkDef(color="gray")
    )
    chosen = base.transform_filter("datum.chosen")
    limit = alt.Chart(alt.InlineData([{"shown": alpha}])).encode(y="shown:Q")
    return alt.layer(
        limit.mark_rule(strokeDash=[4, 4]), best, chosen.mark_point(size=160, color="crimson")
    ).properties(title=f"These bins (ring) and alpha = {alpha:g} (dashes)", width=260, height=220)
