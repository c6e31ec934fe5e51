"""What a worker does with one file, or with the statistics of all. The core does the work."""

from dataclasses import dataclass, replace

import polars as pl

from polars_catenc.cluster.parts import Part
from polars_catenc.cluster.scheduling import PerWorker
from polars_catenc.fitted.encoder import FittedEncoder
from polars_catenc.fitted.fitting import GatheredBuilder, fitted_from
from polars_catenc.fitted.statistics import Tables, add_up, gather
from polars_catenc.plan.lookup import Lookup
from polars_catenc.plan.request import Request
from polars_catenc.plan.training import Constants, Training


@dataclass(frozen=True)
class Job:
    """All that was agreed, except the table of groups, which is large and stays on the workers."""

    schema: pl.Schema
    request: Request
    constants: Constants
    latest: pl.Series | None

    def training(self, part: Part | None = None, groups: pl.DataFrame | None = None) -> Training:
        part = part or Part(pl.LazyFrame(schema=self.schema))
        training = Training(part, self.request, self.constants)
        if self.latest is not None:
            training.latest = self.latest
        if groups is not None:
            training.groups = groups.lazy()
        return training

    def groups(self, part: Part) -> pl.DataFrame:
        return self.training(part).groups.select("group").collect()

    def count(self, part: Part) -> Tables:
        return gather(self.training(part))

    def count_by_fold(self, part: Part, groups: pl.DataFrame | None = None) -> Tables:
        return gather(self.training(part, groups), by_fold=True)

    def fitted(self, tables: Tables) -> FittedEncoder:
        return fitted_from(self.training(), tables)

    def out_of_fold(
        self, tables: Tables, groups: pl.DataFrame | None = None
    ) -> "PerWorker[OutOfFold]":
        return PerWorker(OutOfFold, self, tables, groups)


class OutOfFold(GatheredBuilder):
    """Works out the value of every level in every fold once, for any number of files."""

    def __init__(self, job: Job, tables: Tables, groups: pl.DataFrame | None) -> None:
        super().__init__(job.training(groups=groups), tables)
        self.add_encoders()

    def add_lookup(self, lookup: Lookup) -> None:
        super().add_lookup(replace(lookup, table=self.source.collect([lookup.table])[0].lazy()))

    def __call__(self, part: Part) -> pl.LazyFrame:
        return self.encoded(self.training.prepare(part.reread(), inputs=False))


def merge_statistics(*parts: Tables) -> Tables:
    return {g: add_up([tables[g] for tables in parts], g.columns) for g in parts[0]}


def merge_groups(*parts: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(parts).unique()


def number_groups(groups: pl.DataFrame) -> pl.DataFrame:
    return groups.sort("group").with_row_index("position")
