"""The options that tie bins to the levels' order. Encoders import this, so it loads no NumPy."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import polars as pl

from polars_catenc.errors import CatencError, DataError, SchemaError
from polars_catenc.keys import TEXT, Columns, select_columns

MOST_ORDERED = 2_000

type Trend = bool | Literal["increasing", "decreasing"]
type Monotonic = Trend | Mapping[str, Trend]
type Codes = Sequence[Any] | Mapping[str, Sequence[Any]] | None

_SIGNS: dict[Trend, tuple[int, ...]] = {
    False: (),
    True: (1, -1),
    "increasing": (1,),
    "decreasing": (-1,),
}


class Lineup(NamedTuple):
    """How one column's levels stand: those in order, then the free ones, then those set apart."""

    in_order: int = 0
    apart: int = 0
    trends: tuple[int, ...] = ()
    """The signs that the steps between means may have: all the same one."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Order:
    """Which levels may share a bin.

    Parameters
    ----------
    ordered
        The columns whose levels merge only with their neighbours, or True for all. The missing
        level may join any bin.
    monotonic
        Make the bins' means "increasing", "decreasing", or with True, whichever fits better. It
        holds for the ordered columns and for those of numbers, times or an Enum, or is a dict by
        column. The missing level then has a bin of its own.
    special
        Codes such as -9, or a dict of them by column. Each has a bin of its own, to which
        `monotonic`, `max_bins` and `min_bin_size` do not apply.
    levels
        For each ordered text column, its levels in order. By default an Enum's own, else sorted.
    """

    ordered: bool | Columns = False
    monotonic: Monotonic = False
    special: Codes = None
    levels: Mapping[str, Sequence[str]] | None = None

    def __post_init__(self) -> None:
        for trend in _values(self.monotonic):
            if not (isinstance(trend, bool | str) and trend in _SIGNS):
                raise CatencError(
                    f"monotonic must be True, False, 'increasing' or 'decreasing', not {trend!r}."
                )
        for codes in _values(self.special) if self.special is not None else ():
            plain = isinstance(codes, list | tuple) and all(
                isinstance(code, int | float | str | None) for code in codes
            )
            if not plain:
                raise CatencError(f"special must list numbers, text or None, not {codes!r}.")
        if not isinstance(self.levels, Mapping | None):
            raise CatencError("levels must be a dict of each ordered column's levels, in order.")

    @property
    def is_free(self) -> bool:
        """Whether any levels may share a bin."""
        unordered = self.ordered is False or self.ordered is None
        return unordered and not (self.monotonic or self.special or self.levels)

    def by_column(self, columns: Sequence[str], schema: pl.Schema, reserved: set[str]) -> Self:
        """With each option spelt out for these columns, as the methods below need."""
        ordered = list(columns) * self.ordered if isinstance(self.ordered, bool) else []
        if not isinstance(self.ordered, bool | None):
            ordered = [c for key in select_columns(self.ordered, schema, reserved) for c in key]
        levels = {c: list(listed) for c, listed in (self.levels or {}).items()}
        monotonic, special = self.monotonic, self.special or {}
        if not isinstance(monotonic, Mapping):
            ranked = [c for c in columns if c in (*ordered, *levels) or _has_order(schema[c])]
            if monotonic and not ranked:
                raise SchemaError(
                    f"monotonic needs an order, which {list(columns)} lack. "
                    "Make them Enums, or name them in ordered= to sort their text."
                )
            monotonic = dict.fromkeys(ranked, monotonic)
        if not isinstance(special, Mapping):
            listed = _nan_as_none(special)
            special = {c: [code for code in listed if _holds(schema[c], code)] for c in columns}
            for code in set(listed).difference(*special.values()):
                raise SchemaError(f"special lists {code!r}, which no binned column could hold.")
        named = {"ordered": ordered, "monotonic": monotonic, "special": special, "levels": levels}
        for option, names in named.items():
            for column in set(names) - set(columns):
                raise SchemaError(
                    f"{option} names {column!r}, which is not binned. Add it to the columns."
                )
        for option, given in {"special": special, "levels": levels}.items():
            for column, code in ((c, code) for c in given for code in given[c]):
                if not _holds(schema[column], code) or (
                    option == "levels" and schema[column] not in TEXT
                ):
                    raise SchemaError(
                        f"{option} cannot list {code!r} for {column!r}, which is {schema[column]}."
                    )
        monotonic = {column: trend for column, trend in monotonic.items() if trend}
        ordered = [column for column in columns if column in (*ordered, *monotonic, *levels)]
        for column in ordered:
            if isinstance(dtype := schema[column], pl.Enum):
                levels.setdefault(column, dtype.categories.to_list())
        special = {column: _nan_as_none(codes) for column, codes in special.items() if codes}
        spelt: dict[str, Any] = {"ordered": ordered or False, "monotonic": monotonic or False}
        return replace(self, **spelt, special=special or None, levels=levels or None)

    def is_ordered(self, column: str) -> bool:
        return isinstance(self.ordered, list) and column in self.ordered

    def codes(self, column: str) -> Sequence[Any]:
        return self.special.get(column, ()) if isinstance(self.special, Mapping) else ()

    def line_up(self, levels: pl.Series) -> tuple[pl.Series, Lineup]:
        """The positions that put the levels of the column `levels.name` in order, and how it is."""
        column, ranks = levels.name, levels
        trend = self.monotonic.get(column, False) if isinstance(self.monotonic, Mapping) else False
        apart = is_among(levels, [*self.codes(column), *[None] * bool(trend)])
        if declared := (self.levels or {}).get(column):
            places = {level: place for place, level in enumerate(declared)}
            ranks = levels.replace_strict(places, default=None, return_dtype=pl.Int64)
            for level in levels.filter(ranks.is_null() & ~apart).drop_nulls():
                raise DataError(f"The order of {column!r} lacks {level!r}. Add it to levels=.")
        in_order = levels.filter(~apart).count() * self.is_ordered(column)
        if in_order > MOST_ORDERED:
            raise DataError(
                f"The column {column!r} has {in_order:,} levels, and at most {MOST_ORDERED:,} can "
                "be kept in order. Cut it first with max_unique, or leave it unordered."
            )
        keys = pl.DataFrame({"apart": apart, "rank": ranks, "level": levels})
        order = keys.select(pl.arg_sort_by(keys.columns, nulls_last=True)).to_series()
        return order, Lineup(in_order, int(apart.sum()), _SIGNS[trend])


def is_among(levels: pl.Series, codes: Sequence[Any]) -> pl.Series:
    """By value, so that the code -9 is the level -9.0."""
    wanted = set(codes)
    if not wanted:
        return pl.repeat(False, len(levels), eager=True)
    plain = levels.cast(pl.Float64) if levels.dtype.is_decimal() else levels
    return pl.Series([level in wanted for level in plain.to_list()], dtype=pl.Boolean)


def _nan_as_none(codes: Sequence[Any]) -> list[Any]:
    return [None if isinstance(code, float) and math.isnan(code) else code for code in codes]


def _values(option: Any) -> list[Any]:
    return list(option.values()) if isinstance(option, Mapping) else [option]


def _has_order(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype.is_temporal() or dtype in (pl.Enum, pl.Boolean)


def _holds(dtype: pl.DataType, code: Any) -> bool:
    return code is None or (dtype in TEXT if isinstance(code, str) else dtype.is_numeric())
