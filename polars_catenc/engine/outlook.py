"""VIEW for new rows that come after a history, each as of its own time.

Between two arrivals of labels the sums only decay. So a row looks up the step that it is in, which
needs no sort and streams.
"""

from dataclasses import dataclass

import polars as pl

from polars_catenc.encoders.base import Named
from polars_catenc.engine.columns import ARRIVAL, CELL, overall, seen, total
from polars_catenc.engine.history import History, exact
from polars_catenc.engine.learn import Formulas, formulas_of
from polars_catenc.engine.request import Place
from polars_catenc.engine.rows import Constants, later
from polars_catenc.keys import Key
from polars_catenc.schemes import Timeline
from polars_catenc.statistics.base import AGE

STEP = "step"
"""How many of the `arrivals` are before a row."""
ELAPSED = "elapsed"
"""The time from the last training row to a row, in the clock's units."""
_PLACE = "place"


@dataclass(frozen=True)
class Outlook:
    """For one encoder and key. The sums stand as at the last training row."""

    key: Key
    latest: float | None
    arrivals: pl.Series
    """The distinct times at which pending labels arrive, in order."""
    overall: pl.DataFrame
    """For each step, the overall sums and those over the levels."""
    levels: pl.DataFrame
    """A level's `seen` sums from each `STEP` that changes them, sorted by `CELL` and step."""
    sums: list[str]
    """The names of those sums."""
    program: list[Named]
    """Columns to add in turn to those sums and `ELAPSED`. The last are the outputs."""

    @classmethod
    def of(cls, history: History, constants: Constants, place: Place) -> Outlook:
        (number, key), table = place, history.tables[place]
        formulas = formulas_of(history.request, [number])
        scheme = history.request.schemes[number]
        assert isinstance(scheme, Timeline)
        before, after = formulas.summaries(seen), formulas.summaries(total)
        running = {
            n: pl.col(n).cum_min().forward_fill() if n == AGE else pl.col(n).cum_sum()
            for n in formulas.sums
        }
        steps = (
            table.lazy()
            .with_columns(
                key.cell().alias(CELL), pl.col(ARRIVAL).rank("dense").fill_null(0).alias(STEP)
            )
            .sort(CELL, STEP)
            .with_columns(x.over(CELL).alias(total(n)) for n, x in running.items())
            .with_columns(
                pl.col(total(n)).shift(fill_value=0.0).over(CELL).alias(seen(n)) for n in running
            )
            .with_columns(**{name: after[name].term - before[name].term for name in before})
            .collect()
        )
        changes = steps.select(STEP, *before, **{overall(n): n for n in running})
        changes = pl.concat([changes.clear(1).fill_null(0), changes]).sort(
            STEP, maintain_order=True
        )
        sums = changes.with_columns(pl.exclude(STEP).cum_sum())
        return cls(
            key,
            history.latest,
            table[ARRIVAL].drop_nulls().unique().sort(),
            sums.filter(pl.col(STEP).is_last_distinct()).drop(STEP),
            steps.select(*key.fields, CELL, STEP, **{seen(n): total(n) for n in formulas.by_level}),
            [*map(seen, formulas.by_level)],
            _program(scheme, formulas, constants),
        )

    def values(self, rows: pl.LazyFrame, level: pl.Expr, moment: pl.Expr) -> pl.LazyFrame:
        """`rows` with the outputs. A row with no time, or an earlier one, gets the last step."""
        arrivals, elapsed = self.arrivals, moment - exact(self.latest)
        if rows.select(elapsed).collect_schema().dtypes()[0].is_float():
            arrivals, moment = arrivals.cast(pl.Float64), moment.cast(pl.Float64)
        step = moment.bin_intervals(arrivals, labels=False, right_closed=True)
        rows = rows.with_columns(
            level.alias(CELL),
            pl.when(elapsed >= 0).then(step).otherwise(len(arrivals)).alias(STEP),
            elapsed.cast(pl.Float64).clip(0.0).fill_null(0.0).alias(ELAPSED),
        )
        # One search finds both the level and its last step. The first row stands for no match.
        address = pl.col(CELL).cast(pl.Int128) * 2**32 + pl.col(STEP)
        table = pl.concat([self.levels.clear(1), self.levels]).select(CELL, *self.sums).fill_null(0)
        place = address.bin_intervals(self.levels.select(address).to_series(), labels=False)
        matches = pl.lit(table[CELL]).gather(pl.col(_PLACE)) == pl.col(CELL)
        rows = (
            rows.with_columns(place.fill_null(0).alias(_PLACE))
            .with_columns(pl.when(matches).then(_PLACE).otherwise(0).alias(_PLACE))
            .with_columns(
                *[pl.lit(table[name]).gather(pl.col(_PLACE)) for name in self.sums],
                *[pl.lit(column).gather(pl.col(STEP)) for column in self.overall],
            )
        )
        for columns in self.program:
            rows = rows.with_columns(**columns)
        return rows


def _program(scheme: Timeline, formulas: Formulas, constants: Constants) -> list[Named]:
    elapsed = pl.col(ELAPSED)
    moved = {name: pl.lit(constants[name], pl.Float64) for name in formulas.origins}
    for name, degree in formulas.degrees.items():
        for side in (seen, overall) if name in formulas.by_level else (overall,):
            moved[side(name)] = later(scheme, name, degree, pl.col(side(name)), elapsed)
    for name, (_, degree) in formulas.summaries(seen).items():
        moved[name] = later(scheme, name, degree, pl.col(name), elapsed)
    return [moved, formulas.learned, formulas.outputs]
