"""The shape of plan for schemes that order the rows: sort once, then running sums."""

from collections.abc import Sequence

import polars as pl

from polars_catenc.errors import require_columns
from polars_catenc.plan.evaluator import Evaluators, seen
from polars_catenc.plan.keys import Key, family, mismatch
from polars_catenc.plan.lookup import on_rows
from polars_catenc.plan.source import ROW, Source
from polars_catenc.plan.training import Training
from polars_catenc.schemes import Ordered, PointInTime, Timeline
from polars_catenc.schemes.point_in_time import TICKS

_CLOCK = "clock"


def along_timeline(
    training: Training,
    source: Source,
    rows: pl.LazyFrame,
    keys: Sequence[Key],
    formulas: Evaluators,
    scheme: Timeline,
    repeat: int,
) -> pl.LazyFrame:
    """The values for `rows` of `source`, row for row. Only under `PointInTime` may they be new."""
    statistics = formulas.statistics
    if isinstance(scheme, PointInTime):
        line = _in_time(training, source, rows, keys, formulas, scheme)
    else:
        line = training.rows().select(ROW, *statistics, *formulas.origins, **_levels(keys, source))
        if isinstance(scheme, Ordered):
            line = line.sort(scheme.rank(pl.col(ROW), training.request.seed, repeat))
    counts = {outcome.name("rows") for outcome in formulas.outcomes}
    degrees = {name: int(name not in counts) for name in statistics}
    line = line.with_columns(
        scheme.overall_sees(pl.col(s), degree).alias(f"overall {s}")
        for s, degree in degrees.items()
    ).cache()

    before = formulas.summaries(seen)
    after = formulas.summaries(lambda name: seen(name) + pl.col(name))
    values = [line.select(ROW)]
    for place, key in enumerate(keys):
        values.append(
            line.with_columns(
                scheme.level_sees(pl.col(s), degree).over(f"level {place}").alias(f"seen {s}")
                for s, degree in degrees.items()
            )
            # A sum over the levels moves by what each row changes in its own level.
            .with_columns(**{name: after[name].term - before[name].term for name in before})
            .with_columns(scheme.overall_sees(pl.col(name), before[name].degree) for name in before)
            .with_columns(**formulas.learned)
            .select(v.alias(on_rows(name, key, repeat)) for name, v in formulas.outputs.items())
        )
    return pl.concat(values, how="horizontal").drop_nulls(ROW).sort(ROW).drop(ROW)


def _levels(keys: Sequence[Key], source: Source) -> dict[str, pl.Expr]:
    return {f"level {place}": key.probe(source, 0) for place, key in enumerate(keys)}


def _in_time(
    training: Training,
    source: Source,
    rows: pl.LazyFrame,
    keys: Sequence[Key],
    formulas: Evaluators,
    scheme: PointInTime,
) -> pl.LazyFrame:
    """Each row asks at its own time and adds nothing; a label comes after equal times ask."""
    past = training.source
    require_columns([scheme.time], source.schema, "time column")
    trained, given = past.schema[scheme.time], source.schema[scheme.time]
    if family(trained) != family(given):
        raise mismatch(scheme.time, trained, given)
    happened = scheme.clock(past.column(scheme.time), trained)
    known = scheme.clock(past.column(scheme.time), trained, delayed=True)
    labelled = training.rows(folds=source is past)
    if scheme.half_life is not None:
        labelled = training.with_inputs(labelled, scheme.decay(known - happened))
    labels = labelled.select(known.alias(_CLOCK), *formulas.statistics, **_levels(keys, past))
    asking = rows.select(
        scheme.clock(source.column(scheme.time), given).alias(_CLOCK),
        ROW,
        *[pl.lit(0.0).alias(name) for name in formulas.statistics],
        **_levels(keys, source),
    )
    line = pl.concat([asking, labels], how="diagonal_relaxed").sort(_CLOCK, maintain_order=True)
    if scheme.half_life is not None:
        line = line.with_columns(scheme.ticks(pl.col(_CLOCK)).alias(TICKS))
    return training.with_constants(line, formulas.origins)
