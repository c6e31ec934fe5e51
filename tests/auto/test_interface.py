import subprocess
import sys

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_catenc as catenc
from tests.auto.test_choices import TARGETS


@pytest.mark.parametrize("kind", ["regression", "binary", "multiclass"])
def test_encode_and_fit_give_the_same_numeric_columns(train, new, kind):
    train, new = train.with_columns(y=TARGETS[kind]), new.drop("y")
    rows, fitted = train.catenc.fit_encode(catenc.Auto(), target="y")
    assert_frame_equal(train.lazy().catenc.auto_encode(target="y").collect(), rows)
    expected = fitted.transform(new)
    assert expected.schema == rows.drop("y").schema
    assert all(column.dtype.is_numeric() and not column.has_nulls() for column in expected)
    assert_frame_equal(train.catenc.fit(catenc.Auto(), target="y").transform(new), expected)
    lazy = new.lazy().catenc.auto_encode(target="y", fit_on=train.lazy())
    assert_frame_equal(lazy.collect(), expected)


def test_a_saved_encoder_serves_in_a_new_process(train, new, tmp_path):
    fitted = train.catenc.fit(catenc.Auto(), target="y")
    fitted.save(tmp_path / "auto.catenc")
    new.write_parquet(tmp_path / "new.parquet")
    script = (
        "import sys, polars as pl, polars_catenc as catenc;"
        f"rows = pl.read_parquet({str(tmp_path / 'new.parquet')!r});"
        f"rows = catenc.load({str(tmp_path / 'auto.catenc')!r}).transform(rows);"
        f"rows.write_parquet({str(tmp_path / 'out.parquet')!r});"
        "assert 'lightgbm' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), fitted.transform(new))


def test_single_rows_and_sql_agree(train, new):
    fitted, events = train.catenc.fit(catenc.Auto(), target="y"), new.head(50)
    expected = fitted.transform(events).sort("y")
    rows = pl.DataFrame([fitted.transform_row(row) for row in events.to_dicts()])
    with duckdb.connect() as database:
        database.register("events", events)
        for found in (rows, database.sql(fitted.to_sql("events")).pl()):
            assert_frame_equal(found.sort("y")[expected.columns], expected, check_dtypes=False)


def test_a_sample_is_the_same_from_memory_and_from_a_file(train, tmp_path):
    train.write_parquet(tmp_path / "train.parquet", row_group_size=300)
    auto = catenc.Auto(sample=1_000)
    table = auto.explain(train, target="y")
    assert_frame_equal(auto.explain(pl.scan_parquet(tmp_path / "train.parquet"), target="y"), table)
    assert table["levels"][0] < train["a"].n_unique()


def test_a_training_row_that_is_alone_looks_unseen(train):
    rows, fitted = train.catenc.fit_encode(catenc.Auto("a"), target="y")
    unseen = fitted.transform_row({"a": "never seen"})
    assert rows.filter(train["a"].is_unique()).select(*unseen).unique().to_dicts() == [unseen]


def test_a_number_with_many_levels_stays(train):
    frame = train.select("d", "flag", "y").cast({"d": pl.Int32, "flag": pl.Int8})
    rows = frame.catenc.auto_encode(["d", "flag"], target="y", budget=0)
    assert rows.columns == ["d", "flag_0", "flag_1", "flag_2", "y", "d_effect", "d_count"]
    assert rows["d"].equals(frame["d"])


def test_shared_options_reach_every_feature(train):
    rows = train.catenc.auto_encode(target="y", suffix="!", dtype=pl.Float32)
    assert_frame_equal(rows[:, : train.width], train)
    added = rows[:, train.width :].schema
    assert {"a!", "a_share!", "flag_0!", "b_x_c_count!"} < {*added}
    assert all(name.endswith("!") and dtype == pl.Float32 for name, dtype in added.items())


def test_a_named_interaction_is_encoded_once(train):
    table = catenc.Auto(["b", "c", ("c", "b")]).explain(train, target="y")
    assert table["feature"].to_list() == ["b", "c", "c_x_b"]


@pytest.mark.parametrize(
    "folds",
    [3, catenc.KFold(repeats=2, group="d"), catenc.Ordered(), catenc.PointInTime("t")],
    ids=str,
)
def test_no_label_reaches_its_own_row_under_any_scheme(train, folds):
    frame = train.with_row_index("t")
    changed = frame.with_columns(y=pl.col("y") + (pl.col("t") == 1_500))
    before, after = (
        rows.catenc.auto_encode(list("abc"), target="y", folds=folds) for rows in (frame, changed)
    )
    assert "b_x_c" in before.columns
    assert_frame_equal(before[1_500].drop("y"), after[1_500].drop("y"))


def test_several_targets_may_each_lack_labels(train):
    frame = train.with_columns(z=pl.when(pl.col("flag") != "0").then(-pl.col("y")))
    assert {"b_x_c_y", "b_x_c_z"} < {*frame.catenc.auto_encode(target=["y", "z"]).columns}


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.clear(),
        lambda frame: frame.head(1),
        lambda frame: frame.head(7),
        lambda frame: frame.with_columns(y=0.1),
        lambda frame: frame.with_columns(y=pl.lit(None, pl.Float64)),
        lambda frame: frame.with_columns(a=pl.lit(None, pl.String), b=pl.lit("same")),
        lambda frame: frame.with_columns(a=pl.row_index().cast(pl.String)),
        lambda frame: frame.rename({"a": "^a.*$", "b": "*", "c": "fold"}),
    ],
    ids=["empty", "one", "few", "constant", "unlabelled", "one level", "ids", "names"],
)
def test_odd_frames_give_numbers(train, change):
    frame = change(train.head(300))
    rows, fitted = frame.catenc.fit_encode(catenc.Auto(), target="y")
    assert rows.height == frame.height
    assert all(dtype.is_numeric() for dtype in rows.dtypes)
    assert fitted.transform(frame).schema == rows.schema


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": None}, "Auto needs a target"),
        ({"target": "nope"}, "nope"),
        ({"columns": ["a", "y"]}, "is the target"),
        ({"budget": -1}, "budget"),
        ({"sample": 0}, "sample"),
        ({"max_interactions": 1.5}, "max_interactions"),
    ],
)
def test_bad_arguments_are_named(train, options, message):
    with pytest.raises(catenc.CatencError, match=message):
        train.catenc.auto_encode(**{"target": "y"} | options)


def test_bad_data_is_named(train):
    with pytest.raises(catenc.DataError, match=r"'y'.*infinite"):
        train.with_columns(y=float("inf")).catenc.auto_encode(target="y")
    with pytest.raises(catenc.SchemaError, match="Auto found no String"):
        train.select("y", x=1).catenc.auto_encode(target="y")


def test_the_benchmark_gives_the_model_what_encode_would(train):
    frame = train.head(500).select(pl.col("d").cast(pl.Int64), "flag", "y")
    options = {"columns": ["d", "flag"], "validations": "double", "progress": False}
    result = frame.catenc.benchmark(target="y", encoders=catenc.Auto(budget=0), **options)
    names = result.plan("Auto(budget=0)").collect_schema()
    expected = frame.catenc.auto_encode(["d", "flag"], target="y", budget=0).drop("y").columns
    assert {n.removeprefix("fold 4: ") for n in names if n.startswith("fold 4")} == {*expected}
