"""The training rows, with what the statistics need: constants, folds and each row's inputs."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from polars_catenc.engine.columns import WEIGHT
from polars_catenc.engine.request import Request
from polars_catenc.schemes import Partition, Rows, Timeline
from polars_catenc.sources import Source, collect
from polars_catenc.statistics.base import AGE
from polars_catenc.statistics.outcome import ORIGIN_ROWS, Outcome, row_weight

type Constants = Mapping[str, Any]
"""What is known of whole columns: origins and the edges of bins."""

_GROUP, _CHECKED = "group", "has positive"


def with_constants(frame: pl.LazyFrame, constants: Constants | pl.LazyFrame) -> pl.LazyFrame:
    """Add literals, or the columns of a query of one row."""
    if isinstance(constants, pl.LazyFrame):
        # Left to choose a side to build, the join would buffer `frame` while it waits.
        return frame.join(constants, how="cross", maintain_order="left", build_side="force_right")
    literals = {n: pl.lit(v, pl.Float64 if v is None else None) for n, v in constants.items()}
    return frame.with_columns(**literals) if literals else frame


def later(scheme: Timeline, name: str, degree: int, value: pl.Expr, elapsed: pl.Expr) -> pl.Expr:
    """What the `value` of a statistic becomes as time passes."""
    if name == AGE:
        return value + scheme.age(elapsed)
    return value * scheme.decay(elapsed * degree) if degree and scheme.decays else value


def aged(request: Request, number: int, elapsed: pl.Expr) -> list[pl.Expr]:
    """All of an encoder's sums, `later`."""
    if not isinstance(scheme := request.schemes[number], Timeline):
        return []
    degrees = (x for o in request.outcomes(request.encoders[number]) for x in o.degrees.items())
    return [later(scheme, name, degree, pl.col(name), elapsed) for name, degree in degrees]


