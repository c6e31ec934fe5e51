"""What rows in time leave behind for later rows: each level's sums, and the labels not yet due."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce

import polars as pl

from polars_catenc.encoders.base import Embedding
from polars_catenc.engine.columns import ARRIVAL, CLOCK
from polars_catenc.engine.gather import merge_tables
from polars_catenc.engine.request import Place, Request
from polars_catenc.engine.rows import TrainingRows, aged
from polars_catenc.engine.tokens import spread
from polars_catenc.errors import plain_errors
from polars_catenc.schemes import Timeline
from polars_catenc.sources import collect
from polars_catenc.statistics.base import add

CHUNK_ROWS = 400_000


@dataclass(frozen=True)
class History:
    """Histories merge, in any order of time."""

    request: Request
    latest: int | float | None
    """The clock of the last row."""
    tables: Mapping[Place, pl.DataFrame]
    """Sums as they stand at `latest`, by level and `ARRIVAL`, which is null if that is earlier."""

    @classmethod
    def of(cls, rows: TrainingRows) -> History:
        """In one pass, and in memory that follows the levels and the labels not yet due."""
        return reduce(cls.merge, (cls.of_chunk(rows, chunk) for chunk in chunks(rows)))

    @classmethod
    def of_chunk(cls, rows: TrainingRows, chunk: pl.DataFrame) -> History:
        request, source = rows.request, rows.source
        latest, plans = chunk.select(pl.max(CLOCK)).item(), {}
        for number, keys in request.keys.items():
            scheme, sums = request.schemes[number], request.sums(number)
            frame = chunk.lazy().with_columns(pl.lit(None, chunk[CLOCK].dtype).alias(ARRIVAL))
            if isinstance(scheme, Timeline):
                frame = frame.with_columns(**{ARRIVAL: scheme.arrival(rows.columns)})
                frame = frame.drop_nulls(ARRIVAL).with_columns(
                    _if_pending(latest), *aged(request, number, exact(latest) - pl.col(CLOCK))
                )
            for key in keys:
                levels = frame.with_columns(**key.levels(source)).group_by(*key.fields, ARRIVAL)
                plans[number, key] = levels.agg(map(add, sums))
                if not isinstance(encoder := request.encoders[number], Embedding):
                    plans[number, key] = spread(plans[number, key], key, encoder, ARRIVAL)
        tables = collect(list(plans.values()), chunk.height)
        return cls(request, latest, dict(zip(plans, tables, strict=True)))

    def merge(self, other: History) -> History:
        latest = max((x.latest for x in (self, other) if x.latest is not None), default=None)
        tables = {
            place: merge_tables([x._at(latest, place) for x in (self, other)], place[1], ARRIVAL)
            for place in self.tables
        }
        return History(self.request, latest, tables)

    def _at(self, later: float | None, place: Place) -> pl.DataFrame:
        if self.latest is None or later == self.latest:
            return self.tables[place]
        elapsed = exact(later) - exact(self.latest)
        return self.tables[place].with_columns(
            _if_pending(later), *aged(self.request, place[0], elapsed)
        )

    def levels(self, place: Place) -> pl.DataFrame:
        """The latest state, which holds the labels that are not yet due as well."""
        (number, key), encoder = place, self.request.encoders[place[0]]
        table = merge_tables([self.tables[number, key].drop(ARRIVAL)], key)
        # An embedding learns from the whole texts, so those are what its history holds.
        return spread(table, key, encoder).collect() if isinstance(encoder, Embedding) else table


def chunks(rows: TrainingRows) -> Iterator[pl.DataFrame]:
    """The prepared rows with their `CLOCK`, in pieces. There is always at least one."""
    clock = rows.request.timeline.clock(rows.columns, 0).alias(CLOCK)
    needed = [rows.source.names[name] for name in rows.request.read_columns]
    plan = rows.prepare(rows.source.read()).with_columns(clock)
    plan = plan.drop(name for name in rows.source.names.values() if name not in needed)
    if not rows.source.query.streams:
        yield rows.source.collect(plan)
        return
    yield plan.clear().collect()
    with plain_errors():
        yield from plan.collect_batches(chunk_size=CHUNK_ROWS)


def exact(time: float | None) -> pl.Expr:
    return pl.lit(time, pl.Float64 if isinstance(time, float) else pl.Int128)


def _if_pending(latest: float | None) -> pl.Expr:
    return pl.when(pl.col(ARRIVAL) >= exact(latest)).then(ARRIVAL)
