import json
import pickle
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import polars_catenc as catenc
from polars_catenc import files
from polars_catenc.sources import query

FRAME = pl.DataFrame({"*": ["007", "7", None], "^a.*$": [1.5, None, 2.0], "n": [1, 2, 3]})


@pytest.mark.parametrize("ending", [*files.SUFFIXES, ".csv.gz", ".ndjson.gz", ".CSV"])
def test_what_is_written_is_read_back(tmp_path, ending):
    path = tmp_path / f"a [1]{ending}"
    files.write(FRAME.lazy(), path)
    assert_frame_equal(catenc.scan(path).collect(), FRAME)


def test_files_agree_on_a_schema_and_can_be_pickled(tmp_path):
    (tmp_path / "a.csv").write_text("zip,x,y\n7,1,yes\n8,,no\n")
    (tmp_path / "b.csv").write_text("x;y;zip\n2,5;Yes;007\n")
    opened = pickle.loads(pickle.dumps(files.open_files(tmp_path)))
    assert [file.scan().collect().rows() for file in opened] == [
        [("7", 1.0, "Yes"), ("8", None, "No")],
        [("007", 2.5, "Yes")],
    ]


def test_formats_mix_and_a_folder_skips_what_is_not_data(tmp_path):
    pl.DataFrame({"n": [1]}, {"n": pl.Int8}).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.csv").write_text("n\n2.5\n")
    for name in ("_SUCCESS", ".b.csv", "_log.csv", "README.md"):
        (tmp_path / name).write_text("other\n")
    assert catenc.scan(tmp_path).collect()["n"].to_list() == [1, 2.5]
    assert catenc.scan([tmp_path / "b.*", tmp_path / "*.parquet"]).collect()["n"][0] == 2.5


def test_partition_folders_are_columns(tmp_path):
    for city in ("New%20York", "__HIVE_DEFAULT_PARTITION__"):
        path = tmp_path / "run=1" / f"city={city}" / "0.parquet"
        pl.DataFrame({"n": [1]}).write_parquet(path, mkdir=True)
    assert catenc.scan(tmp_path / "run=1").collect().rows() == [(1, "New York"), (1, None)]


def test_files_that_disagree_are_named(tmp_path):
    for name, frame in {"a": {"n": [1]}, "b": {"n": ["x"]}, "c": {"n": [1], "m": [1]}}.items():
        pl.DataFrame(frame).write_parquet(tmp_path / f"{name}.parquet")
    with pytest.raises(catenc.SchemaError, match=r"Int64 in .*a.parquet but String in .*b.parquet"):
        catenc.scan(tmp_path / "[ab].parquet")
    with pytest.raises(catenc.SchemaError, match=r"c.parquet has the column 'm', but .*a.parquet"):
        catenc.scan(tmp_path / "[ac].parquet")
    with pytest.raises(FileNotFoundError, match="does not exist"):
        catenc.scan(tmp_path / "*.csv")


def test_a_typed_file_keeps_its_types_whatever_training_had(tmp_path):
    fitted = catenc.fit(pl.DataFrame({"month": ["May"]}), catenc.Count())
    pl.DataFrame({"month": [5]}).write_parquet(tmp_path / "a.parquet")
    with pytest.raises(catenc.SchemaError, match="'month' was String"):
        fitted.transform(catenc.scan(tmp_path, schema=fitted))


def test_a_late_key_in_ndjson_is_kept(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"a": 1}\n' * 500 + '{"a": 1.5, "b": "x"}\n')
    assert catenc.scan(tmp_path).collect().row(-1) == (1.5, "x")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_ndjson_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "a.json").write_text('{"a": "é"}\r\n\r\n{"a": "x"}\r\n', encoding)
    assert catenc.scan(tmp_path / "a.json").collect()["a"].to_list() == ["é", "x"]


@pytest.mark.parametrize("value", [date(2024, 1, 31), datetime(2024, 1, 31, 10, 30)])
def test_dates_in_ndjson_are_read_as_in_training(tmp_path, value):
    train = pl.DataFrame({"day": [value, None]})
    fitted = catenc.fit(train, catenc.Count("day"))
    train.write_ndjson(tmp_path / "a.jsonl")
    assert_frame_equal(catenc.scan(tmp_path, schema=fitted).collect(), train)
    (tmp_path / "a.jsonl").write_text('{"day": "soon"}\n')
    with pytest.raises(catenc.DataError, match="soon"):
        catenc.scan(tmp_path, schema=fitted).collect()


