"""Polars, pandas and NumPy give the same numbers: rows by position, and columns by name."""

import subprocess
import sys
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal, assert_series_equal
from sklearn import config_context
from sklearn.exceptions import NotFittedError

import polars_catenc as catenc
from polars_catenc.estimators import CatEncoder
from polars_catenc.estimators.conversion import to_series
from tests.estimators.reference import smoothed

RAW = catenc.MEstimate(m=0)
TEXT, NUMBERS = pl.Series("x", ["b", None, "é"]), pl.Series("x", [2, None, 1])


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["b", None, "é"], TEXT),
        (["b", np.nan, np.str_("é")], TEXT),
        (np.array(["b", pd.NA, "é"], dtype=object), TEXT),
        (np.array(["b", "é"]), TEXT.drop_nulls()),
        (np.array(["b", "é"], dtype="T"), TEXT.drop_nulls()),
        ([np.nan, "b"], pl.Series("x", [None, "b"])),
        (pd.Series(["b", None, "é"], index=[7, 3, 5]), TEXT),
        (pd.Series(["b", None, "é"], dtype="string[python]"), TEXT),
        (pd.Series(["b", None, "é"], dtype="category"), TEXT),
        (
            pd.Series(["b", None, "é"], dtype=pd.CategoricalDtype(["é", "b"], ordered=True)),
            TEXT.cast(pl.Enum(["é", "b"])),
        ),
        (
            pd.cut(pd.Series([15, 99]), [5, 10, 20]),
            pl.Series("x", ["(10, 20]", None], pl.Enum(["(5, 10]", "(10, 20]"])),
        ),
        (pd.Series([2, None, 1], dtype="Int64"), NUMBERS),
        (pd.Series(pd.Categorical([2, None, 1])), NUMBERS),
        (pd.Series([2, None, 1], dtype="Sparse[float]"), NUMBERS.cast(pl.Float64)),
        ([np.int64(2), np.nan, 1], NUMBERS),
        ([2**62 + 1, None], pl.Series("x", [2**62 + 1, None])),
        ([np.int8(1), 1_000], pl.Series("x", [1, 1_000])),
        ([2, None, 1.0], NUMBERS.cast(pl.Float64)),
        (np.array([2, np.nan, 1], dtype=">f8"), NUMBERS.cast(pl.Float64)),
        ([True, None, np.False_], pl.Series("x", [True, None, False])),
        ([None, "b", np.nan], pl.Series("x", [None, "b", None])),
        (pd.Series([[1], None, (0.5, 2)]), pl.Series("x", [[1.0], None, [0.5, 2.0]])),
        (pd.Series([np.array([1, 2]), np.nan, []]), pl.Series("x", [[1, 2], None, []])),
        (pd.Series([[np.array([1, 2])], None]), pl.Series("x", [[[1, 2]], None])),
        (
            pd.Series([{"a": 1}, {}, None, {"b": 0.5}]),
            pl.Series("x", [{"a": 1.0}, {}, None, {"b": 0.5}], pl.Map(pl.String, pl.Float64)),
        ),
        (pd.Series([{"a": 1, "b": "p"}]), pl.Series("x", [{"a": 1, "b": "p"}])),
        ([None, np.nan], pl.Series("x", [None, None])),
        ([date(2025, 1, 1), pd.NaT], pl.Series("x", [date(2025, 1, 1), None])),
        (
            np.array(["2025-01-01", "NaT"], dtype="M8[s]"),
            pl.Series("x", [datetime(2025, 1, 1), None], pl.Datetime("ms")),
        ),
    ],
)
def test_a_column_keeps_its_values(column, expected):
    found = to_series("x", column)
    is_coded = isinstance(found.dtype, pl.Categorical)
    assert_series_equal(found.cast(pl.String) if is_coded else found, expected)


CONTAINERS = {
    "polars": lambda x: pl.DataFrame({"c": x}),
    "lazy": lambda x: pl.LazyFrame({"c": x}),
    "pandas": lambda x: pd.DataFrame({"c": x}, index=range(len(x), 0, -1)),
    "category": lambda x: pd.DataFrame({"c": pd.Categorical(x)}),
    "objects": lambda x: np.array(x, dtype=object).reshape(-1, 1),
    "lists": lambda x: [[value] for value in x],
}


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.sampled_from([["a", "", "nan", "é", None], [0, -1, 7, None]]).flatmap(
        lambda levels: st.lists(st.tuples(st.sampled_from(levels), st.integers(0, 9)), min_size=2)
    ),
    st.sampled_from(list(CONTAINERS)),
)
def test_every_container_gives_the_reference(rows, container):
    (x, y), wrap = map(list, zip(*rows, strict=True)), CONTAINERS[container]
    encoder = CatEncoder(catenc.MEstimate(m=2)).fit(wrap(x[1:]), y[1:])
    assert_allclose(encoder.transform(wrap(x))[:, 0], smoothed(x[1:], y[1:], x, 2))


def test_rows_match_by_position_whatever_the_index():
    y = pd.Series([1, 1, 1, 0], index=[101, 105, 42, 76])
    encoder = CatEncoder(RAW).fit(np.array([["a"], ["a"], ["b"], ["c"]]), y)
    assert encoder.transform([["a"], ["b"], ["c"]]).tolist() == [[1], [1], [0]]


