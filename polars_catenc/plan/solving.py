"""Runs an iterative formula on each fold's table of levels, when the plan is collected."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_catenc.encoders.base import Formula, LevelArrays
from polars_catenc.plan.evaluator import Evaluators
from polars_catenc.plan.outcomes import Outcome
from polars_catenc.plan.refits import few_folds
from polars_catenc.schemes import InSample, Partition

Floats = NDArray[np.float64]


def with_solutions(
    cells: pl.LazyFrame, scheme: Partition, formulas: Evaluators, level: str, fold: str, slot: str
) -> pl.LazyFrame:
    jobs = {
        member.solution_name(outcome, index): (formula, outcome, index)
        for member in formulas.members
        for outcome, formula in member.settled
        for index in range(len(outcome.responses))
        if formula.iterative
    }

    def solve_all(table: pl.DataFrame) -> pl.DataFrame:
        solutions = {name: np.zeros(table.height) for name in jobs}
        for part in table.with_row_index("place").partition_by(slot):
            _, codes = np.unique(part[level].to_numpy(), return_inverse=True)
            folds, places = part[fold].to_numpy(), part["place"].to_numpy()
            own = {name: part[name].to_numpy() for name in formulas.statistics}
            origins = {name: part[name][0] for name in formulas.origins}
            for chosen in (folds == one for one in np.unique(folds)):
                visible = chosen if scheme == InSample() else ~chosen
                sums: Any = {n: np.bincount(codes, np.where(visible, x, 0)) for n, x in own.items()}
                for name, job in jobs.items():
                    solutions[name][places[chosen]] = _solve(*job, sums, origins)[codes[chosen]]
        return table.with_columns(pl.Series(name, values) for name, values in solutions.items())

    cells = cells.with_columns(few_folds(pl.col(fold), next(iter(jobs.values()))[0]).alias(fold))
    return cells.map_batches(
        solve_all,
        schema={**cells.collect_schema(), **dict.fromkeys(jobs, pl.Float64)},
        predicate_pushdown=False,
        projection_pushdown=False,
        slice_pushdown=False,
    )


def _solve(
    formula: Formula,
    outcome: Outcome,
    index: int,
    sums: dict[str, Floats],
    origins: dict[str, float],
) -> Floats:
    """A value for every level, of which only those with rows are used."""
    rows = sums[outcome.name("rows")]
    present = (rows > 0) & (sums[outcome.name("weight")] > 0)
    values = np.zeros(len(rows))
    if not present.any():
        return values
    rare = rows[present] < (formula.min_count or 0)
    group = np.where(rare, (~rare).sum(), np.cumsum(~rare) - 1)

    def pooled(name: str) -> Floats:
        return np.bincount(group, sums[name][present]).astype(np.float64)

    rows, weight = pooled(outcome.name("rows")), pooled(outcome.name("weight"))
    centred = pooled(outcome.sum_name(outcome.responses[index]))
    squares = pooled(outcome.name("squares")) if outcome.shifted else centred
    nonbinary = sums.get(outcome.name("nonbinary"))
    scale = rows.sum() / weight.sum()
    levels = LevelArrays(
        rows=rows,
        weight=weight * scale,
        mean=centred / weight + origins.get(outcome.name("origin"), 0.0),
        residual=np.maximum(squares - centred**2 / weight, 0) * scale,
        binary=nonbinary is None or not nonbinary.any(),
    )
    values[present] = formula.solve(levels)[group]
    return values
