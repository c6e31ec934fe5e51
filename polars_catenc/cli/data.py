"""The files that a command was given, and the part that each of their columns plays."""

import re
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from polars_catenc import files
from polars_catenc.cli import parsing
from polars_catenc.errors import CatencError, DataError, require_columns
from polars_catenc.files import kinds
from polars_catenc.keys import TEXT, select_columns

_SAMPLE_ROWS = 1_000
_QUANTITY = r"^\s*[-−+($€£]*\s*\d[\d.,\s]*(?:[)%$€£]|\s\w{1,3})?\s*$"
_DATE = r"^\s*\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}\b"


@dataclass(frozen=True)
class Data:
    files: list[files.File]

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema(self.files[0].schema)

    def scan(self) -> pl.LazyFrame:
        return files.concat(self.files)

    def passing_through(self, used: Collection[str], output: Path) -> Data:
        """The other columns will come out as they went in."""
        others = [name for name in self.schema if name not in used]
        all_text = files.output_format(output) == "csv" and all(file.csv for file in self.files)
        return Data([file.as_written(others, all_text=all_text) for file in self.files])

    def columns(self, given: Sequence[str] | None, reserved: Iterable[str | None]) -> parsing.Keys:
        if given:
            return parsing.keys(given, self.schema)
        return select_columns(None, self.schema, set(filter(None, reserved)))

    def note_doubts(self, columns: Iterable[str]) -> None:
        """Say so if a column was taken for categories only because of how it is written."""
        for name in columns:
            example = self._example(name)
            is_code = example is None or re.fullmatch(r"\s*\+?\d+\s*", example)
            if not is_code and self._mostly(name, f"{_QUANTITY}|{_DATE}"):
                print(
                    f"catenc: note: {name!r} looks like numbers or dates, but is encoded as text "
                    f"because it holds {example!r}. Choose what to encode with --columns.",
                    file=sys.stderr,
                )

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
        spelling = self.files[0].kind(target) if dtype in TEXT else kinds.Kind(dtype, "")
        label = pl.select((spelling or kinds.TEXT).parse(pl.lit(text))).item()
        if label is None:
            raise DataError(f"The target {target!r} is {dtype}, so {text!r} is not a label of it.")
        return label

    def _check_numbers(self, target: str) -> None:
        """One stray word would otherwise turn every number into a class."""
        example = self._example(target)
        if example is not None and self._mostly(target, _QUANTITY):
            raise DataError(
                f"The target {target!r} looks like numbers, but holds {example!r}. Correct such "
                "values, or if they are labels, name them with --positive or --classes."
            )

    def _example(self, name: str) -> str | None:
        """A value that made a CSV column text."""
        columns = (file.csv.columns.get(name) for file in self.files if file.csv)
        texts = (c.example for c in columns if c and c.kind.dtype == pl.String and c.example)
        return max(texts, key=lambda text: not re.match(_QUANTITY, text), default=None)

    def _mostly(self, name: str, pattern: str) -> bool:
        values = self._sample[name].drop_nulls()
        return values.dtype == pl.String and 2 * values.str.contains(pattern).sum() > len(values)

    @cached_property
    def _sample(self) -> dict[str, pl.Series]:
        return self.scan().head(_SAMPLE_ROWS).collect().to_dict()
