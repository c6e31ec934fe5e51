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
