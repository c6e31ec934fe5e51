"""One fitted encoder gives the same numbers merged, saved, pickled and in a table."""

import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

import polars_catenc as catenc
from tests.core.samples import ENCODERS, same, sample

FRAME = sample()
NEW = sample(30, seed=1).drop("y").with_columns(pl.col("x").replace("x1", "unseen"))
FIXTURES = Path(__file__).parents[1] / "fixtures"
WITH_OPTIONS = [
    catenc.Target(["x", ("x", "z")], parents={"x": ["z", "fold"]}),
    catenc.Target("x", parents={"x": "z"}, unseen="null", missing="prior"),
    catenc.Target("x", parents={"x": "z"}, missing="null", dtype=pl.Float32),
    catenc.WOE(["time", ("time", "z")], max_unique=4, suffix="_woe"),
    catenc.OneHot("group", levels=[3, 1, None], missing="null"),
    catenc.Ordinal(("x", "z"), missing="prior"),
]
TABULAR = [
    e for e in ENCODERS if e.learns_levels and not (e.draws_per or e.columns or e.clean_text)
]


@pytest.mark.parametrize("encoder", ENCODERS + WITH_OPTIONS, ids=repr)
def test_saving_and_pickling(encoder, tmp_path):
    fitted = catenc.fit(FRAME, encoder, target="y")
    expected = fitted.transform(NEW)
    fitted.save(tmp_path / "model.catenc")
    for copy in (catenc.load(tmp_path / "model.catenc"), pickle.loads(pickle.dumps(fitted))):
        assert copy.transform(NEW).equals(expected)
        assert repr(copy) == repr(fitted)
        rows = [copy.transform_row(row) for row in NEW.head(15).iter_rows(named=True)]
        same(pl.DataFrame(rows, expected.schema), expected.head(15))


def test_format_1_opens():
    fitted = catenc.load(FIXTURES / "format-1.catenc")
    expected = pl.read_parquet(FIXTURES / "format-1-output.parquet")
    same(fitted.transform(pl.read_parquet(FIXTURES / "format-1-input.parquet")), expected)


def test_bad_files_are_named(tmp_path):
    path = tmp_path / "model.catenc"
    catenc.fit(FRAME, catenc.Target(), target="y").save(path)
    whole = path.read_bytes()
    flipped = whole[:2000] + bytes([whole[2000] ^ 255]) + whole[2001:]
    for content in (whole[: len(whole) // 2], flipped, b"", pickle.dumps([1])):
        path.write_bytes(content)
        with pytest.raises(catenc.FormatError, match="truncated, damaged or not"):
            catenc.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": "polars_catenc", "version": 9}))
    with pytest.raises(catenc.FormatError, match=r"version 9.*Upgrade"):
        catenc.load(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(*arguments):
        raise OSError("No space left on device")

    fitted = catenc.fit(FRAME, catenc.Target(), target="y")
    fitted.save(path := tmp_path / "model.catenc")
    before = path.read_bytes()
    monkeypatch.setattr(pl.DataFrame, "write_parquet", full_disk)
    with pytest.raises(OSError, match="No space"):
        fitted.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def merged(encoder, first, second, **options):
    parts = [catenc.fit(part, encoder, target="y", **options) for part in (first, second)]
    both = pl.concat([first, second], how="vertical_relaxed")
    return parts[0].merge(parts[1]), catenc.fit(both, encoder, target="y", **options)


@pytest.mark.parametrize(
    "encoder",
    [e for e in ENCODERS + WITH_OPTIONS if e.name != "Quantile" and not e.max_unique],
    ids=repr,
)
def test_merging_equals_one_fit(encoder):
    parts, whole = merged(encoder, FRAME.head(20), FRAME.tail(-20), weight="w")
    same(parts.transform(NEW), whole.transform(NEW))


def test_merging_other_origins_classes_and_types(tmp_path):
    first, second = FRAME.head(60), FRAME.tail(60).cast({"group": pl.Float64})
    encoder = catenc.Target(["x", "group"], stats=["mean", "var"])
    for early, late in (
        (pl.col("time") + 1000, pl.col("time") - 50),
        (pl.col("y").cast(str), (pl.col("y") + pl.col("fold")).cast(str)),
        (pl.lit("1"), pl.col("y").cast(str)),
    ):
        parts, whole = merged(encoder, first.with_columns(y=early), second.with_columns(y=late))
        same(parts.transform(NEW), whole.transform(NEW))
    whole.save(tmp_path / "model.catenc")
    assert "240 rows" in repr(catenc.load(tmp_path / "model.catenc").merge(whole))


@pytest.mark.parametrize(
    ("encoder", "other", "message"),
    [
        (catenc.Quantile("x"), None, "Quantile on 'x'"),
        (catenc.Target("time", max_unique=3), None, "bins of 'time'"),
        (catenc.Target("x"), catenc.Target("z"), "different encoders"),
        (catenc.Target("x"), catenc.Target("x", smoothing=1), "different encoders"),
    ],
)
def test_what_cannot_merge_is_named(encoder, other, message):
    first, second = (catenc.fit(FRAME, e, target="y") for e in (encoder, other or encoder))
    with pytest.raises(catenc.CatencError, match=message):
        first.merge(second)


@pytest.mark.parametrize("encoder", TABULAR, ids=repr)
def test_the_table_shows_what_transform_gives(encoder):
    encoders = [replace(encoder, columns="x"), catenc.Count("x", suffix="_n")]
    fitted = catenc.fit(FRAME, encoders, target="y")
    table = fitted.table("x")
    assert table["level"].null_count() == 1
    assert table["count"].to_list() == table["x_n"].to_list()
    same(fitted.transform(table.select(x="level")), table.drop("level", "count"))


def test_html_is_escaped():
    fitted = pl.DataFrame({"<b>": ["a"]}).catenc.fit(catenc.Count())
    assert "&lt;b&gt;" in fitted._repr_html_()
    assert "<b>" not in fitted._repr_html_()


def test_a_single_row_names_its_faults():
    fitted = catenc.fit(FRAME, catenc.Target(["x", "group"]), target="y")
    with pytest.raises(catenc.SchemaError, match="'group' is not in the data"):
        fitted.transform_row({"x": "x0"})
    with pytest.raises(catenc.SchemaError, match=r"'group' was Int64 .* str"):
        fitted.transform_row({"x": "x0", "group": "1"})


@pytest.mark.parametrize("encoder", [catenc.Helmert(), catenc.OneHot(drop_first=True)])
def test_a_constant_column_becomes_no_columns(encoder):
    frame = pl.DataFrame({"x": ["a", "a"]})
    fitted = catenc.fit(frame, encoder)
    assert fitted.transform(frame).shape == (2, 0)
    assert fitted.transform_row({"x": "a", "id": 1}) == {"id": 1}
    assert fitted.table("x").rows() == [("a", 2)]


def test_nested_keys_in_a_single_row():
    frame = pl.DataFrame({"x": [[], [1], [1]], "z": [{"a": None}, {"a": 1}, None]})
    fitted = catenc.fit(frame, catenc.Count(["x", "z"]))
    assert list(map(fitted.transform_row, frame.to_dicts())) == fitted.transform(frame).to_dicts()


def test_a_fit_of_no_columns_prints():
    fitted = catenc.fit(FRAME, catenc.Target(pl.selectors.temporal()), target="y")
    assert repr(fitted).startswith("FittedEncoder")
