"""Point-in-time values against a naive reference: in training, served, updated and streamed."""

import importlib
import pickle
from datetime import UTC, date, datetime, timedelta
from functools import reduce

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import polars_catenc as catenc
from tests.core.samples import same

SCHEMES = [
    catenc.PointInTime("t"),
    catenc.PointInTime("t", delay=4, half_life=[2, 50]),
    catenc.PointInTime("t", known_at="settled", half_life=7),
]
ENCODERS = [
    catenc.Target(["x", "z"], suffix="_rate", stats=["mean", "var"]),
    catenc.MEstimate("x", suffix="_m", parents={"x": "z"}, unseen="null"),
    catenc.JamesStein("x", suffix="_js", missing="prior", dtype=pl.Float32),
    catenc.Bayesian("x", suffix="_b", dist="normal", min_count=3),
    catenc.Count([("x", "z")], suffix="_n"),
    catenc.Frequency("z", suffix="_f", missing="null"),
    catenc.Recency("x", suffix="_ago"),
    catenc.Ordinal("z", suffix="_code", levels=["p", "q", "r"]),
]
every_scheme = pytest.mark.parametrize("scheme", SCHEMES, ids=repr)


def events(rows=150, seed=0, gap=0):
    """In time order, with ties, late and absent labels, and a gap halfway."""
    random = np.random.default_rng(seed)
    t = np.sort(random.integers(0, rows // 2 + 1, rows)) + gap * (np.arange(rows) >= rows // 2)
    x = random.integers(0, 9, rows)
    frame = pl.DataFrame(
        {
            "t": t,
            "settled": t + random.integers(-2, 12, rows),
            "x": x.astype(str),
            "z": random.choice(["p", "q", "r"], rows),
            "y": x + random.normal(size=rows),
            "w": random.integers(0, 3, rows).astype(float),
        }
    )
    return frame.with_columns(
        pl.when(pl.Series(random.random(rows) > 0.1)).then(name) for name in ("settled", "x", "y")
    )


def naive(past, row, scheme, half_life):
    """The smoothed mean, the count and the time since the level was last seen."""

    def weight(other):
        return 0.5 ** ((row["t"] - other["t"]) / half_life)

    def arrival(other):
        if scheme.known_at is None:
            return other["t"] + (scheme.delay or 0)
        return np.inf if other["settled"] is None else max(other["settled"], other["t"])

    earlier = [other for other in past if other["t"] < row["t"] and other["x"] == row["x"]]
    known = [other for other in past if other["y"] is not None and arrival(other) < row["t"]]
    own, rate = [other for other in known if other["x"] == row["x"]], None
    if (total := sum(map(weight, known))) > 2.0**-400:
        prior = sum(weight(other) * other["y"] for other in known) / total
        rate = (sum(weight(o) * o["y"] for o in own) + 2 * prior) / (sum(map(weight, own)) + 2)
    ago = min((float(row["t"] - other["t"]) for other in earlier), default=None)
    return rate, float(sum(map(weight, earlier))), ago


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    seed=st.integers(0, 999),
    rows=st.integers(2, 40),
    gap=st.sampled_from([0, 30, 700, 10**5]),
    late=st.sampled_from([{}, {"delay": 3}, {"known_at": "settled"}]),
)
def test_values_match_the_naive_reference(seed, rows, gap, late):
    scheme = catenc.PointInTime("t", half_life=[1, 20.5], **late)
    encoders = [catenc.MEstimate("x", m=2, suffix="_rate"), catenc.Count("x", suffix="_n")]
    encoders.append(catenc.Recency("x", suffix="_ago"))
    frame = events(rows, seed, gap)
    train, new = frame.head(rows // 2).sample(fraction=1, shuffle=True, seed=0), frame[rows // 2 :]
    encoded, fitted = train.catenc.fit_encode(encoders, target="y", folds=scheme)
    found = [*encoded.to_dicts(), *fitted.transform(new).to_dicts()]
    for row in [*found, *map(fitted.transform_row, new.to_dicts())]:
        for span in scheme.half_life:
            values = [row[f"x_rate_{span}"], row[f"x_n_{span}"], row["x_ago"]]
            expected = np.array(naive(train.to_dicts(), row, scheme, span), float)
            np.testing.assert_allclose(np.array(values, float), expected, rtol=1e-7, atol=1e-12)


def rows_served(fitted, new):
    batch = fitted.transform(new)
    return pl.DataFrame([*map(fitted.transform_row, new.to_dicts())], schema=batch.schema)


@every_scheme
@pytest.mark.parametrize("gap", [0, 790, 1_100, 2_120, 10**6])
def test_serving_equals_training(as_file, scheme, gap):
    frame, options = events(gap=gap), {"target": "y", "folds": scheme, "weight": "w"}
    train, new = frame.head(75), frame[75:].drop("y", "w", "settled")
    new = new.with_columns(pl.col("x").replace("3", "never seen"))
    expected = catenc.encode(new, ENCODERS, fit_on=train, **options)
    fitted = catenc.fit(train, ENCODERS, **options)
    same(fitted.transform(new), expected)
    same(fitted.transform(as_file(new)), expected)
    same(rows_served(fitted, new), expected)


@every_scheme
def test_a_row_without_a_later_time_gets_the_latest_state(scheme):
    train = events()
    fitted = catenc.fit(train, ENCODERS, target="y", folds=scheme)
    latest = fitted.transform(train.drop("t"))
    for time in (pl.lit(0), pl.lit(None, pl.Int64), pl.lit(None)):
        new = train.with_columns(t=time)
        same(fitted.transform(new).drop("t"), latest)
        same(rows_served(fitted, new).drop("t"), latest)


@pytest.mark.parametrize("scheme", [..., *SCHEMES], ids=repr)
def test_updates_equal_one_fit(tmp_path, scheme):
    frame, options = events(gap=900), {"target": "y", "folds": scheme, "weight": "w"}
    encoders = [e for e in ENCODERS if scheme is not ... or e.name != "Recency"]
    encoders += [catenc.OneHot("x", suffix="_is")]
    whole = catenc.fit(frame, encoders, **options)
    new = events(seed=1).with_columns(pl.col("t") // 4 + frame["t"].max())
    parts = [frame[3:40], frame[90:], frame.clear(), frame[40:90].lazy()]
    fitted = first = catenc.fit(frame[:3], encoders, **options)
    before = first.transform(new)
    for part in parts:
        fitted.save(tmp_path / "model")
        fitted = pickle.loads(pickle.dumps(catenc.load(tmp_path / "model").update(part)))
    merged = reduce(
        catenc.FittedEncoder.merge, [catenc.fit(p, encoders, **options) for p in parts], first
    )
    for found in (fitted, merged):
        same(found.transform(new), whole.transform(new))
        same(found.transform(new.drop("t")), whole.transform(new.drop("t")))
    same(first.transform(new), before)


def test_a_late_label_is_added_without_counting_its_row_twice():
    frame, options = events(), {"target": "y", "folds": SCHEMES[2]}
    is_open = (pl.col("settled") > 60).fill_null(False)
    unsettled = frame.with_columns(pl.when(~is_open).then(name) for name in ("y", "settled"))
    fitted = catenc.fit(unsettled, ENCODERS, **options).update(
        frame.filter(is_open), labels_only=True
    )
    new = frame.with_columns(pl.col("t") // 4 + frame["t"].max())
    same(fitted.transform(new), catenc.fit(frame, ENCODERS, **options).transform(new))


def test_an_update_takes_new_classes_types_and_days_without_the_positive_label():
    old = pl.DataFrame({"x": [1, 2, 2], "y": ["a", "b", "c"]})
    new = pl.DataFrame({"x": [1.5, 2.0], "y": ["b", "d"]})
    both = pl.concat([old, new], how="vertical_relaxed")
    for options in ({}, {"positive": "a"}):
        fitted = old.catenc.fit(catenc.MEstimate("x"), target="y", **options)
        expected = both.catenc.fit(catenc.MEstimate("x"), target="y", **options)
        same(fitted.update(new).transform(both), expected.transform(both))
    for rows, message in (
        (new.drop("y"), "target 'y' is not in the data.*expression"),
        (new.with_columns(x=pl.lit("1")), "none of its levels"),
        (new.with_columns(y=1), "target 'y'"),
    ):
        with pytest.raises(catenc.SchemaError, match=message):
            fitted.update(rows)
    with pytest.raises(catenc.CatencError, match="do not add up"):
        events().catenc.fit(catenc.Quantile("x"), target="y").update(events())


def test_auto_keeps_its_choices_through_an_update():
    orders = catenc.synthetic.orders(3_000, {"shop": 40, "city": 5})
    fitted = orders.head(2_000).catenc.fit(catenc.Auto(), target="returned")
    before, after = (x.transform(orders) for x in (fitted, fitted.update(orders.tail(1_000))))
    assert after.schema == before.schema
    assert not after.equals(before)


@every_scheme
@pytest.mark.parametrize("shuffled", [False, True])
def test_chunks_of_a_file_carry_their_history(as_file, monkeypatch, scheme, shuffled):
    monkeypatch.setattr(importlib.import_module("polars_catenc.engine.history"), "CHUNK_ROWS", 37)
    frame = events(gap=1_500).sample(fraction=1, shuffle=shuffled, seed=0)
    options = {"target": "y", "folds": scheme, "weight": "w"}
    encoders = [*ENCODERS, catenc.OneHot("z", suffix="_is"), catenc.Hash("z", suffix="_h")]
    expected, whole = catenc.fit_encode(frame, encoders, **options)
    rows, fitted = catenc.fit_encode(as_file(frame), encoders, **options)
    same(rows, expected)
    assert ("SORT" in rows.explain().split("LEFT JOIN")[0]) <= shuffled
    new = frame.with_columns(pl.col("t") % 20 + frame["t"].max())
    same(fitted.transform(new), whole.transform(new))


def test_times_in_any_zone_or_unit_agree():
    numbers = events(gap=40)
    start = datetime(2026, 3, 28, tzinfo=UTC)
    times = numbers.with_columns(**{n: start + pl.duration(hours=n) for n in ("t", "settled")})
    encoders = [catenc.Target("x", suffix="_rate"), catenc.Recency("x", suffix="_ago")]
    scheme = catenc.PointInTime("t", known_at="settled", half_life=[timedelta(hours=7), "1d"])
    fitted = times.head(75).catenc.fit(encoders, target="y", folds=scheme)
    plain = catenc.PointInTime("t", known_at="settled", half_life=[7, 24])
    expected = numbers[75:].catenc.encode(encoders, target="y", folds=plain, fit_on=numbers[:75])
    expected = expected.select(
        x_rate_7h="x_rate_7", x_rate_1d="x_rate_24", x_ago=pl.col("x_ago") * 3600
    )
    new = times[75:].with_columns(
        pl.col("t").dt.convert_time_zone("Europe/Rome").dt.cast_time_unit("ms")
    )
    same(fitted.transform(new).select(expected.columns), expected)
    same(rows_served(fitted, new).select(expected.columns), expected)
    for wrong in (datetime(2027, 1, 1), date(2027, 1, 1), 5, "2027-01-01"):
        with pytest.raises(catenc.SchemaError, match="'t'"):
            fitted.transform_row({"x": "1", "t": wrong})
        with pytest.raises(catenc.SchemaError, match="times with a zone"):
            fitted.transform(pl.DataFrame({"x": ["1"], "t": [wrong]}))


def test_a_count_waits_for_no_label():
    frame = pl.DataFrame({"card": ["a"] * 4, "t": range(4)})
    counts = frame.catenc.count_encode(folds=catenc.PointInTime("t", delay=14))
    assert counts["card"].to_list() == [0, 1, 2, 3]
    fitted = frame.catenc.fit(catenc.Count(), folds=catenc.PointInTime("t", half_life=1))
    assert fitted.transform_row({"card": "a", "t": 30})["card"] == pytest.approx(1.875 * 2**-27)


def test_bad_times_are_named():
    for options, message in (
        ({"delay": 1, "known_at": "settled"}, "not both"),
        ({"half_life": []}, "different spans"),
        ({"half_life": [2, 2]}, "different spans"),
        ({"half_life": [2, "1d"]}, "a span is a number"),
        ({"known_at": "z"}, "'z' is String"),
        ({"known_at": "y"}, "would leak"),
    ):
        with pytest.raises(catenc.CatencError, match=message):
            events().catenc.target_encode("x", target="y", folds=catenc.PointInTime("t", **options))
    with pytest.raises(catenc.CatencError, match="Recency needs a time"):
        events().catenc.recency_encode("x")


def test_narrow_floats_keep_their_ties_and_far_times_only_underflow():
    frame = pl.DataFrame({"k": "a", "t": np.arange(6) * 0.1, "y": np.arange(6.0)})
    options = {"target": "y", "folds": catenc.PointInTime("t", delay=0.1), "smoothing": 0}
    narrow = frame.cast({"t": pl.Float32}).catenc.target_encode(**options)
    assert narrow["k"].to_list() == [None, None, 0, 0.5, 1, 1.5]
    far = pl.DataFrame({"k": "a", "t": [0, 10**10, 10**10 + 1]})
    counts = far.catenc.count_encode(folds=catenc.PointInTime("t", half_life=1))
    assert counts["k"].to_list() == pytest.approx([0, 0, 0.5])
