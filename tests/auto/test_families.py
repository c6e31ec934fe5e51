from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_catenc as catenc
from polars_catenc.auto.sample import Sample
from polars_catenc.cli.commands import app
from polars_catenc.engine import Options, resolve
from polars_catenc.estimators import CatEncoder
from polars_catenc.sources import Source

ROWS = 2_000
AS_OF = catenc.PointInTime("time", delay="10m")


def tariffs(random):
    """Each day and shop has an effect of its own."""
    shop, day = random.integers(0, 15, ROWS), random.integers(0, 30, ROWS)
    y = random.normal(random.normal(size=(15, 30))[shop, day], 0.5)
    return pl.DataFrame({"shop": shop.astype(str), "day": day, "y": y})


def prices(random):
    """Each price has an effect of its own, which its neighbours do not share."""
    shop, price = random.integers(0, 3, ROWS), random.integers(0, 300, ROWS)
    y = random.normal(random.normal(size=300)[price])
    return pl.DataFrame({"shop": shop.astype(str), "price": price, "y": y})


def twins(random):
    """Rows that are the same in all five columns have the same mean."""
    levels, row = random.integers(0, 4, (5, 1_500)), random.integers(0, 1_500, ROWS)
    mean = random.normal(size=[4] * 5)[*levels[:, row]]
    frame = pl.DataFrame(levels[:, row].astype(str), list("abcde"), orient="col")
    return frame.with_columns(y=random.normal(mean, 0.3))


def tags(random):
    items = random.integers(0, 40, (ROWS, 3))
    y = random.normal(random.normal(size=40)[items].sum(axis=1))
    lists = [[f"tag{item}" for item in row] for row in items]
    return pl.DataFrame({"shop": "one", "tags": lists, "y": y})


def titles(random):
    return tags(random).with_columns(title=pl.col("tags").list.join(" ")).drop("tags")


def spellings(random):
    city, marks = random.integers(0, 200, ROWS), random.integers(0, 12, ROWS)
    typed = [f"City{name}" + " " * mark for name, mark in zip(city, marks, strict=True)]
    return pl.DataFrame({"city": typed, "y": random.normal(random.normal(size=200)[city])})


