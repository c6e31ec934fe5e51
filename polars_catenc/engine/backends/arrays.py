"""The back end for a call that computes now, in memory: NumPy adds up the cells."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import accumulate

import numpy as np
import polars as pl

from polars_catenc.engine.backends.windows import Windows
from polars_catenc.engine.codes import CODE, coded_levels
from polars_catenc.engine.columns import of_encoder, on_rows
from polars_catenc.engine.grid import Sums, as_column, grid_values, kernels
from polars_catenc.engine.numbering import Numbering, by_hash, by_value
from polars_catenc.engine.request import Feature, Place
from polars_catenc.engine.rows import TrainingRows
from polars_catenc.engine.tasks import Task, batches
from polars_catenc.keys import Key
from polars_catenc.matrices import Floats, Integers
from polars_catenc.sources import AnyFrame, Source, collect

# With many folds, most levels have no row in most of them, and a grid would be mostly empty.
_MOST_CELLS_A_ROW = 8
_SMALL_GRID = 3_000_000
_NUMBER = "number"


class Arrays(Windows):
    def __init__(self, rows: TrainingRows) -> None:
        super().__init__(rows)
        self.held = rows.hold()
        self._numbers: dict[Key, Numbering] = {}
        self._inputs = cache(partial(_weights, self.held))

    def _number(self, keys: Sequence[Key]) -> list[Numbering]:
        source, held, known = self.source, self.held, self._numbers
        plain = (k for k in keys if len(k.inputs(source)) == 1 and not (k.tokens or k.clean))
        for key in (key for key in plain if key not in known):
            if (own := by_value(held.get_column(source.names[key.name]))) is not None:
                known[key] = own
        if others := [key for key in keys if key not in known]:
            plan = held.lazy().select(
                k.identity(source).alias(str(i)) for i, k in enumerate(others)
            )
            (hashes,) = collect([plan], 0)
            for key, column in zip(others, hashes, strict=True):
                known[key] = by_hash(column.to_numpy())
        return [known[key] for key in keys]

    def add_sums(self, task: Task) -> None:
        if kernels(task.formulas) is None:
            super().add_sums(task)
            return
        rows = self.held.with_columns(hidden) if (hidden := task.hidden(self.rows)) else self.held
        folds = Numbering(np.zeros(rows.height, np.intp), 1)
        if task.fold_column:
            column = rows.get_column(task.fold_column)
            folds = by_value(column) or by_hash(column.hash().to_numpy())
        parts = task.batches(self.source)
        widths = _in_threads(lambda x: sum(own.size for own in self._number(x.keys)), parts)
        small = _SMALL_GRID // len(task.formulas.sums)
        most = max(_MOST_CELLS_A_ROW * rows.height * len(parts[0].keys), small)
        if folds.size * max(widths) > most:
            super().add_sums(task)
            return
        inputs = {
            name: _weights(rows, name) if hidden else self._inputs(name)
            for name in task.formulas.sums
        }
        totals = {name: _add(folds.codes, x, folds.size) for name, x in inputs.items()}
        # The widest goes first, so that no thread is left with it at the end.
        order = (parts[place] for place in np.argsort(widths)[::-1])
        found = _in_threads(partial(self._encoded, folds, inputs, totals), list(order))
        self.held.hstack([column for columns in found for column in columns], in_place=True)

    def _encoded(
        self, folds: Numbering, inputs: dict[str, Floats | None], totals: Sums, task: Task
    ) -> list[pl.Series]:
        numbers, count = self._number(task.keys), len(task.keys)
        widths = [own.size for own in numbers]
        places, starts = np.empty((count, len(folds.codes)), np.intp), accumulate(widths, initial=0)
        np.multiply(folds.codes, sum(widths), out=places)
        for own, place, start in zip(numbers, places, starts, strict=False):
            place += own.codes + start if start else own.codes
        sums = {}
        for name in task.formulas.by_level:
            weights = inputs[name]
            weights = weights if weights is None or count == 1 else np.tile(weights, count)
            cells = _add(places.ravel(), weights, folds.size * sum(widths))
            sums[name] = cells.reshape(folds.size, -1)
        totals = {name: x[:, None].repeat(count, axis=1) for name, x in totals.items()}
        constants = self.rows.constants or {}
        found = grid_values(sums, totals, widths, task.scheme, task.formulas, constants)
        return [
            as_column(new, found[old], place)
            for place, names in zip(places, task.names, strict=True)
            for old, new in names.items()
        ]

    def add_codings(self, source: Source) -> None:
        super().add_codings(source)
        features = [feature for feature in super().codings() if not feature.key.tokens]
        for found in _in_threads(self._coded, batches(source, features) if features else []):
            self.held.hstack(found, in_place=True)

    def codings(self) -> list[Feature]:
        """Those that are left to joins."""
        return [feature for feature in super().codings() if feature.key.tokens]

    def _coded(self, features: Sequence[Feature]) -> list[pl.Series]:
        """The rows' codes, by their numbers instead of a join."""
        numbers, plans, columns = self._number([f.key for f in features]), [], []
        for feature, own in zip(features, numbers, strict=True):
            number = pl.Series(_NUMBER, np.flatnonzero(own.examples >= 0))
            counts = self.source.collect(self.wholes(feature.number, feature.key))
            plans.append(coded_levels(feature, counts.hstack([number])))
        for feature, own, table in zip(features, numbers, collect(plans, 0), strict=True):
            if not feature.one_column:
                self.codes[feature] = table
            # Declared levels may have no rows, and others no code.
            table = table.drop_nulls(_NUMBER) if feature.lists_levels else table
            codes = np.full(own.size, -1, np.int32)
            codes[table.get_column(_NUMBER).to_numpy()] = table.get_column(CODE).to_numpy()
            name = on_rows(of_encoder(feature.number, CODE), feature.key)
            column = pl.Series(name, codes.take(own.codes))
            columns.append(column.replace(-1, None) if column.min() == -1 else column)
        return columns

    def read(self) -> pl.LazyFrame:
        return self.held.lazy()

    def wholes(self, number: int, key: Key) -> AnyFrame:
        if not self.request.encoders[number].adds_up:
            return super().wholes(number, key)
        source, (own,), names = self.source, self._number([key]), self.request.sums(number)
        present = own.examples >= 0
        sums = [
            pl.Series(name, _add(own.codes, self._inputs(name), own.size)[present])
            for name in names
        ]
        examples = pl.Series(own.examples[present].astype(np.uint32))
        levels = [self.held.get_column(name)[examples] for name in key.inputs(source)]
        if key.is_as_given(source.schema):
            return pl.DataFrame([*map(pl.Series.alias, levels, key.fields), *sums])
        return pl.LazyFrame(levels + sums).select(
            *map(pl.Expr.alias, key.parts(source), key.fields), *names
        )

    def all_levels(self) -> dict[Place, AnyFrame]:
        places = [(number, key) for number, keys in self.request.keys.items() for key in keys]
        _in_threads(self._number, batches(self.source, [*{key: None for _, key in places}]))
        found = _in_threads(
            lambda some: {x: self.source.collect(self.levels(*x)) for x in some},
            batches(self.source, places),
        )
        return {place: table for some in found for place, table in some.items()}


def _weights(rows: pl.DataFrame, name: str) -> Floats | None:
    """None if they are all 1, since counting is faster than adding."""
    column = rows.get_column(name)
    return None if column.min() == column.max() == 1 else column.to_numpy()


def _add(places: Integers, weights: Floats | None, size: int) -> Floats:
    return np.bincount(places, weights, size).astype(np.float64, copy=False)


def _in_threads[T, R](work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    if len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        return list(threads.map(work, items))
