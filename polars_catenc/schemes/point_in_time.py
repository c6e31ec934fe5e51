"""The scheme for data with a time: a row sees only what was known before it."""

from dataclasses import KW_ONLY, dataclass
from datetime import datetime, timedelta

import polars as pl

from polars_catenc.errors import CatencError, SchemaError, checked, require_number
from polars_catenc.schemes.base import TICKS, Rows, Timeline

Span = float | str | timedelta

_TICKS_PER_HALF_LIFE = 2**34
_ROUNDING = 2**-51
_EPOCH = datetime(2001, 1, 1)


@dataclass(frozen=True)
class PointInTime(Timeline):
    """Encode each row from strictly earlier rows, so that equal times do not see each other.

    With `fit_on=`, each new row gets the statistics as of its own time.

    Parameters
    ----------
    time
        A Date, Datetime or numeric column without nulls.
    delay
        How long a label takes to be known: a row sees those whose time plus delay is before
        its own. Spans are numbers for a numeric time, and else a timedelta or text such as "7d".
    half_life
        A row's weight halves each time that it grows older by this span.
    """

    time: str
    _: KW_ONLY
    delay: Span | None = None
    half_life: Span | None = None
    in_time = True

    def __post_init__(self) -> None:
        if self.delay is not None:
            require_number("delay", _length(self.delay), least=0)
        if self.half_life is not None:
            require_number("half_life", _length(self.half_life), least=1e-12)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.time,)

    def clock(self, rows: Rows, repeat: int) -> pl.Expr:
        return self._later(rows, None)

    def known_at(self, rows: Rows) -> pl.Expr:
        return self._later(rows, self.delay)

    def _later(self, rows: Rows, delay: Span | None) -> pl.Expr:
        """A row's time plus `delay`, as a number."""
        time, dtype = rows.source.column(self.time), rows.source.schema[self.time]
        temporal = dtype in (pl.Date, pl.Datetime)
        if not (temporal or dtype.is_numeric()):
            raise SchemaError(
                f"The time column {self.time!r} is {dtype}, but must be a Date, a Datetime or a "
                "number. Parse text with .str.to_datetime()."
            )
        for span in (self.delay, self.half_life):
            if span is not None and isinstance(span, str | timedelta) != temporal:
                wanted = "a timedelta or text such as '7d'" if temporal else "a number"
                raise SchemaError(
                    f"The time column {self.time!r} is {dtype}, "
                    f"so a span is {wanted}, not {span!r}."
                )
        absent = time.is_null() | ~time.is_finite() if dtype.is_float() else time.is_null()
        message = f"The time column {self.time!r} has a missing value. Fill or drop those rows."
        time = checked(time, absent, message)
        if dtype.is_integer():
            return time.cast(pl.Int128) + int(_length(delay or 0))
        if not temporal:
            time = time.cast(pl.Float64)
            # A sum that rounds down would let a label through at a tie, as 0.7 + 0.1 < 0.8 does.
            return time + delay + (time.abs() + delay) * _ROUNDING if delay else time
        time = time.cast(pl.Datetime("us")) if dtype == pl.Date else time
        if delay:
            # Adding a timedelta would change the column's unit.
            whole = delay // timedelta(microseconds=1) if isinstance(delay, timedelta) else None
            time = time.dt.offset_by(str(delay) if whole is None else f"{whole}us")
        per_tick = {"ms": 10**6, "us": 10**3, "ns": 1}[getattr(dtype, "time_unit", "us")]
        return time.to_physical().cast(pl.Int128) * per_tick

    def half_lives(self, elapsed: pl.Expr) -> pl.Expr:
        assert self.half_life is not None
        return elapsed.cast(pl.Float64) / _length(self.half_life)

    def decay(self, age: pl.Expr) -> pl.Expr | None:
        return None if self.half_life is None else pl.lit(0.5).pow(self.half_lives(age))

    def ticks(self, clock: pl.Expr) -> pl.Expr:
        if self.half_life is None:
            return clock
        return (self.half_lives(clock - clock.min()) * _TICKS_PER_HALF_LIFE).round().cast(pl.Int64)

    def level_sees(self, statistic: pl.Expr, degree: int) -> pl.Expr:
        # A row is looked up where it adds nothing, so these subtractions round nothing away.
        if self.half_life is None or degree == 0:
            return statistic.cum_sum() - statistic
        half_life = f"{_TICKS_PER_HALF_LIFE // degree}i"
        return statistic.ewm_sum_by(TICKS, half_life=half_life) - statistic

    overall_sees = level_sees


def _length(span: Span) -> float:
    """A span in the units of `clock`: nanoseconds, unless the time is a plain number."""
    if isinstance(span, str):
        try:
            span = pl.Series([_EPOCH]).dt.offset_by(span).item() - _EPOCH
        except pl.exceptions.PolarsError as error:
            raise CatencError(f"{span!r} is not a span such as '90m', '7d' or '1mo'.") from error
    return span.total_seconds() * 1e9 if isinstance(span, timedelta) else span
