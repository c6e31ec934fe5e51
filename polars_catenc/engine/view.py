"""VIEW: from statistics to what a row may see of them, for its level and overall.

A fold never subtracts itself from a total that it dominates, since a huge label would round the
other folds away. Floats are added in a fixed order, so that every run gives the same bits.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import polars as pl

from polars_catenc.encoders.base import Named
from polars_catenc.engine.columns import CLOCK, FOLD, LEVEL, SLOT, aliased, overall, seen, total
from polars_catenc.engine.learn import Formulas, learn, with_solutions
from polars_catenc.errors import checked
from polars_catenc.hashing import GOLDEN, u64
from polars_catenc.schemes import Partition, Scheme, Timeline
from polars_catenc.schemes.base import LEAVE_ONE_OUT
from polars_catenc.sources import collect
from polars_catenc.statistics.base import AGE, add


def cell_values(
    cells: pl.LazyFrame,
    scheme: Scheme,
    formulas: Formulas,
    kept: Sequence[str],
    totals: pl.DataFrame | None = None,
) -> pl.LazyFrame:
    """The outputs and the columns `kept`, grouped by slot and fold in the order that those come.

    `cells` have a `LEVEL`, a `FOLD`, a `SLOT`, their own statistics and the origins. If they are
    those of only some levels, `totals` are the `fold_totals` of all.
    """
    folds, listed = _by_fold(cells, scheme, formulas, kept)
    if totals is not None:
        own = folds.select("view", *listed)
        folds = totals.lazy().join(own, on="view", how="left", maintain_order="left")
    for rows in (pl.col(outcome.name("rows")) for outcome in formulas.outcomes):
        folds = refuse_small_folds(folds, scheme, rows)
    folds = folds.with_columns(**_fold_sums(formulas, isinstance(scheme, Partition))[1])
    folds = folds if totals is None else folds.drop_nulls(listed)
    return learn(folds, formulas, listed).select(*kept, *formulas.outputs)


def fold_totals(shares: Iterable[pl.LazyFrame], scheme: Scheme, formulas: Formulas) -> pl.DataFrame:
    """What each fold adds up over all the levels, from the cells of some levels at a time."""
    plans = (_by_fold(cells, scheme, formulas, []) for cells in shares)
    folds = pl.concat(collect([plan], None)[0].drop(listed) for plan, listed in plans)
    lists = folds.group_by("view", SLOT, *formulas.origins, maintain_order=True).all()
    return lists.with_columns(pl.selectors.list().list.sum())


def _by_fold(
    cells: pl.LazyFrame, scheme: Scheme, formulas: Formulas, kept: Sequence[str]
) -> tuple[pl.LazyFrame, list[str]]:
    """A row for each slot and fold, with its sums and lists of its cells, and the lists' names."""
    partition = isinstance(scheme, Partition)
    cells = cells.with_columns(**formulas.sizes) if formulas.sizes else cells
    for columns in _other_folds(formulas) if partition else [_all_rows(formulas)]:
        cells = cells.with_columns(**columns)
    terms, _ = _fold_sums(formulas, partition)
    listed = [*kept, *map(seen, [*formulas.by_level, *formulas.aggregates]), *formulas.solutions]
    constants = [SLOT, *formulas.origins, *formulas.sizes, *map(overall, formulas.aggregates)]
    # With lists among its results, an aggregation adds up each group's rows in their order.
    folds = (
        with_solutions(cells, formulas)
        .with_columns(
            view=pl.col(FOLD).cast(pl.UInt64) * u64(GOLDEN) + pl.col(SLOT).cast(pl.UInt64), **terms
        )
        .group_by("view", maintain_order=True)
        .agg(*listed, pl.col(constants).first(), pl.col(*formulas.sums, *terms).sum())
    )
    return folds, listed


def refuse_small_folds(table: pl.LazyFrame, scheme: Scheme, rows: pl.Expr) -> pl.LazyFrame:
    """`rows` gives the size of each fold once, and else 0."""
    if not isinstance(scheme, Partition) or (refused := scheme.too_small(pl.col("size"))) is None:
        return table
    allowed = checked(pl.lit(True), refused.over(SLOT), LEAVE_ONE_OUT)
    return table.with_columns(size=rows).filter(allowed)


def _all_rows(formulas: Formulas) -> Named:
    names = [*formulas.by_level, *formulas.aggregates]
    return {side(name): pl.col(name) for name in names for side in (seen, total)}


