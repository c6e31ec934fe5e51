import sys

import polars as pl
import pytest

import polars_catenc as catenc
from polars_catenc.exploring import plot_levels
from polars_catenc.synthetic import orders


def test_it_shows_what_target_gives_from_the_commonest_level_to_the_rarest():
    frame = orders(2_000, {"shop": 200})
    chart = plot_levels(frame.lazy(), "shop", target="returned", max_levels=10)
    shown = chart.data.with_columns(shop="level")
    shown = shown.catenc.target_encode("shop", target="returned", fit_on=frame)
    assert shown["shrunk value"].to_list() == pytest.approx(shown["shop"].to_list())
    by_shop = frame.group_by("shop").agg(pl.len(), pl.mean("returned"))
    both = shown.join(by_shop, left_on="level", right_on="shop")
    assert both["raw mean"].to_list() == pytest.approx(both["returned"].to_list())
    assert (both["rows"].max(), both["rows"].min()) == (by_shop["len"].max(), by_shop["len"].min())
    assert chart.to_dict()["title"]["subtitle"].startswith(f"10 of {by_shop.height} levels")


def test_missing_levels_interactions_and_odd_names():
    frame = pl.DataFrame({"*": ["a", None], "count": [1, 2], "y": ["no", "yes"]})
    chart = plot_levels(frame, ("*", "count"), target="y", smoothing=1)
    assert chart.data.rows() == [("(missing) × 2", 1, 1.0, 0.75), ("a × 1", 1, 0.0, 0.25)]


def test_words_are_levels():
    frame = pl.DataFrame({"title": ["night nurse", "nurse"], "y": [4, 2]})
    chart = plot_levels(frame, catenc.Words("title"), target="y", smoothing=0)
    assert chart.data.rows() == [("night", 1, 4.0, 4.0), ("nurse", 2, 3.0, 3.0)]


def test_bad_input_is_named():
    frame = pl.DataFrame({"x": list("abc"), "y": list("pqr"), "z": [None] * 3})
    with pytest.raises(catenc.CatencError, match="positive="):
        plot_levels(frame, "x", target="y")
    with pytest.raises(catenc.DataError, match="no labels"):
        plot_levels(frame, "x", target="z")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "altair", None)
    with pytest.raises(ImportError, match="pip install altair"):
        plot_levels(pl.DataFrame({"x": ["a"], "y": [1]}), "x", target="y")
