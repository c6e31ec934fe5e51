"""The files that a command was given, and the part that each of their columns plays."""

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_
from typing import Any

import polars as pl

from polars_catenc import files
from polars_catenc.cli import parsing
from polars_catenc.errors import CatencError, DataError, require_columns
from polars_catenc.files import kinds
from polars_catenc.files.paths import input_format
from polars_catenc.files.reading import Types, all_numbers
from polars_catenc.fitted import FittedEncoder
from polars_catenc.keys import TEXT, select_columns

_SAMPLE_ROWS = 1_000
_MOST_STRAY_WORDS = 3
_SIGN = r"[-−+()\s\p{Sc}]|USD|EUR|GBP|CHF"
_NUMBER = r"\d+(?:[,'\s]\d{3})*(?:\.\d+)?|\d+(?:[.\s]\d{3})*(?:,\d+)?"
_QUANTITY = rf"^(?:{_SIGN})*(?:{_NUMBER})(?:{_SIGN}|%|\s[a-z]{{1,3}}$)*$"
_MONTH = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?)"
_DAYS = rf"\d{{1,4}}[-/. ]+(?:\d\d?|{_MONTH})[-/. ]+\d{{2,4}}|{_MONTH} \d\d?\w*,? \d{{4}}"
_YEAR, _MONTH_NUMBER = r"(?:19|20)\d\d", r"(?:0?[1-9]|1[0-2])"
_PERIODS = rf"{_YEAR}[-/]{_MONTH_NUMBER}|{_MONTH_NUMBER}[-/.]{_YEAR}|{_YEAR}[- ]{_MONTH}"
_PERIODS += rf"|{_MONTH}[-/ ](?:{_YEAR}|\d\d)|{_YEAR}[- ]?(?:Q[1-4]|W\d\d)|Q[1-4][-/ ]{_YEAR}"
_CLOCK = r"\d\d?:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?i:\s?[ap]\.?m\.?)?"
_DATE = rf"^\s*(?:[A-Z][a-z]+,? )?(?:{_DAYS})(?:$|[ T,])|^\s*(?:{_PERIODS}|{_CLOCK})\s*$"
_CODE = r"^\s*(?:0\d+|\d{16,}|\+\d{7,})\s*$"


