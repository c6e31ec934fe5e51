"""Plans for large files keep the shape that bounds their memory."""

import importlib
import subprocess
import sys

import polars as pl
import pytest

import polars_catenc as catenc
from polars_catenc.sources import query
from tests.core.samples import same, sample

FALLBACK = 'fillcolor="0.0 0.3 1.0"'


def graph(plan):
    return plan.show_graph(engine="streaming", plan_stage="physical", raw_output=True)


@pytest.mark.parametrize("folds", [5, "fold", None])
def test_each_key_has_its_own_scan(as_file, folds):
    scan = as_file(sample())
    nodes = graph(scan.catenc.m_estimate_encode(target="y", folds=folds))
    assert nodes.count("multi-scan") == 4  # each key to count, all keys to look up, and the rows


def test_transform_never_branches(as_file):
    fitted = sample().catenc.fit([catenc.Target("x"), catenc.OneHot("z")], target="y")
    nodes = graph(fitted.transform(as_file(sample()).filter(pl.col("id") > 3)))
    assert "multiplexer" not in nodes
    assert FALLBACK not in nodes
    assert FALLBACK in graph(as_file(sample()).select(pl.col("y").shuffle()))


def test_fit_encode_reads_again_after_steps(as_file):
    filtered = as_file(sample()).filter(pl.col("id") > 3)
    for rows, folds in ((filtered, 5), (filtered.unique(), "fold")):
        plan, _ = rows.catenc.fit_encode(catenc.Target(), target="y", folds=folds)
        assert "multi-scan" in graph(plan)
        assert "multiplexer" not in graph(plan)


def test_statistics_add_up_over_chunks(as_file, monkeypatch):
    monkeypatch.setattr(importlib.import_module("polars_catenc.engine.gather"), "_CHUNK_VALUES", 1)
    frame = sample(35_000).with_columns(pl.col("y") + 100)
    rows, _ = as_file(frame).catenc.fit_encode(catenc.Target(["x", "id"]), target="y")
    same(rows, frame.catenc.target_encode(["x", "id"], target="y"))


def test_many_columns(as_file):
    frame = sample().with_columns((pl.col("id") % k).alias(f"k{k}") for k in range(2, 40))
    encoder = catenc.Target(pl.selectors.starts_with("k"))
    expected = catenc.encode(frame, encoder, target="y")
    same(expected.select("k7"), frame.catenc.target_encode("k7", target="y").select("k7"))
    same(catenc.encode(as_file(frame), encoder, target="y"), expected)
    rows, fitted = catenc.fit_encode(as_file(frame), encoder, target="y")
    same(rows, expected)
    same(fitted.transform(as_file(frame)), catenc.encode(frame, encoder, target="y", folds=None))


def test_importing_loads_only_polars():
    heavy = {"numpy", "scipy", "sklearn", "lightgbm", "pandas", "altair", "dask", "typer"}
    code = f"import sys, polars_catenc; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_csv_is_not_parsed_again_for_each_look_up(tmp_path, monkeypatch):
    monkeypatch.setattr(query, "SMALL_FILE", 0)
    sample().write_csv(tmp_path / "rows.csv")
    plan = pl.scan_csv(tmp_path / "rows.csv").catenc.m_estimate_encode(target="y")
    assert graph(plan).count("multi-scan") == 3
    same(plan, sample().catenc.m_estimate_encode(target="y"))
