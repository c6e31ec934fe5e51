import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import TargetEncoder

import polars_catenc as catenc

y, fold = pl.col("y"), pl.row_index() % 5


def data(levels, kind="binary", rows=600):
    random = np.random.default_rng(levels)
    x = random.integers(0, levels, rows)
    quantity = random.normal(size=levels)[x] + random.normal(size=rows)
    labels = {
        "binary": (quantity > 0.5).astype(int),
        "quantity": 1e6 + quantity,
        "classes": np.array(["low", "middle", "high"])[np.digitize(quantity, [-0.5, 0.5])],
    }
    return pl.DataFrame({"x": x.astype(str), "price": random.random(rows), "y": labels[kind]})


def others(statistic):
    """What the other folds hold of each row's level."""
    return statistic.over("x") - statistic.over("x", fold)


BY_HAND = {
    "in sample": y.mean().over("x"),
    "leave one out": (y.sum().over("x") - y) / (pl.len().over("x") - 1),
    "prior from all rows": (others(y.sum()) + y.mean()) / (others(pl.len()) + 1),
}


@pytest.mark.parametrize("fault", BY_HAND)
@pytest.mark.parametrize("levels", [4, 150])
@pytest.mark.parametrize("kind", ["binary", "quantity"])
def test_it_catches_the_classic_faults(fault, levels, kind):
    def encode(rows):
        return rows.with_columns(x=BY_HAND[fault], n=pl.len().over("x"))

    found = data(levels, kind).catenc.audit(encode, target="y")
    assert found.leaks
    assert found.table["column"].to_list() == ["x"]
    assert repr(found).startswith("Leak in 1 of 1 column.\n  x, ")


def test_it_finds_the_one_row_that_falls_back_on_a_prior_from_all_rows():
    frame = data(4).with_columns(
        pl.when(pl.row_index() == 77).then(pl.lit("rare")).otherwise("x").alias("x")
    )
    mean = others(y.sum()) / others(pl.len())
    found = frame.catenc.audit(lambda r: r.select(ok=mean, x=mean.fill_nan(y.mean())), target="y")
    assert found.table["leaks"].to_list() == [False, True]


def test_it_catches_leave_one_out_on_a_key_that_it_cannot_see():
    key = pl.row_index() % 40
    found = data(4).catenc.audit(
        lambda r: r.select(v=y.sum().over(key) - y + 100 * key), target="y"
    )
    assert found.table["random_target"].to_list() == ["rows with like values have like labels"]


@pytest.mark.parametrize("name", ["TargetEncoder", "LeaveOneOutEncoder"])
def test_it_catches_category_encoders(name):
    peer = getattr(pytest.importorskip("category_encoders"), name)

    def encode(rows):
        return pl.from_pandas(
            peer().fit_transform(rows.select("x").to_pandas(), rows["y"].to_numpy())
        )

    assert data(30).catenc.audit(encode, target="y", flips=3).leaks


@pytest.mark.parametrize("splitter", [KFold, StratifiedKFold])
def test_it_tells_scikit_learns_two_calls_apart(splitter):
    def encoder():
        return TargetEncoder(cv=splitter(5, shuffle=True, random_state=0))

    def honest(rows):
        return pl.DataFrame(encoder().fit_transform(rows[["x"]], rows["y"]))

    def leaky(rows):
        return pl.DataFrame(encoder().fit(rows[["x"]], rows["y"]).transform(rows[["x"]]))

    found = data(30).catenc.audit(honest, target="y")
    assert not found.leaks
    assert found.steady == (splitter is KFold)
    assert data(30).catenc.audit(leaky, target="y", flips=2).leaks


@pytest.mark.parametrize(("levels", "kind"), [(4, "binary"), (150, "quantity"), (30, "classes")])
def test_our_defaults_pass_and_our_classic_forms_do_not(levels, kind):
    kinds = [catenc.Target, catenc.LeaveOneOut, catenc.CatBoost, catenc.JamesStein, catenc.Centred]
    encoders = [kind("x", suffix=f"_{kind.__name__}") for kind in kinds]
    frame = data(levels, kind).lazy()
    found = frame.catenc.audit(lambda r: r.catenc.encode(encoders, target="y"), target="y", flips=5)
    assert not found.leaks
    assert found.table.height == len(kinds) * (3 if kind == "classes" else 1)
    if kind == "classes":
        return
    found = frame.catenc.audit(
        lambda r: r.catenc.encode(encoders, target="y", folds=None), target="y", flips=5
    )
    assert found.table["leaks"].all()


