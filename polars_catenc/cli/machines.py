"""Where the work is done: in this process, or on a cluster."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

import polars_catenc as catenc
from polars_catenc import files
from polars_catenc.cli.data import Data
from polars_catenc.cli.progress import working
from polars_catenc.encoders.base import Encoder
from polars_catenc.errors import CatencError, plain_errors
from polars_catenc.files.reading import Types
from polars_catenc.fitted.encoder import FittedEncoder

if TYPE_CHECKING:
    from distributed import Client

STANDARD_OUTPUT = Path("-")


class Here:
    def open(self, paths: Sequence[str], csv: files.CsvOptions, schema: Types = None) -> Data:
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


class Cluster:
    """The output is a folder of parts, in the format that its name ends with, or else Parquet."""

    def __init__(self, client: "Client") -> None:
        self.client = client

    def open(self, paths: Sequence[str], csv: files.CsvOptions, schema: Types = None) -> Data:
        from polars_catenc.cluster.parts import Parts

        with working("Reading on the cluster"):
            return Data(list(Parts.open(self.client, paths, csv, schema).files))

    def check_output(self, output: Path, inputs: Sequence[Path]) -> None:
        from polars_catenc.cluster.output import check_destination

        if output == STANDARD_OUTPUT:
            raise CatencError("Workers cannot write to standard output. Name a new folder with -o.")
        check_destination(output, self._ending(output))

    def part_name(self, output: Path) -> Path:
        return Path(f"part.{self._ending(output)}")

    def fit(self, data: Data, encoders: list[Encoder], **options: Any) -> FittedEncoder:
        from polars_catenc import cluster

        with working("Fitting on the cluster"):
            return cluster.fit(data.files, encoders, client=self.client, **options)

    def encode(
        self, data: Data, encoders: list[Encoder], output: Path, **options: Any
    ) -> FittedEncoder:
        from polars_catenc import cluster

        with working("Encoding on the cluster"):
            ending = self._ending(output)
            return cluster.encode(
                data.files, encoders, output, client=self.client, format=ending, **options
            )

    def apply(self, fitted: FittedEncoder, data: Data, output: Path) -> None:
        from polars_catenc import cluster

        with working("Encoding on the cluster"):
            ending = self._ending(output)
            cluster.apply(fitted, data.files, output, client=self.client, format=ending)

    def _ending(self, output: Path) -> str:
        endings = (ending + gzip for ending in files.SUFFIXES for gzip in ("", ".gz"))
        return next(filter(output.name.lower().endswith, endings), ".parquet")[1:]


@contextmanager
def machine(scheduler: str | None) -> Iterator[Here | Cluster]:
    if scheduler is None:
        yield Here()
        return
    from polars_catenc.cluster.scheduling import connected

    with connected(scheduler) as client:
        yield Cluster(client)