@dataclass(frozen=True)
class Data:
    files: list[files.File]
    asked: Types = None
    """The types that the user gave."""

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema(self.files[0].schema)

    def scan(self) -> pl.LazyFrame:
        return files.concat(self.files)

    def remembered_by(self, fitted: FittedEncoder) -> FittedEncoder:
        """The encoder, knowing how these files write their numbers and dates."""
        found = (file.table.notation for file in self.files)
        return FittedEncoder(fitted.state, reduce(or_, found, fitted.notation))

    def with_roles(self, numbers: Iterable[str | None], times: Iterable[str | None] = ()) -> Data:
        """Labels and weights are floats however many digits they have, and times are no text."""
        for name in filter(None, times):
            if self.schema.get(name) == pl.String and (example := self._example(name)):
                raise DataError(
                    f"The time column {name!r} holds {example!r}, which is no time or reads in two "
                    "ways. Correct it, or say how days are written: --date-format %d/%m/%Y."
                )
        long = (n for n in numbers if n and self.schema.get(n) == pl.String)
        floats = {name: pl.Float64() for name in long if all_numbers(name, self.files)}
        return replace(self, files=[replace(f, schema={**f.schema, **floats}) for f in self.files])

    def passing_through(self, used: Collection[str], format: str) -> Data:
        """The other columns will come out as they went in."""
        others = [name for name in self.schema if name not in used]
        # Only text can keep a date's spelling and a number's digits.
        formats = {input_format(file.path) for file in self.files}
        as_text = [
            name
            for name in others
            if (format == "csv" or formats == {format})
            and all(name in file.table.kinds for file in self.files)
        ]

        def as_written(file: files.File) -> files.File:
            changed: dict[str, kinds.Kind] = {}
            for name in file.table.kinds.keys() & others:
                kind = file.table.kinds[name]
                if isinstance(kind, kinds.Answer):
                    changed[name] = kinds.TEXT
                elif isinstance(kind, kinds.Number) and name in as_text:
                    changed[name] = replace(kind, dtype=pl.String())
            schema = {**file.schema, **dict.fromkeys(as_text, pl.String())}
            return replace(file.with_kinds(changed), schema=schema)

        return replace(self, files=list(map(as_written, self.files)))

    def columns(self, given: Sequence[str] | None, reserved: Iterable[str | None]) -> parsing.Keys:
        if given:
            return parsing.keys(given, self.schema)
        return select_columns(None, self.schema, set(filter(None, reserved)))

    def categories(
        self, given: Sequence[str] | None, reserved: Iterable[str | None]
    ) -> parsing.Keys:
        """As `columns`, but by default without the text that stands for quantities or dates."""
        keys = self.columns(given, reserved)
        asked = self.asked if isinstance(self.asked, Mapping) else {}
        for (name,) in () if given else list(keys):
            if name not in asked and self._looks_like(name, f"{_QUANTITY}|{_DATE}"):
                keys.remove((name,))
                print(
                    f"catenc: note: {name!r} looks like numbers or dates, so it is left as it is. "
                    f"It holds {self._example(name)!r}. To encode it, name it with --columns.",
                    file=sys.stderr,
                )
        return keys

    def labels(
        self, target: str | None, positive: str | None, classes: str | None
    ) -> dict[str, Any]:
        """The library's `target`, `positive` and `classes`, with labels of the target's type."""
        if target is None:
            if positive is not None or classes is not None:
                raise CatencError(
                    "--positive and --classes describe a target. Name it with --target."
                )
            return {"target": None}
        require_columns([target], self.schema, "target")
        if positive is None and classes is None:
            self._check_numbers(target)
        label = None if positive is None else self._label(target, positive)
        listed = None if classes is None else [self._label(target, c) for c in classes.split(",")]
        return {"target": target, "positive": label, "classes": listed}

    def _label(self, target: str, text: str) -> Any:
        dtype = self.schema[target]
        spelling = self.files[0].table.kinds.get(target) if dtype in TEXT else kinds.Kind(dtype, "")
        label = pl.select((spelling or kinds.TEXT).parse(pl.lit(text))).item()
        if label is None:
            raise DataError(f"The target {target!r} is {dtype}, so {text!r} is not a label of it.")
        return label

    def _check_numbers(self, target: str) -> None:
        """One stray word would otherwise turn every number into a class."""
        if target in self.files[0].table.kinds and self._looks_like(target, _QUANTITY):
            raise DataError(
                f"The target {target!r} looks like numbers, but holds {self._example(target)!r}. "
                "Correct it, or if they are labels, name them with --positive or --classes."
            )

    def _example(self, name: str) -> str | None:
        """A value that made a column text, or else its first."""
        found = (file.table.kinds.get(name) for file in self.files)
        texts = (kind.example for kind in found if kind and kind.dtype == pl.String)
        return next(filter(None, [*texts, *self._sample[name].drop_nulls().head(1)]), None)

    def _looks_like(self, name: str, pattern: str) -> bool:
        """Codes do not, whether they are padded, long, or only digits in a text type."""
        if self.schema[name] != pl.String:
            return False
        values = self._sample[name].drop_nulls()
        values = pl.concat([values, pl.Series([self._example(name)], dtype=pl.String).drop_nulls()])
        if values.str.contains(_CODE).any() or values.str.contains(r"^\d+$").all():
            return False
        strays = values.filter(~values.str.contains(pattern))
        return 2 * len(strays) <= len(values) and strays.n_unique() <= _MOST_STRAY_WORDS

    @cached_property
    def _sample(self) -> dict[str, pl.Series]:
        return self.scan().head(_SAMPLE_ROWS).collect().to_dict()