def test_large_files_are_read_twice_and_not_held(tmp_path, monkeypatch):
    monkeypatch.setattr(query, "SMALL_FILE", 0)
    (tmp_path / "a.csv").write_text("a;b;c;d\nx;1,5;yes;2024-01-31 10:00\n\ny;2;No;\n")
    (tmp_path / "b.csv").write_text("a,b,c,d\nx,1.5,yes,\nTotal,1.5,,\n")
    assert query.inspect(catenc.scan(tmp_path, skip_footer=0)).repeatable
    assert query.inspect(catenc.scan(tmp_path / "b.csv", skip_footer=1)).repeatable


TABLE = {
    "zip": ["007", "7", "12"],
    "price": [0.123456789012345, "n/a", float("nan")],
    "day": ["2024-01-31", None, "2024-02-01"],
    "y": ["Yes", "no", "YES"],
}


@pytest.mark.parametrize("name", ["a.ndjson", "a.json", "a.xlsx"])
def test_every_format_gives_what_csv_does(tmp_path, name):
    rows = list(zip(*TABLE.values(), strict=True))
    records = [dict(zip(TABLE, row, strict=True)) for row in rows]
    lines = (",".join(str(cell or "") for cell in row) for row in [TABLE, *rows])
    (tmp_path / "a.csv").write_text("\n".join(lines))
    (tmp_path / "a.ndjson").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "a.json").write_text(json.dumps(records, indent=1))
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["Prices"], [], list(TABLE), *rows]):
            sheet.write_row(number, 0, row)
        sheet.write(3, 2, date(2024, 1, 31), book.add_format({"num_format": "d-mmm-yy"}))
    expected = catenc.scan(tmp_path / "a.csv").collect()
    assert expected.dtypes == [pl.String, pl.Float64, pl.Date, pl.String]
    assert_frame_equal(catenc.scan(tmp_path / name).collect(), expected, check_exact=True)


def test_long_numbers_in_json_keep_their_digits(tmp_path):
    text = '{"x": 0.123456789012345678, "id": 9007199254740993, "note": "a: NaN"}\n{"x": 1.5}'
    (tmp_path / "a.jsonl").write_text(text)
    expected = [("0.123456789012345678", 9007199254740993, "a: NaN"), ("1.5", None, None)]
    assert catenc.scan(tmp_path).collect().rows() == expected


@pytest.mark.parametrize("form", ["{}\n{}\n", "[{},\n{}]"])
@pytest.mark.parametrize("other", ["true", "[1]", '{"b": 1}'])
def test_mixed_types_in_json_name_the_column(tmp_path, form, other):
    (tmp_path / "a.json").write_text(form.format('{"a": 1}', f'{{"a": {other}}}'))
    with pytest.raises(catenc.FormatError, match=r"'a' holds .* in row 2, but a number"):
        catenc.scan(tmp_path / "a.json")


def test_broken_json_names_the_line(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"a": 1}\n\n{"a": 1,}\n')
    with pytest.raises(catenc.FormatError, match=r"Line 3: .*trailing comma"):
        catenc.scan(tmp_path)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def test_a_huge_number_in_a_workbook_is_a_number_and_a_long_code_is_text(tmp_path):
    rows = [(1e20, "100000000000000000000"), (2.0, "100000000000000000001")]
    path = workbook(tmp_path / "a.xlsx", data=[("x", "code"), *rows])
    assert catenc.scan(path).collect().rows() == rows


def test_a_cell_of_a_workbook_is_never_taken_for_ditto_marks(tmp_path):
    rows = [("a", ",0\nb,", 1), ("c", "x", 0)]
    path = workbook(tmp_path / "a.xlsx", data=[("k", "note", "y"), *rows])
    assert catenc.scan(path).collect().rows() == rows


def test_a_first_sheet_of_notes_is_not_taken_for_the_data(tmp_path):
    notes, data = [["Read me"]] * 9, [("k", "y"), ("a", 1)]
    path = workbook(tmp_path / "a.xlsx", notes=notes, data=data)
    for sheet in (None, "Data"):
        with pytest.raises(catenc.FormatError, match=r"\['notes', 'data'\].*--sheet"):
            catenc.scan(path, sheet=sheet)
    assert catenc.scan(path, sheet="data").collect().rows() == [("a", 1)]
    path = workbook(tmp_path / "b.xlsx", empty=[], data=data, notes=notes)
    assert catenc.scan(path).collect().rows() == [("a", 1)]
