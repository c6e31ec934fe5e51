"""`python -m benchmarks.chart` times target encoding beside the peers, and draws docs/speed.svg."""

import argparse
from pathlib import Path

import altair as alt
import polars as pl

import polars_catenc as catenc
from benchmarks import peers
from benchmarks.harness import duration, seconds
from benchmarks.workloads import KEYS, integers, interfaces, text, wide

OURS, SAFE, LEAKY = "#0072b2", "#8c959f", "#e69f00"


def workloads(rows):
    main = text(rows)
    return {
        f"{rows:,} rows × 8 text columns": main,
        "The same with integer keys": integers(main),
        f"{rows // 100:,} rows × 200 text columns": wide(rows // 100, 200),
        "1,000 rows × 8 text columns": text(1_000),
    }


def contestants(frame):
    for name, call in interfaces(frame, catenc.Target(KEYS), ["DataFrame", "LazyFrame"]).items():
        yield f"ours, {name}", OURS, call
    yield "scikit-learn", SAFE, peers.scikit_learn(frame)
    yield "shirokumas", SAFE, peers.shirokuma(frame)
    yield "gators (leaks)", LEAKY, peers.gator(frame)
    yield "category_encoders (leaks)", LEAKY, peers.category_encoder(frame)


def panel(work, frame):
    times = [(name, colour, seconds(call)) for name, colour, call in contestants(frame)]
    rows = [(*row, duration(row[-1])) for row in times]
    print(work, *(f"{name} {label}" for name, *_, label in rows), sep="\n  ", flush=True)
    # The room beyond the longest bar is for its label.
    scale = alt.Scale(domain=[0, 1.35 * max(row[-1] for row in times)], nice=False)
    base = alt.Chart(pl.DataFrame(rows, ["name", "colour", "time", "label"], orient="row")).encode(
        alt.X("time", axis=None, scale=scale),
        alt.Y("name", sort=None, title=None).axis(ticks=False, domain=False, labelPadding=6),
    )
    bars = base.mark_bar().encode(alt.Color("colour", scale=None))
    labels = base.mark_text(align="left", dx=4).encode(text="label")
    title = alt.Title(work, anchor="start", frame="group", fontSize=12)
    return (bars + labels).properties(title=title, width=230, height=alt.Step(17))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[1] / "docs/speed.svg")
    options = parser.parse_args()
    title = alt.Title(
        "Time to target-encode the training rows",
        subtitle="Shorter is faster, and each panel has its own scale. "
        "Libraries that leak encode in sample; the others use five folds.",
        anchor="start",
        offset=14,
    )
    panels = [panel(work, frame) for work, frame in workloads(options.rows).items()]
    chart = alt.concat(*panels, columns=2, title=title, padding=12).configure_view(stroke=None)
    chart.save(options.output)
