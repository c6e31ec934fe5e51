"""A command's work, done in this process."""

import sys
from collections.abc import Sequence
from typing import Any

import polars as pl

import polars_catenc as catenc
from polars_catenc import files
from polars_catenc.cli.data import Data
from polars_catenc.cli.progress import working
from polars_catenc.cli.reading import STANDARD_OUTPUT, Reading, check_output
from polars_catenc.encoders.base import Encoder
from polars_catenc.engine import Chooser, Options
from polars_catenc.errors import plain_errors
from polars_catenc.fitted.encoder import FittedEncoder
from polars_catenc.locations import Location
from polars_catenc.sources import Source


class Here:
    def open(self, paths: Sequence[str], reading: Reading, schema: files.Types = None) -> Data:
        with working("Reading"):
            return Data(
                files.open_files(paths, reading.csv, schema, reading.storage_options), schema
            )

    def check_output(self, output: Location, inputs: Sequence[Location]) -> None:
        if output != STANDARD_OUTPUT:
            check_output(output, inputs)
            files.output_format(output)

    def format(self, output: Location) -> str:
        return "csv" if output == STANDARD_OUTPUT else files.output_format(output)

    def choose(self, data: Data, chooser: Chooser, options: Options) -> Sequence[Encoder]:
        with working("Choosing"):
            return chooser.choose(Source(data.scan()).settle(), options)

    def fit(self, data: Data, encoders: list[Encoder], **options: Any) -> FittedEncoder:
        with working("Fitting"):
            return catenc.fit(data.scan(), encoders, **options)

    def encode(
        self, data: Data, encoders: list[Encoder], output: Location, **options: Any
    ) -> FittedEncoder:
        # Unlike `encode`, this keeps no rows in memory after the reader's conversions.
        with working("Fitting"):
            rows, fitted = catenc.fit_encode(data.scan(), encoders, **options)
        self._write(rows, output)
        return fitted

    def apply(self, fitted: FittedEncoder, data: Data, output: Location) -> None:
        self._write(fitted.transform(data.scan()), output)

    def _write(self, rows: pl.LazyFrame, output: Location) -> None:
        if output == STANDARD_OUTPUT:
            with plain_errors():
                rows.sink_csv(sys.stdout.buffer)
            return
        with working(f"Writing {output}"):
            files.write(rows, output)
