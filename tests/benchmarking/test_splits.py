import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polars_catenc.benchmarking.dataset import Roles, prepare
from polars_catenc.synthetic import orders

ORDERS = orders(400, {"shop": 60, "city": 4}).with_row_index("id")


def sides(data):
    return data.frame.head(data.splits.training), data.frame.slice(data.splits.training)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(seed=st.integers(0, 2**40), share=st.floats(0.1, 0.8))
def test_a_shuffled_split_keeps_every_row_and_divides_the_classes_alike(seed, share):
    data = prepare(ORDERS.sort("returned"), Roles("returned"), share, seed, published=False)
    train, test = sides(data)
    assert data.frame["id"].sort().equals(ORDERS["id"])
    assert test["returned"].sum() == pytest.approx(share * ORDERS["returned"].sum(), abs=1)
    assert not train["returned"].is_sorted()


def test_a_time_split_tests_on_later_rows_and_keeps_ties_together():
    monthly = ORDERS.with_columns(pl.col("time").dt.truncate("1mo")).reverse()
    data = prepare(monthly, Roles("returned", time="time"), 0.4, 0, published=False)
    train, test = sides(data)
    assert train["time"].max() < test["time"].min()
    assert len(data.numbers(without=["id"])) == 1


def test_no_group_is_on_both_sides_of_any_split():
    frame = ORDERS.with_columns(pl.col("shop").replace("shop_0", None))
    data = prepare(frame, Roles("returned", group="shop"), 0.4, 0, published=False)
    train, test = sides(data)
    assert data.columns == [("city",)]
    assert not set(train["shop"]) & set(test["shop"])
    rows, inner = data.fits("double")[0]
    blocks = data.splits.test_blocks(frame.height)
    for part, folds in [(train, data.model_folds), (train[rows], inner[2]), (test, blocks)]:
        assert len({*zip(part["shop"], folds, strict=True)}) == part["shop"].n_unique()


def test_the_published_split_keeps_the_order_and_adds_the_row_number():
    data = prepare(ORDERS.drop("id", "time", "price"), Roles("returned"), 0.4, 0, published=True)
    assert data.splits.training == 240
    assert data.frame["shop"].equals(ORDERS["shop"])
    np.testing.assert_array_equal(data.numbers(()), [np.arange(400)])


@pytest.mark.parametrize(
    ("labels", "options", "task", "classes"),
    [
        ([0, 1], {}, "binary", 2),
        ([True, False, None], {}, "binary", 2),
        ([-1.0, 1.0, float("nan")], {}, "binary", 2),
        (["no", "yes"], {}, "binary", 2),
        (["a", "b", "c"], {}, "multiclass", 3),
        (["a", "b", "c"], {"positive": "b"}, "binary", 2),
        ([1, 2, 4], {}, "regression", 0),
        ([1, 2, 4], {"classes": [1, 2, 3, 4]}, "multiclass", 3),
    ],
)
def test_the_task_follows_the_target(labels, options, task, classes):
    frame = pl.DataFrame({"y": labels * 30})
    data = prepare(frame, Roles("y", **options), 0.4, 0, published=False)
    assert (data.task, data.classes) == (task, classes)
    assert np.isfinite(data.y).all()
