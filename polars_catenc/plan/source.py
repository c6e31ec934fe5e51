"""The user's frame: how large it is, and whether it can safely be read twice."""

import itertools
import math
import os
import re
from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

import polars as pl

from polars_catenc.errors import plain_errors

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

ROW = "row"

# Files with fewer values than this are read once and encoded in memory, which is faster.
SMALL_FILE = 5_000_000
# Keys share a pipeline up to this many values, so that planning does not dominate small frames.
_BATCH = 2_000_000
MOST_PIPELINES = 16
# Below this many values, the streaming engine takes longer to start than to finish.
_TINY = 100_000

# Polars describes plans only as text. Whatever these patterns do not know is evaluated once.
_FILE_SCAN = re.compile(r"^\s*\w+ SCAN\b", re.MULTILINE)
_ESTIMATE = re.compile(r"^\s*ESTIMATED ROWS: (\d+)$", re.MULTILINE)
_NODE = re.compile(r'^\d+ \[label="([\w-]+)', re.MULTILINE)
_READERS = {"multi-scan", "in-memory-source"}
_ROW_BY_ROW = {"select", "with-columns", "filter", "simple-projection", "with-row-index"}
_ROW_BY_ROW |= {"in-memory-sink", "ordered-union"}
_RANDOM = re.compile(r"\b(python_udf|shuffle|sample|random)\w*\(|\.(so|pyd|dll|dylib):|PYTHON")
_POSITIONAL = re.compile(r"ROW.INDEX|\b(int_range|row_index|cum_\w+|rank|rle_id|shift|arg_\w+)\(")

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
    def _plan(self) -> str:
        frame = self.original
        return frame.explain(optimized=False) if isinstance(frame, pl.LazyFrame) else ""

    @cached_property
    def _in_memory(self) -> bool:
        """Whether it is a DataFrame, or a LazyFrame of one with no further steps."""
        bare = self._plan.startswith("DF [") and "\n" not in self._plan.strip()
        return bare or isinstance(self.original, pl.DataFrame)

    @cached_property
    def height(self) -> int | None:
        """The number of rows, roughly, where that is free to know."""
        if isinstance(self.original, pl.DataFrame):
            return self.original.height
        if self._in_memory:
            return int(self.original.select(pl.len()).collect(engine="in-memory").item())
        estimates = _ESTIMATE.findall(self._plan)
        if estimates and len(estimates) == len(_FILE_SCAN.findall(self._plan)):
            return sum(map(int, estimates))
        return None

    @cached_property
    def streams(self) -> bool:
        """Whether the rows come from files that may not fit in memory."""
        if not _FILE_SCAN.search(self._plan):
            return False
        return not self.height or self.height * len(self.schema) > SMALL_FILE

    @cached_property
    def repeats_rows(self) -> bool:
        """Whether no value in a row is random, or depends on where the row happens to be."""
        return not (_RANDOM.search(self._plan) or _POSITIONAL.search(self._plan))

    @cached_property
    def keeps_order(self) -> bool:
        """Whether every evaluation gives the same rows in the same order.

        Folds that follow the row number leak silently if two evaluations number rows differently.
        """
        if self._in_memory:
            return True
        if _RANDOM.search(self._plan):
            return False
        graph = self.frame.show_graph(engine="streaming", plan_stage="physical", raw_output=True)
        nodes = set(_NODE.findall(graph or ""))
        return bool(nodes & _READERS) and nodes <= _READERS | _ROW_BY_ROW

    @cached_property
    def repeats_order(self) -> bool:
        """Whether each branch of a plan reads the files afresh."""
        return self.streams and self.keeps_order

    @cached_property
    def rereads_columns(self) -> bool:
        """Whether a branch can read its own columns afresh without parsing the others."""
        # Polars would share any step after the scan between the branches, and buffer it.
        return self.repeats_order and self._plan.startswith(("Parquet SCAN", "Ipc SCAN"))

    def read(self) -> pl.LazyFrame:
        """The rows with their number in `ROW`. Every call gives a row the same number."""
        return self.reread() if self.repeats_order else self._once

    def reread(self) -> pl.LazyFrame:
        # Polars buffers a scan that branches share. A different index name keeps them apart.
        name = next(f"{ROW} {n}" for n in _reads if f"{ROW} {n}" not in self.schema)
        return self.original.lazy().with_row_index(name).rename({name: ROW, **self.names})

    @cached_property
    def _once(self) -> pl.LazyFrame:
        return self.frame.with_row_index(ROW).cache()

    def batches[T](self, items: Sequence[T], width: int = 3) -> list[Sequence[T]]:
        """Split keys into groups that share a pipeline, in which a row has `width` values a key."""
        if self.height is not None and not self.streams:
            size = _BATCH // max(self.height * width, 1)
        else:
            # Planning time multiplies with each chained call that branches.
            pipelines = 2 if "CACHE" in self._plan else MOST_PIPELINES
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
