"""Divides a request into tasks, whose keys and formulas share their passes over the rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from polars_catenc.encoders.base import Formula
from polars_catenc.engine.columns import FOLD, SHOWN, WHOLE, on_rows
from polars_catenc.engine.learn import Formulas, formulas_of
from polars_catenc.engine.request import Request
from polars_catenc.engine.rows import TrainingRows
from polars_catenc.hashing import u64
from polars_catenc.keys import Key
from polars_catenc.schemes import Partition, Scheme
from polars_catenc.sources import Source

# Keys share a pipeline up to this many values, so that planning does not dominate small frames.
_BATCH = 2_000_000
MOST_PIPELINES = 16


@dataclass(frozen=True)
class Task:
    keys: Sequence[Key]
    formulas: Formulas
    scheme: Scheme
    repeat: int
    fold_column: str | None

    @property
    def fold(self) -> pl.Expr:
        return u64(0) if self.fold_column is None else pl.col(self.fold_column)

    @property
    def splits(self) -> bool:
        """Whether it is for one key, which gives a row several levels."""
        return self.keys[0].tokens is not None

    @property
    def names(self) -> list[dict[str, str]]:
        """For each key, the names that the outputs have on the rows."""
        outputs = self.formulas.reductions if self.splits else self.formulas.outputs
        return [{name: on_rows(name, key, self.repeat) for name in outputs} for key in self.keys]

    def shown(self, source: Source) -> dict[str, pl.Expr]:
        """For a task of one key, the levels if the formulas or the tokens need them."""
        key = self.keys[0]
        if self.splits:
            return {WHOLE: key.parts(source)[0]}
        return {SHOWN: key.shown(key.parts(source))} if self.formulas.needs_levels else {}

    @property
    def outputs(self) -> list[str]:
        return [name for own in self.names for name in own.values()]

    def batches(self, source: Source) -> list[Task]:
        if self.formulas.needs_levels:
            return [replace(self, keys=[key]) for key in self.keys]
        return [replace(self, keys=k) for k in batches(source, self.keys, len(self.formulas.sums))]

    def hidden(self, rows: TrainingRows) -> list[pl.Expr]:
        """Columns that blank the labels that no fold may see."""
        scheme = self.scheme
        if not isinstance(scheme, Partition):
            return []
        if (teaches := scheme.teaches(rows.columns, self.repeat)) is None:
            return []
        sums = [pl.when(teaches).then(name).otherwise(0.0) for name in self.formulas.sums]
        return sums + [pl.when(teaches).then(label) for label in self.formulas.labels]

    def with_fold(self, frame: pl.LazyFrame, rows: TrainingRows) -> pl.LazyFrame:
        return frame.with_columns(self.fold.alias(FOLD), *self.hidden(rows))


def tasks(request: Request) -> Iterator[Task]:
    users: dict[tuple[Scheme, bool, Key], list[int]] = {}
    for number, encoder in request.encoders.items():
        for key in request.keys[number] if isinstance(encoder, Formula) else ():
            users.setdefault((request.schemes[number], encoder.adds_up, key), []).append(number)
    shared: dict[tuple[Scheme, tuple[int, ...], Key | None], list[Key]] = {}
    for (scheme, _, key), numbers in users.items():
        shared.setdefault((scheme, tuple(numbers), key if key.tokens else None), []).append(key)
    for (scheme, members, _), keys in shared.items():
        formulas = formulas_of(request, members)
        for repeat in range(scheme.repeats):
            yield Task(keys, formulas, scheme, repeat, request.fold_column(scheme, repeat))


def batches[T](source: Source, items: Sequence[T], width: int = 3) -> list[Sequence[T]]:
    """Groups of keys that share a pipeline, in which a row has `width` values for each."""
    height = source.query.height
    size = (
        math.ceil(len(items) / MOST_PIPELINES) if height is None else _BATCH // (height * width + 1)
    )
    size = max(size, 1)
    return [items[start : start + size] for start in range(0, len(items), size)]
