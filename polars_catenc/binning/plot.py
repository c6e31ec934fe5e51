"""The chart of one column's bins. It takes tables, and knows nothing of the search."""

import altair as alt
import polars as pl

_MOST_LEVELS = 60
_LEAST_P = 1e-6


def chart(
    title: str, measure: str, levels: pl.DataFrame, candidates: pl.DataFrame, alpha: float
) -> alt.HConcatChart:
    """`levels` are in the order to show, and `candidates` mark the `chosen` grouping."""
    both: alt.HConcatChart = alt.hconcat(
        _means(levels, measure),
        _p_values(candidates, alpha),
        title=alt.Title(title, fontSize=15, offset=14),
    ).resolve_scale(color="independent", size="independent")
    return both


def _means(levels: pl.DataFrame, measure: str) -> alt.LayerChart | alt.FacetChart:
    shown = levels.filter(pl.col("rows").rank("ordinal", descending=True) <= _MOST_LEVELS)
    title = "Levels, coloured by bin"
    if shown.height < levels.height:
        title = f"The {_MOST_LEVELS} commonest of {levels.height:,} levels, coloured by bin"
    base = alt.Chart(alt.InlineData(shown.to_dicts())).encode(
        y=alt.Y("level:N", sort=None, title=None),
        color=alt.Color("bin:N", legend=None),
    )
    dots = base.mark_circle(opacity=0.8).encode(
        x=alt.X(
            "adjusted_mean:Q",
            title=measure,
            scale=alt.Scale(zero=False, nice=False, padding=14),
            axis=alt.Axis(tickCount=5, labelSeparation=12, labelFlush=False),
        ),
        size=alt.Size(
            "rows:Q", scale=alt.Scale(range=[20, 220], zero=False), legend=alt.Legend(tickCount=3)
        ),
        tooltip=["level:N", "bin:N", "rows:Q", "mean:Q", "adjusted_mean:Q"],
    )
    lines = base.mark_tick(thickness=2, size=16).encode(x="bin_mean:Q")
    return alt.layer(lines, dots).properties(
        title=alt.Title(title, subtitle="A dot is a level's mean, and a line is its bin's."),
        width=360,
        height=alt.Step(16),
    )


def _p_values(candidates: pl.DataFrame, alpha: float) -> alt.LayerChart | alt.FacetChart:
    least = min(_LEAST_P, alpha / 10)
    shown = candidates.with_columns(shown=pl.col("p_value").clip(least))
    base = alt.Chart(alt.InlineData(shown.to_dicts())).encode(
        x=alt.X(
            "bins:Q",
            title="number of bins",
            axis=alt.Axis(tickMinStep=1, format="d"),
            scale=alt.Scale(domain=[0.5, max(candidates["bins"]) + 0.5], nice=False),
        ),
        y=alt.Y(
            "shown:Q",
            title="p-value against the full model",
            scale=alt.Scale(type="log", domain=[least, 1], nice=False, padding=12),
            axis=alt.Axis(
                values=[least, 1e-4, 1e-2, 1],
                labelExpr=f"(datum.value == {least} ? '≤ ' : '') + format(datum.value, '~g')",
            ),
        ),
        tooltip=["bins:Q", "p_value:Q"],
    )
    best = base.transform_filter("!datum.chosen").mark_line(
        color="gray", point=alt.OverlayMarkDef(color="gray")
    )
    chosen = base.transform_filter("datum.chosen").mark_point(size=160, color="crimson")
    limit = alt.Chart(alt.InlineData([{"shown": alpha}])).encode(y="shown:Q")
    notes = ["The ring is the grouping on the left.", f"The test rejects below {alpha:g} (dashes)."]
    return alt.layer(limit.mark_rule(strokeDash=[4, 4]), best, chosen).properties(
        title=alt.Title("The best grouping of each size", subtitle=notes), width=260, height=230
    )