class TrainingRows:
    """Constants and the folds of groups are part of the plan, unless they are given."""

    def __init__(
        self,
        source: Source,
        request: Request,
        constants: Constants | None = None,
        groups: pl.DataFrame | None = None,
    ) -> None:
        self.source, self.request, self.constants, self.groups = source, request, constants, groups
        self.columns = Rows(source, request.seed, tuple(str(o.column) for o in request.targets))
        self.edges = [name for key in request.slots for name in key.edges]
        self.rereads = source.query.streams and source.query.repeatable and request.streams
        """Whether each branch of the plan reads the files afresh. If not, they share one read."""

    def keyed(self) -> pl.LazyFrame:
        """A branch of the plan that has what a look-up needs: row numbers, bins and folds."""
        return self.prepare_keys(self.source.read()) if self.rereads else self._shared

    def labelled(self) -> pl.LazyFrame:
        """A branch of the plan that also has the labels, and each row's inputs."""
        return self.prepare(self.source.read()) if self.rereads else self._shared

    @cached_property
    def _read(self) -> pl.LazyFrame:
        return self.source.read().cache() if self.constants is None else self.source.read()

    @cached_property
    def _shared(self) -> pl.LazyFrame:
        return self.prepare(self._read).cache()

    def hold(self) -> pl.DataFrame:
        """Work out the shared rows now, for queries that run one after another."""
        source = self.source
        plan = self.prepare(source.read())
        if isinstance(source.original, pl.DataFrame):
            # A query would cut the columns that it only passes on into pieces.
            own = source.collect(plan.drop(source.names.values()))
            held = source.original.rename(source.names).hstack(own)
        else:
            held = source.collect(plan)
        self._shared = held.lazy()
        if self.constants is None:
            known = {
                name: held.get_column(name)[:1].to_list()[0]
                for name in self._definitions
                if held.height
            }
            self.constants = known or self.find_constants()
        return held

    def _branch(self) -> pl.LazyFrame:
        return self.source.read() if self.rereads else self._read

    def prepare_keys(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        rows = self.with_constants(rows, self.edges)
        for scheme in self.request.partitions:
            if scheme.unit is not None and (
                self.groups is not None or not self.source.query.is_long_chain
            ):
                groups = self.deal(self.find_groups()) if self.groups is None else self.groups
                rows = rows.with_columns(self.columns[scheme.unit].alias(_GROUP)).join(
                    groups.lazy(), on=_GROUP, how="left", nulls_equal=True, maintain_order="left"
                )
            else:
                rows = rows.with_columns(self._folds(scheme, self.columns))
        return rows

    def prepare(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        request, labels = self.request, {}
        others = [name for name in self._definitions if name not in self.edges]
        for outcome in request.targets:
            label, check = outcome.label(self.source), outcome.name(_CHECKED)
            labels[outcome.name("label")] = pl.when(check).then(label) if check in others else label
        for name in request.measures:
            number = self.source.column(name).cast(pl.Float64)
            labels[Outcome(name, False).name("label")] = pl.when(number.is_finite()).then(number)
        if request.tally.weighted:
            weight = request.weight
            labels[WEIGHT] = pl.lit(1.0) if weight is None else row_weight(self.source, weight)
        rows = self.with_constants(self.prepare_keys(rows), others).with_columns(**labels)
        return rows.with_columns(**self.inputs)

    @cached_property
    def inputs(self) -> dict[str, pl.Expr]:
        """What each row adds to each statistic."""
        outcomes = {
            o: None for e in self.request.encoders.values() for o in self.request.outcomes(e)
        }
        return {name: x for o in outcomes for name, x in o.inputs(pl.col(WEIGHT)).items()}

    @cached_property
    def _definitions(self) -> dict[str, pl.Expr]:
        source, request = self.source, self.request
        constants = {n: v for key in request.slots for n, v in key.bin_constants(source).items()}
        for outcome in request.targets:
            if outcome.shifted:
                constants[outcome.name("origin")] = outcome.origin(source).fill_null(0.0)
            if (check := outcome.check_positive(source)) is not None:
                constants[outcome.name(_CHECKED)] = check
        return constants

    @cached_property
    def _queries(self) -> list[pl.LazyFrame]:
        """One-row queries that give all the constants. An origin needs only the first labels."""
        others, queries = dict(self._definitions), []
        for outcome in (o for o in self.request.targets if o.shifted and self.source.query.streams):
            first = self._branch().filter(outcome.raw(self.source).is_not_null()).head(ORIGIN_ROWS)
            origin = outcome.name("origin")
            queries.append(first.select(others.pop(origin).alias(origin)).cache())
        return queries + ([self._branch().select(**others).cache()] if others else [])

    def with_constants(self, frame: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
        """Add constants to the training rows."""
        if self.constants is None and not self.rereads:
            return frame.with_columns(**{name: self._definitions[name] for name in names})
        return self.broadcast(frame, names)

    def broadcast(self, frame: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
        """Add constants to any frame."""
        if self.constants is not None:
            return with_constants(frame, {name: self.constants[name] for name in names})
        for query in self._queries if names else ():
            if wanted := [name for name in query.collect_schema() if name in names]:
                frame = with_constants(frame, query.select(wanted))
        return frame

    def find_constants(self) -> Constants:
        # Each query runs by itself, so none may hold a read for the others.
        self.rereads = True
        found = collect(self._queries, self.source.size)
        return {name: value for row in found for name, value in row.row(0, named=True).items()}

    def continued(self, constants: Constants) -> Constants:
        """The constants for more rows of a fit, which need not hold the positive label again."""
        return {**constants, **{o.name(_CHECKED): True for o in self.request.targets}}

    def find_groups(self) -> pl.LazyFrame:
        """The distinct values of the scheme's `unit`."""
        (unit,) = (scheme.unit for scheme in self.request.partitions if scheme.unit is not None)
        return self._branch().select(self.columns[unit].alias(_GROUP)).unique()

    def deal(self, groups: pl.LazyFrame) -> pl.LazyFrame:
        """Each of all the groups with its folds."""
        (scheme,) = (scheme for scheme in self.request.partitions if scheme.unit is not None)
        table = Source(groups.rename({_GROUP: str(scheme.unit)}))
        folds = self._folds(scheme, Rows(table, self.request.seed))
        return table.frame.select(pl.first().alias(_GROUP), *folds)

    def _folds(self, scheme: Partition, rows: Rows) -> list[pl.Expr]:
        return [
            scheme.checked_folds(rows, repeat)
            .cast(pl.UInt64, wrap_numerical=True)
            .alias(str(self.request.fold_column(scheme, repeat)))
            for repeat in range(scheme.repeats)
        ]
