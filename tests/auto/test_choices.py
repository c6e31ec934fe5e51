import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import polars_catenc as catenc
from polars_catenc.auto.regression import forward
from tests import datasets

Y = pl.col("y")
TARGETS = {
    "regression": Y,
    "far from zero": Y + 1e9,
    "tiny": Y * 1e-40,
    "binary": Y > 0,
    "multiclass": pl.when(Y < -1).then(pl.lit("low")).otherwise((Y > 1).cast(pl.String)),
}


def combinations(frame, auto=None, **options):
    table = (auto or catenc.Auto()).explain(frame, **{"target": "y"} | options)
    kept = table.filter(pl.col("encoders").list.len() > 0)["feature"]
    return [feature for feature in kept if "_x_" in feature]


def coins(rows, columns, seed=0):
    values = np.random.default_rng(seed).integers(0, 2, (rows, len(columns)))
    return pl.DataFrame(values, list(columns), orient="row")


@pytest.mark.parametrize("kind", TARGETS)
def test_finds_the_planted_pair_alone(train, kind):
    assert combinations(train.with_columns(y=TARGETS[kind])) == ["b_x_c"]


@pytest.mark.parametrize("columns", ["ab", "abc"])
def test_finds_parity_of_which_no_column_alone_tells(columns):
    frame = coins(600, "abcde").with_columns(y=pl.sum_horizontal(*columns) % 2)
    assert combinations(frame, catenc.Auto(list("abcde"))) == ["_x_".join(columns)]


def test_leaves_to_trees_what_is_only_the_curve_of_a_link():
    frame = coins(8_000, "abcd")
    chance = 1 / (1 + np.exp(3.5 - frame.sum_horizontal().to_numpy()))
    frame = frame.with_columns(y=np.random.default_rng(1).random(frame.height) < chance)
    assert combinations(frame, catenc.Auto(list("abcd"))) == []


def test_leaves_to_trees_what_another_number_gives():
    random = np.random.default_rng(0)
    a, b = random.integers(0, 30, (2, 10_000))
    price = random.normal(size=(30, 30))[a, b]
    frame = pl.DataFrame({"a": a, "b": b, "price": price, "y": random.normal(price / 4)})
    assert combinations(frame.drop("price"), catenc.Auto(["a", "b"])) == ["a_x_b"]
    assert combinations(frame, catenc.Auto(["a", "b"])) == []


def test_rare_levels_get_no_count_that_tells_nothing(train):
    noise = train.with_columns(y=Y.shuffle(0))
    assert catenc.Auto("a").explain(noise, target="y")["encoders"].to_list() == [["Centred"]]


def test_finds_nothing_in_a_random_target(train):
    found = 0
    for seed in range(10):
        y = np.random.default_rng([2, seed]).integers(0, 2, train.height)
        rows = train.with_columns(y=y).catenc.auto_encode(target="y", seed=seed).drop("y")
        found += any("_x_" in name for name in rows.columns)
        varying = [column.to_numpy() for column in rows if column.n_unique() > 1]
        assert np.abs(np.corrcoef([y, *varying])[0, 1:]).max() < 0.1
    assert found <= 1


def test_passes_the_audit(train):
    report = train.catenc.audit(lambda f: f.catenc.auto_encode(target="y"), target="y", flips=5)
    assert report.table.height
    assert not report.leaks


def test_a_renamed_column_brings_no_second_copy_of_a_pair(train):
    frame = train.with_columns(twin=pl.col("c") + "!")
    assert combinations(frame) in (["b_x_c"], ["b_x_twin"])


@pytest.mark.parametrize("levels", [3, 40])
def test_a_rare_pure_level_is_shrunk(levels):
    x = np.arange(1_200) % levels
    y = np.random.default_rng(0).random(len(x)) < 0.2 + 0.6 * x / levels
    frame = pl.DataFrame({"x": [*map(str, x), "rare"], "y": [*y, True]})
    fitted = frame.catenc.fit(catenc.Auto(), target="y")
    assert 0 < fitted.transform_row({"x": "rare"})["x"] < (1 - frame["y"].mean()) / 2


def test_helps_a_linear_model_on_new_rows(train, new):
    def r2(encoder):
        rows, fitted = train.catenc.fit_encode(encoder, target="y")
        model = Ridge().fit(rows.drop("y"), rows["y"])
        return model.score(fitted.transform(new.drop("y")), new["y"])

    assert r2(catenc.Auto()) > r2(catenc.Target()) + 0.2


def test_explains_every_column_and_trial(train):
    table = catenc.Auto().explain(train, target="y")
    assert table.head(6).select("feature", "encoders", "reason").rows() == [
        ("a", ["Centred", "Share"], "many or rare levels"),
        *((name, ["Centred", "Count"], "many or rare levels") for name in "bcd"),
        ("flag", ["OneHot"], "few levels, none rare"),
        ("b_x_c", ["Centred", "Count"], "adds much to a linear fit"),
    ]
    assert table["levels"].head(5).to_list() == [
        train[name].n_unique() for name in train.columns[:5]
    ]
    assert table.height == 5 + 10 + 10
    assert set(table["reason"][6:]) == {"within noise", "adds too little"}
    # The pair makes about a quarter of the variance, less what is lost in estimating it.
    assert 0.15 < table["gain"][5] < 0.25


@pytest.mark.parametrize("budget", [0, 1, 7])
def test_tries_no_more_than_the_budget(train, budget):
    assert catenc.Auto(budget=budget).explain(train, target="y").height == 5 + budget


def test_keeps_no_more_than_max_interactions():
    frame = coins(600, "abcd").with_columns(y=(pl.nth(0) ^ pl.nth(1)) + (pl.nth(2) ^ pl.nth(3)))
    table = catenc.Auto(list("abcd"), max_interactions=1).explain(frame, target="y")
    pairs = table.filter(pl.col("feature").is_in(["a_x_b", "c_x_d"]))
    assert pairs["reason"].to_list()[1] == "over max_interactions"
    assert pairs["encoders"].list.len().to_list() == [2, 0]


def test_rows_without_weight_or_label_choose_nothing(train):
    noise = train.with_columns(y=pl.col("y").shuffle(0), w=1.0)
    assert combinations(pl.concat([noise, train.with_columns(w=0.0)]), weight="w") == []
    unlabelled = train.with_columns(y=pl.lit(None, pl.Float64))
    assert combinations(pl.concat([unlabelled, train])) == ["b_x_c"]


def test_forward_selection_matches_refitting():
    random = np.random.default_rng(0)
    x = random.normal(size=(6, 200)) + random.normal(size=200) / 3
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    y = random.uniform(1, 2, 6) @ x

    def explained(places):
        return y @ x[places].T @ np.linalg.lstsq(x[places].T, y)[0] if places else 0.0

    taken = []
    for place, gain in forward(x[None], y[None, None]):
        gains = {p: explained([*taken, p]) - explained(taken) for p in {*range(6)} - {*taken}}
        assert (place, gain) == (max(gains, key=gains.get), pytest.approx(max(gains.values())))
        taken.append(place)
    assert len(taken) == 6


def test_on_real_data_a_part_time_job_pays_by_its_title():
    frame, entry = datasets.load("employee_salaries")
    found = combinations(frame, catenc.Auto(entry["categorical"]), target=entry["target"])
    assert "assignment_category_x_employee_position_title" in found
