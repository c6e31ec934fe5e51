"""The ways in which text stands for numbers, dates and answers, and which one fits a column."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from polars_catenc.errors import FormatError

Days = Callable[[str], list[str]]
"""For a column, the layouts of the day to try before any other."""

_BLANK = r"(?i:|na|n/a|nan|null|\\n|#(?:n/a|div/0!|value!|ref!|num!|name\?))"
# No leading zero, and no plus before many digits: those are codes and phone numbers.
_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})|\+[1-9][0-9]{0,5}"
_LEAD = r"[-+]?[1-9][0-9]{0,2}"
_GAP = r"'’\xa0\u2009\u202f"
_OVER_17_DIGITS = r"[1-9](?:[^0-9eE]?[0-9]){16,}[^0-9eE]?[1-9][^eE]*$"
_IP_ADDRESS = r"^\s*[0-9]{1,3}(?:\.(?:1[0-9]{2}|2[0-4][0-9]|25[0-5])){3}\s*$"
_ANSWER = "(?i:yes|no|y|n)"
_FIELDS = {"%m": "(?:0?[1-9]|1[0-2])", "%Y": "[0-9]{4}", "%B": "[A-Za-z]{3,9}", "%p": "(?i:[ap]m)"}
_FIELDS |= {"%b": _FIELDS["%B"], "%#z": "(?:Z|[-+][0-9:]{2,5})"}
_FIELDS |= {"%0d": "[0-9]{2}", "%0m": "[0-9]{2}"}
_SAMPLE_ROWS = 1_000


@dataclass(frozen=True)
class Kind:
    """One way to write the values of a type."""

    dtype: pl.DataType
    pattern: str
    example: str | None = field(default=None, compare=False, kw_only=True)
    """A value that makes a column this kind and no narrower one."""

    def fits(self, text: pl.Expr) -> pl.Expr:
        return text.str.contains(_whole(f"{_BLANK}|{self.pattern}"))

    def parse(self, text: pl.Expr) -> pl.Expr:
        """Null where the text is blank, or is no such value."""
        if self.dtype == pl.Boolean:
            word = text.str.strip_chars().str.to_lowercase()
            return pl.when(word.is_in(["true", "false"])).then(word == "true")
        if self.dtype == pl.String:
            return text
        return text.str.strip_chars().cast(self.dtype, strict=False)


@dataclass(frozen=True)
class Number(Kind):
    """As a String or Decimal, it keeps its digits."""

    decimal: str | None = None
    """The decimal mark that these numbers imply, if any."""
    formatted: bool = False
    """Whether they may have thousands separators, or the minus signs of print and accounting."""

    def fits(self, text: pl.Expr) -> pl.Expr:
        fits = super().fits(text)
        fits = fits & ~text.str.contains(_IP_ADDRESS) if self.formatted else fits
        return fits & ~text.str.contains(_OVER_17_DIGITS) if self.dtype.is_float() else fits

    def parse(self, text: pl.Expr) -> pl.Expr:
        text = text.str.strip_chars()
        if self.formatted:
            text = text.str.replace(r"^(?:−(.*)|\((.*)\)|(.*)-)$", "-$1$2$3")
            text = text.str.replace_all(rf"[^0-9A-Za-z+\-{self.decimal or ''}]", "")
        text = text.str.replace(",", ".", literal=True) if self.decimal == "," else text
        if self.dtype in (pl.String, pl.Decimal):
            return (
                pl.when(text.cast(pl.Float64, strict=False).is_not_null())
                .then(text)
                .cast(self.dtype)
            )
        number = text.cast(self.dtype, strict=False)
        return number.fill_nan(None) if self.dtype.is_float() else number


@dataclass(frozen=True)
class Answer(Kind):
    """Yes and no, which are read in one letter case."""

    case: str

    def parse(self, text: pl.Expr) -> pl.Expr:
        respelt = getattr(text.str.strip_chars().str, f"to_{self.case}")()
        is_answer = text.str.contains(_whole(_ANSWER))
        return pl.when(is_answer).then(respelt).when(~EMPTY.fits(text)).then(text)


@dataclass(frozen=True)
class Time(Kind):
    layouts: tuple[str, ...]

    @property
    def day(self) -> str:
        """The layout without a clock. A year at its end is long, however it was written."""
        return re.sub("%y$", "%Y", re.split("[ T]%[HI]", self.layouts[0])[0].replace("%0", "%"))

    def fits(self, text: pl.Expr) -> pl.Expr:
        return super().fits(text) & (self.parse(text).is_not_null() | EMPTY.fits(text))

    def parse(self, text: pl.Expr) -> pl.Expr:
        text, time = text.str.strip_chars(), pl.lit(None, self.dtype)
        for layout in self.layouts:
            rest = pl.when(time.is_null()).then(text) if layout != self.layouts[0] else text
            time = rest.str.strptime(self.dtype, layout, strict=False, cache=False).fill_null(time)  # type: ignore[arg-type]
        return time


def _whole(pattern: str) -> str:
    return rf"^[ \t\xa0]*(?:{pattern})[ \t\xa0]*$"


def _fraction(dtype: pl.DataType, decimal: str, formatted: bool) -> Number:
    tail, group = f"[{decimal}][0-9]+", "," if decimal == "." else "."
    size = rf"(?:0|[1-9][0-9]{{0,14}})?{tail}"
    pattern = rf"(?:{_WHOLE}|[-+]?{size})(?:[eE][-+]?[0-9]+)?|[-+]?(?i:inf|infinity)"
    if formatted:
        size = rf"(?:{size}|[1-9][0-9]{{0,2}}(?:[ {group}{_GAP}][0-9]{{3}})+{tail})"
        pattern += rf"|{_LEAD}(?:[{group}{_GAP}][0-9]{{3}})+|[-−+]?{size}|\({size}\)|{size}-"
    return Number(dtype, pattern, decimal, formatted)


def _time(*layouts: str, unit: Any = "us") -> Time:
    fields = _FIELDS | {"%.f": rf"(?:\.[0-9]{{1,{6 if unit == 'us' else 9}}}0*)?"}

    def piece(found: re.Match[str]) -> str:
        return fields.get(found[0], "[0-9]{1,2}" if found[0][0] == "%" else re.escape(found[0]))

    zone = "UTC" if "z" in layouts[0] else None
    dtype = pl.Datetime(unit, zone) if re.search("%[HI]", layouts[0]) else pl.Date()
    return Time(dtype, "|".join(re.sub(r"%[.#0]?\w|.", piece, x) for x in layouts), layouts)


def times(day: str) -> list[Time]:
    """A layout of the day, alone and with each kind of clock."""
    joints = " T" if day == "%Y-%m-%d" else " "
    clocks = [f"{day}{joint}%H:%M{seconds}" for seconds in (":%S%.f", "") for joint in joints]
    halves = [f"{day} %I:%M{seconds}{gap}%p" for seconds in (":%S", "") for gap in (" ", "")]
    zoned = [f"{clock}%#z" for clock in clocks], [f"{clocks[0]} %#z", f"{clocks[0]} UTC"]
    fine = (_time(*x, unit=unit) for x in ([*clocks, day], *zoned) for unit in ("us", "ns"))
    return [_time(day), *fine, _time(*halves, day)]


EMPTY = Kind(pl.String(), "")
TEXT = Kind(pl.String(), "(?s:.*)")
FORMATTED_INTEGER = Number(
    pl.Int64(), rf"{_WHOLE}|−[0-9]{{1,15}}|{_LEAD}(?:[{_GAP}][0-9]{{3}})+", None, True
)
# 1.234 and 1,234 may be about one or about a thousand. The rest of the file has to say which.
UNSURE = {mark: Number(pl.Float64(), rf"{_WHOLE}|{_LEAD}[{mark}][0-9]{{3}}") for mark in ".,"}
ANSWERS = (
    Answer(pl.String(), "Yes|No|Y|N", "titlecase"),
    Answer(pl.String(), "yes|no|y|n", "lowercase"),
    Answer(pl.String(), "YES|NO|Y|N", "uppercase"),
)
MIXED_ANSWER = Answer(pl.String(), _ANSWER, "titlecase")
_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"]
_DAYS += ["%d/%m/%y", "%m/%d/%y", "%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y"]
NARROWEST_FIRST = (
    # Nineteen digits that start with up to 91 are sure to fit in 64 bits.
    Number(pl.Int64(), rf"{_WHOLE}|-?(?:[1-9][0-9]{{0,17}}|(?:[1-8][0-9]|9[01])[0-9]{{17}})"),
    FORMATTED_INTEGER,
    *UNSURE.values(),
    *(_fraction(t, m, f) for t in (pl.Float64(), pl.String()) for f in (False, True) for m in ".,"),
    Kind(pl.Boolean(), "(?i:true|false)"),
    *ANSWERS,
    MIXED_ANSWER,
    # Dates that read both day first and month first stay text.
    Kind(pl.String(), "{0}[-/]{0}[-/](?:[0-9]{{2}}){{1,2}}(?: .*)?".format(_FIELDS["%m"])),
    *(kind for day in _DAYS for kind in times(day)),
    # With a short year, only the padding tells a date from a version such as 1.2.10.
    *times("%0d.%0m.%y"),
    TEXT,
)


def survey(
    rows: pl.LazyFrame, columns: Mapping[str, pl.Expr], days: Days, *extra: pl.Expr
) -> tuple[dict[str, Kind], list[object]]:
    """The narrowest kind that fits every value of each column, and the aggregations `extra`.

    The first rows give a guess, which the rest may refute, so the file is usually read once.
    """
    left = {n: [EMPTY, *(k for d in days(n) for k in times(d)), *NARROWEST_FIRST] for n in columns}
    results = ()
    for part, more in ((rows.head(_SAMPLE_ROWS).collect().lazy(), ()), (rows, extra)):
        names = list(columns)
        while (names := [name for name in names if left[name][0] != TEXT]) or more:
            misfits = [pl.when(~left[n][0].fits(columns[n])).then(columns[n]).max() for n in names]
            found = part.select(x.alias(str(i)) for i, x in enumerate([*misfits, *more])).collect()
            refuted = {n: x for n, x in zip(names, found.row(0), strict=False) if x is not None}
            results, more, names = results or found.row(0)[len(names) :], (), list(refuted)
            for name, value in refuted.items():
                best, *rest = (k for k in left[name][1:] if re.match(_whole(k.pattern), value))
                left[name] = [replace(best, example=value), *rest]
    return {name: kinds[0] for name, kinds in left.items()}, list(results)


def with_one_decimal_mark(
    kinds: Mapping[str, Kind], decimal: str | None, separator: str, earlier: Mapping[str, str]
) -> dict[str, Kind]:
    """Columns that would need the other mark, such as versions or lists, are text.

    `earlier` is the mark that training had with each separator.
    """
    usual, other = (",", ".") if separator == ";" else (".", ",")
    marks = {name: getattr(kind, "decimal", None) for name, kind in kinds.items()}
    # 1e5 and inf make a column one of fractions, but say nothing of the mark.
    shown = {marks[name] for name, kind in kinds.items() if re.search("[.,]", kind.example or "")}
    # Between commas, a quoted "1,5" is as likely to be a list as a number.
    likely = earlier.get(separator, "") + usual + other * (separator != ",")
    found = next((m for m in likely if m in shown), earlier.get(separator))
    # A column of versions can show the other mark than training had, so that settles no 1,234.
    disputed = not decimal and earlier.get(separator) not in (None, "", found)
    decimal = decimal or found
    settled = {}
    for name, kind in kinds.items():
        example, mark = kind.example or "", decimal or usual
        unusual = other in example and (kind == UNSURE[other] or marks[name] == other)
        unlike_training = kind == UNSURE[usual] and set(earlier.values()) - {usual}
        if (disputed and kind in UNSURE.values()) or (not decimal and (unusual or unlike_training)):
            raise FormatError(
                f"The column {name!r} holds {example!r}, whose decimal mark is unclear. "
                f"Name the mark with --decimal '{other}' or '{usual}'."
            )
        if kind in UNSURE.values():
            thousands = replace(FORMATTED_INTEGER, decimal=mark)
            kind = _fraction(kind.dtype, mark, False) if kind == UNSURE[mark] else thousands
        settled[name] = replace(kind if marks[name] in (None, mark) else TEXT, example=example)
    return settled
