from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import polars_catenc as catenc
from polars_catenc.synthetic import orders
from tests import datasets

levels = st.lists(st.sampled_from(["a", "b", "c", "", "null", None]), min_size=1, max_size=20)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(levels, levels)
def test_shares_match_plain_counting(earlier, later):
    frame, other = (pl.DataFrame({"*": x}, {"*": pl.String}) for x in (earlier, later))
    old, new = Counter(earlier), Counter(later)
    unseen = sum(n for level, n in new.items() if level not in old)
    assert frame.catenc.describe(other=other, min_count=3).row(0, named=True) == pytest.approx(
        {
            "column": "*",
            "levels": len(old.keys() - {None}),
            "missing": old[None] / len(earlier),
            "rare": sum(n for x, n in old.items() if n < 3 and x is not None) / len(earlier),
            "spellings": 0,
            "unseen": unseen / len(later),
            **frame.catenc.fit(catenc.Count()).drift(other)["psi", "psi_by_chance"].to_dicts()[0],
        }
    )


def test_large_levels_give_the_textbook_figures():
    frame, _ = datasets.load("telecom")
    found = frame.lazy().catenc.describe("Contract", target="target").row(0, named=True)
    y = pl.col("target")
    cells = frame.group_by("Contract").agg(good=y.sum(), bad=(1 - y).sum())
    good, bad = (cells[name] / cells[name].sum() for name in ("good", "bad"))
    assert found["information_value"] == pytest.approx(
        ((good - bad) * (good / bad).log()).sum(), 0.02
    )
    r2 = frame.select(y.mean().over("Contract").var() / y.var()).item()
    assert found["signal"] == pytest.approx(r2, 0.02)


def test_noise_has_no_signal_however_many_levels_it_has():
    frame = orders(4_000, {"shop": 30}).with_columns(
        id=pl.int_range(4_000), noise=np.random.default_rng(1).integers(0, 1_000, 4_000)
    )
    shop, *others = frame.catenc.describe(["shop", "id", "noise"], target="returned").to_dicts()
    assert shop["signal"] > 0.05
    for row in others:
        assert abs(row["signal"]) < 0.005
        assert abs(row["information_value"]) < 0.06


def test_two_samples_of_one_population_do_not_drift():
    first, second = (orders(5_000, {"shop": 2_000, "city": 50}, seed=seed) for seed in (1, 2))
    assert first.catenc.describe(other=second)["psi"].max() < 0.1
    few = first.catenc.describe(other=second.head(300))
    assert (few["psi"] < 2 * few["psi_by_chance"]).all()
    moved = orders(5_000, {"shop": 2_000, "city": 50}, skew=0.5)
    shop, city = first.catenc.describe(other=moved)["psi"]
    # Most shops are too rare to be compared by themselves, which hides much of their drift.
    assert city > 1 > shop > 0.1


@pytest.mark.parametrize(
    ("labels", "options", "binary"),
    [
        ([1.5, 7.0, 3.0], {}, False),
        (["x", "y", "z"], {}, False),
        ([0, 1, 2], {"classes": [0, 1, 2]}, False),
        (["x", "y", "z"], {"positive": "y"}, True),
        ([True, False, None], {}, True),
    ],
)
def test_a_column_that_decides_the_target_explains_all_of_it(labels, options, binary):
    frame = pl.DataFrame({"^a.*$": list("abc") * 50, "*": labels * 50})
    found = frame.catenc.describe(target="*", **options).row(0, named=True)
    assert found["signal"] == pytest.approx(1, abs=0.005)
    assert (found["information_value"] is not None) == binary


def test_interactions_and_levels_that_match_by_value():
    frame = pl.DataFrame({"rows": [1, 2, 2, None], "b": list("xxyy")})
    other = pl.DataFrame({"rows": [1.0, 1.5, 2.5, float("nan")], "b": list("xxyx")})
    found = frame.catenc.describe(["rows", ("rows", "b")], other=other)
    assert found.select("column", "levels", "unseen").rows() == [
        ("rows", 2, 0.5),
        ("rows_x_b", 3, 0.75),
    ]


def test_tokens_have_their_own_signal():
    kinds = np.random.default_rng(0).choice(["nurse", "driver"], 400)
    frame = pl.DataFrame({"title": [f"{kind} {i}" for i, kind in enumerate(kinds)]})
    frame = frame.with_columns(y=kinds == "nurse", items=pl.col("title").str.split(" "))
    keys = ["title", catenc.Words("title"), "items"]
    whole, words, items = frame.catenc.describe(keys, target="y", other=frame)["signal"]
    assert whole < 0.05 < 0.5 < words == pytest.approx(items)


def test_nothing_to_measure_gives_null():
    frame = pl.DataFrame({"x": list("ab"), "y": [0.1, 0.1]})
    assert frame.catenc.describe(target="y", other=frame.clear()).row(0)[5:] == (None,) * 5
    assert frame.clear().catenc.describe(other=frame)["unseen", "psi"].row(0) == (1.0, None)
    assert frame.clear().catenc.describe(target="y").row(0) == ("x", 0, None, None, 0, None, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"other": pl.DataFrame({"x": [1]})}, "'x' was String"),
        ({"other": pl.DataFrame({"z": [1]})}, "'x' is not in the data"),
        ({"target": "y", "positive": "Yes"}, "spelling"),
        ({"target": ["y", "x"]}, "one target"),
        ({"min_count": 0}, "min_count"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(catenc.CatencError, match=message):
        pl.DataFrame({"x": list("ab"), "y": ["yes", "no"]}).catenc.describe("x", **options)
