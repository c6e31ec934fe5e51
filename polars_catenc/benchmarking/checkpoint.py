"""Finished cells on disk, each named by a hash of everything that it depends on."""

import secrets
from contextlib import suppress
from dataclasses import asdict
from hashlib import blake2b
from pathlib import Path
from pickle import PicklingError

import joblib  # type: ignore[import-untyped]
import lightgbm
import polars as pl
import sklearn

import polars_catenc
from polars_catenc import storage
from polars_catenc.benchmarking.cell import Cell
from polars_catenc.benchmarking.dataset import Dataset
from polars_catenc.benchmarking.scores import Scores
from polars_catenc.errors import FormatError

_KIND = "benchmark cell"
_VERSIONS = [library.__version__ for library in (polars_catenc, pl, lightgbm, sklearn)]


class Checkpoint:
    def __init__(self, folder: storage.PathLike) -> None:
        self.folder = Path(folder).expanduser()
        self.folder.mkdir(parents=True, exist_ok=True)
        self._digests: dict[Dataset, str] = {}

    def run(self, cell: Cell) -> Scores | str:
        """A damaged file is worked out again. Skips are not kept, so that limits can be raised."""
        path = self._path(cell)
        with suppress(FileNotFoundError, FormatError):
            return storage.read(path, {_KIND: lambda content, _: Scores(**content)})
        outcome = cell.run()
        if isinstance(outcome, Scores):
            storage.write(path, _KIND, asdict(outcome), {})
        return outcome

    def _path(self, cell: Cell) -> Path:
        data = cell.data
        if data not in self._digests:
            self._digests[data] = _digest(data)
        try:
            settings = (cell.contestant, cell.validation, cell.model, cell.metric.given)
            name = joblib.hash((self._digests[data], settings))
        except PicklingError:
            # A model that holds a lambda cannot be told from a changed one, so it is never reused.
            name = secrets.token_hex(16)
        return self.folder / f"{name}.cell"


def _digest(data: Dataset) -> str:
    contents = blake2b()
    # The methods of a Series take a name such as "^a.*$" for a pattern.
    for column in (named.alias("") for named in data.frame):
        if isinstance(column.dtype, pl.Categorical):
            column = column.cast(pl.String)
        if column.dtype != pl.Object:
            contents.update(column.hash().to_numpy().tobytes())
    settings = (
        data.roles.reserved,
        data.columns,
        data.task,
        data.splits,
        data.positions,
        data.seed,
    )
    return str(joblib.hash((_VERSIONS, repr(data.frame.schema), contents.hexdigest(), settings)))