def test_it_catches_a_leak_of_classes():
    def encode(rows):
        return rows.catenc.target_encode("x", target="y", folds=None)

    assert data(4, "classes").catenc.audit(encode, target="y").leaks


def test_a_leak_shows_through_noise():
    random = np.random.default_rng(0)
    noisy = lambda r: r.select(x=y.mean().over("x") + random.normal(0, 1e-3, r.height))  # noqa: E731
    assert data(10).catenc.audit(noisy, target="y").leaks


def test_odd_names_text_outputs_and_missing_labels():
    frame = pl.DataFrame({"*": list("ab") * 10, "^y$": [1.0, None, 0.0, float("nan")] * 5})
    found = frame.catenc.audit(lambda r: r.select(copy=pl.nth(1).cast(pl.String)), target="^y$")
    assert found.leaks
    found = frame.catenc.audit(lambda rows: rows, target="^y$")
    assert not found.leaks
    assert "no output depends on the target" in repr(found)


@pytest.mark.parametrize(
    ("encode", "target", "message"),
    [
        (catenc.Target(), "y", "function from frame to frame"),
        (lambda rows: rows.to_numpy(), "y", "gave ndarray"),
        (lambda rows: rows.head(3), "y", "3 rows for 600"),
        (lambda rows: rows.sort("x"), "y", "order of the rows"),
        (lambda rows: rows, "Y", "Did you mean 'y'"),
        (lambda rows: rows, "one", "two different labels"),
    ],
)
def test_bad_input_is_named(encode, target, message):
    with pytest.raises(catenc.CatencError, match=message):
        data(4).with_columns(one=1).catenc.audit(encode, target=target)


def test_many_small_classes_raise_no_false_alarm():
    frame = data(30, rows=300).with_columns(y=(pl.row_index() % 150).cast(pl.String))

    def leaks(**folds):
        def encode(rows):
            return rows.catenc.target_encode(target="y", **folds)

        return frame.catenc.audit(encode, target="y").leaks

    assert not leaks()
    assert leaks(folds=None)


def dealt_in_turn(rows, place):
    rows = rows.with_columns(fold=place % 5)
    return rows.catenc.m_estimate_encode("x", target="y", folds="fold").select("x")


def test_it_catches_a_leak_through_the_order_of_rows():
    frame = data(1_000, rows=10_000)
    for rows in (frame, frame.sort("y", "x")):
        found = rows.catenc.audit(lambda r: dealt_in_turn(r, pl.row_index()), target="y", flips=5)
        assert "when rows are sorted by" in found.table["random_target"].item()
    stratified = lambda rows: dealt_in_turn(rows, y.rank("ordinal"))  # noqa: E731
    assert frame.catenc.audit(stratified, target="y", flips=5).leaks
    ours = lambda rows: rows.catenc.m_estimate_encode("x", target="y")  # noqa: E731
    assert not frame.sort("y", "x").catenc.audit(ours, target="y", flips=5).leaks


def test_a_mean_of_the_rows_above_leaks_only_if_they_are_sorted_by_label():
    def encode(rows):
        return rows.select(x=(y.cum_sum() / y.cum_count()).shift().over("x"))

    assert not data(30).catenc.audit(encode, target="y").leaks
    assert data(30).sort("y").catenc.audit(encode, target="y").leaks


def in_time(kind="binary", levels=30):
    """Five rows an hour, whose labels take up to two days, or never come."""
    random = np.random.default_rng(1)
    wait = pl.Series(random.integers(0, 60, 600))
    time = pl.datetime(2025, 3, 28, time_zone="Europe/Paris") + pl.duration(
        hours=pl.row_index() // 5
    )
    settled = pl.when(wait < 48).then(time + pl.duration(hours=pl.lit(wait)))
    return data(levels, kind).with_columns(t=time, settled=settled)


def leaking(frame, encode, time="t"):
    table = frame.catenc.audit(encode, target="y", time=time, flips=2).table
    assert table["leaks"].equals(table["future"].is_not_null())
    return table.filter("leaks")["column"].to_list()


