"""The back end for a call that computes now, in memory: NumPy adds up the cells."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_catenc.engine.backends.joins import Joins
from polars_catenc.engine.columns import FOLD, LEVEL, SLOT
from polars_catenc.engine.rows import TrainingRows
from polars_catenc.engine.tasks import Task
from polars_catenc.engine.view import cell_values
from polars_catenc.hashing import GOLDEN
from polars_catenc.keys import Key
from polars_catenc.matrices import Floats, Integers
from polars_catenc.sources import AnyFrame, collect

_NUMBERED = (pl.Categorical, pl.Enum, pl.Boolean, pl.Date)


class Arrays(Joins):
    def __init__(self, rows: TrainingRows) -> None:
        super().__init__(rows)
        self.held = rows.hold()
        self._numbers: dict[Key, Integers] = {}

    def _number(self, keys: Sequence[Key]) -> list[Integers]:
        """For each key, a small integer for each row, which is equal where the level is."""
        source, held, known = self.source, self.held, self._numbers
        plain = (k for k in keys if len(k.inputs(source)) == 1 and not (k.tokens or k.clean))
        for key in (key for key in plain if key not in known):
            if (own := _small_integers(held[source.names[key.name]])) is not None:
                known[key] = own.to_numpy()
        if others := [key for key in keys if key not in known]:
            plan = held.lazy().select(
                k.identity(source).alias(str(i)) for i, k in enumerate(others)
            )
            for key, column in zip(others, collect([plan], 0)[0], strict=True):
                known[key] = _first_rows(column.to_numpy())
        return [known[key] for key in keys]

    def add_sums(self, task: Task) -> None:
        rows = task.with_fold(self.held.lazy(), self.rows).select(FOLD, *task.formulas.sums)
        columns = rows.collect(engine="in-memory").to_dict()
        folds, _ = _renumber(columns.pop(FOLD).to_numpy())
        inputs = {name: column.to_numpy() for name, column in columns.items()}
        by_fold = {
            n: np.bincount(folds, inputs.pop(n)) for n in columns if n not in task.formulas.by_level
        }
        values, batches = partial(self._values, folds, inputs, by_fold), task.batches(self.source)
        with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
            self.columns += (threads.map if len(batches) > 1 else map)(values, batches)

    def _values(
        self,
        folds: Integers,
        inputs: Mapping[str, Floats],
        by_fold: Mapping[str, Floats],
        task: Task,
    ) -> pl.LazyFrame:
        """The sums `by_fold` matter only overall, so each goes to its fold's first cell."""
        count, height = len(task.keys), len(folds)
        numbers = np.array(self._number(task.keys), np.intp)
        ends = np.cumsum(numbers.max(axis=1, initial=0) + 1)
        numbers[1:] += ends[:-1, None]
        places, levels = _renumber(numbers)
        places += folds * len(levels)
        places, cells = _renumber(places)
        # Cells are now in the order of folds and then of slots, which VIEW keeps.
        fold, level = np.divmod(cells.astype(np.uint32), len(levels) or 1)
        slot = ends.searchsorted(levels, "right").astype(np.uint32)[level]
        table: dict[str, NDArray[np.generic]] = {LEVEL: level, FOLD: fold, SLOT: slot}
        for name, values in inputs.items():
            weights = values if count == 1 else np.tile(values, count)
            table[name] = np.bincount(places.ravel(), weights, len(cells)).astype(float, copy=False)
        first = np.flatnonzero(np.diff(fold * count + slot, prepend=-1)) if by_fold else ()
        for name, sums in by_fold.items():
            table[name] = np.zeros(len(cells))
            table[name][first] = sums[fold[first]]
        plan = self.rows.broadcast(pl.LazyFrame(table), task.formulas.origins)
        plan = cell_values(plan, task.scheme, task.formulas, [])
        (found,) = collect([plan], len(cells) * len(inputs))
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
        places, levels = _renumber(self._numbers[key])
        examples = np.full(len(levels), -1)
        examples[places] = np.arange(len(places))
        present, names = examples >= 0, self.request.sums(number)
        table: pl.DataFrame = self.held[key.inputs(self.source)][examples[present]]
        sums = (np.bincount(places, self.held[n].to_numpy(), len(levels)) for n in names)
        table = table.hstack(
            [pl.Series(n, x[present], pl.Float64) for n, x in zip(names, sums, strict=True)]
        )
        return table.lazy().with_columns(**key.levels(self.source)).select(*key.fields, *names)


def _first_rows(hashes: NDArray[np.uint64]) -> Integers:
    """For each row, the first with the same hash. A window in Polars takes twice as long."""
    bits = max(len(hashes).bit_length(), 8)
    buckets, table = (hashes >> np.uint64(64 - bits)).view(np.intp), np.empty(1 << bits, np.intp)
    table[buckets[::-1]] = np.arange(len(hashes) - 1, -1, -1)
    first = table.take(buckets)
    if len(clashes := np.flatnonzero(hashes.take(first) != hashes)):
        first[clashes] = clashes[_first_rows(hashes[clashes] * np.uint64(GOLDEN))]
    return first


def _small_integers(column: pl.Series) -> pl.Series | None:
    """The column's own numbers from 0, if they span no more than its length."""
    if not (column.dtype.is_integer() or column.dtype in _NUMBERED) or not column.count():
        return None
    numbers = column.to_physical()
    low, high = int(numbers.min()), int(numbers.max())  # type: ignore[arg-type]
    if high - low > len(column) or max(-low, high) >= 2**62:
        return None
    if low or numbers.has_nulls() or numbers.dtype in (pl.Int128, pl.UInt128):
        numbers = numbers.cast(pl.Int64) - low
    return numbers.fill_null(high - low + 1) if numbers.has_nulls() else numbers


def _renumber(values: NDArray[np.integer]) -> tuple[Integers, Integers]:
    """Each value's place among the distinct ones, and those. A few absent ones may be counted."""
    size = int(values.max(initial=-1 if values.dtype.kind == "i" else 0)) + 1
    if size > 8 * values.size:
        distinct, places = np.unique(values, return_inverse=True)
        return places, distinct.astype(np.intp)
    values = values.astype(np.intp, copy=False)
    if size * 20 < values.size:
        return values, np.arange(size)
    present = np.zeros(size, bool)
    present[values] = True
    distinct = np.flatnonzero(present)
    places = np.empty(size, np.intp)
    places[distinct] = np.arange(len(distinct))
    return places.take(values), distinct
