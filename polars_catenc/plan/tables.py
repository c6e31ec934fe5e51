"""Tables with a row for each level, which is what new rows look up."""

from collections.abc import Sequence

import polars as pl

from polars_catenc.encoders import Quantile
from polars_catenc.encoders.base import Encoder
from polars_catenc.hashing import u64
from polars_catenc.plan.cells import CELL, FOLD, SLOT, evaluate
from polars_catenc.plan.evaluator import Evaluator, Evaluators
from polars_catenc.plan.keys import Key, fingerprint
from polars_catenc.plan.outcomes import add
from polars_catenc.plan.quantiles import quantiles_of
from polars_catenc.plan.request import Request
from polars_catenc.plan.source import Source
from polars_catenc.schemes import InSample


def measures(request: Request, encoder: Encoder) -> dict[str, pl.Expr]:
    """The aggregations that give an encoder's statistics."""
    outcomes = request.outcomes(encoder)
    sums = {name: add(name) for outcome in outcomes for name in outcome.statistics}
    return sums | quantiles_of(outcomes) if isinstance(encoder, Quantile) else sums


def by_level(
    rows: pl.LazyFrame, source: Source, key: Key, aggregations: dict[str, pl.Expr], *by: str
) -> pl.LazyFrame:
    return rows.with_columns(**key.levels(source)).group_by(*key.fields, *by).agg(**aggregations)


def table_constants(evaluator: Evaluator) -> list[str]:
    return [*evaluator.origins, *[f"overall {name}" for name in _quantiles(evaluator)]]


def _quantiles(evaluator: Evaluator) -> list[str]:
    outcomes = evaluator.outcomes if isinstance(evaluator.formula, Quantile) else ()
    return [name for outcome in outcomes for name in outcome.quantiles]


def with_unseen_row(table: pl.LazyFrame, evaluator: Evaluator) -> pl.LazyFrame:
    """The table, then a row with no statistics, whose values are those of an unseen level."""
    empty = pl.LazyFrame({name: [0.0] for name in evaluator.statistics})
    return pl.concat([table, empty], how="diagonal")


def level_values(levels: pl.LazyFrame, evaluator: Evaluator) -> pl.LazyFrame:
    """The outputs, row for row, for levels that have their statistics, `SLOT` and constants."""
    quantiles = _quantiles(evaluator)
    cells = levels.with_row_index(CELL).with_columns(
        pl.col(CELL).cast(pl.UInt64),
        u64(0).alias(FOLD),
        *[pl.col(name).alias(f"seen {name}") for name in quantiles],
    )
    constants = [f"overall {name}" for name in quantiles]
    return evaluate(cells, InSample(), Evaluators([evaluator]), constants).select(
        *evaluator.outputs
    )


def with_slot(levels: pl.LazyFrame, slot: int = 0) -> pl.LazyFrame:
    return levels.with_columns(pl.lit(slot, pl.UInt32).alias(SLOT))


def cell_of(key: Key, slot: int) -> pl.Expr:
    fields: Sequence[pl.Expr] = [pl.col(field) for field in key.fields]
    return fingerprint(fields, slot).alias(CELL)
