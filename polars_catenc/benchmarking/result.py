"""What `benchmark` returns."""

from collections.abc import Mapping

import polars as pl
lazy import altair as alt

from polars_catenc import storage
from polars_catenc.benchmarking import chart, report, summary, text
from polars_catenc.benchmarking.cell import Cell, Label
from polars_catenc.benchmarking.recommendation import recommend
from polars_catenc.benchmarking.scores import Scores
from polars_catenc.benchmarking.splits import OWN
from polars_catenc.benchmarking.tidy import tidy
from polars_catenc.errors import CatencError


class BenchmarkResult:
    """Prints as its ranking.

    Attributes
    ----------
    scores
        A row for each dataset, encoder and validation, from the best down.
    recommendation
        Which encoder to use, and which others are within noise of it.
    """

    def __init__(self, cells: Mapping[Label, Cell], outcomes: Mapping[Label, Scores | str]) -> None:
        self._cells = cells
        self._descriptions = {
            label.dataset: f"{cell.data}; {cell.model}." for label, cell in cells.items()
        }
        self.scores = tidy(cells, outcomes)
        self.recommendation = recommend(self.scores)

    def ranking(self) -> pl.DataFrame:
        """For each validation, the encoders by their mean score, scaled from 0 to 1 by dataset."""
        return summary.ranking(self.scores)

    def top_score_improvement(self) -> pl.DataFrame:
        """How each dataset's best score changes with the validation, in percentage points."""
        return summary.top_score_improvement(self.scores)

    def encoder_improvement(self) -> pl.DataFrame:
        """How each encoder's score changes with the validation, in percent."""
        return summary.encoder_improvement(self.scores)

    def plan(
        self, encoder: str, validation: str = "double", dataset: str | None = None
    ) -> pl.LazyFrame:
        """The one plan that gives a cell's features in every model fold, to `explain` or collect.

        Its rows are the training rows and then the test rows, each in the order of the split.
        """
        label = Label(
            next(iter(self._descriptions)) if dataset is None else dataset, encoder, validation
        )
        label = own if (own := label._replace(validation=OWN)) in self._cells else label
        for place, (field, value) in enumerate(label._asdict().items()):
            known = list(dict.fromkeys(other[place] for other in self._cells))
            if value not in known:
                raise CatencError(f"This run has no {field} {value!r}. Choose from {known}.")
        if label not in self._cells:
            raise CatencError(f"{encoder!r} did not run with the validation {validation!r}.")
        return self._cells[label].plan()

    def plot(self) -> alt.VConcatChart:
        """An Altair chart of the test scores. It needs the `plot` extra."""
        return chart.chart(self.scores)

    def save_csv(self, path: storage.PathLike) -> None:
        """Write `scores`. A name that a spreadsheet would run as a formula gets an apostrophe."""
        safe = self.scores.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@])", "'$1"))
        with storage.atomic(path) as scratch:
            safe.write_csv(scratch)

    def save_html(self, path: storage.PathLike) -> None:
        """Write the whole report as one page that loads nothing else."""
        page = report.as_html(self.scores, self._descriptions, self.recommendation)
        with storage.atomic(path) as scratch:
            scratch.write_text(page, encoding="utf-8")

    def __repr__(self) -> str:
        return text.as_text(self.scores, self._descriptions, self.recommendation)
