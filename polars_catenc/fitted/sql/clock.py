"""A row's time in SQL: how long after the last training row, and after how many arrivals."""

import math
from collections.abc import Sequence
from typing import Any

import polars as pl
lazy from sqlglot import exp

from polars_catenc.engine import State
from polars_catenc.errors import CatencError
from polars_catenc.fitted.sql.dialects import BAD_INTEGER, BAD_PATH, Dialect, checked
from polars_catenc.fitted.sql.levels import HELPER, ROWS, read
from polars_catenc.fitted.sql.stages import Stage, side_by_side
from polars_catenc.fitted.sql.table import Table

ELAPSED = f"{HELPER}_elapsed"
_WHOLE, _REST, _MOMENT = f"{HELPER}_whole", f"{HELPER}_rest", f"{HELPER}_moment"
_BRANCHES = 16
_MOST_WHOLE = 2**62 - 1
"""The difference of two such times fits in 64 bits."""

_ZONE = "ltrim(substr(:x, 20), '.0123456789')"
_SECONDS = f"unixepoch(substr(:x, 1, 19) || {_ZONE})"
_FRACTION = "CAST(round(CAST('0' || substr(:x, 20) AS REAL) * 1e9) AS INTEGER)"
_INSTANTS = {
    "duckdb": (
        checked(
            "(typeof(:x) LIKE '%ZONE' OR typeof(:x) LIKE '%TZ%') = :zoned "
            "AND regexp_matches(typeof(:x), '^(DATE|TIMESTAMP)')",
            "epoch_us(:x)",
            "error(:message)",
        ),
        "CASE WHEN contains(typeof(:x), '_NS') THEN epoch_ns(:x) - epoch_us(:x) * 1000 ELSE 0 END",
    ),
    "sqlite": (
        checked(
            "(:x GLOB '????-??-??' OR :x GLOB '????-??-?????:??:??*') "
            f"AND ({_ZONE} <> '') = :zoned AND {_SECONDS} IS NOT NULL",
            f"{_SECONDS} * 1000000 + {_FRACTION} / 1000",
            BAD_PATH,
        ),
        f"{_FRACTION} % 1000",
    ),
    "postgres": (
        checked(
            "pg_typeof(:x + INTERVAL '0 days') = "
            "CASE WHEN :zoned THEN pg_typeof(now()) ELSE pg_typeof(LOCALTIMESTAMP) END",
            "CASE WHEN isfinite(:x) THEN CAST(EXTRACT(EPOCH FROM :x) * 1000000 AS BIGINT) END",
            f"CAST({BAD_INTEGER} AS BIGINT)",
        ),
        "0",
    ),
}
"""A time's microseconds, and its further nanoseconds. One count would not fit in 64 bits."""
DIALECTS_IN_TIME = tuple(_INSTANTS)


