"""Faults that users of other encoder libraries report, each with its right answer."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import polars_catenc as catenc
from tests.core.samples import same, sample


def frame(x, y, **more):
    return pl.DataFrame({"x": list(x), "y": y, **more}, strict=False)


def new(train, levels, encoder, **options):
    batch = pl.DataFrame({"x": levels})
    eager = catenc.encode(batch, encoder, target="y", fit_on=train, **options)
    same(catenc.encode(batch.lazy(), encoder, target="y", fit_on=train, **options), eager)
    fitted = catenc.fit(train, encoder, target="y", **options)
    rows = [fitted.transform_row(row) for row in batch.iter_rows(named=True)]
    same(pl.DataFrame(rows, eager.schema), eager)
    return eager


def test_own_label_is_not_in_the_prior():
    train = frame("abcde", [1, 0, 0, 0, 0])
    assert train.catenc.target_encode("x", target="y")["x"].to_list() == [0, 0.25, 0.25, 0.25, 0.25]


def test_later_labels_are_not_in_the_prior():
    for last in (0, 1):
        train = frame("aaaa", [1, 0, 0, last], t=[1, 2, 3, 4])
        encoded = train.catenc.target_encode("x", target="y", folds=catenc.PointInTime("t"))
        assert encoded["x"].to_list() == pytest.approx([None, 1, 1 / 2, 1 / 3])


def test_leave_one_out_keeps_the_label_by_default():
    random = np.random.default_rng(0)
    train = frame(random.choice(list("abcd"), 400).tolist(), random.integers(0, 2, 400))

    def auc(**options):
        x = train.catenc.leave_one_out_encode("x", target="y", **options).select("x")
        tree = DecisionTreeClassifier(max_depth=4, random_state=0).fit(x, train["y"])
        return roc_auc_score(train["y"], tree.predict_proba(x)[:, 1])

    assert auc() < 0.65
    assert auc(folds=None) > 0.95


@pytest.mark.parametrize(("m", "expected"), [(1, [0.375, 0.75]), (2, [0.4, 2 / 3])])
def test_the_denominator(m, expected):
    for encoder in (catenc.MEstimate(m=m), catenc.Target(smoothing=m), catenc.Bayesian(m=m)):
        encoded = new(frame("aaab", [1, 0, 0, 1]), ["a", "b"], encoder)
        assert encoded["x"].to_list() == pytest.approx(expected)


@pytest.mark.parametrize("y", [[1, 1, 0, 1, 0, 0, 0, 0, 1], [1, 1, 1, 1, 0, 0, 0, 0, 1]])
def test_a_rare_pure_level_is_shrunk(y):
    assert new(frame("aaaabbbbc", y), ["c"], catenc.Target())["x"].item() < 0.99


def test_weight_of_evidence_is_finite_and_keeps_its_sign():
    assert np.isfinite(new(frame("aabb", [1, 1, 0, 1]), ["a"], catenc.WOE())["x"].item())
    train = frame("aaabbb", ["yes", "yes", "no", "no", "no", "yes"])
    for rows in (train, train.reverse(), train.sort("y")):
        assert new(rows, ["a"], catenc.WOE(), positive="yes")["x"].item() > 0
        assert new(rows, ["a"], catenc.WOE())["x"].item() > 0


def test_integers_are_not_classes_unless_listed():
    train = frame("aaaa", [0, 1, 2, 4])
    assert new(train, ["a"], catenc.Target()).rows() == [(1.75,)]
    listed = new(train, ["a"], catenc.Target(), classes=[4, 2, 1, 0])
    assert listed.to_dicts() == [{"x_4": 0.25, "x_2": 0.25, "x_1": 0.25, "x_0": 0.25}]


@pytest.mark.parametrize(
    "encoder",
    [catenc.Target("x"), catenc.JamesStein("x"), catenc.Bayesian("x", sample=True)],
    ids=repr,
)
def test_classes_sum_to_one(encoder):
    train = sample().select("x", y=(pl.col("y") + pl.col("fold") // 2).cast(str))
    encoded = catenc.encode(train, encoder, target="y").drop("y")
    assert encoded.columns == ["x_0", "x_1", "x_2"]
    assert encoded.sum_horizontal().to_numpy() == pytest.approx(1)


def test_unseen_gets_the_mean_of_the_rows():
    assert new(frame("aaab", [10, 10, 10, 0]), ["c"], catenc.Target())["x"].item() == 7.5


def test_an_unseen_child_gets_its_parent():
    train = pl.DataFrame({"zip": [1, 1, 2, 3], "state": list("aaab"), "y": [1, 0, 1, 0]})
    batch = pl.DataFrame({"zip": [9], "state": ["a"]})
    options = {"target": "y", "smoothing": 1, "parents": {"zip": ["state"]}, "fit_on": train}
    encoded = batch.catenc.target_encode(["zip", "state"], **options)
    assert encoded.row(0) == pytest.approx((0.625, 0.625))


MEAN = catenc.Target("x", smoothing=0)
NOON = datetime(2020, 1, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("trained", "given", "expected"),
    [
        ([1.0, float("nan"), None], [float("nan"), None, 1.0], [5, 5, 2]),
        ([1, 2, None], [1.0, 1.5, None, float("inf"), 1e30], [2, 4, 7, 4, 4]),
        ([0.0, 2.0, 2.5], pl.Series([0, 2, 3], dtype=pl.UInt64), [2, 3, 4]),
        ([0.0, 2.0, 2.5], [-0.0], [2]),
        (pl.Series([0.1, 0.2, 0.3], dtype=pl.Float32), [0.1], [2]),
        ([0.1, 0.2, 0.3], [Decimal("0.10")], [2]),
        ([2**62, 2**62 + 1, 0], [2**62 + 1, 2**62 + 2], [3, 4]),
        (["a", "b", None], [None], [7]),
        ([None, None, None], ["a", None], [4, 4]),
        ([True, False, None], [False], [3]),
        ([date(2020, 1, d) for d in (1, 2, 3)], [datetime(2020, 1, 1, h) for h in (0, 1)], [2, 4]),
        ([NOON, None, None], pl.Series([NOON]).dt.convert_time_zone("Asia/Tokyo"), [2]),
        ([[[1]], [[1, 2]], []], [[[1, 2]], [[3]]], [3, 4]),
    ],
)
def test_keys_match_by_value(trained, given, expected):
    train = pl.DataFrame({"x": trained, "y": [2, 3, 7]})
    assert new(train, given, MEAN)["x"].to_list() == pytest.approx(expected)


def test_two_targets_keep_their_names():
    train = pl.DataFrame({"x": ["a", "a"], "click": [1, 1], "buy": [0, 0]})
    encoded = train.catenc.target_encode("x", target=["click", "buy"])
    assert encoded.row(0, named=True) == {"x_click": 1, "x_buy": 0, "click": 1, "buy": 0}


def test_the_dropped_level_does_not_depend_on_row_order():
    for keys in ([1, 2], [2, 1]):
        assert pl.DataFrame({"x": keys}).catenc.one_hot_encode("x", drop_first=True).columns == [
            "x_2"
        ]


def test_contrasts_have_no_intercept():
    rows = pl.DataFrame({"x": list("dcba")}).catenc.contrast_encode(coding="helmert").rows()
    assert (rows[3], rows[0]) == ((-1, -1, -1), (0, 0, 3))


def test_polynomials_stay_orthonormal_for_many_levels():
    trends = pl.DataFrame({"x": range(80)}).catenc.contrast_encode("x", coding="polynomial")
    assert trends.to_numpy().T @ trends.to_numpy() == pytest.approx(np.eye(79), abs=1e-9)
    assert (trends.row(-1) > np.zeros(79))[:20].all()


def test_level_order_and_labels():
    sizes = pl.DataFrame({"x": ["S", "L", None]}, {"x": pl.Enum(["S", "M", "L"])})
    assert sizes.catenc.ordinal_encode()["x"].to_list() == [0, 2, 3]
    assert sizes.catenc.one_hot_encode().columns == ["x_S", "x_M", "x_L"]
    assert sizes.catenc.one_hot_encode(levels=["L", None]).rows() == [(0, 0), (1, 0), (0, 1)]
    twins = pl.DataFrame({"x": [None, "null"]}).catenc.one_hot_encode()
    assert twins.to_dicts()[0] == {"x_null": 0, "x_null_": 1}
    pooled = pl.DataFrame({"x": list("cccbba") + ["other"] * 4}).catenc.one_hot_encode(max_levels=3)
    assert pooled.sum().to_dicts() == [{"x_c": 3, "x_other": 4, "x_other_": 3}]


def test_selectors_interactions_and_names():
    train = sample().cast({"z": pl.Categorical})
    encoded = train.catenc.target_encode([cs.integer(), ("x", "z")], target="y", folds="fold")
    assert encoded.columns == [*train.columns, "x_x_z"]
    same(encoded.select("y", "fold", "x"), train.select("y", "fold", "x"))
    joined = train.with_columns(x_x_z=pl.format("{}|{}", pl.col("x").fill_null("?"), "z"))
    expected = joined.catenc.target_encode("x_x_z", target="y", folds="fold")
    same(encoded.select("x_x_z"), expected.select("x_x_z"))
    narrow = train.catenc.target_encode(target="y", suffix="_te", dtype=pl.Float32)
    assert narrow.drop(train.columns).schema == {"x_te": pl.Float32, "z_te": pl.Float32}


def test_bins_of_equal_width(as_file):
    train = pl.DataFrame({"x": [0, 1, 4, 6, 10, None], "y": [0, 0, 3, 5, 7, 9]})
    binned = catenc.Target("x", smoothing=0, max_unique=2)
    assert new(train, [-5.0, 4.9, 5.0, 99.0, None], binned)["x"].to_list() == [1, 1, 6, 6, 9]
    for rows in (train.lazy(), as_file(train)):
        encoded = catenc.encode(rows, binned, target="y", folds=None).collect()
        assert encoded["x"].to_list() == [1, 1, 1, 6, 6, 9]
    few = catenc.Target("x", smoothing=0, max_unique=5)
    assert new(train, [4, 5], few)["x"].to_list() == [3, 4]


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("ms"), pl.Datetime("ns", "UTC")])
def test_spans_of_time(dtype):
    days = pl.Series([date(2024, 1, day) for day in (4, 1, 1, 3)]).cast(dtype)
    train = pl.DataFrame({"x": ["a"] * 4, "t": days, "y": 1})

    def counts(**spans):
        folds = catenc.PointInTime("t", **spans)
        return (
            train.catenc.target_encode(target="y", stats="count", folds=folds)["x"]
            .fill_null(0)
            .to_list()
        )

    assert counts() == [3, 0, 0, 2]
    assert counts(delay="2d") == counts(delay=timedelta(days=2)) == [2, 0, 0, 0]
    assert counts(half_life="1d") == pytest.approx([0.75, 0, 0, 0.5])
    fitted = train.catenc.fit(catenc.Count(), folds=catenc.PointInTime("t", half_life="1d"))
    assert fitted.transform_row({"x": "a"}) == {"x": pytest.approx(1.75)}
