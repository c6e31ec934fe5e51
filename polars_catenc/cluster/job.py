"""What a worker does with one file, or with the statistics of all. The engine does the work."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from polars_catenc import engine
from polars_catenc.fitted import FittedEncoder
from polars_catenc.sources import Source


@dataclass(frozen=True)
class Job:
    """All that was agreed, except the table of groups, which is large and stays on the workers."""

    schema: pl.Schema
    request: engine.Request
    constants: engine.Constants

    def _rows(self, part: Source | None, groups: pl.DataFrame | None = None) -> engine.TrainingRows:
        part = part or Source(pl.DataFrame(schema=self.schema))
        return engine.TrainingRows(part, self.request, self.constants, groups)

    def groups(self, part: Source) -> pl.DataFrame:
        return self._rows(part).find_groups().collect()

    def deal(self, groups: pl.DataFrame) -> pl.DataFrame:
        return self._rows(None).deal(groups.lazy()).collect()

    def count(self, part: Source, groups: pl.DataFrame | None = None) -> engine.Statistics:
        return engine.gather(self._rows(part, groups))

    def history(self, part: Source) -> engine.History:
        return engine.History.of(self._rows(part))

    def encode_in_time(
        self, past: engine.History | None, whole: engine.History | None, part: Source
    ) -> pl.LazyFrame:
        try:
            return engine.Carried(self._rows(part), past, whole).encode()
        except engine.OutOfOrder:
            return engine.Carried(self._rows(part.hold()), past, whole).encode()

    def fitted(
        self, found: engine.Statistics | engine.History, spellings: engine.Spellings
    ) -> FittedEncoder:
        if isinstance(found, engine.History):
            state = engine.State.after(found, self.constants)
        else:
            state = engine.state_of(engine.Gathered(self._rows(None), found))
        fitted = FittedEncoder(replace(state, spellings=spellings))
        fitted.output_columns(self.schema.names())
        return fitted

    def encoder(
        self, statistics: engine.Statistics, groups: pl.DataFrame | None = None
    ) -> Callable[[Source], pl.LazyFrame]:
        """Gives the plan for any one of the files."""
        backend = engine.Gathered(self._rows(None, groups), statistics)
        backend.prepare()
        return backend.encode_part


def merge_groups(*parts: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(parts).unique()
