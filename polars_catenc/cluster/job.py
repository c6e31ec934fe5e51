"""What a worker does with one file, or with the statistics of all. The core does the work."""

from dataclasses import dataclass

import polars as pl

from polars_catenc.cluster.parts import Part
from polars_catenc.fitted.encoder import FittedEncoder
from polars_catenc.fitted.fitting import fitted_from
from polars_catenc.fitted.statistics import Tables, add_up, gather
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

    def deal(self, groups: pl.DataFrame) -> pl.DataFrame:
        return self.training().dealt(groups.lazy()).collect()

    def count(self, part: Part) -> Tables:
        return gather(self.training(part))

    def count_by_fold(self, part: Part, groups: pl.DataFrame | None = None) -> Tables:
        return gather(self.training(part, groups), by_fold=True)

    def fitted(self, tables: Tables) -> FittedEncoder:
        return fitted_from(self.training(), tables)


def merge_statistics(*parts: Tables) -> Tables:
    return {g: add_up([tables[g] for tables in parts], g.columns) for g in parts[0]}


def merge_groups(*parts: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(parts).unique()