def test_it_catches_features_that_see_the_future():
    before = pl.col("t").rank("min").over("x") - 1
    features = {
        "next label": y.shift(-1).over("x"),
        "next of all": y.shift(-1),
        "other folds": others(y.sum()) / others(pl.len()),
        "same time": y.shift(1),
        "count of all": pl.len().over("x"),
        "time to next": -pl.col("t").diff(-1).dt.total_hours().over("x"),
        "next price": pl.col("price").shift(-1).over("x"),
    }
    honest = {
        "count so far": before,
        "sum so far": y.cum_sum().shift(fill_value=0).over("x").first().over("x", "t"),
        "last hour": y.shift(5),
        "standard price": (pl.col("price") - pl.mean("price")) / pl.std("price"),
    }
    frame = in_time()
    assert leaking(frame, lambda rows: rows.with_columns(**features, **honest)) == [*features]
    found = frame.catenc.audit(lambda r: r.select(v=features["next label"]), target="y", time="t")
    assert "v, the future: moves with labels" in repr(found)


@pytest.mark.parametrize("dtype", [pl.Boolean, pl.String, pl.Categorical, pl.Enum(["1", "0"])])
def test_it_catches_our_k_fold_on_rows_in_time_whatever_the_labels(dtype):
    label = pl.when(pl.row_index() % 7 > 0).then(y if dtype == pl.Boolean else y.cast(pl.String))
    frame = in_time().with_columns(y=label.cast(dtype))
    assert leaking(frame, lambda rows: rows.catenc.target_encode("x", target="y")) == ["x"]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("binary", {"half_life": ["1h", "2d"]}),
        ("quantity", {"delay": "1d", "half_life": "6h"}),
        ("classes", {"known_at": "settled"}),
    ],
)
def test_point_in_time_features_pass_in_any_order_of_rows(kind, options):
    scheme = catenc.PointInTime("t", **options)
    kinds = [catenc.Target, catenc.Count, catenc.Recency, catenc.Ordinal, catenc.Binary]
    encoders = [kind("x", suffix=f"_{kind.__name__}") for kind in kinds]
    frame = in_time(kind, levels=150).sort("y", "x")
    assert not leaking(frame, lambda r: r.catenc.encode(encoders, target="y", folds=scheme), scheme)


def test_the_root_of_a_rounding_error_is_no_leak():
    scheme = catenc.PointInTime("time", delay="1d", half_life="30d")
    spread = catenc.Target("city", stats="std")
    frame = catenc.synthetic.orders(3_000, {"shop": 200, "city": 8}).rename({"returned": "y"})
    assert not leaking(frame, lambda r: r.catenc.encode(spread, target="y", folds=scheme), scheme)


@pytest.mark.parametrize("late", [{"delay": "3h"}, {"known_at": "settled"}])
def test_it_catches_a_label_that_is_read_before_it_arrives(late):
    def encode(rows):
        return rows.catenc.m_estimate_encode("x", target="y", folds=catenc.PointInTime("t"))

    assert leaking(in_time(), encode, catenc.PointInTime("t", **late)) == ["x"]


def test_the_future_shows_through_noise_and_noise_is_not_the_future():
    random = np.random.default_rng(0)

    def encode(rows):
        folds = pl.Series(random.integers(0, 5, rows.height))
        sums = y.sum().over("x") - y.sum().over("x", pl.lit(folds))
        return rows.select(unseeded=sums, jittered=y.shift(5) + random.normal(0, 0.1, rows.height))

    assert leaking(in_time(), encode) == ["unseeded"]


@pytest.mark.parametrize(
    ("time", "message"),
    [
        ("T", "Did you mean 't'"),
        ("x", "must be a Date"),
        ("settled", "has a missing value"),
        ("y", "is the target"),
        (3, "name of a column or a PointInTime"),
    ],
)
def test_a_bad_time_is_named(time, message):
    with pytest.raises(catenc.CatencError, match=message):
        in_time().catenc.audit(lambda rows: rows, target="y", time=time)


def test_it_catches_a_look_ahead_in_seconds_since_1970():
    t = pl.col("t")
    frame = data(20).with_columns(t=pl.int_range(600) + 1_700_000_000)
    features = {"last": t.max().over("x"), "next": t.shift(-1).over("x").fill_null(t)}
    honest = {"first": t.min().over("x"), "standard": (t - t.mean()) / t.std()}
    assert leaking(frame, lambda rows: rows.with_columns(**features, **honest)) == [*features]


def test_a_coding_of_an_interaction_sees_no_future():
    frame = in_time(levels=20).with_columns(s=np.random.default_rng(2).integers(30, size=600))
    counts = {"of pair": pl.len().over("x", "s"), "of one": pl.len().over("x")}

    def encode(rows):
        return rows.with_columns(**counts).catenc.encode(catenc.Binary([("x", "s")]))

    assert leaking(frame, encode) == [*counts]
