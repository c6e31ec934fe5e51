"""Chooses a shape of plan for each encoder, and puts the one query together."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl

from polars_catenc.encoders import Ordinal, Quantile
from polars_catenc.encoders.base import Formula, LevelCoding
from polars_catenc.errors import require_columns
from polars_catenc.plan.codes import CODE, code_table, level_names
from polars_catenc.plan.crossfit import Batch
from polars_catenc.plan.evaluator import Evaluator, Evaluators
from polars_catenc.plan.finish import Finisher
from polars_catenc.plan.keys import Key
from polars_catenc.plan.lookup import Lookup, look_up, names_on_rows, on_rows, prefix
from polars_catenc.plan.quantiles import out_of_fold_quantiles
from polars_catenc.plan.request import Feature, Request
from polars_catenc.plan.source import Source, let_aggregations_grow
from polars_catenc.plan.tables import (
    by_level,
    cell_of,
    level_values,
    measures,
    table_constants,
    with_slot,
    with_unseen_row,
)
from polars_catenc.plan.timeline import along_timeline
from polars_catenc.plan.training import Training, broadcast
from polars_catenc.schemes import InSample, Partition, PointInTime, Scheme, Timeline


def check_new_rows(source: Source, request: Request) -> None:
    for key in request.slots:
        require_columns(key.columns, source.schema, "column")
        key.check(source)


class Builder:
    """Encodes the training rows, or the `new` ones from them."""

    def __init__(self, training: Training, new: Source | None = None) -> None:
        self.training, self.request, self.new = training, training.request, new is not None
        self.source = new or training.source
        if new is not None:
            check_new_rows(new, self.request)
        self.rows = self._read()
        self._lookups: list[Lookup] = []
        self._beside: list[pl.LazyFrame] = []
        self._unseen: list[pl.LazyFrame] = []
        self._levels: dict[Feature, Sequence[str]] = {}

    def _read(self) -> pl.LazyFrame:
        if self.new:
            return self.training.with_constants(self.source.read(), list(self.training.bins))
        return self.training.rows(inputs=False)

    def plan(self) -> pl.LazyFrame:
        self.add_encoders()
        return self.encoded(self.rows, self._read)

    def add_encoders(self) -> None:
        for scheme, keys, formulas in self._groups():
            for repeat in range(scheme.repeats):
                self._add_formulas(scheme, keys, formulas, repeat)
        self._add_codings([f for f in self.request.features if isinstance(f.encoder, LevelCoding)])

    def encoded(
        self, rows: pl.LazyFrame, again: Callable[[], pl.LazyFrame] | None = None
    ) -> pl.LazyFrame:
        rows = look_up(self.source, rows, self._lookups, self._beside, again)
        if self._unseen:
            unseen = pl.concat(self._unseen, how="horizontal")
            names = unseen.collect_schema()
            rows = broadcast(rows, unseen.rename(lambda name: f"{name} unseen"))
            rows = rows.with_columns(pl.coalesce(name, f"{name} unseen") for name in names)
        return Finisher(self.source, rows, self.request, new=self.new).plan(self._levels)

    def _groups(self) -> Iterator[tuple[Scheme, list[Key], Evaluators]]:
        """Keys with the formulas that can share their statistics."""
        request, evaluators = self.request, {}
        users: dict[tuple[Scheme, bool, Key], list[int]] = {}
        for number, encoder in request.encoders.items():
            if isinstance(encoder, Formula):
                evaluators[number] = Evaluator(encoder, request.outcomes(encoder), prefix(number))
                scheme = request.scheme(encoder)
                if self.new and not isinstance(scheme, PointInTime):
                    scheme = InSample()
                for key in request.keys(number):
                    users.setdefault((scheme, isinstance(encoder, Quantile), key), []).append(
                        number
                    )
        groups: dict[tuple[Scheme, tuple[int, ...]], list[Key]] = {}
        for (scheme, _, key), numbers in users.items():
            groups.setdefault((scheme, tuple(numbers)), []).append(key)
        for (scheme, members), keys in groups.items():
            yield scheme, keys, Evaluators([evaluators[number] for number in members])

    def _add_formulas(
        self, scheme: Scheme, keys: list[Key], formulas: Evaluators, repeat: int
    ) -> None:
        training, sorts = self.training, isinstance(formulas.members[0].formula, Quantile)
        if isinstance(scheme, Timeline):
            self.add_beside(
                along_timeline(training, self.source, self.rows, keys, formulas, scheme, repeat)
            )
        elif self.new or (sorts and scheme == InSample()):
            for key in keys:
                self._add_table(key, formulas)
        elif sorts:
            self.add_beside(out_of_fold_quantiles(training, keys, formulas, repeat))
        else:
            assert isinstance(scheme, Partition)
            for batch in self.source.batches(keys, len(formulas.statistics)):
                self.add_batch(Batch(training, batch, formulas, scheme, repeat))

    def add_batch(self, batch: Batch) -> None:
        if self.source.streams:
            self.add_lookup(batch.by_joins())
        else:
            self.add_beside(batch.by_windows())

    def add_beside(self, values: pl.LazyFrame) -> None:
        self._beside.append(values)

    def add_lookup(self, lookup: Lookup) -> None:
        self._lookups.append(lookup)

    def statistics(self, key: Key, aggregations: dict[str, pl.Expr]) -> pl.LazyFrame:
        if self.training.source.streams:
            let_aggregations_grow()
        rows = self.training.rows(folds=not self.new)
        return by_level(rows, self.training.source, key, aggregations)

    def _add_table(self, key: Key, formulas: Evaluators) -> None:
        wanted = {
            n: v for e in formulas.members for n, v in measures(self.request, e.formula).items()
        }
        statistics = (
            self.statistics(key, wanted).with_columns(cell_of(key, 0).alias("probe")).sort("probe")
        )
        statistics = statistics.cache() if len(formulas.members) > 1 else statistics
        for evaluator in formulas.members:
            levels = with_slot(with_unseen_row(statistics, evaluator))
            levels = self.training.with_constants(levels, table_constants(evaluator)).cache()
            values = level_values(levels, evaluator)
            table = pl.concat([levels.select(cell="probe"), values], how="horizontal").cache()
            names = names_on_rows(evaluator.outputs, key)
            self.add_lookup(Lookup(table, [key.probe(self.source, 0)], [names]))
            self._unseen.append(table.filter(pl.col("cell").is_null()).drop("cell").rename(names))

    def _add_codings(self, features: list[Feature]) -> None:
        counting = {"rows": pl.col("rows").sum()}
        tables = {
            f: code_table(f, None if f.is_declared else self.statistics(f.key, counting))
            for f in features
        }
        named = {f: table for f, table in tables.items() if not isinstance(f.encoder, Ordinal)}
        for feature, known in zip(
            named, self.training.source.collect([*named.values()]), strict=True
        ):
            tables[feature], self._levels[feature] = known.lazy(), level_names(feature, known)
        for feature, table in tables.items():
            key = feature.key
            names = {CODE: on_rows(prefix(feature.number) + CODE, key)}
            self.add_lookup(
                Lookup(table.select(cell_of(key, 0), CODE), [key.probe(self.source, 0)], [names])
            )
