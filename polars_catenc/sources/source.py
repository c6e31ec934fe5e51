"""A frame's columns by position, its rows by number, and the way to run plans on it."""

import itertools
import tempfile
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TypeVar, cast

import polars as pl

from polars_catenc.errors import CatencError, plain_errors
from polars_catenc.hashing import u64
from polars_catenc.sources.query import Query, inspect

type AnyFrame = pl.DataFrame | pl.LazyFrame
Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

ROW = "row"
TINY = 100_000
"""Below this many values, starting the streaming engine or a thread takes longer than the work."""

_reads = itertools.count()


class Source:
    """A frame whose columns go by position, so that no user's name is a pattern or a clash.

    Its rows are numbered from `first_row`, as when it is one of many files.
    """

    def __init__(self, frame: AnyFrame, first_row: int = 0) -> None:
        if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
            library = type(frame).__module__.partition(".")[0]
            raise TypeError(
                f"Expected a Polars DataFrame or LazyFrame, not {library}.{type(frame).__name__}. "
                "Convert it with pl.DataFrame(...) or pl.from_pandas(...)."
            )
        self.original, self.schema, self._first_row = frame, frame.collect_schema(), first_row
        self.names = {name: f"column {i}" for i, name in enumerate(self.schema)}
        self.passed = self.schema.names()
        """The columns that reach the output."""
        self.ordered = True
        """False once a query has been settled in an order that it may not give again."""

    @cached_property
    def query(self) -> Query:
        return inspect(self.original)

    @property
    def frame(self) -> pl.LazyFrame:
        return self.original.lazy().rename(self.names)

    @property
    def eager(self) -> bool:
        return isinstance(self.original, pl.DataFrame)

    @property
    def size(self) -> int | None:
        """The number of values, roughly, if they are known to fit in memory."""
        return None if self.query.height is None else self.query.height * len(self.schema)

    def column(self, name: str) -> pl.Expr:
        return pl.col(self.names[name])

    def read_by(self, value: pl.Expr) -> list[str]:
        picked = (self.original.lazy().select(part) for part in selections(value))
        return [name for columns in picked for name in columns.collect_schema()]

    def derive(self, value: pl.Expr) -> str:
        """Add a column that the output leaves out, before anything is read. Gives its name."""
        names = self.original.lazy().select(value).collect_schema().names()
        if len(names) != 1:
            raise CatencError(f"{value} gives {len(names)} columns. Give a list of single ones.")
        name = names[0]
        if value.meta.is_column():
            return name
        while name in self.schema:
            name += "_"
        self.original = self.original.with_columns(value.alias(name))
        self.schema = self.original.collect_schema()
        self.names[name] = f"column {len(self.names)}"
        return name

    def alongside(self, frame: AnyFrame, own: AnyFrame) -> Source:
        """The source for `frame`, which one plan reads beside this one, made from `own`."""
        if frame is own:
            return self
        other = Source(frame)
        if self.query.read_once & other.query.read_once:
            raise CatencError(
                "The rows and fit_on come from one stream, which can be read only once. "
                "Collect it or write it to a file first."
            )
        return other

    def is_all_null(self, name: str) -> bool:
        """Whether that is known without running a query."""
        frame = self.original
        return self.schema[name] == pl.Null or (
            isinstance(frame, pl.DataFrame) and frame.get_column(name).null_count() == frame.height
        )

    def settle(self, needed: Collection[str] | None = None) -> Source:
        """Evaluate a query now unless it is repeatable. Call it before any read that runs now.

        Columns that are not `needed` become null.
        """
        if self.query.repeatable:
            return self
        self.ordered = False
        if needed is not None:
            blanks = [pl.lit(None).alias(name) for name in self.schema if name not in needed]
            self.original = self.original.with_columns(blanks)
        if self.query.streams and pl.Object not in self.original.collect_schema().dtypes():
            self.original = spill(self.original.lazy())
            self.query = Query(repeatable=True, columnar=True)
            return self
        return self.hold()

    def hold(self) -> Source:
        """Read the rows into memory."""
        self.original = self.collect(self.original.lazy())
        self.query = inspect(self.original)
        return self

    def read(self) -> pl.LazyFrame:
        """A new evaluation, with the rows' numbers in `ROW`."""
        # Polars buffers a scan that branches share. A different index name keeps them apart.
        name = next(f"{ROW} {n}" for n in _reads if f"{ROW} {n}" not in self.schema)
        rows = self.original.lazy().with_row_index(name).rename({name: ROW, **self.names})
        return rows.with_columns(pl.col(ROW) + u64(self._first_row)) if self._first_row else rows

    def collect(self, plan: AnyFrame) -> pl.DataFrame:
        return collect([plan], self.size)[0]

    def like(self, frame: Frame, plan: pl.LazyFrame) -> Frame:
        """`plan`, collected if `frame` is eager."""
        return plan if isinstance(frame, pl.LazyFrame) else self.collect(plan)


def spill(plan: pl.LazyFrame) -> pl.LazyFrame:
    """Run a plan into a file with no name, which Polars keeps open for as long as it is needed."""
    with tempfile.TemporaryFile() as file, plain_errors():
        plan.sink_ipc(file, compression="lz4")
        file.seek(0)
        return pl.scan_ipc(file)


def selections(value: pl.Expr) -> list[pl.Expr]:
    """The parts of an expression that pick columns. `root_names` would miss the selectors."""
    if value.meta.is_column_selection():
        return [value]
    return [found for part in value.meta.pop() for found in selections(part)]


def collect(plans: Sequence[AnyFrame], size: int | None) -> list[pl.DataFrame]:
    """Run `plans` on the engine that suits the number of values that each reads."""
    if all(isinstance(plan, pl.DataFrame) for plan in plans):
        return cast(list[pl.DataFrame], list(plans))
    with plain_errors():
        if size is not None and size < TINY:
            return pl.collect_all([plan.lazy() for plan in plans], engine="in-memory")
        return [plan.lazy().collect(engine="streaming") for plan in plans]