def test_columns_match_by_name_and_extra_ones_are_ignored(shop):
    X, y = shop
    encoder = CatEncoder().fit(X, y)
    shuffled = X.select("price", "shop", "city", other=1).to_pandas()
    assert_allclose(encoder.transform(shuffled), encoder.transform(X))
    with pytest.raises(ValueError, match="'shop' is not in the data"):
        encoder.transform(X.drop("shop"))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert_allclose(encoder.transform(X.to_numpy()), encoder.transform(X))


def test_odd_names_are_literal_and_clash_with_none_of_ours():
    names = ["*", "^a.*$", "y", "sample_weight", "groups", "fold id", ""]
    X, y = pl.DataFrame({name: list("abab") for name in names}), [1, 0, 1, 0]
    encoder = CatEncoder(RAW, folds=[([0, 1], [2, 3]), ([2, 3], [0, 1])])
    encoded = encoder.set_output(transform="polars").fit_transform(X, y, [1, 2, 1, 2], [0, 0, 1, 1])
    assert encoded.to_dict(as_series=False) == dict.fromkeys(names, y)
    assert_frame_equal(encoder.transform(X), encoded)


def test_empty_and_all_missing_batches():
    encoder = CatEncoder(RAW).fit(pd.DataFrame({"c": ["a", None]}), [0, 1])
    assert encoder.transform(pd.DataFrame({"c": [np.nan]})).tolist() == [[1]]
    assert encoder.transform(pd.DataFrame({"c": []})).shape == (0, 1)


def test_frames_come_out_with_their_types_and_index():
    X = pd.DataFrame(
        {"c": list("aab"), "n": pd.array([1, None, 3]), "kind": pd.Categorical(list("xyx"))},
        index=[9, 4, 6],
    )
    encoder = CatEncoder(catenc.OneHot("c")).fit(X)
    with config_context(transform_output="pandas"):
        encoded = encoder.transform(X)
    pd.testing.assert_frame_equal(encoded[["n", "kind"]], X[["n", "kind"]])
    assert encoded["c_b"].to_dict() == {9: 0, 4: 0, 6: 1}
    assert encoder.set_output(transform="polars").transform(X).row(1) == (1, 0, None, "y")


def test_dates_that_pass_through_stay_dates():
    X = pl.DataFrame({"c": ["a"], "day": [date(2025, 1, 1)]})
    assert CatEncoder(RAW).fit(X, [1]).transform(X).tolist() == [[1.0, date(2025, 1, 1)]]


@pytest.mark.parametrize(
    ("X", "y", "error", "message"),
    [
        ([["a"], [1]], [0, 1], TypeError, r"'x0' holds \['int', 'str'\]"),
        ([["a"], ["b"]], [0], ValueError, "X has 2 rows, but y has 1"),
        ([["a"], ["b"]], None, ValueError, "requires y"),
        ([["a"], ["b"]], [0, np.inf], ValueError, "infinite"),
        (["a", "b"], [0, 1], ValueError, "Reshape your data"),
        (pl.Series(["a", "b"]), [0, 1], ValueError, "Expected 2D array"),
        (pl.DataFrame({"c": []}), [], ValueError, "nothing to learn from"),
        (pd.DataFrame([["a", "b"]], columns=["c", "c"]), [0], ValueError, "two columns named 'c'"),
    ],
)
def test_bad_input_is_named(X, y, error, message):
    with pytest.raises(error, match=message):
        CatEncoder().fit(X, y)


def test_a_failed_fit_leaves_no_old_model():
    encoder = CatEncoder(RAW).fit(pl.DataFrame({"c": ["a"]}), [1])
    with pytest.raises(ValueError, match="inconsistent"):
        encoder.fit(pl.DataFrame({"d": ["a"]}), [1, 2])
    with pytest.raises(NotFittedError):
        encoder.transform(pl.DataFrame({"c": ["a"]}))


def test_pandas_is_not_needed():
    script = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("pandas", "pyarrow"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
from polars_catenc.estimators import CatEncoder
print(CatEncoder().fit([["a"], ["b"]], [1, 1]).transform([["a"]]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "[[1.]]\n", done.stderr


def test_pandas_does_not_need_pyarrow(monkeypatch):
    column = pd.Series(["b", None, "é"], dtype="string[python]")
    monkeypatch.delitem(sys.modules, "pyarrow")
    assert_series_equal(to_series("x", column), TEXT)


def test_pandas_columns_match_by_label_when_it_is_a_number():
    X = pd.DataFrame({7: [1, 1, 2, 2], 3: [1, 2, 2, 2]})
    encoder = CatEncoder().fit(X, [0, 1, 5, 6])
    assert_allclose(encoder.transform(X[[3, 7]]), encoder.transform(X))


def test_time_zones_and_long_integers_pass_through():
    when = pl.Series([datetime(2020, 1, 1)] * 2).dt.replace_time_zone("Europe/Rome")
    X = pl.DataFrame({"c": ["a", "b"], "when": when, "id": pl.Series([1, 2**70], dtype=pl.Int128)})
    encoder = CatEncoder().fit(X, [0, 1])
    assert encoder.transform(X)[1, 1:].tolist() == [when[1], 2**70]
    frame = encoder.set_output(transform="pandas").transform(X)
    assert (str(frame["when"].dt.tz), frame["id"][1]) == ("Europe/Rome", 2**70)
