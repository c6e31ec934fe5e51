"""The back end for a long chain of calls, whose plan never branches.

Planning time follows the number of paths through a plan, which each call that branches multiplies.
Here each cell carries its rows along in a list. That runs more slowly, but adds no path.
"""

from dataclasses import replace

import polars as pl

from polars_catenc.engine.backends.joins import Joins
from polars_catenc.engine.codes import CODE, with_codes
from polars_catenc.engine.columns import FOLD, aliased, of_encoder, on_rows
from polars_catenc.engine.gather import gather_cells
from polars_catenc.engine.request import Feature
from polars_catenc.engine.rows import TrainingRows
from polars_catenc.engine.tasks import Task
from polars_catenc.engine.timeline import along_timeline
from polars_catenc.engine.view import cell_values
from polars_catenc.sources import ROW, Source

_CARRIED = "carried rows"


class Inline(Joins):
    def __init__(self, rows: TrainingRows) -> None:
        super().__init__(rows)
        self.frame = rows.prepare(rows.source.read())

    def read(self) -> pl.LazyFrame:
        return self.frame

    def add_sums(self, task: Task) -> None:
        formulas = task.formulas
        kept = {name: pl.col(name).first() for name in formulas.origins}
        kept[_CARRIED] = pl.col(_CARRIED).drop_nulls()
        for key, names in zip(task.keys, task.names, strict=True):
            own = replace(task, keys=[key])
            shown = own.shown(self.source)
            rows = self.copies(self._packed().with_columns(**shown), own, _CARRIED)
            kept |= {name: pl.col(name).first() for name in shown}
            cells = gather_cells(rows, [key.probe(self.source) + pl.col(FOLD)], formulas, **kept)
            self._unpack(cell_values(cells, task.scheme, formulas, [_CARRIED]), names)

    add_aggregates = add_shown = add_sums

    def add_timeline(self, task: Task) -> None:
        self.frame = along_timeline(self.frame, self.rows, task).with_columns(**self.rows.inputs)

    def add_codings(self, source: Source) -> None:
        super().add_codings(source)
        for feature in filter(_is_carried, self.request.features):
            key, name = feature.key, on_rows(of_encoder(feature.number, CODE), feature.key)
            levels = self._packed().with_columns(**key.levels(source)).group_by(key.fields)
            self._unpack(with_codes(feature, levels.agg(_CARRIED, pl.sum("rows"))), {CODE: name})

    def codings(self) -> list[Feature]:
        return [feature for feature in super().codings() if not _is_carried(feature)]

    def _packed(self) -> pl.LazyFrame:
        return self.frame.with_columns(pl.struct(pl.all()).alias(_CARRIED))

    def _unpack(self, table: pl.LazyFrame, names: dict[str, str]) -> None:
        rows = table.select(_CARRIED, *aliased(names))
        rows = rows.explode(_CARRIED, empty_as_null=False, keep_nulls=False)
        self.frame = rows.unnest(_CARRIED).sort(ROW)


def _is_carried(feature: Feature) -> bool:
    return feature.counts_levels and feature.one_column
