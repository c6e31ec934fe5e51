"""The back end for a call that computes now, in memory: NumPy adds up the cells."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import polars as pl

from polars_catenc.engine.backends.windows import Windows
from polars_catenc.engine.grid import Sums, grid_values
from polars_catenc.engine.numbering import Numbering, by_hash, by_value
from polars_catenc.engine.rows import TrainingRows
from polars_catenc.engine.tasks import Task
from polars_catenc.keys import Key
from polars_catenc.matrices import Floats, Integers
from polars_catenc.sources import AnyFrame, evaluate

# With many folds, most levels have no row in most of them, and a grid would be mostly empty.
_MOST_CELLS_A_ROW = 10
_SMALL_GRID = 1_000_000


class Arrays(Windows):
    def __init__(self, rows: TrainingRows) -> None:
        super().__init__(rows)
        self.held = rows.hold()
        self._numbers: dict[Key, Numbering] = {}

    def _number(self, keys: Sequence[Key]) -> list[Numbering]:
        source, held, known = self.source, self.held, self._numbers
        plain = (k for k in keys if len(k.inputs(source)) == 1 and not (k.tokens or k.clean))
        for key in (key for key in plain if key not in known):
            if (own := by_value(held.get_column(source.names[key.name]))) is not None:
                known[key] = own
        if others := [key for key in keys if key not in known]:
            hashes = evaluate(held, {str(i): k.identity(source) for i, k in enumerate(others)})
            for key, column in zip(others, hashes, strict=True):
                known[key] = by_hash(column.to_numpy())
        return [known[key] for key in keys]

    def add_sums(self, task: Task) -> None:
        if task.formulas.solutions:
            return super().add_sums(task)
        rows = self.held
        if hidden := task.hidden(self.rows):
            rows = rows.with_columns(hidden)
        folds = Numbering(np.zeros(rows.height, np.intp), 1)
        if task.fold_column:
            column = rows.get_column(task.fold_column)
            folds = by_value(column) or by_hash(column.hash().to_numpy())
        batches = task.batches(self.source)
        if folds.size > _MOST_CELLS_A_ROW:
            levels = max(sum(own.size for own in self._number(x.keys)) for x in batches)
            if folds.size * levels > max(_MOST_CELLS_A_ROW * rows.height, _SMALL_GRID):
                return super().add_sums(task)
        inputs = {name: _weights(rows.get_column(name)) for name in task.formulas.sums}
        totals = {name: _add(folds.codes, x, folds.size) for name, x in inputs.items()}
        self.columns += _in_threads(partial(self._encoded, folds, inputs, totals), batches)
        return None

    def _encoded(
        self, folds: Numbering, inputs: dict[str, Floats | None], totals: Sums, task: Task
    ) -> pl.LazyFrame:
        numbers, height, count = self._number(task.keys), len(folds.codes), len(task.keys)
        widths = np.array([own.size for own in numbers])
        places = np.empty((count, height), np.intp)
        starts = folds.codes * widths.sum()
        for own, place, width in zip(numbers, places, widths, strict=True):
            np.add(own.codes, starts, out=place)
            if count > 1:
                starts += width
        sums = {}
        for name in task.formulas.by_level:
            weights = inputs[name]
            weights = weights if weights is None or count == 1 else np.tile(weights, count)
            sums[name] = _add(places.ravel(), weights, folds.size * widths.sum()).reshape(
                folds.size, -1
            )
        totals = {name: x[:, None].repeat(count, axis=1) for name, x in totals.items()}
        constants = self.rows.constants or {}
        found = grid_values(sums, totals, widths, task.scheme, task.formulas, constants)
        outputs = found[pl.Series(places.ravel().astype(np.uint32))].to_dict()
        return pl.LazyFrame(
            outputs[old].slice(slot * height, height).alias(new)
            for slot, names in enumerate(task.names)
            for old, new in names.items()
        )

    def wholes(self, number: int, key: Key) -> AnyFrame:
        if not self.request.encoders[number].adds_up:
            return super().wholes(number, key)
        if key not in self._numbers:
            self._number(self.request.keys[number])
        own, names = self._numbers[key], self.request.sums(number)
        present = own.examples >= 0
        table: pl.DataFrame = self.held[key.inputs(self.source)][own.examples[present]]
        sums = (_add(own.codes, _weights(self.held.get_column(n)), own.size) for n in names)
        table = table.hstack([pl.Series(n, x[present]) for n, x in zip(names, sums, strict=True)])
        return table.lazy().with_columns(**key.levels(self.source)).select(*key.fields, *names)


def _weights(column: pl.Series) -> Floats | None:
    """None if they are all 1, since counting is faster than adding."""
    return None if column.min() == column.max() == 1 else column.to_numpy()


def _add(places: Integers, weights: Floats | None, size: int) -> Floats:
    return np.bincount(places, weights, size).astype(np.float64, copy=False)


def _in_threads[T, R](work: Callable[[T], R], items: Sequence[T]) -> Iterable[R]:
    if len(items) < 2:
        return map(work, items)
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        return list(threads.map(work, items))
