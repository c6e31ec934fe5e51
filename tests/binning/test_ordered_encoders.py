"""The binned encoders with `ordered`, `monotonic` and `special`."""

import duckdb
import polars as pl
import pytest

import polars_catenc as catenc
from tests.binning.reference import sample
from tests.binning.test_scorecards import loans
from tests.core.conftest import as_file as as_file
from tests.core.samples import same

GRADES = pl.Enum(list("ihgfedabc"))


def graded():
    frame = sample(9, 600).with_columns(fold=pl.int_range(600) % 3)
    grade = pl.col("x").replace_strict(dict(enumerate("abcdefghi")), return_dtype=GRADES)
    return frame.with_columns(grade=pl.when(pl.int_range(600) % 11 > 0).then(grade))


@pytest.mark.parametrize(
    "options",
    [
        {"ordered": True, "max_bins": 3},
        {"ordered": "grade", "special": {"x": [0]}, "max_bins": 3},
        {"monotonic": True, "special": [3, "b"]},
        {"monotonic": {"x": "decreasing", "grade": "increasing"}, "min_bin_size": 0.1},
    ],
    ids=str,
)
def test_each_fold_gets_the_optimal_bins_of_the_others(options):
    frame, columns = graded(), ["x", "grade"]
    found = catenc.binned_woe_encode(frame, columns, target="b", folds="fold", **options)
    for fold in range(3):
        own, others = frame.filter(fold=fold), frame.remove(fold=fold)
        binning = catenc.optimal_bins(others, columns, target="b", **options)
        past = binning.transform(others)
        expected = catenc.woe_encode(binning.transform(own), columns, target="b", fit_on=past)
        same(found.filter(fold=fold), expected)


def test_every_route_keeps_the_order(as_file, tmp_path):
    frame = graded().hstack(loans(600))
    options = {"monotonic": True, "special": [-9], "max_unique": 12, "cut": "quantile"}
    encoders = [catenc.BinnedTarget(["score", "grade"], **options), catenc.Target("x")]
    rows, fitted = catenc.fit_encode(frame, encoders, target="bad")
    for source in (frame.lazy(), as_file(frame)):
        same(catenc.encode(source, encoders, target="bad"), rows)
    same(catenc.fit_encode(as_file(frame), encoders, target="bad")[0], rows)
    chain = frame.lazy()
    for step in range(6):
        chain = chain.catenc.count_encode("c", suffix=f"_{step}")
    same(catenc.encode(chain, encoders, target="bad").select(rows.columns), rows)

    expected = fitted.transform(frame)
    same(catenc.encode(frame.lazy(), encoders, target="bad", fit_on=frame.lazy()), expected)
    fitted.save(tmp_path / "model")
    loaded = catenc.load(tmp_path / "model")
    same(loaded.transform(frame), expected)
    same(pl.DataFrame(map(loaded.transform_row, frame.to_dicts()), expected.schema), expected)


def test_a_scorecard_is_monotone_in_the_score_and_spares_its_codes():
    train = loans()
    options = {"monotonic": True, "special": [-9, -8], "max_unique": 40, "cut": "quantile"}
    fitted = catenc.fit(train, catenc.BinnedTarget("score", **options), target="bad")
    risk = fitted.transform(pl.DataFrame({"score": [-20, -7, *range(300, 900)]}))["score"]
    assert risk.n_unique() > 3
    assert risk.is_sorted(descending=True)
    for code in (-9, -8):
        own = train.filter(score=code)["bad"].mean()
        assert fitted.transform_row({"score": code})["score"] == pytest.approx(own)


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32, pl.Int32])
def test_sql_spares_the_codes_too(dtype):
    train = loans().select(pl.col("score").fill_nan(None).round(1).cast(dtype), "bad")
    options = {"monotonic": True, "special": [-9, -8, 999], "max_unique": 20, "cut": "quantile"}
    fitted = catenc.fit(train, catenc.BinnedWOE("score", **options), target="bad")
    new = train.vstack(pl.DataFrame({"score": [-20, -7, 999, 1_000], "bad": 0}).cast(train.schema))
    same(duckdb.sql(fitted.to_sql("new")).pl(), fitted.transform(new), check_row_order=False)


def test_a_label_never_moves_its_own_row():
    frame, encoder = sample(12, 60, spread=3), catenc.BinnedWOE("x", monotonic=True, special=[1])
    before = catenc.encode(frame, encoder, target="b")["x"]
    for row in range(0, 60, 7):
        flipped = frame.with_columns(frame["b"].scatter(row, 1 - frame["b"][row]))
        assert catenc.encode(flipped, encoder, target="b")["x"][row] == pytest.approx(before[row])


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ([("x", "c")], {"ordered": True}, "interaction"),
        ("x", {"ordered": True, "min_count": 5}, "min_bin_size"),
        ("z", {"special": [-9], "max_unique": 5}, "cut='quantile'"),
        ("c", {"levels": {"c": ["q", "p"]}}, "lacks 'r'"),
    ],
)
def test_bad_options_are_named(columns, options, message):
    with pytest.raises(catenc.CatencError, match=message):
        catenc.binned_woe_encode(sample(5), columns, target="b", **options)


@pytest.mark.parametrize("special", [None, [-9, -8]])
def test_continuous_numbers_need_a_cut(special):
    train = loans(500) if special else loans(500).filter(pl.col("score") > 0)
    encoder = catenc.BinnedWOE("score", monotonic=True, special=special)
    for rows in (train, train.lazy()):
        with pytest.raises(catenc.DataError, match="max_unique"):
            catenc.encode(rows, encoder, target="bad").lazy().collect()


def test_a_code_stays_apart_with_one_row_a_level():
    train = pl.DataFrame({"x": [-9, 1, 2, 3], "y": [100.0, 1, 2, 3]})
    fitted = catenc.fit(train, catenc.BinnedTarget("x", monotonic=True, special=[-9]), target="y")
    assert fitted.transform(train)["x"].to_list() == pytest.approx([100, 2, 2, 2])


def test_a_number_among_few_values_falls_in_its_neighbours_bin(tmp_path):
    train = pl.DataFrame({"x": [0, 2, 4, 6] * 2, "y": [0.0, 1, 10, 11, 1, 0, 11, 10]})
    encoder = catenc.BinnedTarget("x", monotonic=True, special=[9], max_unique=8, cut="quantile")
    catenc.fit(train, encoder, target="y").save(tmp_path / "model")
    fitted, new = catenc.load(tmp_path / "model"), pl.DataFrame({"x": [-1, 3, 4, 5, 99, 9]})
    expected = pytest.approx([0.5, 0.5, 10.5, 10.5, 10.5, 5.5])
    assert fitted.transform(new)["x"].to_list() == expected
    assert [fitted.transform_row(row)["x"] for row in new.to_dicts()] == expected
    same(duckdb.sql(fitted.to_sql("new")).pl(), fitted.transform(new), check_row_order=False)
    only_codes = catenc.fit(train.with_columns(x=9), encoder, target="y")
    assert only_codes.transform(new)["x"].to_list() == pytest.approx([5.5] * 6)
