"""The shape of plan for quantiles, which cannot be had by subtracting a fold from the total."""

from collections.abc import Sequence

import polars as pl

from polars_catenc.errors import checked
from polars_catenc.plan.cells import CELL, FOLD
from polars_catenc.plan.evaluator import Evaluators
from polars_catenc.plan.keys import Key
from polars_catenc.plan.lookup import on_rows
from polars_catenc.plan.outcomes import Outcome
from polars_catenc.plan.refits import few_folds
from polars_catenc.plan.training import Training, fold_name
from polars_catenc.schemes.folds import LEAVE_ONE_OUT, is_leave_one_out


def quantiles_of(outcomes: Sequence[Outcome]) -> dict[str, pl.Expr]:
    return {
        name: pl.col(outcome.name("label")).quantile(q, "linear")
        for outcome in outcomes
        for name, q in outcome.quantiles.items()
    }


def out_of_fold_quantiles(
    training: Training, keys: Sequence[Key], formulas: Evaluators, repeat: int
) -> pl.LazyFrame:
    """The values, row for row. Each fold gets its own copy of the rows outside it."""
    repeats = training.request.scheme(formulas.members[0].formula).repeats
    labels = {outcome.name("rows"): outcome.name("label") for outcome in formulas.outcomes}
    levels = {f"level {place}": key.probe(training.source, 0) for place, key in enumerate(keys)}
    rows = training.rows().select(*labels.values(), own=fold_name(repeat), **levels).cache()
    folds = rows.group_by(pl.col("own").alias(FOLD)).len()
    too_small = is_leave_one_out(pl.col("len"), repeats)
    folds = folds.select(checked(pl.col(FOLD), too_small, LEAVE_ONE_OUT).alias(FOLD))
    folds = folds.select(few_folds(pl.col(FOLD), formulas.members[0].formula).alias(FOLD))
    others = rows.join(folds, how="cross").filter(pl.col("own") != pl.col(FOLD)).cache()
    measures = {name: pl.col(label).count().cast(pl.Float64) for name, label in labels.items()}
    measures |= quantiles_of(formulas.outcomes)

    learned = (
        others.group_by(FOLD)
        .agg(measure.alias(f"overall {name}") for name, measure in measures.items())
        .select(FOLD, **formulas.learned)
    )
    rows = rows.join(
        learned, left_on="own", right_on=FOLD, how="left", maintain_order="left"
    ).cache()
    values = []
    for level, key in zip(levels, keys, strict=True):
        cells = others.group_by((pl.col(level) + pl.col(FOLD)).alias(CELL)).agg(
            measure.alias(f"seen {name}") for name, measure in measures.items()
        )
        values.append(
            rows.with_columns((pl.col(level) + pl.col("own")).alias(CELL))
            .join(cells, on=CELL, how="left", maintain_order="left")
            .with_columns(pl.col(f"seen {name}").fill_null(0.0) for name in labels)
            .select(v.alias(on_rows(name, key, repeat)) for name, v in formulas.outputs.items())
        )
    return pl.concat(values, how="horizontal")
