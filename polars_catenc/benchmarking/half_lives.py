"""Half-lives that suit the span of the data: 3 hours, a day and 30 days for a year."""

import polars as pl

_SHARES_OF_SPAN = (1 / 2500, 1 / 250, 1 / 12)
_MICROSECONDS = {"d": 86_400e6, "h": 3_600e6, "m": 60e6, "s": 1e6, "ms": 1e3, "us": 1}


def suited_half_lives(times: pl.Series) -> list[float | str]:
    """In round figures, and none shorter than the usual step from one time to the next."""
    temporal = times.dtype in (pl.Date, pl.Datetime)
    numbers = (times.dt.epoch("us") if temporal else times.to_physical()).cast(pl.Float64)
    time = pl.col("time")
    # Quartiles, so that a stray date in 1970 does not stretch the span.
    span = 2 * (time.quantile(0.75) - time.quantile(0.25))
    step = time.unique().sort().diff().median().fill_null(1.0)
    lengths = numbers.to_frame("time").select(
        pl.max_horizontal(share * span, step).alias(str(share)) for share in _SHARES_OF_SPAN
    )
    rounded = (_as_text(n) if temporal else float(f"{n:.1g}") for n in lengths.row(0))
    return list(dict.fromkeys(rounded))


def _as_text(length: float) -> str:
    unit, size = next((unit, size) for unit, size in _MICROSECONDS.items() if length >= size)
    return f"{int(length // size)}{unit}"
