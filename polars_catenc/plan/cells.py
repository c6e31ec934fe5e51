"""From the statistics of each cell, a level within a fold, to the cell's values."""

from collections.abc import Sequence

import polars as pl

from polars_catenc.hashing import GOLDEN, u64
from polars_catenc.plan.evaluator import Evaluators, seen
from polars_catenc.schemes import InSample, Partition

CELL = "cell"
"""The level's fingerprint plus the fold."""
FOLD = "fold"
SLOT = "slot"
"""Tells apart the keys that share a table."""
LEVEL = "level"
LEADS = "leads"
"""True for one cell of each level."""
VIEW = "view"
"""Stands for a slot and a fold, whose cells share the prior and all that is learned."""


def total(statistic: str) -> pl.Expr:
    return pl.col(f"total {statistic}")


def evaluate(
    cells: pl.LazyFrame,
    scheme: Partition,
    formulas: Evaluators,
    constants: Sequence[str] = (),
    by_fold: Sequence[str] = (),
) -> pl.LazyFrame:
    """`cells` in order, with the outputs, each level's totals, and `LEADS`.

    `constants` are the same in every cell. The statistics `by_fold` hold the whole fold's sum.
    """
    statistics = [name for name in formulas.statistics if name not in by_fold]
    of_total, of_seen = formulas.summaries(total), formulas.summaries(seen)
    cells = cells.with_columns(
        (pl.col(CELL) - pl.col(FOLD)).alias(LEVEL),
        (pl.col(SLOT).cast(pl.UInt64) * u64(GOLDEN) + pl.col(FOLD)).alias(VIEW),
    )
    if scheme == InSample():
        totals, leads = {f"total {s}": pl.col(s) for s in statistics}, pl.lit(True)
    else:
        totals = {f"total {s}": pl.col(s).sum().over(LEVEL) for s in statistics}
        leads = pl.col(FOLD) == pl.col(FOLD).min().over(LEVEL)
    cells = cells.with_columns(leads.alias(LEADS), **totals).with_columns(
        **{f"seen {s}": scheme.sees(total(s), pl.col(s)) for s in formulas.by_level},
        **{name: summary.term for name, summary in of_total.items()},
    )
    if any(member.formula.iterative for member in formulas.members):
        from polars_catenc.plan.solving import with_solutions

        cells = with_solutions(cells, scheme, formulas, LEVEL, FOLD, SLOT)
    cells = cells.cache()

    # A fold changes a sum over the levels only through the levels that it holds.
    folds = cells.group_by(VIEW).agg(
        pl.col(SLOT, *formulas.origins, *constants, *by_fold).first(),
        pl.col(statistics).sum(),
        *[(pl.col(name) * pl.col(LEADS)).sum() for name in of_total],
        **{f"change {name}": (of_seen[name].term - pl.col(name)).sum() for name in of_total},
    )
    learned = folds.with_columns(
        *[pl.col(name).sum().over(SLOT) + pl.col(f"change {name}") for name in of_total],
        **{
            f"overall {s}": scheme.sees(pl.col(s).sum().over(SLOT), pl.col(s))
            for s in formulas.statistics
        },
    ).select(VIEW, **formulas.learned)
    cells = cells.join(learned, on=VIEW, how="left", maintain_order="left")
    return cells.with_columns(**formulas.outputs)
