"""The scheme for data with a time: a row sees only what was known before it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

import polars as pl

from polars_catenc.errors import CatencError, SchemaError, checked, require_number
from polars_catenc.keys import family
from polars_catenc.schemes.base import TICKS, Rows, Scheme, Timeline

Span = float | str | timedelta

_TICKS_PER_HALF_LIFE = 2**34
_LONGEST_GAP = 1_100 * _TICKS_PER_HALF_LIFE
"""No float outlasts this, so a longer gap may be shortened to it."""
_ROUNDING: dict[object, float] = {pl.Float32: 2**-23, pl.Float16: 2**-10}
_EPOCH = datetime(2001, 1, 1)
_MICROSECONDS = {"d": 86_400 * 10**6, "h": 3_600 * 10**6, "m": 60 * 10**6, "s": 10**6, "us": 1}
_KINDS = {"number": "numbers", "time": "times without a zone", "zoned time": "times with a zone"}


@dataclass(frozen=True)
class PointInTime(Timeline):
    """Encode each row from strictly earlier rows, so that equal times do not see each other.

    New rows that have the time column get the statistics as of their own time.

    Parameters
    ----------
    time
        A Date, Datetime or numeric column without nulls.
    delay
        How long a label takes to be known: a row sees those whose time plus delay is before
        its own. Spans are numbers for a numeric time, and else a timedelta or text such as "7d".
    known_at
        Instead of `delay`, the column that says when each label arrived, or null if it has not.
    half_life
        A row's weight halves each time that it grows older by this span. A list gives a column
        for each.
    """

    time: str
    _: KW_ONLY
    delay: Span | None = None
    known_at: str | None = None
    half_life: Span | Sequence[Span] | None = None
    kind: str | None = field(default=None, repr=False)
    """What the training rows' times are, which `prepare` fills in and new rows must match."""
    in_time = True

    def __post_init__(self) -> None:
        if self.delay is not None and self.known_at is not None:
            raise CatencError("Give delay= or known_at=, not both.")
        if not isinstance(self.known_at, str | None):
            raise CatencError(f"known_at is the name of a column, not {self.known_at!r}.")
        if isinstance(self.delay, timedelta):
            # In days it would follow the calendar, as a timedelta does not.
            object.__setattr__(self, "delay", f"{self.delay // timedelta(microseconds=1)}us")
        if self.delay is not None:
            require_number("delay", _length(self.delay), least=0)
        given: Any = self.half_life
        given = given.tolist() if hasattr(given, "tolist") else given
        several = isinstance(given, list | tuple)
        spans = tuple(map(_spelt, given if several else [given]))
        object.__setattr__(self, "half_life", spans if several else spans[0])
        for span in spans if given is not None else ():
            require_number("half_life", _length(span), least=1e-12)
        if not spans or len(set(spans)) < len(spans):
            raise CatencError(f"half_life must list different spans, not {given!r}.")

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.time,) if self.known_at is None else (self.time, self.known_at)

    @property
    def variants(self) -> Mapping[str, Scheme]:
        if not isinstance(self.half_life, tuple):
            return {"": self}
        return {str(span): replace(self, half_life=span) for span in self.half_life}

    @property
    def unlabelled(self) -> PointInTime:
        return replace(self, delay=None, known_at=None)

    @property
    def undecayed(self) -> PointInTime:
        return replace(self, half_life=None)

    @property
    def decays(self) -> bool:
        return self.half_life is not None

    def prepare(self, rows: Rows) -> PointInTime:
        dtype = rows.source.schema[self.time]
        temporal = dtype in (pl.Date, pl.Datetime)
        if not (temporal or dtype.is_numeric()):
            raise SchemaError(
                f"The time column {self.time!r} is {dtype}, but must be a Date, a Datetime or a "
                "number. Parse text with .str.to_datetime()."
            )
        spans = self.half_life if isinstance(self.half_life, tuple) else [self.half_life]
        for span in (self.delay, *spans):
            if span is not None and isinstance(span, str) != temporal:
                wanted = "a timedelta or text such as '7d'" if temporal else "a number"
                raise SchemaError(
                    f"The time column {self.time!r} is {dtype}, "
                    f"so a span is {wanted}, not {span!r}."
                )
        return replace(self, kind=_kind(dtype))

    def clock(self, rows: Rows, repeat: int) -> pl.Expr:
        message = f"The time column {self.time!r} has a missing value. Fill or drop those rows."
        return checked(self.moment(rows), self.moment(rows).is_null(), message)

    def moment(self, rows: Rows) -> pl.Expr:
        return self._number(rows, self.time)

    def arrival(self, rows: Rows) -> pl.Expr:
        if self.known_at is None:
            return self._number(rows, self.time, self.delay)
        schema = rows.source.schema
        if schema[self.known_at] == pl.Date and schema[self.time] == pl.Datetime:
            raise SchemaError(
                f"known_at={self.known_at!r} is a Date, so a label would count from the midnight "
                "before it arrived. Cast it to a Datetime and add a day."
            )
        # A label that is dated before its row would otherwise reach that row.
        arrival = self._number(rows, self.known_at)
        return pl.when(arrival.is_not_null()).then(pl.max_horizontal(arrival, self.moment(rows)))

    def _number(self, rows: Rows, column: str, delay: Any = None) -> pl.Expr:
        """A column's time plus `delay`: nanoseconds, unless the time is a plain number."""
        time, dtype = rows.source.column(column), rows.source.schema[column]
        if _kind(dtype) != self.kind:
            if rows.source.is_all_null(column):
                return pl.when(time.is_not_null()).then(pl.lit(0, pl.Int128))
            raise SchemaError(
                f"The column {column!r} is {dtype}, but the training rows' {self.time!r} holds "
                f"{_KINDS[str(self.kind)]}. Cast or parse it."
            )
        if dtype.is_integer():
            return time.cast(pl.Int128) + int(delay or 0)
        if dtype.is_numeric():
            time = time.cast(pl.Float64)
            time = pl.when(time.is_finite()).then(time)
            # A sum that rounds down would let a label through at a tie, as 0.7 + 0.1 < 0.8 does.
            late, rounding = float(delay or 0), _ROUNDING.get(dtype.base_type(), 2**-51)
            return time + late + (time.abs() + late) * rounding if late else time
        time = time.cast(pl.Datetime("us")) if dtype == pl.Date else time
        time = time.dt.offset_by(delay) if delay else time
        per_tick = {"ms": 10**6, "us": 10**3, "ns": 1}[getattr(dtype, "time_unit", "us")]
        return time.to_physical().cast(pl.Int128) * per_tick

    def age(self, elapsed: pl.Expr) -> pl.Expr:
        return elapsed.cast(pl.Float64) / (1.0 if self.kind == "number" else 1e9)

    def _half_lives(self, elapsed: pl.Expr) -> pl.Expr:
        return elapsed.cast(pl.Float64) / float(_length(self.half_life))

    def decay(self, elapsed: pl.Expr) -> pl.Expr:
        return pl.lit(0.5).pow(self._half_lives(elapsed))

    def ticks(self, clock: pl.Expr) -> pl.Expr:
        if not self.decays:
            return clock
        ticks = (self._half_lives(clock - clock.min()) * _TICKS_PER_HALF_LIFE).round()
        ticks = ticks.diff().fill_null(0).clip(0, _LONGEST_GAP).cast(pl.Int64).cum_sum()
        message = f"half_life={self.half_life!r} is too short: the rows span over 10⁸ of them."
        return checked(ticks, ticks < 0, message)

    def level_sees(self, statistic: pl.Expr, degree: int) -> pl.Expr:
        # A row is looked up where it adds nothing, so these subtractions round nothing away.
        if not self.decays or degree == 0:
            return statistic.cum_sum() - statistic
        half_life = f"{_TICKS_PER_HALF_LIFE // degree}i"
        return statistic.ewm_sum_by(TICKS, half_life=half_life) - statistic

    overall_sees = level_sees


def _kind(dtype: pl.DataType) -> str | None:
    if dtype.is_numeric():
        return "number"
    return str(family(dtype)) if dtype in (pl.Date, pl.Datetime) else None


def _spelt(span: Any) -> Any:
    """A timedelta as text, in its largest whole unit, so that it can name a column."""
    if not isinstance(span, timedelta):
        return span.item() if hasattr(span, "item") else span
    whole = span // timedelta(microseconds=1)
    return next(f"{whole // n}{unit}" for unit, n in _MICROSECONDS.items() if whole % n == 0)


def _length(span: Any) -> Any:
    """A span in the units of `clock`."""
    return _nanoseconds(span) if isinstance(span, str) else span


@lru_cache(64)
def _nanoseconds(span: str) -> float:
    try:
        later: datetime = pl.Series([_EPOCH]).dt.offset_by(span).item()
    except pl.exceptions.PolarsError as error:
        raise CatencError(f"{span!r} is not a span such as '90m', '7d' or '1mo'.") from error
    return (later - _EPOCH).total_seconds() * 1e9
