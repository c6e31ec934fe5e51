"""A command's work, done on a cluster. Importing this needs Dask."""

from collections.abc import Sequence
from typing import Any

lazy from distributed import Client

from polars_catenc import cluster, files
from polars_catenc.cli.data import Data
from polars_catenc.cli.progress import working
from polars_catenc.cli.reading import STANDARD_OUTPUT, Reading
from polars_catenc.cluster.output import check_destination
from polars_catenc.cluster.parts import Parts, open_on_workers
from polars_catenc.encoders.base import Encoder
from polars_catenc.engine import Chooser, Options
from polars_catenc.errors import CatencError
from polars_catenc.fitted.encoder import FittedEncoder
from polars_catenc.locations import Location


class OnCluster:
    """The methods of `Here`, but the output is a folder of parts."""

    def __init__(self, client: Client) -> None:
        self.client = client

    def open(self, paths: Sequence[str], reading: Reading, schema: files.Types = None) -> Data:
        with working("Reading on the cluster"):
            located = [reading.locate(path) for path in paths]
            return Data(open_on_workers(self.client, located, reading.csv, schema), schema)

    def check_output(self, output: Location, inputs: Sequence[Location]) -> None:
        if output == STANDARD_OUTPUT:
            raise CatencError("Workers cannot write to standard output. Name a new folder with -o.")
        check_destination(output, _ending(output))

    def format(self, output: Location) -> str:
        return files.output_format(f"part.{_ending(output)}")

    def choose(self, data: Data, chooser: Chooser, options: Options) -> Sequence[Encoder]:
        with working("Choosing on the cluster"):
            return Parts.of(self.client, data.files).on_all_rows(chooser.choose, options)

    def fit(self, data: Data, encoders: list[Encoder], **options: Any) -> FittedEncoder:
        with working("Fitting on the cluster"):
            return cluster.fit(data.files, encoders, client=self.client, **options)

    def encode(
        self, data: Data, encoders: list[Encoder], output: Location, **options: Any
    ) -> FittedEncoder:
        with working("Encoding on the cluster"):
            return cluster.encode(
                data.files, encoders, output, client=self.client, format=_ending(output), **options
            )

    def apply(self, fitted: FittedEncoder, data: Data, output: Location) -> None:
        with working("Encoding on the cluster"):
            cluster.apply(fitted, data.files, output, client=self.client, format=_ending(output))


def _ending(output: Location) -> str:
    """Parts have the format that the folder's name ends with, or else Parquet."""
    endings = (ending + gzip for ending in files.SUFFIXES for gzip in ("", ".gz"))
    return next(filter(str(output).lower().endswith, endings), ".parquet")[1:]
