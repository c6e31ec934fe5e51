"""The bins of several columns, which apply to new rows, and save and load."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from polars_catenc import storage
from polars_catenc.binning.bins import Bins
from polars_catenc.binning.relabel import lookup_table, relabel
from polars_catenc.encoders.base import Encoder, Missing, Unseen
from polars_catenc.partitions.models import LinearModel, RateModel
from polars_catenc.sources import Frame, Source

_KIND = "bins"
_SETTINGS = ("column", "exact", "ordered", "alpha", "special", "cut")
_ARRAYS = ("rows", "weight", "mean", "excess")


class Binning(Mapping[str, Bins]):
    """What `optimal_bins` found: the `Bins` of each column, by name.

    Examples
    --------
    >>> train = pl.DataFrame({"x": list("aabbcc"), "y": [1.0, 2.0, 2.0, 3.0, 8.0, 9.0]})
    >>> binning = train.catenc.optimal_bins(target="y")
    >>> binning
    Binning for 'y'
      'x': 3 levels in 2 bins, p = 0.252 (exact search)
    >>> binning.transform(pl.DataFrame({"x": ["c", "b", "unseen"]}))["x"].to_list()
    ['c', 'a | b', 'a | b']
    """

    def __init__(self, target: str, bins: Iterable[Bins], unseen: Unseen, missing: Missing) -> None:
        self.target, self.unseen, self.missing = target, unseen, missing
        self._bins = {one.column: one for one in bins}

    def __getitem__(self, column: str) -> Bins:
        if column not in self._bins:
            raise KeyError(f"{column!r} is not binned. The binned columns are {[*self._bins]}.")
        return self._bins[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._bins)

    def __len__(self) -> int:
        return len(self._bins)

    def summary(self) -> pl.DataFrame:
        """A row for each column, with its numbers of levels and bins, and the test."""
        return pl.DataFrame(
            {
                "column": column,
                "levels": len(bins.levels),
                **bins.score._asdict(),
                "exact": bins.exact,
                "absorbed": bins.absorbed,
            }
            for column, bins in self.items()
        ).drop("loss", "bic")

    def transform(self, frame: Frame, *, suffix: str | None = None, labels: bool = True) -> Frame:
        """Replace levels by their bins, lazily for a LazyFrame.

        Parameters
        ----------
        suffix
            Keep the source columns, and end the names of the new ones with this.
        labels
            Whether a bin is text that names its levels, or its place in `groups` as an Int32.
        """
        source, table = Source(frame), lookup_table(list(self.values()), labels)
        options = Encoder(unseen=self.unseen, missing=self.missing, suffix=suffix)
        keys = [bins.key for bins in self.values()]
        ordered = [column for column, bins in self.items() if bins.ordered]
        plan = relabel(source, keys, ordered, table.lazy(), lambda: table, options)
        return source.like(frame, plan)

    def save(
        self, path: storage.PathOrFile, *, storage_options: storage.StorageOptions = None
    ) -> None:
        """Write tables and JSON, atomically, for `load_bins`. Edits are kept."""
        columns = []
        tables: dict[str, pl.DataFrame] = {}
        for slot, bins in enumerate(self.values()):
            model = bins.model
            settings = {name: getattr(bins, name) for name in _SETTINGS}
            fit = {"residual": model.residual, "freedom": model.freedom}
            columns.append({"bins": settings, "fit": fit, "rates": isinstance(model, RateModel)})
            arrays = {name: getattr(model, name) for name in _ARRAYS}
            tables |= {
                f"levels-{slot}": pl.DataFrame({"level": bins.levels, **arrays}),
                f"loadings-{slot}": pl.DataFrame({"value": model.loadings.ravel()}),
                f"groupings-{slot}": pl.DataFrame({"bin": np.concatenate(bins.groupings)}),
                f"candidates-{slot}": bins.candidates,
                f"members-{slot}": bins.members(),
            }
        content = {"target": self.target, "unseen": self.unseen, "missing": self.missing}
        storage.write(path, _KIND, {**content, "columns": columns}, tables, storage_options)

    def __repr__(self) -> str:
        lines = (f"  {bins.headline()}" for bins in self.values())
        return "\n".join([f"Binning for {self.target!r}", *lines])


def load_bins(
    path: storage.PathOrFile, *, storage_options: storage.StorageOptions = None
) -> Binning:
    """Open what `Binning.save` wrote. Nothing in the file is unpickled or run."""
    return storage.read(path, {_KIND: unpack}, storage_options)


def unpack(content: dict[str, Any], tables: storage.Tables) -> Binning:
    found = []
    for slot, saved in enumerate(content["columns"]):
        levels = tables[f"levels-{slot}"]
        model = (RateModel if saved["rates"] else LinearModel)(
            loadings=tables[f"loadings-{slot}"]["value"].to_numpy().reshape(levels.height, -1),
            **saved["fit"] | {name: levels[name].to_numpy() for name in _ARRAYS},
        )
        groupings = tables[f"groupings-{slot}"]["bin"].to_numpy().reshape(-1, levels.height)
        members = tables[f"members-{slot}"].partition_by("bin")
        bins = Bins(
            target=content["target"],
            levels=levels["level"],
            model=model,
            groupings=list(groupings),
            candidates=tables[f"candidates-{slot}"],
            groups=[group["level"].to_list() for group in members],
            **saved["bins"],
        )
        found.append(bins)
    return Binning(content["target"], found, content["unseen"], content["missing"])
