"""Encodes one row with dictionaries, in time that does not depend on the number of levels."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import cached_property, partial
from numbers import Real
from typing import Any

import polars as pl

from polars_catenc.engine import (
    STEP,
    Feature,
    State,
    Untranslatable,
    arrange,
    output_type,
    policy_message,
    seen,
    towards_parents,
    transform,
)
from polars_catenc.errors import DataError, SchemaError, require_columns
from polars_catenc.fitted.export import (
    Export,
    Values,
    export,
    is_tabular,
    program,
    with_widened_floats,
)
from polars_catenc.fitted.scalars import as_column, as_held, as_instant, as_items, as_number, plain
from polars_catenc.keys import family, mismatch
from polars_catenc.sources import Source

Row = Mapping[str, Any]
type Reader = Callable[..., Values]
_MOST_LAYOUTS = 64


def row_encoder(state: State) -> Callable[[Row], dict[str, Any]]:
    nested = any(dtype.is_nested() for dtype in state.request.types.values())
    if all(map(is_tabular, state.request.features)) and not nested:
        return RowEncoder(state)
    return partial(_through_a_frame, state)


class RowEncoder:
    def __init__(self, state: State) -> None:
        self._state = state
        self._time = state.request.timeline.columns[0] if state.history else None
        self._layouts: dict[tuple[str, ...], dict[str, int]] = {}

    def __call__(self, row: Row) -> dict[str, Any]:
        layout = self._layouts.get(tuple(row)) or self._lay_out(row)
        values = list(row.values())
        if self._time is None or (when := self._when(row.get(self._time))) is None:
            for read in self._latest:
                values += read(row)
        elif self._in_time:
            for read in self._in_time:
                values += read(row, *when)
        else:
            return _through_a_frame(self._state, row)
        return {name: values[place] for name, place in layout.items()}

    @cached_property
    def _latest(self) -> list[Reader]:
        return [_reader(self._state, feature, _Tier) for feature in self._state.request.features]

    @cached_property
    def _in_time(self) -> list[Reader] | None:
        state = self._state
        try:
            return [
                _reader(state, f, _TierInTime if (f.number, f.key) in state.outlooks else _Tier)
                for f in state.request.features
            ]
        except Untranslatable:
            return None

    def _when(self, value: Any) -> tuple[float, float] | None:
        """A time's clock and its distance from the last training row, unless it is earlier."""
        history, trained = self._state.history, getattr(self._state.request.folds, "kind", None)
        if (value := plain(value)) is None or history is None or history.latest is None:
            return None
        if isinstance(value, int | float | Decimal):
            kind, moment = "number", value if isinstance(value, int) else float(value)
        else:
            kind, moment = as_instant(value) or (type(value).__name__, 0)  # type: ignore[assignment]
        if kind != trained:
            raise SchemaError(
                f"The time {self._time!r} is {value!r}, but was a {trained} in training."
            )
        return (moment, moment - history.latest) if history.latest <= moment < math.inf else None

    def _lay_out(self, row: Row) -> dict[str, int]:
        """Where each output is among the row's values followed by all the features' values."""
        state = self._state
        for key in state.request.slots:
            require_columns(key.columns, row, "column")
        require_columns(state.request.measures, row, "column")
        places = iter(range(len(row) + sum(map(len, state.names.values()))))
        columns = {name: next(places) for name in row}
        outputs = [{name: next(places) for name in names} for names in state.names.values()]
        if len(self._layouts) >= _MOST_LAYOUTS:
            self._layouts.clear()
        layout = self._layouts[tuple(row)] = arrange(columns, state.request.features, outputs)
        return layout


def _reader(state: State, feature: Feature, kind: type[_Tier]) -> Reader:
    tiers = [kind(state, feature, found) for found in export(state, feature)]
    if not feature.combines:
        return tiers[0].read
    measure = feature.encoder.relative_of
    width, dtype = len(state.names[feature]), output_type(state.request, feature)

    def read(row: Row, *when: float) -> Values:
        coarsest, *finer = reversed([tier.read(row, *when) for tier in tiers])
        number = measure and _measured(measure, row[measure])
        if None in coarsest or (number is None if measure else None in finer[-1]):
            return (None,) * width
        values = [
            towards_parents(coarsest[i], [(tier[i], tier[width + i]) for tier in finer])
            for i in range(width)
        ]
        values = [number - value for value in values] if measure else values
        return tuple(values if dtype == pl.Float64 else pl.Series(values).cast(dtype))

    return read


def _measured(column: str, value: Any) -> Any:
    if (value := plain(value)) is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise SchemaError(f"The column {column!r} is {type(value).__name__}. Cast it to a number.")
    return float(value)


