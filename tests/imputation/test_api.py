"""What a caller sees: outputs, laziness, new rows, saved files and errors."""

import os
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import polars_catenc as catenc
from polars_catenc.imputation import fit_imputer, load_imputer, sampling
from polars_catenc.sources import Source

TRAIN = pl.DataFrame({"x": [1, 0, 1], "y": [0, 1, 0], "c": ["a", "b", None]})


@pytest.fixture(scope="module")
def noisy():
    rng = np.random.default_rng(0)
    shop, price = rng.integers(0, 8, 600), rng.normal(size=600)
    label = pl.Series((shop + (price > 0) + (rng.random(600) < 0.2)) % 4)
    frame = pl.DataFrame({"shop": pl.Series(shop).cast(pl.String), "price": price, "c": label})
    return frame.with_columns(pl.when(pl.Series(rng.random(600) < 0.7)).then("c"))


@pytest.fixture(scope="module")
def imputer(noisy):
    return fit_imputer(noisy, "c")


def test_graphlab_example_with_an_all_null_column():
    train = pl.DataFrame({"x": [1, 0, 1], "y": [0, 1, 1], "c": ["a", "b", "c"]})
    new = pl.DataFrame({"x": [1], "y": [0], "c": [None]})
    assert new.catenc.impute("c", fit_on=train).row(0) == (1, 0, None, "a", 1.0)


def test_every_route_gives_the_same_rows(noisy, imputer):
    expected = imputer.transform(noisy)
    assert_frame_equal(noisy.catenc.impute("c"), expected)
    assert_frame_equal(noisy.lazy().catenc.impute("c").collect(engine="in-memory"), expected)
    assert_frame_equal(noisy.lazy().catenc.impute("c", fit_on=noisy.lazy()).collect(), expected)
    assert_frame_equal(pickle.loads(pickle.dumps(imputer)).transform(noisy), expected)


def test_answer_does_not_depend_on_the_batch(noisy, imputer):
    new = noisy.head(40).with_columns(c=None, shop=pl.lit("unseen"))
    one_by_one = pl.concat(imputer.transform(row) for row in new.iter_slices(1))
    assert_frame_equal(imputer.transform(new), one_by_one, check_exact=True)


def test_later_steps_do_not_change_what_is_learned(noisy, imputer):
    def steps(frame):
        return frame.filter(pl.col("c").is_null()).select("predicted_feature_c").slice(3, 20)

    lazy = steps(noisy.lazy().catenc.impute("c"))
    assert_frame_equal(lazy.collect(), steps(imputer.transform(noisy)))


@pytest.mark.parametrize("engine", ["streaming", "in-memory"])
@pytest.mark.parametrize("kept", [pl.col("x"), pl.len()], ids=["column", "count"])
def test_rows_stay_when_later_steps_use_no_prediction(kept, engine):
    plan = TRAIN.lazy().catenc.impute("c").select(kept)
    assert_frame_equal(plan.collect(engine=engine), TRAIN.select(kept))


def test_the_call_reads_nothing_and_the_plan_fits_once():
    reads = []
    frame = pl.defer(lambda: reads.append(1) or TRAIN, schema=TRAIN.schema)
    plan = TRAIN.lazy().catenc.impute("c", fit_on=frame, in_place=True)
    assert plan.collect_schema() == TRAIN.schema
    assert not reads
    assert plan.collect()["c"].to_list() == ["a", "b", "a"]
    reads.clear()
    plan.collect()
    assert not reads


def test_file_to_file_streams(noisy, imputer, tmp_path):
    noisy.write_parquet(tmp_path / "in.parquet", row_group_size=100)
    scan = pl.scan_parquet(tmp_path / "in.parquet")

    def buffers(plan):
        graph = plan.show_graph(engine="streaming", plan_stage="physical", raw_output=True)
        return 'fillcolor="0.0 0.3 1.0"' in graph or "multiplexer" in graph

    assert buffers(scan.select(pl.col("price").rank()))
    for plan in (imputer.transform(scan), scan.catenc.impute("c")):
        assert not buffers(plan)
        plan.sink_parquet(tmp_path / "out.parquet")
        assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), imputer.transform(noisy))


