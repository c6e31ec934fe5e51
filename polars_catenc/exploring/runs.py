"""Calls the function under audit with labels of our choosing."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from polars_catenc.errors import CatencError, DataError, plain_errors, require_columns
from polars_catenc.keys import CODED
from polars_catenc.matrices import Floats
from polars_catenc.sources import Source

Outputs = dict[str, Floats]


class Runner:
    """Holds the rows in memory, and hands them over as the kind of frame that they came in."""

    def __init__(
        self, frame: pl.DataFrame | pl.LazyFrame, encode: Callable[[Any], Any], target: str
    ) -> None:
        source = Source(frame)
        if not callable(encode):
            raise CatencError(
                f"audit takes a function from frame to frame, not {encode!r}. For an encoder, "
                "pass lambda rows: rows.catenc.encode(encoder, target=...)."
            )
        if not isinstance(target, str):
            raise CatencError(f"audit takes one target, not {target!r}. Call it once for each.")
        require_columns([target], source.schema, "target")
        self._encode, self._lazy, self.target = encode, isinstance(frame, pl.LazyFrame), target
        self.rows = source.collect(frame.lazy())
        # The methods of a Series take a name such as "^a.*$" for a pattern.
        self.labels = self.rows.get_column(target).alias("")

    def __call__(
        self, labels: pl.Series, order: pl.Series | None = None, moved: list[str] | None = None
    ) -> Outputs:
        """Each output but the target, as numbers. `order` picks rows, or sorts those `moved`."""
        rows = self.rows.with_columns(labels.alias(self.target))
        if order is not None:
            picked, labels = rows[order], labels[order]
            columns = (c for c in picked if c.name in (*(moved or ()), self.target))
            rows = picked if moved is None else rows.with_columns(columns)
        with plain_errors():
            output = self._encode(rows.lazy() if self._lazy else rows)
            output = output.collect() if isinstance(output, pl.LazyFrame) else output
        if not isinstance(output, pl.DataFrame):
            raise CatencError(f"The function gave {type(output).__name__}. Return a Polars frame.")
        if output.height != rows.height:
            raise DataError(
                f"The function gave {output.height:,} rows for {rows.height:,}. The audit compares "
                "them one for one, so filter or aggregate before it."
            )
        kept = output.get_column(self.target, default=labels).alias("")
        if not kept.equals(labels) and kept.sort().equals(labels.sort()):
            raise DataError(
                "The function changed the order of the rows, which the audit compares one for one. "
                "Sort before it, and join with maintain_order='left'."
            )
        return self.numbers(output)

    def numbers(self, frame: pl.DataFrame) -> Outputs:
        columns = (c for c in frame if c.name != self.target and c.dtype != pl.Object)
        return {column.name: _as_numbers(column.alias("")) for column in columns}


def _as_numbers(column: pl.Series) -> Floats:
    """Finite numbers that are equal where the values are."""
    if column.dtype in CODED:
        column = column.cast(pl.String)
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        column = column.hash()
    numbers: Floats = np.nan_to_num(column.cast(pl.Float64).to_numpy(), posinf=0.0, neginf=0.0)
    return numbers