def moods(random):
    """Each shop's mean changes every 100 rows."""
    shop, place = random.integers(0, 4, ROWS), np.arange(ROWS)
    y = random.normal(random.normal(size=(4, ROWS // 100))[shop, place // 100])
    time = [datetime(2024, 1, 1) + timedelta(minutes=10 * int(i)) for i in place]
    return pl.DataFrame({"shop": shop.astype(str), "time": time, "y": y})


def bargains(random):
    """What counts is a price beside the usual one for its product."""
    product, premium = random.integers(0, 150, ROWS), random.normal(size=ROWS)
    price = random.normal(50, 5, 150)[product] + premium
    y = random.normal(premium, 0.5)
    return pl.DataFrame({"product": product.astype(str), "price": price, "y": y})


CASES = {
    bargains: ("relative numbers", "product_price_relative", "numbers"),
    tariffs: ("combinations with numbers", "shop_x_day", "numbers"),
    prices: ("numbers as levels", "price_effect", "numbers"),
    twins: ("whole row", "a_x_b_x_c_x_d_x_e_row", "row"),
    tags: ("list items", "tags_sum", "text"),
    titles: ("words and grams", "title_words_sum", "text"),
    spellings: ("cleaned text", "city_clean", "text"),
    moods: ("half-life 1h", "shop_mean_recent_1h", "half_lives"),
}


def case(make):
    frame = make(np.random.default_rng(0))
    return frame, {"target": "y", "folds": AS_OF if "time" in frame else ...}


def rulings(frame, auto=None, **options):
    table = (auto or catenc.Auto()).explain(frame, **options).filter(pl.col("encoders").is_null())
    return dict(table.select("feature", pl.col("reason") == "helps a small model").rows())


@pytest.mark.parametrize("make", CASES)
def test_a_planted_family_is_kept_and_saves_serves_and_updates(make, tmp_path):
    (frame, options), (_, column, _) = case(make), CASES[make]
    old, new = frame.head(-50), frame.tail(50)
    rows, fitted = old.catenc.fit_encode(catenc.Auto(), **options)
    assert abs(rows.select(pl.corr(column, "y")).item()) > 0.3
    fitted.save(tmp_path / "auto.catenc")
    loaded, expected = catenc.load(tmp_path / "auto.catenc"), fitted.transform(new)
    assert expected.schema == rows.schema
    assert_frame_equal(loaded.transform(new), expected)
    single = pl.DataFrame([loaded.transform_row(row) for row in new.head(3).to_dicts()])
    assert_frame_equal(single, expected.head(3), check_dtypes=False)
    updated = loaded.update(new).transform(new)
    assert updated.schema == rows.schema
    assert not updated[column].equals(expected[column])


@pytest.mark.parametrize("make", CASES)
def test_a_random_target_gets_no_family(make):
    frame, options = case(make)
    found = rulings(frame.with_columns(pl.col("y").shuffle(0)), **options)
    assert found or make is tariffs
    assert not any(found.values())


@pytest.mark.parametrize("make", [tariffs, bargains, twins, titles, moods])
def test_a_family_can_be_left_out(make):
    (frame, options), (family, _, option) = case(make), CASES[make]
    assert family not in rulings(frame, catenc.Auto(without=option), **options)


def test_a_joint_model_is_tried_on_rare_combinations_and_serves_if_kept(monkeypatch):
    random = np.random.default_rng(0)
    a, b, c = random.integers(0, 30, (3, ROWS))
    y = random.normal(random.normal(size=(30, 30))[a, b] + random.normal(size=(30, 30))[b, c])
    frame = pl.DataFrame({"a": a.astype(str), "b": b.astype(str), "c": c.astype(str), "y": y})
    assert "joint model" in rulings(frame, target="y")
    assert "joint model" not in rulings(frame, catenc.Auto(without="joint"), target="y")
    assert "joint model" not in rulings(frame, target="y", folds=catenc.Ordered())
    monkeypatch.setattr("polars_catenc.auto.judge._EVIDENCE", -np.inf)
    rows, fitted = frame.catenc.fit_encode(catenc.Auto(), target="y")
    (name,) = (name for name in rows.columns if name.endswith("_joint"))
    assert rows.select(pl.corr(name, "y")).item() > 0.3
    served = fitted.transform_row(frame.row(0, named=True))[name]
    assert served == pytest.approx(fitted.transform(frame)[name][0])


def test_a_named_list_is_encoded_by_its_items_and_a_vector_is_left_alone():
    frame, options = case(tags)
    assert "tags_mean" in frame.catenc.auto_encode(["tags", "shop"], **options)
    assert not rulings(frame.with_columns(tags=pl.concat_list(pl.col("y").round())), **options)


def test_without_text_it_is_sql():
    frame, options = case(titles)
    assert "title" in frame.catenc.fit(catenc.Auto(without="text"), **options).to_sql("jobs")


def test_an_unknown_family_is_named():
    with pytest.raises(catenc.CatencError, match=r"without.*'words'"):
        catenc.Auto(without=["text", "words"])


def test_a_number_is_left_alone_once_columns_are_named():
    frame, options = case(tariffs)
    assert not rulings(frame, catenc.Auto("shop"), **options)


def test_a_number_that_nobody_named_may_be_missing_or_new():
    frame, options = case(prices)
    fitted = frame.catenc.fit(catenc.Auto(missing="error", unseen="error"), **options)
    for price in (None, -1):
        assert fitted.transform_row({"shop": "0", "price": price})["price_effect"] == 0


def test_a_numeric_time_gets_half_lives_unless_it_has_some():
    frame = case(moods)[0].with_columns(time=pl.row_index())
    assert rulings(frame, target="y", folds=catenc.PointInTime("time"))["half-life 10"]
    assert not rulings(frame, target="y", folds=catenc.PointInTime("time", half_life=20))


def sample_of(frame, size, **options):
    source = Source(frame)
    return Sample(source, resolve(source, catenc.Target(), Options(**options), serving=True), size)


def test_in_time_the_latest_rows_are_judged_from_labels_known_before_them():
    frame = case(moods)[0].with_columns(time=pl.row_index(), y=pl.row_index())
    sample = sample_of(frame, 1_000, target="y", folds=catenc.PointInTime("time", delay=30))
    (times,) = sample.responses
    assert times.min() == ROWS - 1_000
    assert {times[held].min() - times[seen].max() for seen, held in sample.splits()} == {31}


def test_no_held_out_label_enters_the_features_that_it_judges():
    frame = pl.DataFrame({"id": map(str, range(ROWS))}).hstack(case(prices)[0])
    before = sample_of(frame, ROWS, target="y")
    (split, *_), encoders = before.splits(), [catenc.Target([("shop",)])]
    held = pl.col("id").is_in(before["id"].filter(split.held).implode())
    after = sample_of(frame.with_columns(y=pl.col("y") + 100 * held), ROWS, target="y")
    assert np.array_equal(*(next(sample.features(encoders, [split])) for sample in (before, after)))


def test_recent_is_target_under_its_half_life():
    frame, options = case(moods)
    both = [catenc.Recent(half_life="2h"), catenc.Target(suffix="_all")]
    rows = frame.catenc.encode(both, **options)
    decaying = catenc.PointInTime("time", delay="10m", half_life="2h")
    assert_frame_equal(
        rows.drop("shop_all"), frame.catenc.target_encode(target="y", folds=decaying)
    )
    assert_frame_equal(
        rows.select(shop="shop_all"), frame.catenc.target_encode(**options)[["shop"]]
    )
    with pytest.raises(catenc.CatencError, match="Recent needs a time"):
        frame.catenc.encode(both, target="y")
    with pytest.raises(catenc.SchemaError, match="a span is a timedelta"):
        frame.catenc.encode(catenc.Recent(half_life=3), **options)


def test_the_benchmark_gives_the_model_the_words_too():
    frame = case(titles)[0].head(400).drop("shop")
    options = {"encoders": catenc.Auto(), "validations": "single", "progress": False}
    names = frame.catenc.benchmark(target="y", **options).plan("Auto", "single").collect_schema()
    assert "fold 0: title_words_sum" in names


def test_a_weights_source_and_a_taken_name_stay_out_of_the_families():
    frame = prices(np.random.default_rng(0))
    frame = frame.with_columns(w=pl.col("y").round(1).abs(), price_count=0)
    options = {"target": "y", "weight": pl.col("w") + 1}
    assert frame.catenc.auto_encode(**options).select("^w.*$").columns == ["w"]
    explained = catenc.Auto().explain(frame, target=pl.col("y") > 0, weight=options["weight"])
    assert not explained.is_empty()


def test_several_half_lives_give_a_column_each():
    frame = pl.DataFrame(
        {"s": [str(i % 40) for i in range(200)], "t": range(200), "y": [0, 1, 1, 0, 1] * 40}
    )
    encoded = frame.catenc.auto_encode(target="y", folds=catenc.PointInTime("t", half_life=[5, 50]))
    assert {"s_5", "s_50"} <= {*encoded.columns}


def test_every_interface_tries_the_numbers(tmp_path):
    frame, name = case(bargains)[0], "product_price_relative"
    estimator = CatEncoder(catenc.Auto()).fit(frame.drop("y"), frame["y"])
    assert name in estimator.get_feature_names_out()
    assert name in frame.catenc.auto_encode("product", others="price", target="y")
    frame.with_columns(product="p" + pl.col("product"), fee=pl.lit("1.50")).write_csv(
        tmp_path / "in.csv"
    )
    command = ["encode", tmp_path / "in.csv", "-t", "y", "-e", "auto", "-o", tmp_path / "out.csv"]
    app([*map(str, command)], standalone_mode=False)
    written = pl.read_csv(tmp_path / "out.csv", infer_schema=False)
    assert name in written
    assert set(written["fee"]) == {"1.50"}
    autos = {"with": catenc.Auto(), "without": catenc.Auto(without="numbers")}
    result = catenc.benchmark(frame, target="y", encoders=autos, validations="single")
    scores = dict(result.scores.select("encoder", "score").rows())
    assert scores["with"] > scores["without"] + 0.1


def test_extras_give_way_to_each_other():
    frame = case(bargains)[0].select("y", a="product", a_x="product", x_b="price", b="price")
    assert "a_x_b_relative" in frame.catenc.auto_encode(target="y")