def test_chained_plans_finish_on_one_thread():
    script = """
import polars as pl, polars_catenc
frame = pl.LazyFrame({"x": [1, 2, 1], **{name: ["p", "q", None] for name in "abc"}})
for name in "abc":
    frame = frame.catenc.impute(name, reference="x", in_place=True)
assert frame.collect().row(2) == (1, "p", "p", "p")
"""
    environment = os.environ | {"POLARS_MAX_THREADS": "1"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True, timeout=300)


def test_several_columns_with_odd_names():
    frame = pl.DataFrame(
        {"*": ["a", "b", None, "b"], "^a.*$": ["p", "q", "p", None], "row": [1, 9, 1, 9]}
    ).with_columns(models=0, label=1)
    filled = frame.lazy().catenc.impute(in_place=True).collect()
    assert filled.columns == frame.columns
    assert filled.rows() == [("a", "p", 1, 0, 1), ("b", "q", 9, 0, 1)] * 2
    assert frame.catenc.impute(["^a.*$", "*"]).columns[5:] == [
        "predicted_feature_^a.*$",
        "feature_probability_^a.*$",
        "predicted_feature_*",
        "feature_probability_*",
    ]


def test_only_the_references_are_read(noisy):
    def predicted(frame):
        return frame.catenc.impute("c", reference=pl.exclude("target"))["predicted_feature_c"]

    assert predicted(noisy.with_columns(target="c")).equals(predicted(noisy))


def test_new_rows_need_neither_the_target_nor_the_column_order():
    new = TRAIN.select("c", "y", "x")
    filled = new.catenc.impute("c", fit_on=TRAIN.with_columns(target=pl.col("x")), in_place=True)
    assert filled.row(2) == ("a", 0, 1)


@pytest.mark.parametrize("constants", [{}, {"k": 1.5, "blank": None}])
@pytest.mark.parametrize("copies", [1, 20])
def test_without_information_the_commonest_label_wins(constants, copies):
    frame = pl.DataFrame({"c": ["b", "b", "b", "a", None] * copies}).with_columns(**constants)
    assert frame.catenc.impute("c").row(4)[-2:] == ("b", pytest.approx(0.75))


def test_nan_is_missing():
    frame = pl.DataFrame({"x": [0.0, 5.0, 5.0, np.inf, np.nan], "c": [1.0, 2.0, np.nan, 3.0, 3.0]})
    assert frame.catenc.impute("c", in_place=True)["c"].to_list() == [1, 2, 2, 3, 3]


@pytest.mark.parametrize(
    ("trained", "served"),
    [
        (pl.Series(["u", "v"]), pl.Series(["v", "u"], dtype=pl.Enum(["v", "u"]))),
        (pl.Series([1, 2], dtype=pl.Int8), pl.Series([2.0, 1.0])),
        (pl.Series([0.1, 0.2], dtype=pl.Float32), pl.Series([0.2, 0.1])),
        (pl.Series([[1, 0], [0, 1]]), pl.Series([[0, 1], [1, 0]], dtype=pl.Array(pl.UInt8, 2))),
    ],
)
def test_values_match_across_types(trained, served):
    new = pl.DataFrame({"x": served, "c": served.clear(2)})
    filled = new.catenc.impute(
        "c", fit_on=pl.DataFrame({"x": trained, "c": trained}), in_place=True
    )
    assert_frame_equal(filled, new.with_columns(c="x"))


def test_an_empty_csv_column_takes_its_trained_type():
    fitted = fit_imputer(TRAIN, "x", reference="y")
    filled = fitted.transform(pl.scan_csv(b"x,y\n,1\n,0\n"), in_place=True)
    assert filled.collect().rows() == [(0, 1), (1, 0)]
    with pytest.raises(pl.exceptions.PolarsError, match="'x' was Int64 in training"):
        fitted.transform(pl.scan_csv(b"x,y\nten,1\n,0\n")).collect()


def test_sample_is_bounded_seeded_and_keeps_scarce_labels():
    row = pl.int_range(200_000)
    frame = pl.select(x=row, rare=pl.when(row % 50_000 == 7).then(1), common=row % 2)

    def draw(seed):
        return list(sampling.samples(Source(frame), {"rare": ["x"], "common": ["x"]}, seed))

    rare, common = draw(0)
    assert rare.to_series().count() == 4
    assert rare.height <= 4 + sampling.UNLABELLED_ROWS
    assert 0.95 * sampling.LABELLED_ROWS < common.height <= sampling.LABELLED_ROWS
    assert common.to_series(1).mean() == pytest.approx(100_000, rel=0.02)
    assert common.equals(draw(0)[1])
    assert not common.equals(draw(1)[1])


