"""What a column of CSV text holds, judged by every value in it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import polars as pl

_BLANK = r"(?i:|na|n/a|#n/a|nan|null|\\n)"
# No leading zero, and no plus before many digits: those are codes and phone numbers.
_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})|\+[1-9][0-9]{0,5}"
_LEAD = r"[-+]?[1-9][0-9]{0,2}"
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = r"[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,6}0*)?)?"
_SAMPLE_ROWS = 1_000


@dataclass(frozen=True)
class Kind:
    """One way to write values of a type."""

    dtype: pl.DataType
    pattern: str
    decimal: str | None = None
    """The decimal mark, for numbers that have one."""
    grouped: bool = False
    """Whether thousands may be set apart."""

    def fits(self, text: pl.Expr) -> pl.Expr:
        fits = _matches(text, f"{_BLANK}|{self.pattern}")
        if self.dtype.is_temporal() or self == LONG_INTEGER:
            return fits & (self.parse(text).is_not_null() | is_blank(text))
        return fits

    def tidy(self, text: pl.Expr) -> pl.Expr:
        """The same digits or words, as a clean file has them."""
        text = text.str.strip_chars()
        if self.grouped:
            text = text.str.replace_all(rf"[^0-9A-Za-z+\-{self.decimal}]", "")
        return text.str.replace(",", ".", literal=True) if self.decimal == "," else text

    def parse(self, text: pl.Expr) -> pl.Expr:
        """Null where the text is blank, or is no such value."""
        if self == MIXED_ANSWER:
            return pl.when(~is_blank(text)).then(self.tidy(text).str.to_titlecase())
        if self.dtype == pl.String:
            return pl.when(~is_blank(text)).then(text) if self in ANSWERS else text
        text = self.tidy(text)
        if self.dtype == pl.Boolean:
            word = text.str.to_lowercase()
            return pl.when(word.is_in(["true", "false"])).then(word == "true")
        if self.dtype == pl.Date:
            return text.str.to_date("%Y-%m-%d", strict=False, cache=False)
        if self.dtype == pl.Datetime:
            return _parse_time(text, zoned=self == ZONED_TIME)
        return text.cast(self.dtype, strict=False)


def _parse_time(text: pl.Expr, zoned: bool) -> pl.Expr:
    text = text.str.replace(" ", "T", literal=True)
    zone = "%#z" if zoned else ""
    layouts = [f"%Y-%m-%dT%H:%M:%S%.f{zone}", f"%Y-%m-%dT%H:%M{zone}", *["%Y-%m-%d"] * (not zoned)]
    time = text.str.to_datetime(layouts[0], time_unit="us", strict=False, cache=False)
    for layout in layouts[1:]:
        rest = pl.when(time.is_null()).then(text)
        time = time.fill_null(
            rest.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
        )
    return time


def _number(decimal: str, grouped: bool) -> Kind:
    fraction, group = f"[{decimal}][0-9]+", "," if decimal == "." else "."
    plain = rf"(?:{_WHOLE}|[-+]?(?:0|[1-9][0-9]{{0,14}})?{fraction})(?:[eE][-+]?[0-9]+)?"
    pattern = rf"{plain}|[-+]?(?i:inf|infinity)"
    if grouped:
        pattern += rf"|{_LEAD}(?:[{group}'’\xa0\u202f][0-9]{{3}})+(?:{fraction})?"
        pattern += rf"|{_LEAD}(?: [0-9]{{3}})+{fraction}"
    return Kind(pl.Float64(), pattern, decimal, grouped)


EMPTY = Kind(pl.String(), "")
INTEGER = Kind(pl.Int64(), _WHOLE)
LONG_INTEGER = Kind(pl.Int64(), rf"{_WHOLE}|-?[1-9][0-9]*")
# 1.234 and 1,234 may be about one or about a thousand. The rest of the file has to say which.
UNSURE = {mark: Kind(pl.Float64(), rf"{_WHOLE}|{_LEAD}[{mark}][0-9]{{3}}") for mark in ".,"}
NUMBERS = {(mark, grouped): _number(mark, grouped) for grouped in (False, True) for mark in ".,"}
BOOLEAN = Kind(pl.Boolean(), "(?i:true|false)")
MIXED_ANSWER = Kind(pl.String(), "(?i:yes|no|y|n)")
ANSWERS = [Kind(pl.String(), words) for words in ("Yes|No", "yes|no", "YES|NO", "Y|N", "y|n")]
DATE = Kind(pl.Date(), _DAY)
TIME = Kind(pl.Datetime("us"), f"{_DAY}(?:{_CLOCK})?")
ZONED_TIME = Kind(pl.Datetime("us", "UTC"), f"{_DAY}{_CLOCK}(?:Z|[-+][0-9]{{2}}(?::?[0-9]{{2}})?)")
TEXT = Kind(pl.String(), "(?s:.*)")

_NARROWEST_FIRST = [EMPTY, INTEGER, LONG_INTEGER, *UNSURE.values(), *NUMBERS.values(), BOOLEAN]
_NARROWEST_FIRST += [*ANSWERS, MIXED_ANSWER, DATE, TIME, ZONED_TIME, TEXT]


def is_blank(text: pl.Expr) -> pl.Expr:
    return _matches(text, _BLANK)


def _matches(text: pl.Expr, pattern: str) -> pl.Expr:
    return text.str.contains(rf"^[ \t\xa0]*(?:{pattern})[ \t\xa0]*$")


class Survey:
    """Finds each column's narrowest kind, by looking for values that refute the present guess.

    The first rows settle most guesses, so the whole file is usually read once.
    """

    def __init__(self, columns: Sequence[str]) -> None:
        self._candidates = dict.fromkeys(columns, _NARROWEST_FIRST)
        self.examples: dict[str, str] = {}
        """For each column, the value that ruled out the last guess."""

    @property
    def kinds(self) -> dict[str, Kind]:
        return {column: candidates[0] for column, candidates in self._candidates.items()}

    def run(self, rows: pl.LazyFrame, extra: pl.Expr) -> object:
        """Also works out the aggregation `extra`, in the same pass."""
        sample = rows.head(_SAMPLE_ROWS).collect().lazy()
        self._refine(sample, extra)
        return self._refine(rows, extra)

    def _refine(self, rows: pl.LazyFrame, extra: pl.Expr) -> object:
        result, *misfits = rows.select(extra, *self._misfits(self._candidates)).collect()
        while found := {misfit.name: misfit.item() for misfit in misfits if misfit.count()}:
            self._rule_out(found)
            misfits = rows.select(self._misfits(found)).collect().get_columns()
        return result.item()

    def _misfits(self, columns: Iterable[str]) -> list[pl.Expr]:
        kinds = self.kinds
        return [
            pl.when(~kinds[column].fits(pl.col(column))).then(column).max().alias(column)
            for column in columns
            if kinds[column] != TEXT
        ]

    def _rule_out(self, found: Mapping[str, str]) -> None:
        self.examples.update(found)
        tests = [kind.fits(pl.first()).alias(str(i)) for i, kind in enumerate(_NARROWEST_FIRST)]
        verdicts = pl.Series(list(found.values())).to_frame().select(tests)
        for column, verdict in zip(found, verdicts.iter_rows(), strict=True):
            fitting = set(compress(_NARROWEST_FIRST, verdict))
            self._candidates[column] = [k for k in self._candidates[column] if k in fitting]