class _Tier:
    def __init__(self, state: State, feature: Feature, found: Export) -> None:
        found = with_widened_floats(found)
        self._feature, self._found, self._key = feature, found, found.key
        self._columns = found.key.columns
        self._bins = {
            column: [state.constants[name] for name in found.key.bin_names(column)]
            for column in found.key.binned
        }
        values = found.values.rows() if found.values.width else [()] * found.levels.height
        levels = found.levels.select(map(as_held, found.key.fields, found.key.dtypes))
        self._table = dict(zip(levels.iter_rows(), values, strict=True))
        # Plain text and numbers need no conversion before the first try.
        simple = not (self._bins or found.key.dtypes[0].is_temporal())
        self._direct = simple and len(self._columns) == 1

    def read(self, row: Row, moment: float = 0, elapsed: float = 0) -> Values:
        if self._direct and type(value := row[self._columns[0]]) in (str, int, float):  # noqa: SIM102
            if (values := self._table.get((value,))) is not None:
                return values
        if self._is_missing(level := self._level(row)):
            return self._found.missing or ()
        if level not in self._table:
            self._allow_unseen(level)
        return self._table.get(level, self._found.unseen)

    def _level(self, row: Row) -> Values:
        return tuple(map(self._part, self._columns, self._key.dtypes, map(row.get, self._columns)))

    def _is_missing(self, level: Values) -> bool:
        """Whether the policy for missing values gives its values."""
        missing = None in level and self._found.missing is not None
        if missing and self._key == self._feature.key and self._feature.encoder.missing == "error":
            raise DataError(policy_message(self._key, "missing"))
        return missing

    def _allow_unseen(self, level: Values) -> None:
        if self._key == self._feature.key and self._feature.encoder.unseen == "error":
            raise DataError(f"{policy_message(self._key, 'unseen')} Found: {level[0]}")

    def _part(self, column: str, dtype: pl.DataType, value: Any) -> Any:
        """The value in the form that the table holds."""
        if type(value) is str and isinstance(dtype, pl.String):
            return value
        value = plain(value)
        if value is None or dtype == pl.Null:
            return value
        if dtype.is_numeric() and isinstance(value, Real | Decimal) and not isinstance(value, bool):
            return self._bin(column, as_number(value, dtype, column in self._bins))
        if dtype.is_temporal() and (instant := as_instant(value)) and instant[0] == family(dtype):
            return instant[1]
        if dtype.is_numeric() or dtype.is_temporal() or not isinstance(value, dtype.to_python()):
            raise mismatch(column, dtype, type(value).__name__)
        return value

    def _bin(self, column: str, value: Any) -> Any:
        return self._key.part_of(value, self._bins.get(column, [None]))


class _TierInTime(_Tier):
    """Its table holds a level's sums at each step, from which a program gives the values."""

    def __init__(self, state: State, feature: Feature, found: Export) -> None:
        outlook, encoder = state.outlooks[feature.number, found.key], feature.encoder
        steps = outlook.levels.group_by(found.key.fields).agg(STEP, pl.concat_list(outlook.sums))
        values = steps.drop(found.key.fields)
        super().__init__(
            state, feature, replace(found, levels=steps[found.key.fields], values=values)
        )
        self._leaf, self._overall = found.key == feature.key, outlook.overall.rows()
        self._arrivals, self._no_rows = outlook.arrivals.to_list(), [0.0] * len(outlook.sums)
        self._prior = program(state, feature, found.key).as_function()
        self._run = self._prior
        if encoder.unseen == "null":
            self._run = program(state, feature, found.key, "null").as_function()
        self._direct &= encoder.unseen == "prior"
        self._counts = [
            outlook.sums.index(seen(o.name("rows"))) for o in state.request.outcomes(encoder)
        ]

    def read(self, row: Row, moment: float = 0, elapsed: float = 0) -> Values:
        step, sums = bisect_left(self._arrivals, moment), self._no_rows
        direct = self._direct and type(value := row[self._columns[0]]) is str
        if not (direct and (found := self._table.get((value,)))):
            level, direct = self._level(row), False
            if self._is_missing(level):
                by_policy = self._feature.encoder.missing != "prior"
                values = self._prior(*sums, *self._overall[step], elapsed)
                return (None,) * len(values) if by_policy else values
            found = self._table.get(level)
        if found and (place := bisect_right(found[0], step)):
            sums = found[1][place - 1]
        if not direct and self._leaf and not any(sums[i] for i in self._counts):
            self._allow_unseen(level)
            if self._feature.encoder.unseen == "null":
                return self._found.unseen
        return self._run(*sums, *self._overall[step], elapsed)


def _through_a_frame(state: State, row: Row) -> dict[str, Any]:
    request = state.request
    types = dict.fromkeys(request.measures, pl.Float64()) | request.types
    if state.history and (name := request.timeline.columns[0]) in row and name not in types:
        zone = "UTC" if getattr(row[name], "tzinfo", None) else None
        types[name] = pl.Datetime("ns", zone)
    lists = {key.columns[0] for key in request.slots if key.tokens and key.tokens.reads_lists}
    columns = (
        as_items(name, row[name], narrow)
        if name in lists
        else as_column(name, row[name], types[name], narrow)
        for name in row
        if name in types
        for narrow in [request.narrow.get(name)]
    )
    source = Source(pl.DataFrame(columns))
    encoded = {**row, **source.collect(transform(state, source)).row(0, named=True)}
    outputs = [dict.fromkeys(names) for names in state.names.values()]
    return {name: encoded[name] for name in arrange(row, request.features, outputs)}
