"""Encodes one row with dictionaries, in time that does not depend on the number of levels."""

import math
from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from numbers import Real
from typing import Any

import polars as pl

from polars_catenc.errors import DataError, require_columns
from polars_catenc.fitted.answers import Answers, Values, answers, with_widened_floats
from polars_catenc.fitted.state import State
from polars_catenc.plan.finish import missing_message, towards_parents, unseen_message
from polars_catenc.plan.keys import EDGE, mismatch
from polars_catenc.plan.layout import arrange, output_type
from polars_catenc.plan.request import Feature

Row = Mapping[str, Any]
_MOST_LAYOUTS = 64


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
    tiers = [_Tier(state, feature, with_widened_floats(found)) for found in answers(state, feature)]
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
    def __init__(self, state: State, feature: Feature, found: Answers) -> None:
        self._feature, self._found, self._key = feature, found, found.key
        self._columns = found.key.columns
        self._bins = {
            column: [state.constants[name] for name in found.key.bin_names(column)]
            for column in found.key.binned
        }
        values = found.values.rows() if found.values.width else [()] * found.levels.height
        self._table = dict(zip(found.levels.iter_rows(), values, strict=True))
        # Plain text and numbers need no conversion before the first try.
        self._direct = not self._bins and len(self._columns) == 1

    def read(self, row: Row) -> Values:
        if self._direct and (values := self._table.get((row[self._columns[0]],))) is not None:
            return values
        level = tuple(map(self._part, self._columns, self._key.dtypes, map(row.get, self._columns)))
        encoder, leaf = self._feature.encoder, self._key == self._feature.key
        if None in level and self._found.missing is not None:
            if leaf and encoder.missing == "error":
                raise DataError(missing_message(self._feature))
            return self._found.missing
        if level not in self._table and leaf and encoder.unseen == "error":
            raise DataError(f"{unseen_message(self._feature)} Found: {level[0]}")
        return self._table.get(level, self._found.unseen)

    def _part(self, column: str, dtype: pl.DataType, value: Any) -> Any:
        """The value in the form that the table holds."""
        if type(value) is str and isinstance(dtype, pl.String):
            return value
        if hasattr(value, "item"):
            # A NumPy float goes by its digits, so that a float32 0.1 is the level 0.1.
            value = float(str(value)) if isinstance(value.item(), float) else value.item()
        if value is None or value != value or dtype == pl.Null:
            return None if value != value else value
        if dtype.is_numeric() and isinstance(value, Real | Decimal) and not isinstance(value, bool):
            # A Decimal equals an integer as it is, but a fraction only as a float.
            by_digits = isinstance(value, Decimal) and dtype.is_float()
            return self._bin(column, float(value) if by_digits else value)
        if dtype == pl.Date and isinstance(value, datetime):
            return value.date() if value.time() == time() else value
        if dtype == pl.Datetime and type(value) is date:
            return datetime.combine(value, time())
        if dtype.is_numeric() or not isinstance(value, dtype.to_python()):
            raise mismatch(column, dtype, type(value).__name__)
        return value

    def _bin(self, column: str, value: Any) -> Any:
        low, width = self._bins.get(column, (None, None))
        if low is None or width is None or self._key.max_unique is None:
            return value
        place = math.floor(min(max((value - low) / width + EDGE, 0), self._key.max_unique - 1))
        return low + (place + 0.5) * width
