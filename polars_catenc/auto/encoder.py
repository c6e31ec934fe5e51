from collections.abc import Sequence
from dataclasses import dataclass

from polars_catenc.auto.sample import Sample
from polars_catenc.auto.search import Search
from polars_catenc.encoders import Count
from polars_catenc.encoders.base import Encoder
from polars_catenc.encoders.centred import Centred
from polars_catenc.plan.request import Chooser, Options, resolve
from polars_catenc.plan.source import Source


@dataclass(frozen=True, repr=False, kw_only=True)
class Auto(Chooser):
    """Choose each column's encoding, and the combinations of columns worth encoding too."""

    def choose(self, source: Source, options: Options) -> Sequence[Encoder]:
        request = resolve(source, Centred(self.columns, suffix="="), options, serving=True)
        search = Search(Sample(source, request, 50_000), Centred(), 300)
        given = search.alone([feature.key.columns for feature in request.features])
        keys = [trial.columns for trial in given + search.interactions(given, 40)]
        shared = self.options()
        counting = {**shared, "suffix": f"_count{self.suffix or ''}"}
        return [Centred(keys, **shared), Count(keys, **counting)]
