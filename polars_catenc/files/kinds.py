"""The ways in which CSV text stands for numbers, dates and answers."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

_BLANK = r"(?i:|na|n/a|nan|null|\\n|#(?:n/a|div/0!|value!|ref!|num!|name\?))"
# No leading zero, and no plus before many digits: those are codes and phone numbers.
_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})|\+[1-9][0-9]{0,5}"
_LEAD = r"[-+]?[1-9][0-9]{0,2}"
_GAP = r"'’\xa0\u2009\u202f"
_ANSWER = "(?i:yes|no|y|n)"
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = r"[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,6}0*)?)?"
_MONTH = "(?:0?[1-9]|1[0-2])"


@dataclass(frozen=True)
class Kind:
    """One way to write the values of a type."""

    dtype: pl.DataType
    pattern: str

    def fits(self, text: pl.Expr) -> pl.Expr:
        return _matches(text, f"{_BLANK}|{self.pattern}")

    def parse(self, text: pl.Expr) -> pl.Expr:
        """Null where the text is blank, or is no such value."""
        if self.dtype == pl.String:
            return text
        if self.dtype == pl.Boolean:
            word = text.str.strip_chars().str.to_lowercase()
            return pl.when(word.is_in(["true", "false"])).then(word == "true")
        return text.str.strip_chars().cast(self.dtype, strict=False)


@dataclass(frozen=True)
class Number(Kind):
    decimal: str | None = None
    """The decimal mark that these numbers imply, if any."""
    formatted: bool = False
    """Whether they may have thousands separators, or the minus signs of print and accounting."""

    def digits(self, text: pl.Expr) -> pl.Expr:
        """The same digits, as a clean file has them."""
        text = text.str.strip_chars()
        if self.formatted:
            text = text.str.replace(r"^(?:−(.*)|\((.*)\)|(.*)-)$", "-$1$2$3")
            text = text.str.replace_all(rf"[^0-9A-Za-z+\-{self.decimal or ''}]", "")
        return text.str.replace(",", ".", literal=True) if self.decimal == "," else text

    def parse(self, text: pl.Expr) -> pl.Expr:
        return self.digits(text).cast(self.dtype, strict=False)


@dataclass(frozen=True)
class Answer(Kind):
    """Yes and no, which are read in one letter case."""

    case: Literal["titlecase", "lowercase", "uppercase"]

    def parse(self, text: pl.Expr) -> pl.Expr:
        respelt = getattr(text.str.strip_chars().str, f"to_{self.case}")()
        return pl.when(_matches(text, _ANSWER)).then(respelt).when(~is_blank(text)).then(text)


@dataclass(frozen=True)
class Time(Kind):
    layouts: tuple[str, ...]

    def fits(self, text: pl.Expr) -> pl.Expr:
        parsed = self.parse(text).is_not_null() & _matches(text, self.pattern)
        return parsed | is_blank(text)

    def parse(self, text: pl.Expr) -> pl.Expr:
        text = text.str.strip_chars()
        if self.dtype == pl.Date:
            return text.str.to_date(self.layouts[0], strict=False, cache=False)
        text, time = text.str.replace(" ", "T", literal=True), None
        for layout in self.layouts:
            rest = text if time is None else pl.when(time.is_null()).then(text)
            found = rest.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
            time = found if time is None else time.fill_null(found)
        assert time is not None
        return time


def is_blank(text: pl.Expr) -> pl.Expr:
    return _matches(text, _BLANK)


def _matches(text: pl.Expr, pattern: str) -> pl.Expr:
    return text.str.contains(rf"^[ \t\xa0]*(?:{pattern})[ \t\xa0]*$")


def _fraction(decimal: str, formatted: bool) -> Number:
    tail, group = f"[{decimal}][0-9]+", "," if decimal == "." else "."
    size = rf"(?:0|[1-9][0-9]{{0,14}})?{tail}"
    pattern = rf"(?:{_WHOLE}|[-+]?{size})(?:[eE][-+]?[0-9]+)?|[-+]?(?i:inf|infinity)"
    if formatted:
        size = rf"(?:{size}|[1-9][0-9]{{0,2}}(?:[ {group}{_GAP}][0-9]{{3}})+{tail})"
        pattern += rf"|{_LEAD}(?:[{group}{_GAP}][0-9]{{3}})+|[-−+]?{size}|\({size}\)|{size}-"
    return Number(pl.Float64(), pattern, decimal, formatted)


def _date(layout: str) -> Time:
    parts = {"%d": "[0-9]{1,2}", "%m": _MONTH, "%Y": "[0-9]{4}", "%b": "[A-Za-z]{3}", ".": r"\."}
    pattern = layout
    for part, digits in parts.items():
        pattern = pattern.replace(part, digits)
    return Time(pl.Date(), pattern, (layout,))


EMPTY = Kind(pl.String(), "")
TEXT = Kind(pl.String(), "(?s:.*)")
# Nineteen digits that start with up to 91 are sure to fit in 64 bits.
INTEGER = Number(pl.Int64(), rf"{_WHOLE}|-?(?:[1-9][0-9]{{0,17}}|(?:[1-8][0-9]|9[01])[0-9]{{17}})")
FORMATTED_INTEGER = Number(
    pl.Int64(), rf"{_WHOLE}|−[0-9]{{1,15}}|{_LEAD}(?:[{_GAP}][0-9]{{3}})+", None, True
)
# 1.234 and 1,234 may be about one or about a thousand. The rest of the file has to say which.
UNSURE = {mark: Number(pl.Float64(), rf"{_WHOLE}|{_LEAD}[{mark}][0-9]{{3}}") for mark in ".,"}
FRACTIONS = {mark: _fraction(mark, formatted=False) for mark in ".,"}
ANSWERS = (
    Answer(pl.String(), "Yes|No|Y|N", "titlecase"),
    Answer(pl.String(), "yes|no|y|n", "lowercase"),
    Answer(pl.String(), "YES|NO|Y|N", "uppercase"),
)
MIXED_ANSWER = Answer(pl.String(), _ANSWER, "titlecase")
_CLOCKS = ("%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M")

NARROWEST_FIRST = (
    EMPTY,
    INTEGER,
    FORMATTED_INTEGER,
    *UNSURE.values(),
    *FRACTIONS.values(),
    *(_fraction(mark, formatted=True) for mark in ".,"),
    Kind(pl.Boolean(), "(?i:true|false)"),
    *ANSWERS,
    MIXED_ANSWER,
    # Dates that read both day first and month first stay text.
    Kind(pl.String(), f"{_MONTH}/{_MONTH}/[0-9]{{4}}"),
    *map(_date, ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"]),
    Time(pl.Datetime("us"), f"{_DAY}(?:{_CLOCK})?", (*_CLOCKS, "%Y-%m-%d")),
    Time(
        pl.Datetime("us", "UTC"),
        f"{_DAY}{_CLOCK}(?:Z|[-+][0-9]{{2}}(?::?[0-9]{{2}})?)",
        tuple(f"{clock}%#z" for clock in _CLOCKS),
    ),
    TEXT,
)
