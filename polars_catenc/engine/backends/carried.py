"""The back end for files in time order, which carries their history from chunk to chunk."""

import tempfile
from pathlib import Path

import polars as pl

from polars_catenc.engine.backends.joins import Joins
from polars_catenc.engine.columns import CLOCK
from polars_catenc.engine.history import History, chunks
from polars_catenc.engine.rows import TrainingRows
from polars_catenc.engine.tasks import Task, tasks
from polars_catenc.engine.timeline import along_timeline
from polars_catenc.keys import Key
from polars_catenc.sources import AnyFrame, collect
from polars_catenc.sources.rereading import require_agreement
from polars_catenc.sources.source import spill


class OutOfOrder(Exception):
    """A chunk has a row from before the last row of those before it."""


class Carried(Joins):
    """The values are worked out now and kept in a temporary file.

    `past` is the history of the rows before these, and `whole` that of all rows if more follow.
    """

    def __init__(
        self, rows: TrainingRows, past: History | None = None, whole: History | None = None
    ) -> None:
        super().__init__(rows)
        with tempfile.TemporaryDirectory() as folder:
            for number, chunk in enumerate(chunks(rows)):
                past = past or History.of_chunk(rows, chunk.clear())
                first = chunk.select(pl.min(CLOCK)).item()
                if None not in (first, past.latest) and first < past.latest:
                    raise OutOfOrder
                self._values(chunk, past).write_ipc(Path(folder, f"{number:09}"))
                past = past.merge(History.of_chunk(rows, chunk))
            self.values = spill(pl.scan_ipc(sorted(Path(folder).iterdir()), glob=False))
        assert past is not None
        self.history = whole or past

    def _values(self, chunk: pl.DataFrame, past: History) -> pl.DataFrame:
        plans = [
            along_timeline(chunk.lazy(), self.rows, task, past).select(task.outputs)
            for task in tasks(self.request)
        ]
        return pl.concat([chunk[[CLOCK]], *collect(plans, chunk.height)], how="horizontal")

    def read(self) -> pl.LazyFrame:
        rows = pl.concat(
            [self.rows.prepare_keys(self.source.read()), self.values], how="horizontal"
        )
        moment = self.request.timeline.moment(self.rows.columns)
        return require_agreement(rows, moment == pl.col(CLOCK))

    def add_timeline(self, task: Task) -> None:
        """`read` has them."""

    def levels(self, number: int, key: Key) -> AnyFrame:
        return self.history.levels((number, key))
