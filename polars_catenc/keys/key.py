"""From a user's columns to levels that match by value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Literal

import polars as pl

from polars_catenc.errors import SchemaError, checked, require_columns
from polars_catenc.hashing import GOLDEN, digest, mix, u64
from polars_catenc.keys.cuts import Cut, EqualCounts, EqualWidths
from polars_catenc.keys.levels import (
    CODED,
    TEXT,
    canonical,
    cast,
    convert,
    family,
    level_type,
    mismatch,
)
from polars_catenc.keys.text import cleaned
from polars_catenc.keys.tokens import Tokens
from polars_catenc.sources import Source

_SEED = 0x5EED5EED5EED5EED
"""A fold is added to a fingerprint, so it must not be the same hash of another column."""


def _too_long(column: str) -> str:
    return (
        f"The column {column!r} has numbers too long to tell apart as floats. "
        "If they are ids, cast them to text."
    )


def fingerprint(parts: Sequence[pl.Expr], slot: int) -> pl.Expr:
    """64 bits that stand for a level while a query runs. They are never saved.

    Grouping and joining on one integer takes half the time that text or several columns do.
    """
    combined = reduce(lambda a, b: a * u64(GOLDEN) + b, [part.hash(_SEED) for part in parts])
    return combined + u64(slot * GOLDEN) if slot else combined


@dataclass(frozen=True)
class Key:
    """A column, or the columns of an interaction."""

    columns: tuple[str, ...]
    dtypes: tuple[pl.DataType, ...]
    """The level type of each column in training."""
    max_unique: int | None = None
    cut: Cut | Literal["ordered"] = "width"
    """With "ordered", it cuts at quantiles however few the values, so that any number has a bin."""
    special: tuple[float, ...] = ()
    """Codes that stay levels of their own, outside the bins."""
    tokens: Tokens | None = None
    """If given, `dtypes` is the type of a token, and a row gives its whole value to be `split`."""
    clean: bool = False
    """Whether spellings of a text are one level."""

    def __hash__(self) -> int:
        # Polars hashes its types in Python, which adds up over a thousand columns.
        return hash(self.columns)

    @classmethod
    def of(
        cls, columns: Sequence[str], schema: pl.Schema, max_unique: int | None, cut: Cut = "width"
    ) -> Key:
        for column in columns:
            if schema[column] == pl.Object:
                raise SchemaError(f"The column {column!r} holds Python objects. Cast it to text.")
        dtypes = [level_type(schema[column]) for column in columns]
        if max_unique is None or not any(dtype.is_numeric() for dtype in dtypes):
            return cls(tuple(columns), tuple(dtypes))
        binned = (pl.Float64() if dtype.is_numeric() else dtype for dtype in dtypes)
        return cls(tuple(columns), tuple(binned), max_unique, cut)

    def of_columns(self, columns: Sequence[str]) -> Key:
        """The key of some of its columns."""
        dtypes = tuple(self.types[column] for column in columns)
        key = replace(self, columns=tuple(columns), dtypes=dtypes)
        key = key if key.binned else replace(key, max_unique=None, cut="width")
        return replace(key, clean=self.clean and pl.String in dtypes)

    def as_given(self, schema: pl.Schema) -> Key:
        """With the level types that these rows have."""
        if self.tokens:
            dtype = schema[self.tokens.column]
            # `check` lets a column of another type pass only if it has no values.
            blank = self.dtypes and not self.tokens.reads(dtype)
            return self if blank else replace(self, dtypes=(self.tokens.token_type(dtype),))
        pairs = zip(self.columns, self.dtypes, strict=True)
        dtypes = (old if c in self.binned else level_type(schema[c]) for c, old in pairs)
        return replace(self, dtypes=tuple(dtypes))

    @property
    def name(self) -> str:
        return self.tokens.name if self.tokens else "_x_".join(self.columns)

    @property
    def types(self) -> dict[str, pl.DataType]:
        """The type in which each of its columns was read."""
        if self.tokens and self.tokens.reads_lists:
            return {self.tokens.column: pl.List(self.dtypes[0])}
        return dict(zip(self.columns, self.dtypes, strict=True))

    def written(self, text: pl.Expr) -> pl.Expr:
        """A level that a user has declared, as it is spelt among the others."""
        if self.tokens:
            return self.tokens.written(text, self.clean)
        return cleaned(text) if self.clean else text

    def split(self, whole: pl.Expr) -> pl.Expr:
        """A value's distinct tokens in order. With none, it has the one missing level."""
        assert self.tokens is not None
        tokens = self.tokens.split(whole, self.clean and self.dtypes[0] == pl.String)
        tokens = tokens.list.drop_nulls().list.unique().list.sort()
        return tokens.fill_null([]).list.gather(
            pl.int_ranges(tokens.list.len().fill_null(0).clip(1)), null_on_oob=True
        )

    def token_cells(self, whole: pl.Expr, schema: pl.Schema | None = None) -> pl.Expr:
        """As `probe`, for each token. New rows give their `schema`."""
        own = self if schema is None else self.as_given(schema)
        token, (given,), (trained,) = pl.element(), own.dtypes, self.dtypes
        held = (
            convert(token, given, trained)
            if trained != pl.Null
            else pl.when(token.is_null()).then(pl.lit(None))
        )
        cell = fingerprint([held], 0)
        cell = (
            cell if given == trained else pl.when(token.is_null() | held.is_not_null()).then(cell)
        )
        return own.split(whole).list.eval(cell)

    @property
    def fields(self) -> list[str]:
        """Its columns in a table of levels."""
        return [f"level {i}" for i in range(len(self.columns))]

    @property
    def binned(self) -> list[str]:
        pairs = zip(self.columns, self.dtypes, strict=True)
        return [column for column, dtype in pairs if self.max_unique and dtype.is_numeric()]

    @property
    def bins(self) -> EqualWidths | EqualCounts:
        assert self.max_unique is not None
        if self.cut == "width":
            return EqualWidths(self.max_unique)
        return EqualCounts(self.max_unique, always=self.cut == "ordered")

    def bin_names(self, column: str) -> list[str]:
        """The constants that describe a column's bins. The last is null if it has none."""
        spared = "".join(f" {code}" for code in self.special)
        how = " ordered" * (self.cut == "ordered")
        return [f"{name} {self.max_unique}{how}{spared}:{column}" for name in self.bins.constants]

    @property
    def edges(self) -> list[str]:
        """The `bin_names` of all its columns."""
        return [name for column in self.binned for name in self.bin_names(column)]

    def bin_constants(self, source: Source) -> dict[str, pl.Expr]:
        constants: dict[str, pl.Expr] = {}
        for column in self.binned:
            exact = canonical(source.column(column), source.schema[column])
            x = cast(exact, level_type(source.schema[column]), pl.Float64())
            finite = pl.when(x.is_finite() & ~x.is_in(self.special)).then(x)
            *others, last = self.bins.learn(finite, source.schema[column])
            distinct = finite.drop_nulls().n_unique()
            many = distinct > self.max_unique
            last = pl.when(distinct > 0 if self.cut == "ordered" else many).then(last)
            if not source.schema[column].is_float():
                merged = ~many & (x.n_unique() < exact.n_unique())
                last = checked(last, merged, _too_long(column))
            constants |= dict(zip(self.bin_names(column), [*others, last], strict=True))
        return constants

    def parts(self, source: Source) -> list[pl.Expr]:
        """Each column in its canonical form, or the number that stands for its bin."""
        if self.tokens:
            (column,) = self.columns
            value, dtype = source.column(column), source.schema[column]
            if not self.tokens.reads(dtype):
                dtype = self.types[column]
                value = pl.when(value.is_not_null()).then(pl.lit(None, dtype))
            return [self.tokens.whole(value, dtype)]
        parts = {c: canonical(source.column(c), source.schema[c]) for c in self.columns}
        if self.clean:
            parts |= {c: cleaned(x) for c, x in parts.items() if source.schema[c] in TEXT}
        for column in self.binned:
            x = cast(parts[column], level_type(source.schema[column]), pl.Float64())
            constants = [pl.col(name) for name in self.bin_names(column)]
            level = self.bins.levels(x, constants)
            level = pl.when(~x.is_in(self.special)).then(level) if self.special else level
            parts[column] = pl.coalesce(level, x)
        return list(parts.values())

    def is_as_given(self, schema: pl.Schema) -> bool:
        """Whether its `parts` are the columns themselves."""
        dtypes = [schema[column] for column in self.columns]
        respelt = self.tokens or self.clean or self.max_unique
        return not respelt and all(x == level_type(x) and not x.is_float() for x in dtypes)

    def part_of(self, number: float, constants: Sequence[Any]) -> Any:
        """As `parts`, for one number of a binned column with the values of its `bin_names`."""
        plain = constants[-1] is None or number in self.special
        return number if plain else self.bins.level(number, constants)

    def levels(self, source: Source) -> dict[str, pl.Expr]:
        """`parts` under the names that they have in a table of levels."""
        return dict(zip(self.fields, self.parts(source), strict=True))

    def shown(self, parts: Sequence[pl.Expr] = ()) -> pl.Expr:
        """The level as a struct with the user's names, from `parts` or in a table of levels."""
        return pl.struct(map(pl.Expr.alias, parts or map(pl.col, self.fields), self.columns))

    def cell(self, slot: int = 0) -> pl.Expr:
        """In a table of levels, the fingerprint that `probe` gives on the rows."""
        return fingerprint([pl.col(field) for field in self.fields], slot)

    def inputs(self, source: Source) -> list[str]:
        """The columns and constants that `parts` reads."""
        return [source.names[column] for column in self.columns] + self.edges

    def missing(self, source: Source) -> pl.Expr:
        if self.tokens:
            return self.as_given(source.schema).split(*self.parts(source)).list.first().is_null()
        columns = (canonical(source.column(c), source.schema[c]) for c in self.columns)
        return pl.any_horizontal(column.is_null() for column in columns)

    def digest(self, source: Source) -> pl.Expr:
        """The level's stable hash, or a list of its tokens'."""
        own = self.as_given(source.schema)
        if self.tokens:
            return own.split(*self.parts(source)).list.eval(own._digest([pl.element()]))
        return own._digest(self.parts(source))

    def _digest(self, parts: Sequence[pl.Expr]) -> pl.Expr:
        digests = []
        for column, dtype, part in zip(self.columns, self.dtypes, parts, strict=True):
            if dtype.is_decimal():
                part, dtype = cast(part, dtype, pl.Float64()), pl.Float64()
            if dtype.is_nested():
                raise SchemaError(f"The column {column!r} is {dtype}, which has no stable hash.")
            digests.append(digest(part, dtype))
        return reduce(lambda a, b: mix(a) + b, digests)

    def check(self, source: Source) -> None:
        """That new rows have its columns, in types that can match."""
        require_columns(self.columns, source.schema, "column")
        for column, trained in zip(self.columns, self.dtypes, strict=True):
            given = source.schema[column]
            if self.tokens and not source.is_all_null(column):
                given = self.tokens.token_type(given)
            anything = pl.Null in (trained, given) or source.is_all_null(column)
            if family(given) != family(trained) and not anything:
                raise mismatch(column, trained, given)

    def identity(self, source: Source, slot: int = 0) -> pl.Expr:
        """A fingerprint that matches only among rows of `source`, and so can skip Enum's text."""
        parts = [
            source.column(column).to_physical()
            if source.schema[column] in CODED and not self.clean
            else part
            for column, part in zip(self.columns, self.parts(source), strict=True)
        ]
        return fingerprint(parts, slot)

    def probe(self, source: Source, slot: int = 0) -> pl.Expr:
        """The fingerprint of each row's level, null if the trained type cannot hold it (1.5)."""
        if self.tokens:
            return fingerprint(self.parts(source), slot)
        parts, foreign = [], []
        for column, trained, part in zip(
            self.columns, self.dtypes, self.parts(source), strict=True
        ):
            given = level_type(source.schema[column])
            if given == trained or column in self.binned:
                parts.append(part)
            elif given.is_decimal() and trained.is_float():
                # A float stands for every fraction that rounds to it, but for no other integer.
                near = pl.when(part.abs() < 2**53).then(cast(part, given, trained))
                parts.append(pl.coalesce(near, convert(part, given, trained)))
                foreign.append(parts[-1].is_null() & part.is_not_null())
            elif family(given) == family(trained):
                parts.append(convert(part, given, trained))
                foreign.append(parts[-1].is_null() & part.is_not_null())
            else:
                parts.append(pl.lit(None, trained))
                foreign.append(part.is_not_null())
        level = fingerprint(parts, slot)
        return pl.when(~pl.any_horizontal(foreign)).then(level) if foreign else level
