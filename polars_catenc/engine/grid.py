"""VIEW for sums that are at hand as arrays, with a row for each fold and a column for each level.

Every fold's view of every level is there, so nothing is grouped, joined or subtracted.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl

from polars_catenc.engine.columns import SLOT, overall, seen, training
from polars_catenc.engine.learn import Formulas
from polars_catenc.engine.rows import Constants
from polars_catenc.engine.view import refuse_small_folds
from polars_catenc.matrices import Floats, Integers
from polars_catenc.schemes import Partition, Scheme
from polars_catenc.sources import collect, evaluate

type Sums = Mapping[str, Floats]


def grid_values(
    sums: Sums,
    totals: Sums,
    widths: Integers,
    scheme: Scheme,
    formulas: Formulas,
    constants: Constants,
) -> pl.DataFrame:
    """The outputs, fold after fold.

    The keys stand side by side, with `widths` levels each and at least one. `sums` are those
    `by_level`, and `totals` has all the sums with a column for each key.
    """
    sees = _other_folds if isinstance(scheme, Partition) else _all_rows
    shape = next(iter(totals.values())).shape
    views = {overall(name): sees(x) for name, x in totals.items()}
    views |= {name: np.full(shape, constants[name] or 0.0) for name in formulas.origins}
    for rows in (outcome.name("rows") for outcome in formulas.outcomes):
        views |= {rows: totals[rows], training(rows): np.tile(totals[rows].sum(axis=0), shape[0])}
    folds, cells = _frame(views), _frame({seen(name): sees(x) for name, x in sums.items()})
    owners = np.arange(folds.height, dtype=np.uint32).repeat(np.tile(widths, shape[0]))

    def on_cells(values: Mapping[str, pl.Expr]) -> pl.DataFrame:
        read = {name for value in values.values() for name in value.meta.root_names()}
        shared = [name for name in folds.columns if name in read]
        return evaluate(cells.hstack(folds[shared][pl.Series(owners)]) if shared else cells, values)

    if terms := formulas.terms:
        starts = owners.searchsorted(np.arange(folds.height, dtype=np.uint32))
        found = on_cells(terms).to_dict()
        folds.hstack(
            _frame({n: np.add.reduceat(x.to_numpy(), starts) for n, x in found.items()}),
            in_place=True,
        )
    if isinstance(scheme, Partition) and scheme.too_small(pl.first()) is not None:
        sizes = folds.lazy().with_columns((pl.row_index() % shape[1]).alias(SLOT))
        for outcome in formulas.outcomes:
            collect([refuse_small_folds(sizes, scheme, pl.col(outcome.name("rows")))], 0)
    folds.hstack(evaluate(folds, formulas.learned), in_place=True)
    return on_cells(formulas.outputs)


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


def _frame(arrays: Sums) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(name, x.ravel()) for name, x in arrays.items()])
