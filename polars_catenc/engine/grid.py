"""VIEW for sums that are at hand as arrays, with a row for each fold and a column for each level.

Every fold's view of every level is there, so nothing is grouped, joined or subtracted.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_catenc.engine.columns import SLOT, overall, seen, training
from polars_catenc.engine.kernel import Kernel
from polars_catenc.engine.learn import Formulas
from polars_catenc.engine.program import Untranslatable
from polars_catenc.engine.rows import Constants
from polars_catenc.engine.view import refuse_small_folds
from polars_catenc.matrices import Array, Floats, Integers
from polars_catenc.schemes import Partition, Scheme
from polars_catenc.sources import collect

type Sums = Mapping[str, Floats]

# So many cells of each array stay in the processor's cache.
_BLOCK = 32_768


class Kernels(NamedTuple):
    terms: Kernel
    learned: Kernel
    outputs: Kernel


@lru_cache(64)
def kernels(formulas: Formulas) -> Kernels | None:
    """Only for our own formulas of sums, which are known to treat NaN and null alike."""
    ours = all(type(x.formula).__module__.startswith("polars_catenc.") for x in formulas.parts)
    if formulas.solutions or formulas.aggregates or not ours:
        return None
    terms = {name: term for name, (term, _) in formulas.summaries(seen).items()}
    try:
        return Kernels(*map(Kernel, (terms, formulas.learned, formulas.outputs)))
    except Untranslatable:
        return None


def grid_values(
    sums: Sums,
    totals: Sums,
    widths: Sequence[int],
    scheme: Scheme,
    formulas: Formulas,
    constants: Constants,
) -> dict[str, Array]:
    """The outputs, for formulas that have `kernels`.

    The keys stand side by side, with `widths` levels each and at least one. `sums` are those
    `by_level`, and `totals` has all the sums with a column for each key.
    """
    steps, shape = kernels(formulas), next(iter(totals.values())).shape
    assert steps is not None
    sees = _other_folds if isinstance(scheme, Partition) else _all_rows
    views = {overall(name): sees(x) for name, x in totals.items()}
    views |= {name: np.full(shape, constants[name] or 0.0) for name in formulas.origins}
    for rows in (outcome.name("rows") for outcome in formulas.outcomes):
        views[training(rows)] = totals[rows].sum(axis=0) + np.zeros(shape)
        if isinstance(scheme, Partition) and scheme.too_small(pl.first()) is not None:
            folds = pl.LazyFrame({rows: totals[rows][:, 0], SLOT: 0})
            collect([refuse_small_folds(folds, scheme, pl.col(rows))], 0)
    blocks = list(_blocks(widths, max(_BLOCK // shape[0], 1)))

    def run(kernel: Kernel, block: _Block) -> Iterable[tuple[str, Array]]:
        own = {
            seen(n): sees(x[:, block.levels]) for n, x in sums.items() if seen(n) in kernel.inputs
        }
        return kernel(
            own | {n: block.spread(views[n]) for n in kernel.inputs if n in views}
        ).items()

    for block in blocks:
        for name, terms in run(steps.terms, block):
            found = views.setdefault(name, np.zeros(shape))
            found[:, block.keys] += np.add.reduceat(terms, block.starts, axis=1)
    views |= {name: x + np.zeros(shape, bool) for name, x in steps.learned(views).items()}
    outputs: dict[str, Array] = {}
    for block in blocks:
        for name, values in run(steps.outputs, block):
            if name not in outputs:
                outputs[name] = np.empty((shape[0], sum(widths)), np.result_type(values))
            outputs[name][:, block.levels] = values
    return outputs


def table_values(
    tables: Sequence[pl.DataFrame], formulas: Formulas, constants: Constants
) -> pl.DataFrame:
    """Over all rows, the outputs for each table's levels and then for a level without rows."""
    widths, sums, totals = [table.height + 1 for table in tables], {}, {}
    for name in formulas.sums:
        parts = [table.get_column(name).to_numpy() for table in tables]
        totals[name] = np.array([[part.sum() for part in parts]])
        if name in formulas.by_level:
            sums[name] = np.concatenate([x for part in parts for x in (part, [0.0])])[None]
    found = grid_values(sums, totals, widths, Scheme(), formulas, constants)
    return pl.DataFrame([as_column(name, values) for name, values in found.items()])


def as_column(name: str, values: Array, places: Integers | None = None) -> pl.Series:
    """An output at these places of its grid, or at all of them."""
    has_nulls = values.dtype.kind == "f" and bool(np.isnan(values.min(initial=0.0)))
    found = values.ravel() if places is None else values.take(places)
    return pl.Series(name, found, nan_to_null=has_nulls)


class _Block(NamedTuple):
    """Some levels of one key, or all those of several."""

    levels: slice
    keys: slice
    widths: Sequence[int]

    @property
    def starts(self) -> list[int]:
        return [0, *accumulate(self.widths[:-1])]

    def spread(self, by_key: Array) -> Array:
        own = by_key[:, self.keys]
        return own if len(self.widths) == 1 else own.repeat(self.widths, axis=1)


def _blocks(widths: Sequence[int], most: int) -> Iterator[_Block]:
    if sum(widths) <= most:
        yield _Block(slice(None), slice(None), widths)
        return
    for key, (start, end) in enumerate(pairwise([0, *accumulate(widths)])):
        for first in range(start, end, most):
            last = min(first + most, end)
            yield _Block(slice(first, last), slice(key, key + 1), [last - first])


def _other_folds(sums: Floats) -> Floats:
    """Those before plus those after, since taking a huge label off would round the others away."""
    found = np.zeros(sums.shape)
    for fold in range(1, len(sums)):
        np.add(found[fold - 1], sums[fold - 1], out=found[fold])
    after = np.zeros(sums.shape[1])
    for fold in range(len(sums) - 1, 0, -1):
        after += sums[fold]
        found[fold - 1] += after
    return found


def _all_rows(sums: Floats) -> Floats:
    return sums
