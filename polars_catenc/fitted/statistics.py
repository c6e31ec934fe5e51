"""Gathers the statistics of every key in one pass, in memory that follows the levels."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from polars_catenc.encoders import Hash, Quantile
from polars_catenc.errors import plain_errors
from polars_catenc.fitted.state import Place
from polars_catenc.plan.keys import Key
from polars_catenc.plan.outcomes import add
from polars_catenc.plan.request import Request, is_supervised
from polars_catenc.plan.rereading import TICKET
from polars_catenc.plan.source import Source
from polars_catenc.plan.tables import by_level, measures
from polars_catenc.plan.training import Constants, Training, fold_name
from polars_catenc.schemes import PointInTime

_CHUNK_VALUES = 4_000_000


@dataclass(frozen=True)
class Grouping:
    """A key's levels, split by one fold column or by none."""

    key: Key
    fold: str | None = None

    @property
    def folds(self) -> list[str]:
        return [] if self.fold is None else [self.fold]

    @property
    def columns(self) -> list[str]:
        return self.key.fields + self.folds


Tables = Mapping[Grouping, pl.DataFrame]


def find_constants(source: Source, request: Request) -> Constants:
    frames = source.collect(Training(source, request).constants)
    return {name: value for frame in frames for name, value in frame.row(0, named=True).items()}


def add_up(tables: Sequence[pl.DataFrame], by: Sequence[str]) -> pl.DataFrame:
    """The statistics of disjoint sets of rows, as those of their union."""
    together = pl.concat(tables, how="diagonal_relaxed").lazy()
    names = [name for name in together.collect_schema() if name not in by]
    merged = [pl.col(name).max() if name == TICKET else add(name) for name in names]
    return together.group_by(by).agg(merged).collect()


def gather(training: Training, *, by_fold: bool = False, skip: Container[Place] = ()) -> Tables:
    """The tables for all encoders and keys but those in `skip`.

    With `by_fold`, the keys of supervised encoders have a table for each split into folds.
    """
    request, source = training.request, training.source
    wanted: dict[Grouping, dict[str, pl.Expr]] = {}
    for number, encoder in request.encoders.items():
        if isinstance(encoder, Hash | Quantile):
            continue
        split = by_fold and is_supervised(encoder) and request.scheme(encoder) == training.partition
        folds = [*map(fold_name, range(request.scheme(encoder).repeats))] if split else [None]
        keys = [key for key in request.keys(number) if (number, key) not in skip]
        sums = measures(request, encoder)
        if by_fold:
            sums[TICKET] = pl.col(TICKET).max()
        for grouping in (Grouping(key, fold) for key in keys for fold in folds):
            wanted.setdefault(grouping, {}).update(sums)
    if not wanted:
        return {}

    reads = {g: [*g.key.inputs(source), *sums, *g.folds] for g, sums in wanted.items()}
    needed = {name for names in reads.values() for name in names}
    parts: dict[Grouping, list[pl.DataFrame]] = {grouping: [] for grouping in wanted}
    for chunk in _chunks(training, sorted(needed), by_fold):
        plans = [
            by_level(chunk[reads[g]].lazy(), source, g.key, sums, *g.folds)
            for g, sums in wanted.items()
        ]
        for (grouping, tables), table in zip(parts.items(), source.collect(plans), strict=True):
            tables.append(table)
            # Adding up only once the parts outgrow the total keeps the work linear.
            if sum(table.height for table in tables[1:]) > tables[0].height:
                tables[:] = [add_up(tables, grouping.columns)]
    return {g: t[0] if len(t) == 1 else add_up(t, g.columns) for g, t in parts.items()}


def _chunks(training: Training, columns: list[str], by_fold: bool) -> Iterator[pl.DataFrame]:
    source, scheme = training.source, training.request.folds
    rows = training.prepare(source.reread(), folds=by_fold)
    if isinstance(scheme, PointInTime) and scheme.half_life is not None:
        clock = scheme.clock(source.column(scheme.time), source.schema[scheme.time])
        rows = training.with_inputs(rows, scheme.decay(pl.lit(training.latest).first() - clock))
    rows = rows.select(columns)
    if not source.streams:
        yield from source.collect([rows])
        return
    yield rows.clear().collect()
    with plain_errors():
        yield from rows.collect_batches(chunk_size=max(_CHUNK_VALUES // len(columns), 10_000))


def totals(tables: Tables, key: Key, names: Sequence[str]) -> pl.DataFrame:
    """The statistics `names` of each level, over all folds."""
    whole = tables.get(Grouping(key))
    if whole is not None and set(names) <= set(whole.columns):
        return whole.select(*key.fields, *names)
    return add_up([tables[Grouping(key, fold_name(0))].select(*key.fields, *names)], key.fields)