@lru_cache(64)
def _other_folds(formulas: Formulas) -> list[Named]:
    """The steps to each cell's `seen` sums. The cell whose labels are largest *leads* its level."""
    ranks, rests, views = {}, {}, {seen(name): pl.col(name) for name in formulas.aggregates}
    views |= {seen(name): pl.col(total(name)) - pl.col(name) for name in formulas.by_level}
    for outcome in formulas.outcomes:
        leads = outcome.name("leads")
        unbounded = [name for name in outcome.unbounded if name in formulas.by_level]
        ranks[leads] = pl.row_index()
        if unbounded:
            # The leading bits of a float sort as it does, and the position breaks ties.
            size = sum((pl.col(n).abs() for n in unbounded[1:]), pl.col(unbounded[0]).abs())
            ranks[leads] += size.reinterpret(dtype=pl.UInt64) & u64(2**64 - 2**32)
        for name in unbounded:
            rests[f"rest {name}"] = pl.when(leads).then(0.0).otherwise(name)
            views[seen(name)] = pl.when(leads).then(f"rest {name}").otherwise(views[seen(name)])
    totals = {total(name): add(name, LEVEL) for name in formulas.by_level}
    totals |= {leads: pl.col(leads) == pl.col(leads).max().over(LEVEL) for leads in ranks}
    steps = [ranks, totals, rests, {name: add(name, LEVEL) for name in rests}, views]
    return [step for step in steps if step]


@lru_cache(64)
def _fold_sums(formulas: Formulas, partition: bool) -> tuple[Named, Named]:
    """The terms that each fold adds up over its cells, and from those the sums that it sees."""
    terms = {name: term for name, (term, _) in formulas.summaries(seen).items()}
    if not partition:
        return terms, {overall(name): pl.col(name) for name in formulas.sums}
    sums = {overall(name): _others(name) for name in formulas.sums}
    # A sum over the levels is that of the totals of those that other folds lead, corrected for
    # the levels that this fold holds.
    for outcome in formulas.outcomes:
        leads = pl.when(outcome.name("leads"))
        for name, (whole, _) in formulas.summaries(total, outcome).items():
            terms[f"led {name}"] = leads.then(whole).otherwise(0.0)
            terms[name] -= leads.then(0.0).otherwise(whole)
            sums[name] = _others(f"led {name}") + pl.col(name)
    return terms, sums


def _others(name: str) -> pl.Expr:
    """In a table of folds, the sum of those before and those after."""
    before, after = pl.col(name).cum_sum(), pl.col(name).cum_sum(reverse=True)
    return (before.shift(1, fill_value=0.0) + after.shift(-1, fill_value=0.0)).over(SLOT)


def timeline_values(
    line: pl.LazyFrame,
    scheme: Timeline,
    formulas: Formulas,
    keys: Mapping[str, dict[str, str]],
    *,
    partial: bool = False,
) -> pl.LazyFrame:
    """`line`, which is in the scheme's order, with the outputs.

    `keys` has, for each column of levels, the names to give to its outputs. If the line is
    `partial`, a row teaches only the keys for which it has a level.
    """

    def own(name: str, level: str) -> pl.Expr:
        taught = pl.when(pl.col(level).is_not_null()).then(name).otherwise(0.0)
        return taught if partial else pl.col(name)

    def sees(name: str) -> pl.Expr:
        if name != AGE:
            return scheme.level_sees(pl.col(total(name)), formulas.degrees[name])
        last = pl.when(pl.col(total("rows")) > 0)
        elapsed = pl.col(CLOCK) - last.then(CLOCK).forward_fill()
        return scheme.age(elapsed) + last.then(AGE).forward_fill()

    line = line.with_columns(
        scheme.overall_sees(own(name, next(iter(keys))), degree).alias(overall(name))
        for name, degree in formulas.degrees.items()
    )
    before = formulas.summaries(seen)
    after = formulas.summaries(total)
    for level, names in keys.items():
        line = (
            line.with_columns(own(name, level).alias(total(name)) for name in formulas.by_level)
            .with_columns(sees(s).over(level).alias(seen(s)) for s in formulas.by_level)
            # A sum over the levels moves by what each row changes in its own level.
            .with_columns(pl.col(total(name)) + pl.col(seen(name)) for name in formulas.by_level)
            .with_columns(**{name: after[name].term - before[name].term for name in before})
            .with_columns(scheme.overall_sees(pl.col(name), before[name].degree) for name in before)
        )
        line = learn(line, formulas).with_columns(aliased(names))
    return line
