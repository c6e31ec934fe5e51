"""GATHER: from rows to the statistics of each level and fold."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import polars as pl

from polars_catenc.engine.columns import CELL, FOLD, LEVEL, SLOT, overall
from polars_catenc.engine.learn import Formulas, few_folds
from polars_catenc.engine.lookup import stack
from polars_catenc.engine.rows import TrainingRows
from polars_catenc.engine.shares import Table, combine, in_shares, is_large
from polars_catenc.errors import plain_errors
from polars_catenc.keys import Key
from polars_catenc.sources import ROW, collect
from polars_catenc.sources.rereading import TICKET, ticket
from polars_catenc.statistics.base import add

type Statistics = Mapping[tuple[Key, str | None], Table]
"""Tables of sums for a key's levels, split by a fold column or by none. They merge."""

_CHUNK_VALUES = 4_000_000


def gather_cells(
    rows: pl.LazyFrame, cells: Sequence[pl.Expr], formulas: Formulas, **kept: pl.Expr
) -> pl.LazyFrame:
    """A row for each cell of each key, as VIEW takes them, with the aggregations `kept`."""
    _let_aggregations_grow()
    aggregates = {name: value for name, (value, _) in formulas.aggregates.items()}
    constants = [FOLD, *map(overall, aggregates)]
    read = [
        name for value in (*aggregates.values(), *kept.values()) for name in value.meta.root_names()
    ]
    entries = stack(rows, cells, *dict.fromkeys([*constants, *formulas.sums, *read]))
    if len(cells) > 1:
        entries = entries.with_columns((pl.row_index() % len(cells)).alias(SLOT))
        constants.append(SLOT)
    table = entries.group_by(CELL).agg(
        pl.col(constants).max(), *map(add, formulas.sums), **aggregates, **kept
    )
    return as_cells(table if len(cells) > 1 else table.with_columns(pl.lit(0).alias(SLOT)))


def as_cells(table: pl.LazyFrame) -> pl.LazyFrame:
    """An aggregation gives its rows in any order, and a sum of floats depends on it."""
    return table.sort(CELL).with_columns((pl.col(CELL) - pl.col(FOLD)).alias(LEVEL))


def for_each_fold(rows: pl.LazyFrame, formulas: Formulas, *own: str) -> pl.LazyFrame:
    """A copy of the rows for each fold, for statistics that cannot be had by subtraction.

    A copy has the labels of the other folds, and the sums and the columns `own` of its own.
    """
    is_own = pl.col("own fold") == pl.col(FOLD)
    folds = few_folds(pl.col(FOLD).unique(), formulas).implode().first()
    return (
        rows.with_columns(pl.col(FOLD).alias("own fold"), folds)
        .explode(FOLD)
        .with_columns(
            *[pl.when(is_own).then(name).otherwise(0.0) for name in formulas.sums],
            *[pl.when(is_own).then(name) for name in own],
            *[pl.when(~is_own).then(label) for label in formulas.labels],
        )
    )


def with_overall(rows: pl.LazyFrame, formulas: Formulas, by: str | None = None) -> pl.LazyFrame:
    """With the statistics that are not sums, over all the rows or those that share `by`."""
    values = {overall(name): value for name, (value, _) in formulas.aggregates.items()}
    return rows.with_columns(**{n: v if by is None else v.over(by) for n, v in values.items()})


def gather_levels(
    rows: TrainingRows, key: Key, sums: Sequence[str], formulas: Formulas | None = None
) -> pl.LazyFrame:
    """A row for each level, with these sums and any other statistics of the formulas."""
    _let_aggregations_grow()
    frame, aggregations = rows.labelled(), [*map(add, sums)]
    if formulas is not None:
        frame = with_overall(frame, formulas)
        for name, (value, _) in formulas.aggregates.items():
            aggregations += [value.alias(name), pl.col(overall(name)).max()]
    return frame.with_columns(**key.levels(rows.source)).group_by(key.fields).agg(aggregations)


def gather(rows: TrainingRows) -> Statistics:
    """The sums for all keys, now, in one pass and in memory that follows the levels."""
    request, source = rows.request, rows.source
    wanted: dict[tuple[Key, str | None], dict[str, None]] = {}
    for number, keys in request.keys.items():
        scheme = request.schemes[number]
        names = request.sums(number) + [TICKET] * (not request.serving)
        for repeat in range(scheme.repeats if request.encoders[number].adds_up else 0):
            for key in keys:
                table = wanted.setdefault((key, request.fold_column(scheme, repeat)), {})
                table.update(dict.fromkeys(names))
    reads = {(k, f): [*k.inputs(source), *filter(None, [f]), *n] for (k, f), n in wanted.items()}
    parts: list[Statistics] = []
    for chunk in _chunks(rows, sorted({name for names in reads.values() for name in names})):
        plans = [
            _add_up(
                chunk[reads[key, fold]].lazy().with_columns(**key.levels(source)), key, fold, names
            )
            for (key, fold), names in wanted.items()
        ]
        part = {}
        for (key, fold), frame in zip(wanted, collect(plans, chunk.height), strict=True):
            new, large = Table.of(key, frame), parts and is_large(parts[0][key, fold])
            part[key, fold] = Table.packed(key, new.shares()) if large else new
        parts.append(part)
        # Merging only once the parts outgrow the total keeps the work linear.
        first, *others = (sum(table.height for table in part.values()) for part in parts)
        if sum(others) > first:
            parts = [merge_statistics(*parts)]
    return merge_statistics(*parts) if parts else {}


def _chunks(rows: TrainingRows, columns: list[str]) -> Iterator[pl.DataFrame]:
    if not columns:
        return
    plan = rows.prepare(rows.source.read())
    plan = plan.with_columns(ticket(pl.col(ROW)).alias(TICKET)).select(columns)
    yield plan.clear().collect()
    with plain_errors():
        yield from plan.collect_batches(chunk_size=max(_CHUNK_VALUES // len(columns), 10_000))


def merge_statistics(*parts: Statistics) -> Statistics:
    """The statistics of disjoint sets of rows, as those of their union."""
    if len(parts) == 1:
        return parts[0]
    return {
        (k, f): combine([part[k, f] for part in parts], partial(_merge, key=k, fold=f))
        for k, f in parts[0]
    }


def merge_tables(tables: Sequence[pl.DataFrame], key: Key, fold: str | None = None) -> pl.DataFrame:
    together = Table.of(key, pl.concat(tables, how="diagonal_relaxed"))
    return pl.concat(_merge(share, key, fold) for share in in_shares([together]))


def _merge(tables: Sequence[pl.DataFrame], key: Key, fold: str | None) -> pl.DataFrame:
    names = [name for name in tables[0].columns if name not in (*key.fields, fold)]
    return _add_up(pl.concat(tables, how="diagonal_relaxed").lazy(), key, fold, names).collect()


def _add_up(
    rows: pl.LazyFrame, key: Key, fold: str | None, names: Sequence[str] | Mapping[str, None]
) -> pl.LazyFrame:
    merged = [pl.col(name).max() if name == TICKET else add(name) for name in names]
    return rows.group_by(*key.fields, *filter(None, [fold])).agg(merged)


def _let_aggregations_grow() -> None:
    """Raise the ceiling on Polars' streaming hash table, unless the user has set one.

    Past 131,072 groups Polars keeps the raw rows until the end, so that memory follows the rows.
    The table still grows only as far as a query's groups need.
    """
    if "POLARS_MAX_HOT_TABLE_SIZE" not in os.environ:
        os.environ["POLARS_MAX_HOT_TABLE_SIZE"] = str(2**24)
        pl.Config.reload_env_vars()
