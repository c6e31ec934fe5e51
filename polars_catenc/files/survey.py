"""Finds the narrowest kind that fits every value of each column."""

from collections.abc import Iterable, Mapping
from itertools import compress

import polars as pl

from polars_catenc.files.kinds import NARROWEST_FIRST, TEXT, Kind

_SAMPLE_ROWS = 1_000


class Survey:
    """Guesses a kind for each column, and looks for a value that refutes the guess.

    The first rows settle most guesses, so the whole file is usually read once.
    """

    def __init__(self, columns: Iterable[str]) -> None:
        self._candidates = {column: list(NARROWEST_FIRST) for column in columns}
        self.examples: dict[str, str] = {}
        """For each column, the value that refuted the last guess."""

    @property
    def kinds(self) -> dict[str, Kind]:
        return {column: candidates[0] for column, candidates in self._candidates.items()}

    def run(self, rows: pl.LazyFrame, extra: pl.Expr) -> object:
        """Also works out the aggregation `extra`, in the same pass."""
        self._refine(rows.head(_SAMPLE_ROWS).collect(), extra)
        # Even if those were all the rows: Polars checks the quotes only in a whole read.
        return self._refine(rows, extra)

    def _refine(self, rows: pl.DataFrame | pl.LazyFrame, extra: pl.Expr) -> object:
        def select(columns: list[pl.Expr]) -> list[pl.Series]:
            found = rows.select(columns)
            return (found.collect() if isinstance(found, pl.LazyFrame) else found).get_columns()

        result, *misfits = select([extra, *self._misfits(self._candidates)])
        while found := {misfit.name: misfit.item() for misfit in misfits if misfit.count()}:
            self._rule_out(found)
            misfits = select(self._misfits(found))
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
        tests = [kind.fits(pl.first()).alias(str(i)) for i, kind in enumerate(NARROWEST_FIRST)]
        verdicts = pl.Series(list(found.values())).to_frame().select(tests)
        for column, verdict in zip(found, verdicts.iter_rows(), strict=True):
            fitting = set(compress(NARROWEST_FIRST, verdict))
            self._candidates[column] = [k for k in self._candidates[column][1:] if k in fitting]
