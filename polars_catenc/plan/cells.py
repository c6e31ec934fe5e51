"""From the statistics of each cell, a level within a fold, to the cell's values.

A fold never subtracts itself from a total that it dominates, since a huge label would round the
other folds away. And floats are added in the order of the cells, so that every run gives the same
bits.
"""

from collections.abc import Sequence

import polars as pl

from polars_catenc.errors import checked
from polars_catenc.hashing import GOLDEN, u64
from polars_catenc.plan.evaluator import Evaluators, seen
from polars_catenc.plan.outcomes import Outcome, add
from polars_catenc.schemes import InSample, Partition
from polars_catenc.schemes.folds import LEAVE_ONE_OUT, is_leave_one_out

CELL = "cell"
"""The level's fingerprint plus the fold."""
FOLD = "fold"
SLOT = "slot"
"""Tells apart the keys that share a table."""
LEVEL = "level"
VIEW = "view"
"""Stands for a slot and a fold, whose cells share the prior and all that is learned."""
_POSITION = "position"


def total(statistic: str) -> pl.Expr:
    return pl.col(f"total {statistic}")


def leads(outcome: Outcome) -> pl.Expr:
    """True for the cell of each level whose labels are largest."""
    return pl.col(outcome.name("leads"))


def evaluate(
    cells: pl.LazyFrame,
    scheme: Partition,
    formulas: Evaluators,
    constants: Sequence[str] = (),
    by_fold: Sequence[str] = (),
) -> pl.LazyFrame:
    """`cells` in order, with the outputs, each level's totals, and `leads`.

    `constants` are the same in every cell. The statistics `by_fold` hold the whole fold's sum.
    """
    statistics = [name for name in formulas.statistics if name not in by_fold]
    cells = cells.with_columns(
        (pl.col(CELL) - pl.col(FOLD)).alias(LEVEL),
        (pl.col(SLOT).cast(pl.UInt64) * u64(GOLDEN) + pl.col(FOLD)).alias(VIEW),
    )
    in_sample = scheme == InSample()
    if in_sample:
        cells = cells.with_columns(
            *[pl.col(s).alias(f"{side} {s}") for s in statistics for side in ("seen", "total")],
            **{outcome.name("leads"): True for outcome in formulas.outcomes},
        )
    else:
        cells = _with_other_folds(cells, formulas, statistics)
    if any(member.formula.iterative for member in formulas.members):
        from polars_catenc.plan.solving import with_solutions

        cells = with_solutions(cells, scheme, formulas, LEVEL, FOLD, SLOT)
    cells = cells.cache()

    # A sum over the levels is that of their totals, corrected for those that the fold holds.
    terms, corrections = {s: pl.col(s) for s in statistics}, {}
    for outcome in formulas.outcomes:
        whole = formulas.summaries(total, outcome)
        for name, (term, _) in formulas.summaries(seen, outcome).items():
            terms[name] = pl.when(leads(outcome)).then(whole[name].term).otherwise(0.0)
            elsewhere = pl.when(leads(outcome)).then(0.0).otherwise(whole[name].term)
            corrections[name] = f"correction {name}"
            terms[corrections[name]] = term - elsewhere
    carried = [SLOT, *formulas.origins, *constants, *by_fold]
    folds = (
        cells.select(VIEW, *carried, **terms)
        .group_by(VIEW, maintain_order=True)
        .agg(pl.col(carried).first(), *terms)
        .with_columns(pl.col(list(terms)).list.sum())
    )
    if not in_sample:
        rows = pl.col(formulas.outcomes[0].name("rows"))
        too_small = is_leave_one_out(rows, scheme.repeats).over(SLOT)
        folds = folds.with_columns(checked(pl.col(VIEW), too_small, LEAVE_ONE_OUT).alias(VIEW))
    learned = folds.with_columns(
        *[_others(name) + pl.col(correction) for name, correction in corrections.items()],
        **{f"overall {s}": pl.col(s) if in_sample else _others(s) for s in formulas.statistics},
    ).select(VIEW, **formulas.learned)
    cells = cells.join(learned, on=VIEW, how="left", maintain_order="left")
    return cells.with_columns(**formulas.outputs)


def _others(name: str) -> pl.Expr:
    """In a table of folds, the sum of those before and those after."""
    before, after = pl.col(name).cum_sum(), pl.col(name).cum_sum(reverse=True)
    return (before.shift(1, fill_value=0.0) + after.shift(-1, fill_value=0.0)).over(SLOT)


def _with_other_folds(
    cells: pl.LazyFrame, formulas: Evaluators, statistics: Sequence[str]
) -> pl.LazyFrame:
    ranks, rests, views = {}, {}, {}
    for outcome in formulas.outcomes:
        unbounded = [name for name in outcome.unbounded if name in formulas.by_level]
        size = pl.sum_horizontal(pl.lit(0.0), *(pl.col(name).abs() for name in unbounded))
        # The leading bits of a float sort as it does, and the position breaks ties.
        bits = size.reinterpret(dtype=pl.UInt64) & u64(2**64 - 2**32)
        ranks[outcome.name("leads")] = bits + pl.col(_POSITION)
        for name in unbounded:
            rests[f"rest {name}"] = pl.when(leads(outcome)).then(0.0).otherwise(name)
            views[f"seen {name}"] = (
                pl.when(leads(outcome)).then(f"rest {name}").otherwise(total(name) - pl.col(name))
            )
    return (
        cells.with_row_index(_POSITION)
        .with_columns(**ranks)
        .with_columns(
            *[pl.col(name) == pl.col(name).max().over(LEVEL) for name in ranks],
            **{f"total {s}": add(s, LEVEL) for s in statistics},
        )
        .with_columns(**rests)
        .with_columns(add(name, LEVEL) for name in rests)
        .with_columns(**{f"seen {s}": total(s) - pl.col(s) for s in formulas.by_level} | views)
    )