class Clock:
    """Its stages give each row `ELAPSED`, and a step among each outlook's arrivals."""

    def __init__(self, state: State) -> None:
        assert state.history is not None
        self._column = state.request.timeline.columns[0]
        self._kind = getattr(state.request.folds, "kind", None)
        self._latest: Any = state.history.latest
        arrivals = dict.fromkeys(tuple(outlook.arrivals) for outlook in state.outlooks.values())
        times: list[Any] = [self._latest, *(time for own in arrivals for time in own)]
        self._floats = any(isinstance(time, float) for time in times)
        self._unit = 1 if self._kind == "number" else 1000
        self._tick = self._unit if all(time % self._unit == 0 for time in times) else 1
        if not self._floats and max(map(abs, times)) // self._tick >= _MOST_WHOLE:
            raise CatencError(
                f"SQL cannot express the times of {self._column!r}, which need over 62 bits. "
                "Use a coarser unit, or pass latest=True."
            )
        self._searches = {
            own: _Search([float(x) if self._floats else x // self._tick for x in own], number)
            for number, own in enumerate(arrivals)
        }
        self.tables = [table for search in self._searches.values() for table in search.tables]

    def step(self, dialect: Dialect, arrivals: pl.Series) -> exp.Expr:
        return dialect.column(self._searches[tuple(arrivals)].name, ROWS)

    def stages(self, dialect: Dialect, prefix: Sequence[str] | None) -> list[Stage]:
        whole, rest = dialect.column(_WHOLE, ROWS), dialect.column(_REST, ROWS)
        searches = side_by_side([[x.stage(dialect, prefix)] for x in self._searches.values()])
        latest, part = (self._latest, 0) if self._floats else divmod(self._latest, self._unit)
        units = exp.cast(whole - exp.paren(dialect.literal(latest)), "double")
        elapsed = units * self._unit + exp.paren(rest - part)
        if self._floats:
            moment = whole
        elif self._tick == self._unit:
            # An arrival on a whole tick is before a time if it is before the next whole tick.
            moment = whole + exp.case().when(rest > 0, "1").else_("0")
        else:
            fits = whole.between(-_MOST_WHOLE // self._unit, _MOST_WHOLE // self._unit)
            moment = exp.case().when(fits, whole * self._unit + rest)
        later = {
            _MOMENT: exp.case().when(elapsed >= 0, moment),
            ELAPSED: exp.case().when(elapsed >= 0, elapsed).else_(dialect.literal(0.0)),
        }
        parts = dict(zip((_WHOLE, _REST), self._parts(dialect), strict=True))
        return [Stage(parts), Stage(later), *searches]

    def _parts(self, dialect: Dialect) -> Sequence[exp.Expr]:
        """A row's time as a number that subtracts exactly, and what that leaves out."""
        if self._kind != "number":
            zoned = self._kind == "zoned time"
            kind = f"times {'with' if zoned else 'without'} a zone"
            return [
                read(dialect, self._column, template, kind, zoned=dialect.literal(zoned))
                for template in _INSTANTS[dialect.name]
            ]
        number = read(dialect, self._column, dialect.number, "numbers")
        double = exp.cast(number, "double")
        size = exp.Abs(this=double)
        finite = size < dialect.literal(math.inf)
        if self._floats:
            return exp.case().when(finite, double), dialect.literal(0)
        exact = dialect.fill(dialect.as_integer, x=number)
        floor = exp.Coalesce(this=exact, expressions=[dialect.fill(dialect.floor, x=double)])
        whole = exp.case().when(size < _MOST_WHOLE, floor).when(finite, "0")
        return whole, double - exp.cast(whole, "double")


class _Search:
    """Counts the arrivals before a row's time, with one equality join for each level of a tree.

    A join on a range of times would compare every row with every arrival.
    """

    def __init__(self, arrivals: Sequence[float], number: int) -> None:
        self.name, self._arrivals = f"{HELPER}_step_{number}", pl.Series(arrivals)
        self._strides = [1]
        while self._strides[0] * _BRANCHES < len(arrivals):
            self._strides.insert(0, self._strides[0] * _BRANCHES)
        self.tables = [
            Table(f"time_{number}_{depth}", self._nodes(stride))
            for depth, stride in enumerate(self._strides[1:])
        ]

    def _nodes(self, stride: int) -> pl.DataFrame:
        """Each node's `first` step, and the last arrival of each of its branches."""
        count = len(self._arrivals)
        first = pl.int_range(0, count, stride * _BRANCHES, eager=True)
        ends = {
            f"end_{i}": self._arrivals.gather((first + i * stride - 1).clip(0, count - 1))
            for i in range(1, _BRANCHES)
        }
        return pl.DataFrame({"first": first, **ends})

    def stage(self, dialect: Dialect, prefix: Sequence[str] | None) -> Stage:
        if not (count := len(self._arrivals)):
            return Stage({self.name: dialect.literal(0)})
        moment, joins = dialect.column(_MOMENT, ROWS), []

        def passed(ends: Sequence[exp.Expr], stride: int) -> exp.Expr:
            branch = exp.case()
            for i, end in enumerate(ends):
                branch = branch.when(moment <= end, dialect.literal(i * stride), copy=False)
            return branch.else_(dialect.literal(len(ends) * stride), copy=False)

        root = self._nodes(stride := self._strides[0]).row(0)[1 : 1 + math.ceil(count / stride)]
        step = passed([*map(dialect.literal, root)], stride)
        for table, stride in zip(self.tables, self._strides[1:], strict=True):
            first, *ends = (table.column(dialect, name) for name in table.frame.columns)
            joins.append(table.join(dialect, prefix, [step.eq(first)]))
            step = first + passed(ends, stride)
        pending = moment <= dialect.literal(self._arrivals[-1])
        return Stage({self.name: exp.case().when(pending, step).else_(str(count))}, joins)
