"""The architecture page's encoder, statistic and scheme run under every back end."""

from dataclasses import dataclass

import polars as pl
import pytest

import polars_catenc as catenc
from polars_catenc.encoders.base import Formula
from polars_catenc.encoders.registry import ENCODERS
from polars_catenc.schemes import Partition
from polars_catenc.sources import query
from polars_catenc.statistics import Additive
from tests.core.samples import same, sample
from tests.test_docs import ROOT, blocks

FRAME = sample()


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known, names = set(ENCODERS), {"__name__": __name__}
    exec("\n".join(blocks(ROOT / "docs" / "architecture.md")), names)
    yield names
    for name in set(ENCODERS) - known:
        del ENCODERS[name]


@pytest.mark.parametrize("name", ["Halving", "Range"])
def test_they_run_under_every_back_end(page, name, as_file, monkeypatch):
    encoder, options = page[name]("x"), {"target": "w", "folds": page["ByRemainder"]("id")}
    parts = FRAME.with_columns(own=pl.col("id") % 5).partition_by("own", include_key=False)
    others = (FRAME.join(part, on="id", how="anti") for part in parts)
    expected = pl.concat(
        catenc.encode(part, encoder, target="w", fit_on=rest)
        for part, rest in zip(parts, others, strict=True)
    ).sort("id")
    for frame in (FRAME, FRAME.lazy(), as_file(FRAME)):
        same(catenc.encode(frame, encoder, **options), expected)
        same(catenc.fit_encode(frame, encoder, **options)[0], expected)
    monkeypatch.setattr(query.Query, "is_long_chain", True)
    same(catenc.encode(FRAME.lazy(), encoder, **options), expected)


def test_the_statistic_is_what_it_says(page):
    fitted = catenc.fit(FRAME, page["Range"]("z"), target="time")
    expected = FRAME.group_by(level="z").agg(z=pl.max("time") - pl.min("time")).sort("level")
    same(fitted.table("z").drop("count"), expected, check_dtypes=False)


@pytest.mark.parametrize("name", ["Halving", "Range"])
def test_a_registered_encoder_saves_loads_and_has_a_shortcut(page, name):
    fitted = catenc.fit(FRAME, page[name]("x"), target="w")
    fitted.save("saved")
    same(catenc.load("saved").transform(FRAME), fitted.transform(FRAME))
    shortcut = getattr(FRAME.catenc, f"{name.lower()}_encode")
    same(shortcut("x", target="w", fit_on=FRAME), fitted.transform(FRAME))
    del ENCODERS[name]
    with pytest.raises(catenc.FormatError, match=f"'{name}', which is not registered"):
        catenc.load("saved")


class Above(Additive):
    def __init__(self, bar):
        self.bar = bar

    def term(self, label, centred):
        return pl.when(label > self.bar).then(1.0).otherwise(0.5)


@dataclass(frozen=True, repr=False)
class Between(Formula):
    needs = (Above(0), Above(2))

    def prior(self, overall, learned):
        return {"": pl.lit(0.0)}

    def encode(self, level, prior, learned):
        return {"": level[Above(0)] * 10 + level[Above(2)]}


def test_statistics_differ_by_their_options_and_skip_missing_labels():
    rows = pl.DataFrame({"x": ["a"] * 4, "y": [1.0, 3.0, None, float("nan")]})
    assert catenc.encode(rows, Between("x"), target="y", folds=None)["x"][0] == 21.5


@pytest.mark.parametrize("fold", [pl.when(pl.col("row") > 3).then(1), pl.col("row") % 5 / 4])
def test_folds_that_are_not_whole_numbers_are_refused(as_file, fold):
    class Careless(Partition):
        def assign(self, rows, repeat):
            return fold

    for frame in (FRAME, FRAME.lazy(), as_file(FRAME)):
        with pytest.raises(Exception, match="must give every row a whole number"):
            frame.catenc.target_encode("x", target="y", folds=Careless()).lazy().collect()
