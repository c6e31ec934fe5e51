"""A command's work, done in this process."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

import polars_catenc as catenc
from polars_catenc import files
from polars_catenc.cli.data import Data
from polars_catenc.cli.progress import working
from polars_catenc.encoders.base import Encoder
from polars_catenc.errors import plain_errors
from polars_catenc.fitted.encoder import FittedEncoder

STANDARD_OUTPUT = Path("-")


class Here:
    def open(self, paths: Sequence[str], csv: files.CsvOptions, schema: files.Types = None) -> Data:
        with working("Reading"):
            return Data(files.open_files(paths, csv, schema))

    def check_output(self, output: Path, inputs: Sequence[Path]) -> None:
        if output != STANDARD_OUTPUT:
            files.check_output(output, inputs)
            files.output_format(output)

    def part_name(self, output: Path) -> Path:
        """A name that gives the format in which rows are written."""
        return Path("rows.csv") if output == STANDARD_OUTPUT else output

    def fit(self, data: Data, encoders: list[Encoder], **options: Any) -> FittedEncoder:
        with working("Fitting"):
            return catenc.fit(data.scan(), encoders, **options)

    def encode(
        self, data: Data, encoders: list[Encoder], output: Path, **options: Any
    ) -> FittedEncoder:
        # Unlike `encode`, this keeps no rows in memory after the reader's conversions.
        with working("Fitting"):
            rows, fitted = catenc.fit_encode(data.scan(), encoders, **options)
        self._write(rows, output)
        return fitted

    def apply(self, fitted: FittedEncoder, data: Data, output: Path) -> None:
        self._write(fitted.transform(data.scan()), output)

    def _write(self, rows: pl.LazyFrame, output: Path) -> None:
        if output == STANDARD_OUTPUT:
            with plain_errors():
                rows.sink_csv(sys.stdout.buffer)
            return
        with working(f"Writing {output}"):
            files.write(rows, output)
