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
VIEW = "view"
"""Stands for a slot and a fold, whose cells share the prior and all that is learned."""


def total(statistic: str) -> pl.Expr:
    return pl.col(f"total {statistic}")


def evaluate(
    cells: pl.LazyFrame, scheme: Partition, formulas: Evaluators, constants: Sequence[str] = ()
) -> pl.LazyFrame:
    """`CELL` and the outputs, in the order of `cells`. `constants` are the same in every cell."""
    statistics, constants = formulas.statistics, [*formulas.origins, *constants]
    of_total, of_seen = formulas.summaries(total), formulas.summaries(seen)
    cells = cells.with_columns(
        (pl.col(CELL) - pl.col(FOLD)).alias(LEVEL),
        (pl.col(SLOT).cast(pl.UInt64) * u64(GOLDEN) + pl.col(FOLD)).alias(VIEW),
    )
    if scheme == InSample():
        totals, leads = {f"total {s}": pl.col(s) for s in statistics}, pl.lit(True)
    else:
        totals = {f"total {s}": pl.col(s).sum().over(LEVEL) for s in statistics}
        totals |= {"first fold": pl.col(FOLD).min().over(LEVEL)} if of_total else {}
        leads = pl.col(FOLD) == pl.col("first fold")
    cells = cells.with_columns(**totals).with_columns(
        **{f"seen {s}": scheme.sees(total(s), pl.col(s)) for s in statistics},
        **{name: summary.term for name, summary in of_total.items()},
    )
    if any(member.formula.iterative for member in formulas.members):
        from polars_catenc.plan.solving import with_solutions

        cells = with_solutions(cells, scheme, formulas, LEVEL, FOLD, SLOT)
    cells = cells.cache()

    # A fold changes a sum over the levels only through the levels that it holds.
    by_fold = cells.group_by(VIEW).agg(
        pl.col(SLOT, *constants).first(),
        pl.col(statistics).sum(),
        *[(pl.col(name) * leads).sum() for name in of_total],
        **{f"change {name}": (of_seen[name].term - pl.col(name)).sum() for name in of_total},
    )
    learned = by_fold.with_columns(
        *[pl.col(name).sum().over(SLOT) + pl.col(f"change {name}") for name in of_total],
        **{f"overall {s}": scheme.sees(pl.col(s).sum().over(SLOT), pl.col(s)) for s in statistics},
    ).select(VIEW, **formulas.learned)
    return cells.join(learned, on=VIEW, how="left", maintain_order="left").select(
        CELL, **formulas.outputs
    )
