"""VIEW: from statistics to what a row may see of them, for its level and overall.

A fold never subtracts itself from a total that it dominates, since a huge label would round the
other folds away. Floats are added in a fixed order, so that every run gives the same bits.
"""

from collections.abc import Mapping, Sequence

import polars as pl

from polars_catenc.engine.columns import FOLD, LEVEL, SLOT, aliased, overall, seen, total
from polars_catenc.engine.learn import Formulas, learn, with_solutions
from polars_catenc.errors import checked
from polars_catenc.hashing import GOLDEN, u64
from polars_catenc.schemes import Partition, Scheme, Timeline
from polars_catenc.schemes.base import LEAVE_ONE_OUT
from polars_catenc.statistics import Outcome
from polars_catenc.statistics.base import add

_VIEW = "view"
"""A slot and a fold, whose cells share the prior and all that is learned."""


def cell_values(
    cells: pl.LazyFrame, scheme: Scheme, formulas: Formulas, kept: Sequence[str]
) -> pl.LazyFrame:
    """The outputs and the columns `kept`, fold by fold.

    `cells` have a `LEVEL`, a `FOLD`, a `SLOT`, their own statistics and the origins.
    """
    partition = isinstance(scheme, Partition)
    cells = cells.with_columns(
        (pl.col(SLOT).cast(pl.UInt64) * u64(GOLDEN) + pl.col(FOLD)).alias(_VIEW),
        *aliased({name: seen(name) for name in formulas.aggregates}),
    )
    cells = _other_folds(cells, formulas) if partition else _all_rows(cells, formulas)
    cells = with_solutions(cells, formulas)

    # A sum over the levels is that of their totals, corrected for those that the fold holds.
    terms, corrections = {}, {}
    for outcome in formulas.outcomes:
        leads, totals = _leads(outcome), formulas.summaries(total, outcome)
        for name, (term, _) in formulas.summaries(seen, outcome).items():
            if partition:
                corrections[name] = f"correction {name}"
                terms[corrections[name]] = term - pl.when(leads).then(0.0).otherwise(
                    totals[name].term
                )
                term = pl.when(leads).then(totals[name].term).otherwise(0.0)
            terms[name] = term
    listed = [*kept, *map(seen, [*formulas.by_level, *formulas.aggregates]), *formulas.solutions]
    constants = [SLOT, *formulas.origins, *map(overall, formulas.aggregates)]
    # With lists among its results, an aggregation adds up each group's rows in their order.
    folds = (
        cells.with_columns(**terms)
        .group_by(_VIEW, maintain_order=True)
        .agg(*listed, pl.col(constants).first(), pl.col(*formulas.sums, *terms).sum())
    )
    if isinstance(scheme, Partition):
        counts = (pl.col(outcome.name("rows")) for outcome in formulas.outcomes)
        too_small = pl.any_horizontal(scheme.too_small(c).over(SLOT) for c in counts)
        folds = folds.filter(checked(pl.lit(True), too_small, LEAVE_ONE_OUT)).with_columns(
            *[_others(name) + pl.col(correction) for name, correction in corrections.items()],
            *map(_others, formulas.sums),
        )
    folds = folds.rename({name: overall(name) for name in formulas.sums})
    return learn(folds, formulas, listed).select(*kept, *formulas.outputs)


def _all_rows(cells: pl.LazyFrame, formulas: Formulas) -> pl.LazyFrame:
    names = formulas.by_level
    return cells.with_columns(pl.col(s).alias(side(s)) for s in names for side in (seen, total))


def _leads(outcome: Outcome) -> str:
    """True for the cell of each level whose labels are largest."""
    return outcome.name("leads")


def _other_folds(cells: pl.LazyFrame, formulas: Formulas) -> pl.LazyFrame:
    ranks, rests = {}, {}
    views = {seen(name): pl.col(total(name)) - pl.col(name) for name in formulas.by_level}
    for outcome in formulas.outcomes:
        leads = _leads(outcome)
        unbounded = [name for name in outcome.unbounded if name in formulas.by_level]
        ranks[leads] = pl.col("position")
        if unbounded:
            # The leading bits of a float sort as it does, and the position breaks ties.
            size = pl.sum_horizontal(pl.col(unbounded).abs()).reinterpret(dtype=pl.UInt64)
            ranks[leads] += size & u64(2**64 - 2**32)
        for name in unbounded:
            rests[f"rest {name}"] = pl.when(leads).then(0.0).otherwise(name)
            views[seen(name)] = pl.when(leads).then(f"rest {name}").otherwise(views[seen(name)])
    cells = cells.with_row_index("position").with_columns(**ranks)
    cells = cells.with_columns(
        *[pl.col(leads) == pl.col(leads).max().over(LEVEL) for leads in ranks],
        *[add(name, LEVEL).alias(total(name)) for name in formulas.by_level],
    )
    if rests:
        cells = cells.with_columns(**rests).with_columns(add(name, LEVEL) for name in rests)
    return cells.with_columns(**views)


def _others(name: str) -> pl.Expr:
    """In a table of folds, the sum of those before and those after."""
    before, after = pl.col(name).cum_sum(), pl.col(name).cum_sum(reverse=True)
    return (before.shift(1, fill_value=0.0) + after.shift(-1, fill_value=0.0)).over(SLOT)


def timeline_values(
    line: pl.LazyFrame, scheme: Timeline, formulas: Formulas, keys: Mapping[str, dict[str, str]]
) -> pl.LazyFrame:
    """`line`, which is in the scheme's order, with the outputs.

    `keys` has, for each column of levels, the names to give to its outputs.
    """
    counts = {outcome.name("rows") for outcome in formulas.outcomes}
    degrees = {name: int(name not in counts) for name in formulas.sums}
    line = line.with_columns(
        scheme.overall_sees(pl.col(name), degree).alias(overall(name))
        for name, degree in degrees.items()
    )
    before = formulas.summaries(seen)
    after = formulas.summaries(total)
    for level, names in keys.items():
        line = (
            line.with_columns(
                scheme.level_sees(pl.col(name), degrees[name]).over(level).alias(seen(name))
                for name in formulas.by_level
            )
            # A sum over the levels moves by what each row changes in its own level.
            .with_columns((pl.col(seen(s)) + pl.col(s)).alias(total(s)) for s in formulas.by_level)
            .with_columns(**{name: after[name].term - before[name].term for name in before})
            .with_columns(scheme.overall_sees(pl.col(name), before[name].degree) for name in before)
        )
        line = learn(line, formulas).with_columns(aliased(names))
    return line
