"""A key's values as of each row's own time: joins bring the sums, and the formula runs in SQL."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl
lazy from sqlglot import exp

from polars_catenc import engine
from polars_catenc.encoders.base import Formula
from polars_catenc.engine import CELL, STEP, Feature, State, Untranslatable
from polars_catenc.fitted.export import Export, program
from polars_catenc.fitted.sql.arithmetic import calculation, converts_to
from polars_catenc.fitted.sql.clock import ELAPSED, Clock
from polars_catenc.fitted.sql.dialects import Dialect
from polars_catenc.fitted.sql.levels import HELPER, ROWS
from polars_catenc.fitted.sql.lookup import Lookup
from polars_catenc.fitted.sql.stages import Stage
from polars_catenc.fitted.sql.table import Table


class LookupInTime:
    """A level's sums hold from a `first` step to a `last`.

    So that a row meets few of those spans, a level's steps are cut into about as many blocks as it
    has spans. A span is listed under each block that it touches, and the join is on the block.
    """

    def __init__(
        self, state: State, feature: Feature, found: Export, number: int, clock: Clock
    ) -> None:
        self._state, self._feature, self._clock = state, feature, clock
        self._key, self._prefix = found.key, f"{HELPER}_{number}"
        self._outlook = outlook = state.outlooks[feature.number, found.key]
        if not converts_to(dtype := engine.output_type(state.request, feature)):
            raise Untranslatable(dtype)
        unrounded = replace(feature, encoder=replace(feature.encoder, dtype=pl.Float64))
        self._program = program(state, unrounded, found.key)

        steps, step = outlook.overall.height, pl.col(STEP).cast(pl.Int64)
        spans = outlook.levels.with_columns(
            origin=pl.col(CELL).rle_id().cast(pl.Int64) * steps,
            width=steps // pl.len().over(CELL).cast(pl.Int64),
            first=step,
            last=step.shift(-1).over(CELL).fill_null(steps) - 1,
        )
        levels, nothing = spans.filter(pl.col(CELL).is_first_distinct()), (None, None)
        missing = None if found.missing is None else nothing
        found = Export(
            found.key, levels[found.key.fields], levels["origin", "width"], nothing, missing
        )
        self._levels = Lookup(state, found, f"{number}_levels")

        origin, width, first, last = map(pl.col, ("origin", "width", "first", "last"))
        blocks = pl.int_ranges(origin + first - first % width, origin + last + 1, width)
        spans = spans.select(first, last, **self._read(outlook.sums), block=blocks)
        self._sums = Table(f"{number}_sums", spans.explode("block"))
        overall = outlook.overall.select(**self._read(outlook.overall.columns))
        overall = overall.with_columns(step=pl.int_range(overall.height))
        self._overall = Table(f"{number}_overall", overall)

    @property
    def tables(self) -> list[Table]:
        tables = (self._levels.table, self._sums, self._overall)
        return [table for table in tables if table.frame.height]

    def _read(self, names: Sequence[str]) -> dict[str, pl.Expr]:
        """Those of `names` that are needed, under names that hold no user's text."""
        inputs, steps = self._program.inputs, self._program.steps.values()
        needed = {inputs[step.operands[0]] for step in steps if step.operation == "input"}
        needed.update(self._counts)
        return {self._held(name): pl.col(name).fill_null(0.0) for name in names if name in needed}

    def _held(self, name: str) -> str:
        return f"sum_{self._program.inputs.index(name)}"

    @property
    def _counts(self) -> list[str]:
        """For each output, the level's number of rows, if a level without any gets null."""
        encoder = self._feature.encoder
        assert isinstance(encoder, Formula)
        if encoder.unseen != "null" or self._key != self._feature.key:
            return []
        outputs = engine.formula_outputs(self._state.request, encoder)
        return [engine.seen(output.outcome.name("rows")) for output in outputs]

    def stages(
        self, dialect: Dialect, prefix: Sequence[str] | None
    ) -> tuple[list[Stage], list[exp.Expr]]:
        """And the values to select after them."""
        outlook, joins = self._outlook, []
        step, zero = self._clock.step(dialect, outlook.arrivals), dialect.literal(0.0)
        inputs = {engine.ELAPSED: dialect.column(ELAPSED, ROWS)}
        inputs |= dict.fromkeys(outlook.sums, zero)
        if self._sums.frame.height:
            origin, width = self._levels.values(dialect)
            block, first, last = (self._sums.column(dialect, n) for n in ("block", "first", "last"))
            on = [(origin + step - step % width).eq(block), step >= first, step <= last]
            joins += [self._levels.join(dialect, prefix), self._sums.join(dialect, prefix, on)]
            for name in outlook.sums:
                own = self._sums.column(dialect, self._held(name))
                inputs[name] = exp.Coalesce(this=own, expressions=[zero.copy()])
        if self._overall.frame.height:
            on = [step.eq(self._overall.column(dialect, "step"))]
            joins.append(self._overall.join(dialect, prefix, on))
            inputs |= {
                n: self._overall.column(dialect, self._held(n)) for n in outlook.overall.columns
            }
        inputs = {name: exp.cast(value, "double") for name, value in inputs.items()}
        (start, *rest), values = calculation(dialect, self._program, inputs, self._prefix)

        columns = dict(start.columns)
        for i, condition in enumerate(self._allowed(dialect, inputs)):
            columns[name := f"{self._prefix}_allowed_{i}"] = condition
            values[i] = exp.case().when(dialect.column(name, ROWS), values[i])
        return [Stage(columns, joins), *rest], values

    def _allowed(self, dialect: Dialect, inputs: dict[str, exp.Expr]) -> list[exp.Expr]:
        """Where each output is not null by policy. Empty if it never is."""
        policy, missing = self._feature.encoder.missing, self._levels.is_missing(dialect)
        known: list[exp.Expr] = [inputs[name] > 0 for name in self._counts]
        if policy == "null" and self._key == self._feature.key:
            # A missing level finds no rows, so it is never known.
            return known or [exp.not_(missing) for _ in self._state.names[self._feature]]
        return [exp.or_(x, missing) for x in known] if policy == "prior" else known
