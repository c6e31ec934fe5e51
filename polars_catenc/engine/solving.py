"""Runs an iterative formula on the table of levels that each fold sees."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from polars_catenc.encoders.base import LevelArrays
from polars_catenc.engine.columns import FOLD, LEVEL, SHOWN, SLOT, seen, total
from polars_catenc.engine.learn import Part
from polars_catenc.matrices import Floats


def solve(cells: pl.DataFrame, wanted: Mapping[str, tuple[Part, int]]) -> pl.DataFrame:
    solutions = {name: np.zeros(cells.height) for name in wanted}
    for table in cells.with_row_index("index").partition_by(SLOT):
        _, first, levels = np.unique(table[LEVEL].to_numpy(), True, True)
        folds, places = table[FOLD].to_numpy(), table["index"].to_numpy()
        names = table[SHOWN][first].struct.unnest() if SHOWN in table else None
        for own in (folds == fold for fold in np.unique(folds)):
            for name, (part, index) in wanted.items():
                sums = {s: table[total(s)].to_numpy()[first] for s in part.outcome.statistics}
                for statistic, values in sums.items():
                    values[levels[own]] = table[seen(statistic)].to_numpy()[own]
                origin = table[part.outcome.name("origin")][0] if part.outcome.shifted else 0.0
                least = part.formula.least_rows(table[part.outcome.name("rows")].sum())
                solved = _solve(part, index, sums, origin, least, names)
                solutions[name][places[own]] = solved[levels[own]]
    return cells.with_columns(pl.Series(name, values) for name, values in solutions.items())


def _solve(
    part: Part,
    index: int,
    sums: dict[str, Floats],
    origin: float,
    least: float,
    names: pl.DataFrame | None,
) -> Floats:
    """A value for every level, of which only those with rows are used."""
    _, formula, outcome = part
    rows = sums[outcome.name("rows")]
    present = (rows > 0) & (sums[outcome.name("weight")] > 0)
    values = np.zeros(len(rows))
    if not present.any():
        return values
    rare = rows[present] < least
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
        mean=centred / weight + origin,
        residual=np.maximum(squares - centred**2 / weight, 0) * scale,
        binary=nonbinary is None or not nonbinary.any(),
        names=None if names is None else names.filter(present),
    )
    values[present] = formula.solve(levels)[group]
    return values
