"""Encodes one row with dictionaries, in time that does not depend on the number of levels."""

from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import polars as pl

from polars_catenc.engine import (
    Feature,
    State,
    arrange,
    output_type,
    policy_message,
    towards_parents,
)
from polars_catenc.errors import DataError, require_columns
from polars_catenc.fitted.export import Export, Values, export, with_widened_floats
from polars_catenc.keys import family, mismatch

Row = Mapping[str, Any]
_MOST_LAYOUTS = 64
_EPOCH = datetime(1970, 1, 1)
_NANOSECONDS = {"days": 86_400 * 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


class RowEncoder:
    def __init__(self, state: State) -> None:
        self._state = state
        self._features = [_feature_reader(state, feature) for feature in state.request.features]
        self._layouts: dict[tuple[str, ...], dict[str, int]] = {}

    def __call__(self, row: Row) -> dict[str, Any]:
        layout = self._layouts.get(tuple(row)) or self._lay_out(row)
        values = list(row.values())
        for read in self._features:
            values += read(row)
        return {name: values[place] for name, place in layout.items()}

    def _lay_out(self, row: Row) -> dict[str, int]:
        """Where each output is among the row's values followed by all the features' values."""
        state = self._state
        for key in state.request.slots:
            require_columns(key.columns, row, "column")
        places = iter(range(len(row) + sum(map(len, state.names.values()))))
        columns = {name: next(places) for name in row}
        outputs = [{name: next(places) for name in names} for names in state.names.values()]
        if len(self._layouts) >= _MOST_LAYOUTS:
            self._layouts.clear()
        layout = self._layouts[tuple(row)] = arrange(columns, state.request.features, outputs)
        return layout


def _feature_reader(state: State, feature: Feature) -> Callable[[Row], Values]:
    tiers = [_Tier(state, feature, with_widened_floats(found)) for found in export(state, feature)]
    if not feature.ancestors:
        return tiers[0].read
    width, dtype = len(state.names[feature]), output_type(state.request, feature)

    def read(row: Row) -> Values:
        coarsest, *finer = reversed([tier.read(row) for tier in tiers])
        if None in coarsest or None in finer[-1]:
            return (None,) * width
        values = [
            towards_parents(coarsest[i], [(tier[i], tier[width + i]) for tier in finer])
            for i in range(width)
        ]
        return tuple(values if dtype == pl.Float64 else pl.Series(values).cast(dtype))

    return read


class _Tier:
    def __init__(self, state: State, feature: Feature, found: Export) -> None:
        self._feature, self._found, self._key = feature, found, found.key
        self._columns = found.key.columns
        self._bins = {
            column: [state.constants[name] for name in found.key.bin_names(column)]
            for column in found.key.binned
        }
        values = found.values.rows() if found.values.width else [()] * found.levels.height
        levels = found.levels.select(map(_as_held, found.key.fields, found.key.dtypes))
        self._table = dict(zip(levels.iter_rows(), values, strict=True))
        # Plain text and numbers need no conversion before the first try.
        simple = not (self._bins or found.key.dtypes[0].is_temporal())
        self._direct = simple and len(self._columns) == 1

    def read(self, row: Row) -> Values:
        if self._direct and type(value := row[self._columns[0]]) in (str, int, float):  # noqa: SIM102
            if (values := self._table.get((value,))) is not None:
                return values
        level = tuple(map(self._part, self._columns, self._key.dtypes, map(row.get, self._columns)))
        encoder, leaf = self._feature.encoder, self._key == self._feature.key
        if None in level and self._found.missing is not None:
            if leaf and encoder.missing == "error":
                raise DataError(policy_message(self._key, "missing"))
            return self._found.missing
        if level not in self._table and leaf and encoder.unseen == "error":
            raise DataError(f"{policy_message(self._key, 'unseen')} Found: {level[0]}")
        return self._table.get(level, self._found.unseen)

    def _part(self, column: str, dtype: pl.DataType, value: Any) -> Any:
        """The value in the form that the table holds."""
        if type(value) is str and isinstance(dtype, pl.String):
            return value
        value = plain(value)
        if value is None or dtype == pl.Null:
            return value
        if dtype.is_numeric() and isinstance(value, Real | Decimal) and not isinstance(value, bool):
            return self._bin(column, _number(value, dtype, column in self._bins))
        if dtype.is_temporal() and (instant := _instant(value)) and instant[0] == family(dtype):
            return instant[1]
        if dtype.is_numeric() or dtype.is_temporal() or not isinstance(value, dtype.to_python()):
            raise mismatch(column, dtype, type(value).__name__)
        return value

    def _bin(self, column: str, value: Any) -> Any:
        return self._key.part_of(value, self._bins.get(column, [None]))


def plain(value: Any) -> Any:
    """A NumPy number as Python's, and every mark of a missing value as None."""
    if type(value).__name__ in ("NAType", "MaskedConstant") or value != value:
        return None
    kind = getattr(getattr(value, "dtype", None), "kind", "M")
    # A NumPy float goes by its digits, so that a float32 0.1 is the level 0.1.
    return value if kind in "mM" else float(str(value)) if kind == "f" else value.item()


def _number(value: Any, dtype: pl.DataType, binned: bool) -> Any:
    """A float and a decimal are one level if they have the same digits."""
    if isinstance(value, float) and dtype.is_decimal():
        return Decimal(repr(value))
    if isinstance(value, Decimal) and dtype.is_float():
        return float(value) if binned or abs(value) < 2**53 else value
    return value


def _as_held(field: str, dtype: pl.DataType) -> pl.Expr:
    """Times are held as nanoseconds: Python's have none, and confuse the repeated hour."""
    if not dtype.is_temporal():
        return pl.col(field)
    unit = getattr(dtype, "time_unit", "days" if dtype == pl.Date else "ns")
    return pl.col(field).to_physical().cast(pl.Int128) * _NANOSECONDS[unit]


def _instant(value: Any) -> tuple[object, int] | None:
    """The family of a date, time or duration, and its nanoseconds."""
    if hasattr(value, "dtype") and value.dtype.kind in "mM":
        whole = value.astype(f"{value.dtype.kind}8[us]")
        found = _instant(whole.item())
        return found and (found[0], found[1] + int((value - whole).astype("m8[ns]").astype(int)))
    kind: object = "duration"
    if isinstance(value, time):
        kind, value = pl.Time, datetime.combine(_EPOCH, value) - _EPOCH
    elif isinstance(value, datetime) and value.tzinfo:
        kind, value = "zoned time", value - _EPOCH.replace(tzinfo=UTC)
    elif isinstance(value, date):
        kind, value = "time", value - (_EPOCH if isinstance(value, datetime) else _EPOCH.date())
    if not isinstance(value, timedelta):
        return None
    seconds = value.days * 86_400 + value.seconds
    return kind, (seconds * 10**6 + value.microseconds) * 1_000 + getattr(value, "nanoseconds", 0)


def as_column(name: str, value: Any, trained: pl.DataType, narrow: str | None) -> pl.Series:
    """One value for a frame. It alone shows neither a nested type nor a narrow float."""
    if trained.is_nested():
        return pl.Series(name, [value], trained)
    value = plain(value)
    if isinstance(trained, pl.Datetime | pl.Duration) and (instant := _instant(value)):
        ticks, rest = divmod(instant[1], _NANOSECONDS[trained.time_unit])
        if instant[0] == family(trained) and not rest:
            return pl.Series(name, [ticks]).cast(trained)
    column = pl.Series(name, [value])
    if narrow and isinstance(value, float) and column.cast(getattr(pl, narrow)).item() == value:
        return column.cast(getattr(pl, narrow))
    return column
