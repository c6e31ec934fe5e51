"""Files often come sorted by label or by key, and folds that follow the row number then leak."""

from collections.abc import Iterator

import polars as pl

from polars_catenc.exploring.runs import Outputs, Runner
from polars_catenc.matrices import Floats

_MOST_KEYS = 4


def reordered(
    run: Runner, labels: pl.Series, outputs: Outputs, by_label: bool
) -> Iterator[tuple[str, Outputs]]:
    """The same outputs when the function is given sorted rows, put back in the rows' order.

    If the rows came sorted `by_label`, a fold column may follow that order. So the other columns
    are also left where they are.
    """
    keys = {name: pl.Series(values) for name, values in run.numbers(run.rows).items()}
    repeating = [name for name, key in keys.items() if repeats(key)]
    repeating.sort(key=lambda name: -max(_explained(keys[name], v) for v in outputs.values()))
    orders: list[tuple[list[str], list[str] | None]] = [([run.target], None)]
    for key in repeating[:_MOST_KEYS]:
        orders += [([key], None), ([run.target, key], None), ([key, run.target], None)]
        orders += [([run.target, key], [key])] * by_label
    for names, moved in orders:
        columns = pl.DataFrame({str(i): keys.get(name, labels) for i, name in enumerate(names)})
        places = columns.select(pl.arg_sort_by(columns.columns, maintain_order=True)).to_series()
        try:
            found = run(labels, places, moved)
        except pl.exceptions.InvalidOperationError:  # It insists on its own order, as of time.
            continue
        back = places.arg_sort().to_numpy()
        yield " and ".join(map(repr, names)), {n: v[back] for n, v in found.items() if n in outputs}


def repeats(key: pl.Series) -> bool:
    """Whether a column has levels, unlike a constant or an id."""
    return 1 < key.n_unique() < 0.9 * len(key)


def _explained(key: pl.Series, values: Floats) -> float:
    """How much of the values' variance goes with the key, beyond chance."""
    rows = pl.DataFrame({"key": key, "value": values})
    within = rows.select((pl.col("value") - pl.mean("value").over("key")).pow(2).sum()).item()
    return float(1 - within / (len(key) - key.n_unique()) / (values.var() or 1.0))
