"""Files often come sorted by label or by key, and folds that follow the row number then leak."""

from collections.abc import Collection, Iterator

import polars as pl

from polars_catenc.exploring.runs import Outputs, Runner

_MOST_KEYS = 4


def reordered(
    run: Runner, labels: pl.Series, names: Collection[str]
) -> Iterator[tuple[str, Outputs]]:
    """The outputs `names` when the function is given sorted rows, put back in the rows' order."""
    keys = {name: pl.Series(values) for name, values in run.numbers(run.rows).items()}
    repeating = [name for name, key in keys.items() if 1 < key.n_unique() < 0.9 * len(key)]
    repeating.sort(key=lambda key: not any(key in name for name in names))
    orders = [{"the label": labels}]
    for name in repeating[:_MOST_KEYS]:
        key = {repr(name): keys[name]}
        orders += [key, orders[0] | key, key | orders[0]]
    for order in orders:
        columns = pl.DataFrame({str(i): column for i, column in enumerate(order.values())})
        places = columns.select(pl.arg_sort_by(columns.columns, maintain_order=True)).to_series()
        try:
            outputs = run(labels, places)
        except pl.exceptions.InvalidOperationError:  # It insists on its own order, as of time.
            continue
        back = places.arg_sort().to_numpy()
        yield " and ".join(order), {n: v[back] for n, v in outputs.items() if n in names}
