"""Keys that give a row several levels, cleaned text, and `Spelling`."""

import importlib
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer

import polars_catenc as catenc
from polars_catenc import Grams, Items, Words
from tests.core.samples import same

WORDS = ["bus", "Bus", "night", "nurse", "señor", "driver,", "東京", "a", "II"]


def texts(rows=120, seed=0):
    random = np.random.default_rng(seed)
    lists = [random.choice(WORDS, random.integers(0, 4)).tolist() for _ in range(rows)]
    frame = pl.DataFrame(
        {
            "tags": pl.Series(lists, dtype=pl.List(pl.String)),
            "y": random.integers(0, 5, rows),
            "fold": random.integers(0, 3, rows),
            "t": np.sort(random.integers(0, rows // 3 + 1, rows)),
        }
    ).with_columns(pl.when(pl.Series(random.random(rows) > 0.1)).then(n) for n in ("tags", "y"))
    return frame.with_columns(title=pl.col("tags").list.join(" "))


def naive_tokens(key, row):
    value = row[key.column]
    if isinstance(key, Words):
        found = re.findall(r"\w+", (value or "").lower())
    elif isinstance(key, Grams):
        padded = f" {value.lower()} ".ljust(key.n) if value else ""
        found = [padded[i : i + key.n] for i in range(len(padded) - key.n + 1)]
    else:
        found = value or []
    return set(found) or {None}


def naive(key, row, others):
    entries = [(t, o["y"]) for o in others if o["y"] is not None for t in naive_tokens(key, o)]
    if not entries:
        return [None] * 4
    prior = np.mean([y for _, y in entries])
    labels = [[y for t, y in entries if t == token] for token in naive_tokens(key, row)]
    values = [(sum(own) + 2 * prior) / (len(own) + 2) for own in labels]
    return [np.mean(values), min(values), max(values), sum(values)]


@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    seed=st.integers(0, 999),
    rows=st.integers(1, 25),
    key=st.sampled_from([Items("tags"), Words("title"), Grams("title"), Grams("title", 2)]),
    in_time=st.booleans(),
)
def test_values_match_the_naive_reference(seed, rows, key, in_time):
    train, new = texts(rows, seed), texts(6, seed + 1).with_columns(t=1_000)
    encoder = catenc.MEstimate(key, m=2, reduce=["mean", "min", "max", "sum"])
    folds, past = catenc.PointInTime("t") if in_time else "fold", train.to_dicts()

    def sees(row, other):
        return other["t"] < row["t"] if in_time else other["fold"] != row["fold"]

    encoded, fitted = catenc.fit_encode(train, encoder, target="y", folds=folds)
    expected = [naive(key, row, [o for o in past if sees(row, o)]) for row in past]
    expected += [naive(key, row, past) for row in new.to_dicts()]
    found = pl.concat([encoded, fitted.transform(new)], how="vertical_relaxed")
    found = found.select(pl.selectors.starts_with(f"{key.name}_")).to_numpy()
    np.testing.assert_allclose(found, np.array(expected, float), rtol=1e-9)


ENCODERS = [
    catenc.Target(["tags", Words("title"), Grams("title", 3)], suffix="_t"),
    catenc.JamesStein(Items("title", separator=" "), suffix="_j", unseen="null", reduce="sum"),
    catenc.Count(Words("title"), suffix="_n", clean_text=True, missing="prior", min_count=25),
    catenc.OneHot("tags", suffix="_is", max_levels=5),
    catenc.Hash(Words("title"), suffix="_h", n_components=3),
    catenc.MEstimate([("title", "fold")], suffix="_c", clean_text=True),
]
SCHEMES = [
    catenc.KFold(repeats=2),
    catenc.Ordered(),
    catenc.PointInTime("t", delay=2, half_life=[3, 30]),
]


@pytest.mark.parametrize("folds", SCHEMES, ids=repr)
def test_every_route_gives_the_same_values(as_file, monkeypatch, tmp_path, folds):
    monkeypatch.setattr(importlib.import_module("polars_catenc.engine.history"), "CHUNK_ROWS", 50)
    train, options = texts(), {"target": "y", "folds": folds}
    encoders = [*ENCODERS, catenc.Spelling("title", n_components=3, suffix="_s")]
    expected, fitted = catenc.fit_encode(train, encoders, **options)
    same(catenc.encode(train.lazy(), encoders, **options), expected)
    same(catenc.encode(as_file(train), encoders, **options), expected)
    rows, streamed = catenc.fit_encode(as_file(train), encoders, **options)
    same(rows, expected)

    new = texts(8, seed=1).with_columns(pl.col("title").str.replace("bus", "tram"), t=41)
    served = catenc.encode(new, encoders, fit_on=train, **options)
    streamed.save(tmp_path / "model")
    same(fitted.transform(new), served)
    same(catenc.load(tmp_path / "model").transform(as_file(new)), served)
    same(pl.DataFrame([*map(fitted.transform_row, new.to_dicts()[:3])], served.schema), served[:3])

    grown = catenc.fit(train[:50], ENCODERS[:3], **options).update(train[50:])
    same(grown.transform(new), catenc.fit(train, ENCODERS[:3], **options).transform(new))


@pytest.mark.parametrize("folds", [5, *SCHEMES[1:]], ids=repr)
def test_no_label_reaches_its_row_through_any_token(folds):
    frame, encoder = texts(), catenc.Target(["tags", Grams("title")])
    before = catenc.encode(frame, encoder, target="y", folds=folds).drop("y")
    for row in range(3, 120, 29):
        changed = frame.with_columns(frame["y"].clone().scatter(row, 10**12))
        same(catenc.encode(changed, encoder, target="y", folds=folds).drop("y")[row], before[row])


def test_a_random_target_is_not_predicted_and_single_rows_are_no_folds():
    frame = texts(400).with_row_index("id").with_columns(pl.format("{} id{}", "title", "id"))

    def encode(rows, **options):
        return rows.catenc.target_encode([Words("title"), Grams("title")], target="y", **options)

    assert not frame.catenc.audit(encode, target="y", flips=3).leaks
    assert frame.catenc.audit(lambda r: encode(r, folds=None), target="y", flips=3).leaks
    with pytest.raises(catenc.DataError, match="leave-one-out"):
        encode(frame.with_columns(pl.col("title") + " a long tail of many more grams"), folds="id")


def test_one_hot_is_multi_hot_and_hash_counts_tokens():
    lists = [["b", "a", "a"], ["a", "b"], ["c"], []]
    frame = pl.DataFrame({"x": lists})
    found = frame.catenc.one_hot_encode("x")
    assert found.columns == ["x_a", "x_b", "x_c", "x_null"]
    assert (found.to_numpy()[:, :3] == MultiLabelBinarizer().fit_transform(lists)).all()
    buckets = pl.DataFrame({"x": ["a", "b"]}).catenc.hash_encode("x").sum()
    assert frame.catenc.hash_encode("x").row(0) == buckets.row(0)
    assert frame.catenc.ordinal_encode("x")["x"].n_unique() == 4


def test_items_match_by_value_and_obey_the_policies():
    train = pl.DataFrame({"x": [[1, 2], [2], None], "y": [1.0, 0.0, 1.0]})
    new = pl.DataFrame({"x": [[1.0, 2.0], [1.0, 1.5], [7.0], []]})

    def means(**options):
        fitted = train.catenc.fit(catenc.MEstimate("x", m=0, **options), target="y")
        return fitted.transform(new)["x_mean"].to_list()

    assert means() == [0.75, 0.875, 0.75, 1.0]
    assert means(unseen="null", missing="null") == [0.75, 1.0, None, None]
    with pytest.raises(catenc.DataError, match="unseen in training"):
        means(unseen="error")
    fitted = train.catenc.fit(catenc.MEstimate("x", m=0), target="y")
    assert fitted.table("x").rows() == [(1, 1, 1.0), (2, 2, 0.5), (None, 1, 1.0)]
    assert fitted.drift(new)["unseen"].item() == pytest.approx(2 / 6)
    with pytest.raises(catenc.SchemaError, match="none of its levels"):
        fitted.transform(pl.DataFrame({"x": [["1"]]}))


def test_what_tokens_cannot_do_is_named():
    frame = texts()
    for encoder, message in (
        (catenc.Quantile(Words("title")), "several levels"),
        (catenc.Ordinal(Words("title")), "several levels"),
        (catenc.Target((Words("title"), "fold")), "interaction"),
        (catenc.Target(Words("fold")), "needs text"),
        (catenc.Target(Items("title")), "separator"),
        (catenc.Target(Words("y")), "would leak"),
    ):
        with pytest.raises(catenc.CatencError, match=message):
            catenc.encode(frame, encoder, target="y")
    with pytest.raises(catenc.DataError, match="over 10,000 characters"):
        frame.with_columns(title=pl.lit("ab" * 5_001)).catenc.count_encode(Grams("title"))
    with pytest.raises(catenc.CatencError, match="Spelling"):
        frame.catenc.fit(catenc.Spelling("title")).update(frame)


@pytest.mark.parametrize(
    ("spellings", "levels"),
    [
        (
            [
                "Bus Operator",
                "bus  operator ",
                "BUS-OPERATOR.",
                "Ｂｕｓ\u00a0operator",
                "busoperator",
            ],
            1,
        ),
        (["São Paulo", "Sa\u0303o Paulo", "sao paulo", "Sao\u200bPaulo"], 1),
        (["Straße", "STRASSE"], 1),
        (["ΟΔΟΣ", "οδός"], 1),
        (["1.5", "15", "-15", "1.2.3", "1.23"], 5),
        (["A+", "A-", "A", "C#", "C++", "C"], 6),
        ([".5 mg", "-.5 mg", "5 mg", "temp -15", "temp 15", "$-15", "$15", "10²", "102"], 9),
        (["1.5", "1/5", "1-5", "1 – 5", "1:5", "15", "–15", "-15"], 6),
        (["O- blood", "O blood", "A*", "A–", "A-", "A", "covid-19", "COVID 19"], 6),
        (["か", "が", "कल", "काल"], 4),
    ],
)
def test_clean_text_merges_spellings_and_nothing_else(spellings, levels):
    frame = pl.DataFrame({"x": spellings})
    for rows in (frame, frame.lazy(), frame.cast(pl.Categorical), frame.cast(pl.Enum(spellings))):
        codes = rows.catenc.ordinal_encode("x", clean_text=True).lazy().collect()
        assert codes["x"].n_unique() == levels
    assert frame.catenc.describe()["spellings"].item() == len(spellings) - levels


def test_a_table_shows_the_commonest_spelling(tmp_path):
    first, second = pl.DataFrame({"x": ["new york"]}), pl.DataFrame({"x": ["New York"] * 2})
    first.catenc.fit(catenc.Count(clean_text=True)).update(second).save(tmp_path / "model")
    fitted = catenc.load(tmp_path / "model")
    assert fitted.table("x").rows() == [("New York", 3, 3)]
    assert fitted.transform_row({"x": "NEW-YORK"}) == {"x": 3}


def test_spelling_spans_what_scikit_learn_finds():
    frame = texts().drop_nulls().filter(pl.col("title") != "").select("title")
    distinct = frame["title"].unique().to_list()
    vectorizer = TfidfVectorizer(analyzer=lambda t: naive_tokens(Grams("t", 3), {"t": t}))
    svd = TruncatedSVD(3, algorithm="arpack").fit(vectorizer.fit_transform(distinct))
    new = ["bus drivr", "nurse", "東京 night"]
    expected = svd.transform(vectorizer.transform(new))
    fitted = frame.catenc.fit(catenc.Spelling(n_components=3))
    found = fitted.transform(pl.DataFrame({"title": new})).to_numpy()
    np.testing.assert_allclose(abs(found), abs(expected), atol=0.02)
    for few in (frame.clear(), frame.head(1)):
        assert few.catenc.spelling_encode().shape == (few.height, 30)


def test_a_single_row_takes_lists_as_python_holds_them():
    floats = pl.DataFrame({"k": pl.Series([[0.1], [0.2, 0.1]], dtype=pl.List(pl.Float32))})
    fitted = floats.catenc.fit(catenc.OneHot("k"))
    assert fitted.transform_row(floats.row(0, named=True)) == {"k_0.1": 1, "k_0.2": 0}
    fitted = pl.DataFrame({"k": [[1], [2], None]}).catenc.fit(catenc.OneHot("k"))
    for value, expected in (
        (float("nan"), [0, 0, 1]),
        ([], [0, 0, 1]),
        ([1, 2.0], [1, 1, 0]),
        ([1, 2.5, float("nan")], [1, 0, 0]),
        (np.array([2]), [0, 1, 0]),
    ):
        assert list(fitted.transform_row({"k": value}).values()) == expected
    for value in ("12", ["1"], 1):
        with pytest.raises(catenc.SchemaError, match="'k'"):
            fitted.transform_row({"k": value})
    assert fitted.transform(pl.DataFrame({"k": [None]}, {"k": pl.Float64})).row(0) == (0, 0, 1)


def test_declared_levels_are_spelt_as_the_tokens_are():
    frame = pl.DataFrame({"s": ["Bus op"]})
    assert frame.catenc.one_hot_encode(Words("s"), levels=["Bus", "op"]).row(0) == (1, 1)


@pytest.mark.parametrize("encoder", [catenc.OneHot(Words("k")), catenc.Spelling()], ids=repr)
def test_a_long_text_is_refused_by_codings_too(encoder):
    with pytest.raises(catenc.DataError, match="over 10,000 characters"):
        pl.DataFrame({"k": ["ab" * 5_001, "x"]}).catenc.encode(encoder)
