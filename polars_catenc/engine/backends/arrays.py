"""The back end for a call that computes now, in memory: NumPy adds up the cells and looks up."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_catenc.engine.backends.joins import Joins
from polars_catenc.engine.columns import FOLD, LEVEL, SLOT
from polars_catenc.engine.rows import TrainingRows
from polars_catenc.engine.tasks import Task
from polars_catenc.engine.view import cell_values
from polars_catenc.keys import Key
from polars_catenc.sources import AnyFrame, collect

type Integers = NDArray[np.intp]

_NUMBERED = (pl.Categorical, pl.Enum, pl.Boolean, pl.Date)


class Arrays(Joins):
    def __init__(self, rows: TrainingRows) -> None:
        super().__init__(rows)
        self.held = rows.hold()

    @cached_property
    def _codes(self) -> dict[Key, pl.Series]:
        """For each key, a small integer for each row, which is equal where the level is."""
        source, held = self.source, self.held
        keys = {k: None for n, own in self.request.keys.items() for k in own if self._adds_up(n)}
        codes = {
            key: numbers
            for key in keys
            if len(key.columns) == 1
            and not key.binned
            and (numbers := _small_integers(held[source.names[key.name]])) is not None
        }
        others = {str(i): key for i, key in enumerate(keys) if key not in codes}
        levels = held.lazy().select(**{i: key.identity(source) for i, key in others.items()})
        first_rows = levels.with_row_index().select(
            pl.min("index").over(i).alias(i) for i in others
        )
        found = collect([first_rows], held.height * len(others))[0] if others else ()
        return codes | dict(zip(others.values(), found, strict=True))

    def _adds_up(self, number: int) -> bool:
        return self.request.encoders[number].adds_up

    def add_sums(self, task: Task) -> None:
        names = task.formulas.sums
        rows = (
            task.with_fold(self.held.lazy(), self.rows)
            .select(FOLD, *names)
            .collect(engine="in-memory")
        )
        folds, fold_ids = _renumber(rows[FOLD].to_numpy())
        inputs, codes = {name: rows[name].to_numpy() for name in names}, self._codes

        def values(batch: Task) -> pl.LazyFrame:
            tables, places, start = [], [], 0
            for slot, key in enumerate(batch.keys):
                levels, _ = _renumber(codes[key].to_numpy())
                place, cells = _renumber(levels * len(fold_ids) + folds)
                level, fold = np.divmod(cells, max(len(fold_ids), 1))
                table = {n: np.bincount(place, x, len(cells)) for n, x in inputs.items()}
                slots = np.full(len(cells), slot)
                tables.append(
                    {LEVEL: level * len(batch.keys) + slot, FOLD: fold, SLOT: slots, **table}
                )
                places.append((place, start, len(cells)))
                start += len(cells)
            stacked = {name: np.concatenate([t[name] for t in tables]) for name in tables[0]}
            plan = pl.LazyFrame(stacked).with_columns(
                pl.col(FOLD).cast(pl.UInt64), pl.col(names).cast(pl.Float64)
            )
            plan = self.rows.broadcast(plan.with_row_index("place"), task.formulas.origins)
            (found,) = collect(
                [cell_values(plan, task.scheme, task.formulas, ["place"])], start * len(names)
            )
            order = np.empty(start, np.uint32)
            order[found["place"].to_numpy()] = np.arange(start)
            found = found.drop("place")[order]
            columns = [
                found[old].slice(start, size).gather(place).alias(new)
                for (place, start, size), own in zip(places, batch.names, strict=True)
                for old, new in own.items()
            ]
            return pl.DataFrame(columns).lazy()

        batches = task.batches(self.source)
        if len(batches) == 1:
            self.columns.append(values(task))
            return
        with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
            self.columns += threads.map(values, batches)

    @cached_property
    def _decayed(self) -> pl.DataFrame:
        rows = self.rows.decayed(self.held.lazy())
        return self.source.collect(rows) if self.request.decays else self.held

    def levels(self, number: int, key: Key) -> AnyFrame:
        if not self._adds_up(number):
            return super().levels(number, key)
        levels, distinct = _renumber(self._codes[key].to_numpy())
        examples = np.full(len(distinct), -1)
        examples[levels] = np.arange(len(levels))
        present = examples >= 0
        sums = [
            pl.Series(
                name,
                np.bincount(levels, self._decayed[name].to_numpy(), len(present))[present],
                pl.Float64,
            )
            for name in self.request.sums(number)
        ]
        table: pl.DataFrame = self.held[key.inputs(self.source)][examples[present]].hstack(sums)
        return table.lazy().select(
            **key.levels(self.source), **{s.name: pl.col(s.name) for s in sums}
        )


def _small_integers(column: pl.Series) -> pl.Series | None:
    """The column's own numbers from 0, if they span no more than its length."""
    if not (column.dtype.is_integer() or column.dtype in _NUMBERED) or not column.count():
        return None
    numbers = column.to_physical()
    low, high = int(numbers.min()), int(numbers.max())  # type: ignore[arg-type]
    if high - low > len(column) or max(-low, high) >= 2**62:
        return None
    return (numbers.cast(pl.Int64) - low).fill_null(high - low + 1)


def _renumber(values: NDArray[np.integer]) -> tuple[Integers, Integers]:
    """Each value's place among the distinct ones, and those. Small ones may leave gaps."""
    size = int(values.max(initial=0)) + 1
    if size > 8 * len(values) + 1_000:
        distinct, places = np.unique(values, return_inverse=True)
        return places, np.arange(len(distinct)) if values.dtype.kind == "u" else distinct
    values = values.astype(np.intp, copy=False)
    if size * 50 < len(values):
        return values, np.arange(size)
    present = np.zeros(size, bool)
    present[values] = True
    distinct = np.flatnonzero(present)
    places = np.empty(size, np.intp)
    places[distinct] = np.arange(len(distinct))
    return places[values], distinct
