"""The user's frame: how large it is, and whether it can safely be read twice."""

import itertools
import math
import os
import tempfile
from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

import polars as pl

from polars_catenc.errors import plain_errors
from polars_catenc.plan.query import Query, inspect

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

ROW = "row"

# Keys share a pipeline up to this many values, so that planning does not dominate small frames.
_BATCH = 2_000_000
MOST_PIPELINES = 16
# Below this many values, the streaming engine takes longer to start than to finish.
_TINY = 100_000

_reads = itertools.count()


class Source:
    """A frame whose columns go by position, so that no user's name is a pattern or a clash."""

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
            library = type(frame).__module__.partition(".")[0]
            raise TypeError(
                f"Expected a Polars DataFrame or LazyFrame, not {library}.{type(frame).__name__}. "
                "Convert it with pl.DataFrame(...) or pl.from_pandas(...)."
            )
        self.original = frame
        self.ordered = True
        """False once a query has been settled in an order that it may not give again."""
        self.schema = frame.collect_schema()
        self.names = {name: f"column {i}" for i, name in enumerate(self.schema)}
        self.frame = frame.lazy().rename(self.names)

    def column(self, name: str) -> pl.Expr:
        return pl.col(self.names[name])

    def is_all_null(self, name: str) -> bool:
        """Whether that is known without running a query."""
        frame = self.original
        return self.schema[name] == pl.Null or (
            isinstance(frame, pl.DataFrame) and frame.get_column(name).null_count() == frame.height
        )

    @cached_property
    def query(self) -> Query:
        return inspect(self.original)

    @property
    def height(self) -> int | None:
        return self.query.height

    @property
    def streams(self) -> bool:
        return self.query.streams

    @cached_property
    def rereads(self) -> bool:
        """Whether each branch of a plan reads the files afresh."""
        return self.streams and self.query.repeatable

    def settle(self) -> Source:
        """Evaluate a query now unless it is repeatable. Call it before any read that runs now."""
        if self.query.repeatable:
            return self
        self.ordered = False
        if self.streams:
            # The file has no name, and Polars keeps it open for as long as a plan needs it.
            with tempfile.TemporaryFile() as file, plain_errors():
                self.original.lazy().sink_ipc(file, compression="lz4")
                file.seek(0)
                self.original = pl.scan_ipc(file)
            self.query = Query(repeatable=True, streams=True, columnar=True)
        else:
            self.original = self.collect([self.original.lazy()])[0]
            self.query = inspect(self.original)
        self.frame, self.rereads = self.original.lazy().rename(self.names), self.streams
        vars(self).pop("_once", None)
        return self

    def read(self) -> pl.LazyFrame:
        """The rows with their number in `ROW`. Every call gives a row the same number."""
        return self.reread() if self.rereads else self._once

    def reread(self) -> pl.LazyFrame:
        # Polars buffers a scan that branches share. A different index name keeps them apart.
        name = next(f"{ROW} {n}" for n in _reads if f"{ROW} {n}" not in self.schema)
        return self.original.lazy().with_row_index(name).rename({name: ROW, **self.names})

    @cached_property
    def _once(self) -> pl.LazyFrame:
        return self.frame.with_row_index(ROW).cache()

    def batches[T](self, items: Sequence[T], width: int = 3) -> list[Sequence[T]]:
        """Split keys into groups that share a pipeline, in which a row has `width` values a key."""
        if self.height is not None and self.query.paths == 1:
            size = _BATCH // max(self.height * width, 1)
        else:
            # Planning time multiplies with each chained call that branches.
            pipelines = 2 if self.query.paths > 2 else MOST_PIPELINES
            size = math.ceil(len(items) / pipelines)
        size = max(size, 1)
        return [items[start : start + size] for start in range(0, len(items), size)]

    def like(self, frame: Frame, plan: pl.LazyFrame) -> Frame:
        """`plan`, collected if `frame` is eager."""
        if isinstance(frame, pl.LazyFrame):
            return plan
        return self.collect([plan])[0]

    def collect(self, plans: Sequence[pl.LazyFrame]) -> list[pl.DataFrame]:
        return collect(plans, None if self.height is None else self.height * len(self.schema))


def collect(plans: Sequence[pl.LazyFrame], values: int | None) -> list[pl.DataFrame]:
    """Run `plans` on the engine that suits the number of values that each reads."""
    with plain_errors():
        if values is not None and values < _TINY:
            return pl.collect_all(plans, engine="in-memory")
        return [plan.collect(engine="streaming") for plan in plans]


def let_aggregations_grow() -> None:
    """Raise the ceiling on Polars' streaming hash table, unless the user has set one.

    Past 131,072 groups Polars keeps the raw rows until the end, so that memory follows the rows.
    The table still grows only as far as a query's groups need.
    """
    if "POLARS_MAX_HOT_TABLE_SIZE" not in os.environ:
        os.environ["POLARS_MAX_HOT_TABLE_SIZE"] = str(2**24)
        pl.Config.reload_env_vars()
