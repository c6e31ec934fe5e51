"""The training rows, with what the statistics need: constants, folds and per-row inputs."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import polars as pl

from polars_catenc.encoders import Quantile
from polars_catenc.encoders.base import Encoder
from polars_catenc.errors import checked
from polars_catenc.hashing import mix
from polars_catenc.plan.keys import Key
from polars_catenc.plan.outcomes import ORIGIN_ROWS, WEIGHT, Outcome, add, row_weight
from polars_catenc.plan.request import Request, is_supervised
from polars_catenc.plan.rereading import TICKET, ticket
from polars_catenc.plan.source import ROW, Source
from polars_catenc.schemes import FoldColumn, KFold, PointInTime, Scheme, Timeline

Constants = Mapping[str, float | bool | None]


def fold_name(repeat: int) -> str:
    return f"fold {repeat}"


def broadcast(frame: pl.LazyFrame, row: pl.LazyFrame) -> pl.LazyFrame:
    """Left to choose a side to build, the join would buffer `frame` while it waits for `row`."""
    return frame.join(row, how="cross", maintain_order="left", build_side="force_right")


def with_literals(frame: pl.LazyFrame, constants: Constants) -> pl.LazyFrame:
    return frame.with_columns(
        pl.lit(value, pl.Boolean if name.startswith("misnamed") else pl.Float64).alias(name)
        for name, value in constants.items()
    )


class Training:
    """With `known`, the constants have been computed already, and are not part of the plan."""

    def __init__(self, source: Source, request: Request, known: Constants | None = None) -> None:
        self.source, self.request, self.known = source, request, known
        # Rows that are sorted in memory anyway are read just once.
        if known is None and any(map(self._sorts, request.encoders.values())):
            source.rereads = False
        self.bins = {n: v for key in request.slots for n, v in key.bin_constants(source).items()}
        self._origins = {n: v for o in request.targets for n, v in o.origin(source).items()}
        self._whole = {n: v for o in request.targets for n, v in o.constants(source).items()}
        self._whole |= self.bins
        self._for_windows: dict[tuple[tuple[str, ...], str | None], pl.LazyFrame] = {}

    def _sorts(self, encoder: Encoder) -> bool:
        scheme = self.request.scheme(encoder)
        stratified = isinstance(scheme, KFold) and scheme.stratify and scheme.group is None
        return bool(stratified) or isinstance(scheme, Timeline) or isinstance(encoder, Quantile)

    @cached_property
    def constants(self) -> list[pl.LazyFrame]:
        """One-row frames that hold them all."""
        source = self.source
        early = [
            source.read().filter(o.raw(source).is_not_null()).head(ORIGIN_ROWS).select(**origin)
            for o in self.request.targets
            if (origin := o.origin(source))
        ]
        whole = [source.read().select(**self._whole)] if self._whole else []
        return [frame.cache() for frame in early + whole]

    def with_constants(self, frame: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
        """Add constants to any frame."""
        if self.known is not None:
            return with_literals(frame, {name: self.known[name] for name in names})
        for constants in self.constants:
            if wanted := [name for name in constants.collect_schema() if name in names]:
                frame = broadcast(frame, constants.select(wanted))
        return frame

    @cached_property
    def latest(self) -> pl.Series:
        """The last time on the clock, to which a fit's weights decay."""
        scheme, source = self.request.folds, self.source
        assert isinstance(scheme, PointInTime)
        clock = scheme.clock(source.column(scheme.time), source.schema[scheme.time])
        return source.collect([source.frame.select(clock.max())])[0].to_series()

    @cached_property
    def partition(self) -> KFold | FoldColumn | None:
        schemes: list[Scheme] = [self.request.scheme(e) for e in self.request.encoders.values()]
        return next((s for s in schemes if isinstance(s, KFold | FoldColumn)), None)

    def rows(self, *, inputs: bool = True, folds: bool = True) -> pl.LazyFrame:
        """A branch of the plan. Unless it is safe to read again, all branches share one reading."""
        if not self.source.rereads:
            return self._shared if folds else self.prepare(self.source.read(), folds=False)
        return self.prepare(self.source.read(), inputs=inputs, folds=folds)

    @cached_property
    def _shared(self) -> pl.LazyFrame:
        return self.prepare(self.source.read()).cache()

    def hold_rows(self) -> pl.DataFrame:
        """Work out the shared rows now, for queries that run one after another."""
        (rows,) = self.source.collect([self._shared])
        self._shared = rows.lazy()
        return rows

    def for_windows(self, names: tuple[str, ...], fold: str | None) -> pl.LazyFrame:
        """The shared rows, in which each of `names` holds its sum over the row's fold."""
        if (names, fold) not in self._for_windows:
            # Windows add up narrow counts faster.
            counts = pl.col(outcome.name("rows") for outcome in self._outcomes).cast(pl.UInt32)
            rows = self._shared.with_columns(counts, *[add(name, fold) for name in names])
            self._for_windows[names, fold] = rows.cache()
        return self._for_windows[names, fold]

    def prepare(
        self, rows: pl.LazyFrame, *, inputs: bool = True, folds: bool = True
    ) -> pl.LazyFrame:
        needed = {**self._origins, **self._whole} if inputs else self.bins
        if self.source.streams or self.known is not None:
            rows = self.with_constants(rows, list(needed))
        elif needed:
            rows = rows.with_columns(**needed)
        if self.source.streams:
            rows = rows.with_columns(ticket(pl.col(ROW)).alias(TICKET))
        if folds and self.partition is not None:
            rows = self._with_folds(rows, self.partition)
        return self.with_inputs(self._with_labels(rows)) if inputs else rows

    @cached_property
    def _outcomes(self) -> list[Outcome]:
        tallied = not all(map(is_supervised, self.request.encoders.values()))
        return [*self.request.targets, *[self.request.tally] * tallied]

    def _with_labels(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        labels = {o.name("label"): o.label(self.source) for o in self.request.targets}
        if self.request.weight is not None:
            labels[WEIGHT] = row_weight(self.source, self.request.weight)
        elif self.request.decays:
            labels[WEIGHT] = pl.lit(1.0)
        return rows.with_columns(**labels)

    def with_inputs(self, rows: pl.LazyFrame, decay: pl.Expr | None = None) -> pl.LazyFrame:
        """What each row adds to each statistic. `decay` scales all but the counts of rows."""
        inputs = {n: v for o in self._outcomes for n, v in o.inputs(self._whole).items()}
        if decay is not None:
            counts = {outcome.name("rows") for outcome in self._outcomes}
            inputs = {n: v if n in counts else v * decay for n, v in inputs.items()}
        return rows.with_columns(**inputs)

    def _with_folds(self, rows: pl.LazyFrame, scheme: KFold | FoldColumn) -> pl.LazyFrame:
        if isinstance(scheme, FoldColumn):
            ids = Key.of([scheme.column], self.source.schema, None)
            message = (
                f"The fold column {scheme.column!r} has a missing value. Give each row a fold."
            )
            fold = checked(mix(ids.digest(self.source)), ids.missing(self.source), message)
            return rows.with_columns(fold.alias(fold_name(0)))
        if scheme.group is not None:
            return rows.with_columns(group=self._group(scheme.group)).join(
                self.groups, on="group", how="left", nulls_equal=True, maintain_order="left"
            )
        row, seed, stratum = pl.col(ROW), self.request.seed, self._stratum(scheme)
        return rows.with_columns(
            (
                scheme.fold(row, seed, repeat)
                if stratum is None
                else scheme.deal(row, seed, repeat, stratum)
            ).alias(fold_name(repeat))
            for repeat in range(scheme.repeats)
        )

    def _group(self, column: str) -> pl.Expr:
        return Key.of([column], self.source.schema, None).parts(self.source)[0]

    def _stratum(self, scheme: KFold) -> pl.Expr | None:
        if scheme.stratify is False:
            return None
        column = self.request.targets[0].column if scheme.stratify is True else scheme.stratify
        assert column is not None
        stratum = self._group(column)
        if scheme.group is None:
            return stratum
        if self.source.schema[column].is_numeric() or self.source.schema[column] == pl.Boolean:
            return stratum.mean().round_sig_figs(9)
        return stratum.mode().min()

    @cached_property
    def groups(self) -> pl.LazyFrame:
        """Each group's folds. Hashing would split a few groups unevenly."""
        scheme = self.partition
        assert isinstance(scheme, KFold)
        assert scheme.group is not None
        stratum = self._stratum(scheme)
        strata = {} if stratum is None else {"stratum": stratum}
        groups = self.source.read().group_by(group=self._group(scheme.group)).agg(**strata)
        groups = self.dealt(groups, *strata)
        return groups.cache() if self.known is None else self.source.collect([groups])[0].lazy()

    def dealt(self, groups: pl.LazyFrame, *strata: str) -> pl.LazyFrame:
        scheme, seed = self.partition, self.request.seed
        assert isinstance(scheme, KFold)
        folds = {
            fold_name(repeat): scheme.deal(pl.row_index(), seed, repeat, *map(pl.col, strata))
            for repeat in range(scheme.repeats)
        }
        return groups.sort("group").select("group", **folds)
