"""Runs an iterative formula on the table of levels that each fold sees."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
import polars as pl

from polars_catenc.encoders.base import LevelArrays, Linear
from polars_catenc.engine.columns import FOLD, LEVEL, SHOWN, SLOT, seen, total
from polars_catenc.engine.learn import Part
from polars_catenc.matrices import Array, Floats, Integers


def solve(cells: pl.DataFrame, wanted: Mapping[str, tuple[Part, int]]) -> pl.DataFrame:
    solutions = {name: np.zeros(cells.height) for name in wanted}
    terms = {x.formula.terms for x, _ in wanted.values() if isinstance(x.formula, Linear)}
    for table in cells.with_row_index("index").partition_by(SLOT):
        _, first, levels = np.unique(table[LEVEL].to_numpy(), True, True)
        folds, places = table[FOLD].to_numpy(), table["index"].to_numpy()
        names = table[SHOWN][first].struct.unnest() if SHOWN in table else None
        codes = {x: term_codes(names, x) for x in terms if names is not None}
        for own in (folds == fold for fold in np.unique(folds)):
            for name, (part, index) in wanted.items():
                sums = {s: table[total(s)].to_numpy()[first] for s in part.outcome.statistics}
                for statistic, values in sums.items():
                    values[levels[own]] = table[seen(statistic)].to_numpy()[own]
                origin = table[part.outcome.name("origin")][0] if part.outcome.shifted else 0.0
                least = part.formula.least_rows(table[part.outcome.name("rows")].sum())
                if isinstance(part.formula, Linear):
                    rows = codes[part.formula.terms]
                    solved = effects(part, index, sums, origin, rows)[rows[levels[own]]].sum(axis=1)
                else:
                    solved = _solve(part, index, sums, origin, least, names)[levels[own]]
                solutions[name][places[own]] = solved
    return cells.with_columns(pl.Series(name, values) for name, values in solutions.items())


def _solve(
    part: Part,
    index: int,
    sums: Mapping[str, Floats],
    origin: float,
    least: float,
    names: pl.DataFrame | None,
) -> Floats:
    """A value for every level, of which only those with rows are used."""
    rows, present = sums[part.outcome.name("rows")], _present(part, sums)
    values = np.zeros(len(rows))
    if present.any():
        rare = rows[present] < least
        group = np.where(rare, (~rare).sum(), np.cumsum(~rare) - 1)
        pooled = {n: np.bincount(group, x[present]).astype(np.float64) for n, x in sums.items()}
        levels = _arrays(part, index, pooled, origin)
        levels = levels._replace(names=None if names is None else names.filter(present))
        values[present] = part.formula.solve(levels)[group]
    return values


def term_codes(names: pl.DataFrame, terms: Sequence[Sequence[str]]) -> Integers:
    """A column for each term, with codes that follow the levels' order and no two terms share."""
    ranks = {
        c.name: c.alias("").rank("dense").fill_null(0).cast(pl.Int64).to_numpy() for c in names
    }

    def combined(first: Integers, second: Integers) -> Integers:
        return np.unique(first * (len(second) + 1) + second, return_inverse=True)[1]

    codes = np.column_stack([reduce(combined, map(ranks.__getitem__, term)) for term in terms])
    sizes = codes.max(axis=0, initial=0) + 1
    return np.asarray(codes + (sizes.cumsum() - sizes))


def effects(
    part: Part, index: int, sums: Mapping[str, Floats], origin: float, codes: Integers
) -> Floats:
    """A `Linear` formula's effect for each code, which is 0 for one without rows."""
    assert isinstance(part.formula, Linear)
    found, rows = np.zeros(codes.max(initial=0) + 1), np.flatnonzero(_present(part, sums))
    if len(rows):
        # The same rows must give the same bits, in whatever order and company they come.
        rows = rows[np.lexsort(codes[rows].T)]
        own, used = codes[rows], np.zeros(len(found), bool)
        used[own] = True
        levels = _arrays(part, index, {name: x[rows] for name, x in sums.items()}, origin)
        found[used] = part.formula.effects(levels, (used.cumsum() - 1)[own], int(used.sum()))
    return found


def _present(part: Part, sums: Mapping[str, Floats]) -> Array:
    return (sums[part.outcome.name("rows")] > 0) & (sums[part.outcome.name("weight")] > 0)


def _arrays(part: Part, index: int, sums: Mapping[str, Floats], origin: float) -> LevelArrays:
    outcome = part.outcome
    rows, weight = sums[outcome.name("rows")], sums[outcome.name("weight")]
    centred = sums[outcome.sum_name(outcome.responses[index])]
    squares = sums[outcome.name("squares")] if outcome.shifted else centred
    nonbinary = sums.get(outcome.name("nonbinary"))
    scale = rows.sum() / weight.sum()
    return LevelArrays(
        rows=rows,
        weight=weight * scale,
        mean=centred / weight + origin,
        residual=np.maximum(squares - centred**2 / weight, 0) * scale,
        binary=nonbinary is None or not nonbinary.any(),
    )