def test_wide_rows_make_a_smaller_sample():
    frame = pl.DataFrame({"x": np.zeros((8_000, 700), np.float32), "c": np.zeros(8_000)})
    (sample,) = sampling.samples(Source(frame), {"c": ["x"]}, 0)
    assert sample.height == sampling.LABELLED_ROWS // 10


def test_saved_file_is_tables_and_json(noisy, imputer, tmp_path):
    path = tmp_path / "imputer.catenc"
    imputer.save(path)
    assert_frame_equal(load_imputer(path).transform(noisy), imputer.transform(noisy))
    with zipfile.ZipFile(path) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "parquet"}
    with pytest.raises(catenc.FormatError, match="saved imputer"):
        catenc.load_bins(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(catenc.FormatError, match="truncated"):
        load_imputer(path)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (TRAIN, {"columns": "C"}, "Did you mean 'c'"),
        (TRAIN, {"reference": "zzz"}, "'zzz' is not in the data"),
        (TRAIN, {"columns": [("x", "c")]}, "no interaction"),
        (TRAIN, {"seed": -1}, "seed must be"),
        (TRAIN.drop("c"), {}, "no column to impute"),
        (TRAIN.with_columns(c=None), {"columns": "c"}, "'c' has no value to learn from"),
        (TRAIN.with_columns(predicted_feature_c=1), {}, "two columns named"),
        (TRAIN.drop("c"), {"fit_on": TRAIN}, "imputed column 'c' is not"),
        (TRAIN.drop("x"), {"fit_on": TRAIN, "reference": "x"}, "reference 'x' is not"),
        (TRAIN.with_columns(c=1), {"fit_on": TRAIN}, "'c' was String in training but is Int32"),
        (TRAIN.with_columns(x=[1]), {"fit_on": TRAIN}, "'x' was Int64 in training"),
        (TRAIN.with_columns(o=pl.Series([object()] * 3)), {"reference": "o"}, "Python objects"),
    ],
)
def test_bad_requests_fail_at_the_call(frame, options, message):
    with pytest.raises(catenc.CatencError, match=message):
        frame.lazy().catenc.impute(**options)


@pytest.mark.parametrize("rows", [0, 3])
def test_nothing_to_learn_from(rows):
    with pytest.raises(catenc.DataError, match="'c' has no value"):
        TRAIN.clear(rows).catenc.impute("c")
    with pytest.raises(catenc.DataError, match="'c' has no value"):
        TRAIN.clear(rows).lazy().catenc.impute("c", fit_on=TRAIN.clear(rows).lazy()).collect()


@pytest.mark.parametrize(
    ("label", "dtype"), [(1.5, pl.Int64), (300, pl.Int8), ("a", pl.Enum(["b"]))]
)
def test_a_label_is_never_bent_to_fit_the_type(label, dtype):
    new = pl.DataFrame({"c": pl.Series([None], dtype=dtype)})
    with pytest.raises(catenc.SchemaError, match="cannot hold"):
        new.catenc.impute("c", fit_on=pl.DataFrame({"c": [label]}))


cells = st.tuples(
    st.none() | st.floats(),
    st.none() | st.lists(st.none() | st.integers(-2, 2), max_size=3),
    st.none() | st.sampled_from(["", "a", "null"]),
)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(cells, max_size=12), st.sampled_from([1, 10]))
def test_any_frame_is_filled_with_its_own_labels(rows, copies):
    schema = {"x": pl.Float64, "items": pl.List(pl.Int64), "c": pl.String}
    frame = pl.DataFrame([*rows, (0.0, [], "a")] * copies, schema, orient="row")
    result = frame.catenc.impute("c")
    assert_frame_equal(result.select(frame.columns), frame)
    for *_, label, predicted, probability in result.rows():
        assert predicted in frame["c"].drop_nulls()
        assert 0 < probability <= 1
        assert label is None or (predicted, probability) == (label, 1)


def test_new_rows_without_any_reference_of_training_are_refused():
    renamed = TRAIN.rename({"x": "X", "y": "Y"})
    with pytest.raises(catenc.SchemaError, match="none of the other columns"):
        catenc.impute(renamed, "c", fit_on=TRAIN)
    assert catenc.impute(renamed, "c", fit_on=TRAIN[["c"]], in_place=True)["c"][2] == "a"
