import csv
import gzip
import io
from datetime import UTC, date, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import polars_catenc as catenc
from tests import datasets

CLEAN = (
    "zip,city,price,units,y\n007,Köln,12.5,1200,Yes\n7,Tromsø,1234.75,3,No\n0123,O'Brien,,45,No\n"
)
EXPECTED = pl.DataFrame(
    {
        "zip": ["007", "7", "0123"],
        "city": ["Köln", "Tromsø", "O'Brien"],
        "price": [12.5, 1234.75, None],
        "units": [1200, 3, 45],
        "y": ["Yes", "No", "No"],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)
SAVED = {
    "clean": CLEAN,
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234").replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1234", "1\xa0234").replace("1200", "1\xa0200"),
    "thousands commas": CLEAN.replace("1234.75", '"1,234.75"').replace("1200", '"1,200"'),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n") + "  \n,,,,\n",
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title": "Sales;;;;\n;;;;\n" + EUROPEAN,
    "export details": "Exported:,2024-01-31\nBy:,Ann\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "spaces": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "mixed case": CLEAN.replace("3,No", "3,no").replace("Yes", " YES"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a BOM": CLEAN.encode("utf-16-be"),
    "all at once": ("Bericht\n\n" + EUROPEAN + "\n").replace("\n", "\r\n").encode("cp1252"),
    **{blank: CLEAN.replace(",,", f",{blank},") for blank in (" ", "NA", "NULL", "#DIV/0!")},
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return catenc.scan(tmp_path / name, **options).collect()

    return read


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, how):
    assert_frame_equal(read(SAVED[how]), EXPECTED)


def test_gzip_is_decoded_like_any_file(read):
    assert_frame_equal(read(gzip.compress(SAVED["all at once"]), "data.csv.gz"), EXPECTED)


def test_a_changed_file_is_decoded_again(read):
    read("a,b\nKöln,1\n".encode("cp1252"))
    assert read("a,b\nMálaga,1\n".encode("cp1252"))["a"].to_list() == ["Málaga"]


COLUMNS = [
    (["1", "+1", "-1", "9007199254740993"], [1, 1, -1, 9007199254740993]),
    (["1e3", ".5", "-inf"], [1000.0, 0.5, float("-inf")]),
    (["−1.5", "(2.50)", "3.5-", "4"], [-1.5, -2.5, -3.5, 4.0]),
    (["0.0012345678901234567", "1.50000000000000000000"], [0.0012345678901234567, 1.5]),
    (["TRUE", "false", ""], [True, False, None]),
    (["yes", "no", "NA"], ["yes", "no", None]),
    (["y", "N"], ["Y", "N"]),
    (["31.01.2024", ""], [date(2024, 1, 31), None]),
    (["31.01.24", "01.02.24"], [date(2024, 1, 31), date(2024, 2, 1)]),
    (["1/2/2024", "1/31/2024"], [date(2024, 1, 2), date(2024, 1, 31)]),
    (["1/2/2024", "31/1/2024"], [date(2024, 2, 1), date(2024, 1, 31)]),
    (["2024-01-31", "2024-01-31 10:30"], [datetime(2024, 1, 31), datetime(2024, 1, 31, 10, 30)]),
    (
        ["2024-01-31T10:30:00+01:00", "2024-01-31T09:30Z"],
        [datetime(2024, 1, 31, 9, 30, 0, 0, UTC)] * 2,
    ),
]
STAY_TEXT = [
    ["007", "7"],
    ["+4915112345678", "1"],
    ["12345678901234567890", "12345678901234567891"],
    ["9007199254740993", "1.5"],
    ["0.123456789012345678", "0.123456789012345679"],
    ["NA", "US"],
    ["yes", "No", "maybe"],
    ["1/2/2024", "3/4/2024"],
    ["2024-02-30", "2024-01-01"],
    [" a", "a"],
    ["1.2.10", "10.11.12"],
]


@pytest.mark.parametrize(("texts", "values"), COLUMNS + [(texts, texts) for texts in STAY_TEXT])
def test_a_column_has_the_type_that_keeps_every_value(read, texts, values):
    found = read("id,x\n" + "".join(f"1,{text}\n" for text in texts))["x"].to_list()
    assert (found, list(map(type, found))) == (values, list(map(type, values)))


@pytest.mark.parametrize(
    ("early", "late", "ends"),
    [
        ("7", "n.a.", ["7", "n.a."]),
        ("7", "007", ["7", "007"]),
        ("7", "1.5", [7, 1.5]),
        ("", "2", [None, 2]),
    ],
)
def test_the_last_row_counts_for_the_type(read, early, late, ends):
    assert read("id,x\n" + f"1,{early}\n" * 20_000 + f"1,{late}\n")["x"][[0, -1]].to_list() == ends


def test_a_file_that_starts_as_ascii_is_not_decoded_by_guess(read, monkeypatch):
    monkeypatch.setattr("polars_catenc.files.copies._SAMPLE_BYTES", 100)
    late = "a,b\n" + "Rome,1\n" * 5_000 + "Köln,1\n"
    assert read(late)["a"][-1] == read(gzip.compress(late.encode()), "a.csv.gz")["a"][-1] == "Köln"
    with pytest.raises(catenc.FormatError, match="--encoding"):
        read(late.encode("cp1252"))


@pytest.mark.parametrize("text", ['"a","b"\n"x",""\n"y","z"\n', "a, b\nx, \ny, z\n"])
def test_an_empty_field_is_missing_however_it_is_written(read, text):
    assert read(text).rows() == [("x", None), ("y", "z")]


def test_a_long_value_is_read_whole(read):
    assert len(read("a,b\nx,1\n" + "many words " * 20_000 + ",2\nz,3\n")["a"][1]) == 220_000


def test_an_accent_far_into_the_file_counts_for_the_encoding(read):
    assert read(("a,b\n" + "Rome,1\n" * 100_000 + "Köln,1\n").encode("cp1252"))["a"][-1] == "Köln"


@pytest.mark.parametrize(
    ("content", "message", "options", "rows"),
    [
        ("a;b\n1.234;x\n", "'a' holds '1.234'.*--decimal", {"decimal": ","}, [(1234, "x")]),
        ("a;b\n1.234;x\n", "'a' holds '1.234'.*--decimal", {"decimal": "."}, [(1.234, "x")]),
        ('a,b\n"1,5",x\n', "'a' holds '1,5'.*--decimal", {"decimal": ","}, [(1.5, "x")]),
        ('a,b\n"1,5",x\n', "'a' holds '1,5'.*--decimal", {"decimal": "."}, [("1,5", "x")]),
        ("a,b,c\nx,y,1\nTotal,,1\n", "totals.*--skip-footer", {"skip_footer": 1}, [("x", "y", 1)]),
        ("a,b\nx,1\nTotal,1\n", "totals.*--skip-footer", {"skip_footer": 1}, [("x", 1)]),
        ("Sales, May\n\na,b\nx,1\n", "or a title.*--skip-lines", {"skip_lines": 2}, [("x", 1)]),
        ("By a, b, c\n\na,b\nx,1\n", "or a title.*--skip-lines", {"skip_lines": 2}, [("x", 1)]),
        ("a,b\n\nx,NA\ny,1\n", "or a title", {"skip_lines": 0}, [("x", None), ("y", 1)]),
        ("a,b\nx,1\n\nSource: us\n\n", "may be totals, a note", {"skip_footer": 1}, [("x", 1)]),
        ("a,b\nx,1\ny", "cut off.*--skip-footer", {"skip_footer": 0}, [("x", 1), ("y", None)]),
        (
            "a,b\nc,d,2024\nx,y,1\n",
            "may be the header.*--skip-lines",
            {"skip_lines": 1},
            [("x", "y", 1)],
        ),
        ("T,T\na,b\nx,1\n", "'T' twice.*--skip-lines", {"skip_lines": 1}, [("x", 1)]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, content, message, options, rows):
    with pytest.raises(catenc.FormatError, match=message):
        read(content)
    assert read(content, **options).rows() == rows


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "empty"),
        ("a,b\n" + "x,1\n" * 5_000 + "x,y,1\nx,1\n", "a.csv", "Line 5002 has 3 fields"),
        ('a,b\nx,1\n"y,2\nz,3\n', "a.csv", "Line 3 has a quote"),
        (b"\x00\x01" + bytes(range(256)), "a.csv", "not text"),
        (b"PK\x03\x04\x14\x00\x06\x00" + bytes(range(256)), "a.xlsx", "not a whole workbook"),
        (gzip.compress(CLEAN.encode())[:-12], "a.csv.gz", "ended before"),
        (CLEAN, "a.csv.gz", "Not a gzipped file"),
        (CLEAN, "a.parquet", "parquet"),
        (CLEAN, "a.ndjson", ""),
    ],
    ids=range(9),
)
def test_a_damaged_file_is_named(read, content, name, message):
    with pytest.raises(catenc.FormatError, match=f"Cannot read .*{name}.*{message}"):
        read(content, name)


def test_other_encodings_can_be_named(read):
    assert read("a,b\nŁódź,1\n".encode("cp1250"), encoding="cp1250")["a"][0] == "Łódź"
    with pytest.raises(catenc.FormatError, match="--encoding"):
        read(SAVED["Windows-1252"], encoding="utf-8")
    with pytest.raises(catenc.CatencError, match="not 'ansi-ish'"):
        read(CLEAN, encoding="ansi-ish")


def test_total_may_be_a_level(read):
    assert read("brand,b\nTotal,1\nShell,2\nTotal,3\n").height == 3


@pytest.mark.parametrize("above", [0, 5_000])
@pytest.mark.parametrize(
    ("lines", "values"),
    [
        ('5" disk,1\ny,2\n', ['5" disk', "y"]),
        ('5" disk,1\n"y, z",2\n6" disk,3\n', ['5" disk', "y, z", '6" disk']),
        ('"Big" TV,1\n"y, z",2\n', ['"Big" TV', "y, z"]),
        ('"Big" TV "XL",1\n', ['"Big" TV "XL"']),
        ('"x\n""Big"" TV",1\n",",2\n",y",3\n', ['x\n"Big" TV', ",", ",y"]),
        ("x,1\n# checked by hand\n#1,\ny,2\n", ["x", "#1", "y"]),
    ],
)
def test_inch_marks_and_comments_are_read_anywhere(read, lines, values, above):
    assert read("a,b\n" + "x,1\n" * above + lines)["a"].to_list() == ["x"] * above + values


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ('a, b\nx, "p, q"\nz, "r"\n', [{"a": "x", "b": "p, q"}, {"a": "z", "b": "r"}]),
        ('a,b\n"x \\"y",1\n"\\"z\\"",2\n', [{"a": 'x "y', "b": 1}, {"a": '"z"', "b": 2}]),
        ('a,b\n"C:\\x\\",1\n"D:\\y\\",2\n', [{"a": "C:\\x\\", "b": 1}, {"a": "D:\\y\\", "b": 2}]),
        ("a,b\nC:\\x\\,1\nD:\\y,2\n", [{"a": "C:\\x\\", "b": 1}, {"a": "D:\\y", "b": 2}]),
        (
            'a,b\n" 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, z",1\n',
            [{"a": " 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, z", "b": 1}],
        ),
        ("x^2,b\n1,u\n", [{"x^2": 1, "b": "u"}]),
        (
            "Stock,,\n,,\na,b,\nA1,,tea\n,B2,jam\n",
            [{"a": "A1", "b": None, "column_3": "tea"}, {"a": None, "b": "B2", "column_3": "jam"}],
        ),
    ],
)
def test_untidy_files_lose_nothing(read, content, rows):
    assert read(content).to_dicts() == rows


@pytest.mark.parametrize("content", ["20,north\n21,south\n", "a,x\nb,y\na,y\nb,x\n"])
def test_a_first_row_of_data_is_not_taken_for_the_header(read, content):
    with pytest.raises(catenc.FormatError, match=r"looks like data.*--header.*--skip-lines 0"):
        read(content)
    assert read(content, header=["p", "q"]).height == read(content, skip_lines=0).height + 1


@pytest.mark.parametrize("above", [1, 5_000])
@pytest.mark.parametrize(
    "lines",
    [
        'b,",0\nc,z,1\nd,",0\n',
        '",x,0\n",y,0\n',
        'b,x,"\nc,y,"\n',
        'b,x,"\nc,",z\n',
        'b,"\nc,z,1\nd,"\n',
        '",",0\n',
        'b,",0\nc,24",1\n',
        '"p, q",",0\n"r, s",",1\n',
    ],
)
def test_ditto_marks_swallow_no_rows(read, lines, above):
    with pytest.raises(catenc.FormatError, match=f"Line {above + 2} has a .*quote"):
        read("k,c,y\n" + "a,x,1\n" * above + lines + "e,w,1\n")


@pytest.mark.parametrize("value", ["\n", "\nx\n", "\nx, y", "x,\n"])
def test_a_value_may_start_or_end_with_a_line_break(read, value):
    assert read(f'y,k\n1,a\n0,"{value}"\n1,b\n')["k"].to_list() == ["a", value, "b"]
    assert read(f'k,y\na,1\n"{value}",0\nb,1\n')["k"].to_list() == ["a", value, "b"]


def test_lines_that_are_no_rows_hide_no_ditto_marks(read):
    value = ", and so\non\nand on,"
    assert read(f'a,k,y\nx,"{value}",1\nz,b,0\n')["k"].to_list() == [value, "b"]


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ('a,k,y\nx,",0\nz,",1\nw,b,0\n', [",0\nz,", "b"]),
        ('"k"\n"\\\\srv\\x"\n"C:\\a, b\\"\n', ["\\\\srv\\x", "C:\\a, b\\"]),
    ],
)
def test_strict_reads_a_valid_file_that_looks_like_another_dialect(read, content, values):
    with pytest.raises(catenc.FormatError, match="--strict"):
        read(content)
    assert read(content, strict=True)["k"].to_list() == values


def test_the_last_line_of_a_value_is_no_footer(read):
    assert read('y,k\n0,a\n1,"Dear Sir,\nthanks\n"\n')["k"].to_list() == [
        "a",
        "Dear Sir,\nthanks\n",
    ]


def test_one_quoted_column_needs_no_separator(read):
    assert read('"k"\n" a"\n"d, ""e"""\n')["k"].to_list() == [" a", 'd, "e"']


@pytest.mark.parametrize("units", [",kg,", ",$,%", "name,(kg),[m]"])
def test_a_row_of_units_is_not_taken_for_data(read, units):
    content = f"k,mass,size\n{units}\n" + "a,1.5,2\nb,2.5,3\n" * 3
    with pytest.raises(catenc.FormatError, match=r"row of units.*--skip-lines 2 and --header"):
        read(content)
    assert read(content, skip_lines=2, header=["k", "mass", "size"])["mass"].sum() == 12


@pytest.mark.parametrize("zone", ["", "Z", " +0000"])
def test_a_time_keeps_its_nanoseconds(read, zone):
    found = read(f"t\n1970-01-01 00:00:01{zone}\n1970-01-01 00:00:00.123456789{zone}\n")["t"]
    assert found.dt.epoch("ns").to_list() == [10**9, 123456789]


def test_text_is_never_garbled(read):
    russian = "город,y\nМосква,0\nКазань,1\n".encode("cp1251")
    with pytest.raises(catenc.FormatError, match=r"1251.*город.*--encoding"):
        read(russian)
    assert read(russian, encoding="cp1251")["город"][0] == "Москва"
    with pytest.raises(catenc.FormatError, match=r"0xe1.*stray byte"):
        read("a,y\nZürich,1\nMálaga,0\n".encode() + b"M\xe1laga,1\n")


@pytest.mark.parametrize(
    "day", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%b %d, %Y", "%d %B %Y"]
)
@pytest.mark.parametrize("clock", ["", " %H:%M", " %H:%M:%S", " %I:%M:%S %p"])
def test_ordinary_spellings_of_a_time(read, day, clock):
    times = [datetime(2024, 1, 2, 14, 30), datetime(2024, 11, 30, 0, 5)]
    found = read("t,n\n" + "".join(f'"{time:{day + clock}}",1\n' for time in times))["t"]
    assert found.to_list() == [time if clock else time.date() for time in times]


def test_an_unclear_day_is_settled_by_its_format(read):
    content = "t,n\n02/01/2024 14:00,1\n"
    assert read(content)["t"].dtype == pl.String
    assert read(content, date_format="%d/%m/%Y")["t"][0] == datetime(2024, 1, 2, 14)
    assert read(content, date_format="%m/%d/%Y")["t"][0] == datetime(2024, 2, 1, 14)


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("us")])
def test_what_is_no_date_is_quoted_where_training_had_dates(read, dtype):
    for value in ("01/02/2020", "soon"):
        with pytest.raises(catenc.DataError, match=f"'day' should be Date.*{value}"):
            read(f"day,b\n{value},1\n", schema={"day": dtype})
    blank = read("day\nNA\nNA\n", schema={"day": dtype})["day"]
    assert (blank.dtype, blank.to_list()) == (dtype, [None, None])


def test_a_time_of_day_is_kept_where_training_had_dates(read):
    fitted = catenc.fit(pl.DataFrame({"day": [date(2020, 1, 1)]}), catenc.Count("day", suffix="_n"))
    new = read("day,b\n2020-01-01 10:00,1\n2020-01-01,1\n", schema=fitted).drop("b")
    expected = [(datetime(2020, 1, 1, 10), 0), (datetime(2020, 1, 1), 1)]
    assert fitted.transform(new).rows() == expected


def test_headers(read):
    assert read(',"a ""b""",*\n0,x,y\n').columns == ["column_1", 'a "b"', "*"]
    assert read("a,b\n").schema == {"a": pl.String, "b": pl.String}
    assert read("a,b,c\nx,1\ny,2,z\nx,3\n").height == 3


def test_a_blank_line_is_a_missing_value_in_a_lone_column(read):
    assert read("city\nNew York\n\nRome\n")["city"].to_list() == ["New York", None, "Rome"]


def test_columns_are_read_as_in_training(read):
    train = read("zip,n,member,day\n007,1,Yes,2024-01-31\n7,2,no,2024-01-30\n")
    fitted = catenc.fit(train, catenc.Count(train.columns))
    new = read("zip;n;member;day\n7;1,5;yes;31.01.2024\n8;2;maybe;\n", schema=fitted)
    assert new.rows() == [("7", 1.5, "Yes", date(2024, 1, 31)), ("8", 2.0, "maybe", None)]
    assert read("zip,n,member,day\n7,,,\n", schema=fitted).schema == train.schema
    with pytest.raises(pl.exceptions.PolarsError, match=r"'n' should be Int64.*A12"):
        read("zip,n,member,day\n7,A12,,\n", schema=fitted)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["No", "Yes"])])
def test_yes_and_no_are_spelt_as_in_training(read, dtype):
    fitted = catenc.fit(pl.DataFrame({"ok": ["Yes", "Yes", "No"]}, {"ok": dtype}), catenc.Count())
    assert fitted.transform(read("n,ok\n1,YES\n2,no\n", schema=fitted))["ok"].to_list() == [2, 1]


def test_a_level_outside_an_enum_of_training_is_unseen(read):
    fitted = catenc.fit(pl.DataFrame({"a": ["x"]}, {"a": pl.Enum(["x"])}), catenc.Count())
    assert fitted.transform(read("n,a\n1,x\n2,new\n", schema=fitted))["a"].to_list() == [1, 0]


def test_a_number_too_large_for_the_type_of_training_is_unseen(read):
    fitted = catenc.fit(pl.DataFrame({"a": [1]}, {"a": pl.UInt8}), catenc.Count("a"))
    assert fitted.transform(read("n,a\n1,1\n2,300\n", schema=fitted))["a"].to_list() == [1, 0]


def test_telecom_equals_its_parquet_copy():
    found = catenc.scan(datasets.path("telecom.csv")).collect()
    expected = datasets.load("telecom")[0].drop("target")
    assert_frame_equal(found.select(expected.columns), expected)
    assert found["TotalCharges"].null_count() == 11


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    rows=st.lists(
        st.tuples(
            st.text("ab é,;\t'\"\n", max_size=6).map("x{}".format),
            st.integers(-(10**18), 10**18),
            st.none() | st.floats(-1e9, 1e9),
        ),
        min_size=3,
        max_size=8,
    ),
    separator=st.sampled_from(",\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(
    tmp_path_factory, rows, separator, encoding, quoting
):
    text, path = io.StringIO(), tmp_path_factory.mktemp("csv") / "data.csv"
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("a", "b", "c"), *rows])
    path.write_bytes(text.getvalue().encode(encoding))
    assert catenc.scan(path).collect().rows() == rows


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y,k\n" + "1, x\n" * 10, [" x"] * 10),
        ('k,y\nC:\\dir\\new,1\n"say \\"hi\\"",0\n', ["C:\\dir\\new", 'say "hi"']),
        ("k,n,note\n#a,1\nb,2,x\n# a comment, here\n#c,3\nd,4,y\n", ["#a", "b", "#c", "d"]),
        ("k;y\n192.168.100.200;1\n172.217.168.110;0\n", ["192.168.100.200", "172.217.168.110"]),
        (
            "k,y\n2024-01-01 10:00:00 UTC,1\n2024-01-01 11:00:00 +0100,0\n",
            [datetime(2024, 1, 1, 10, tzinfo=UTC)] * 2,
        ),
        ("k,y\n1/31/24 1:05:06PM,1\n", [datetime(2024, 1, 31, 13, 5, 6)]),
    ],
)
def test_values_keep_what_they_say(tmp_path, text, expected):
    (path := tmp_path / "rows.csv").write_text(text)
    assert catenc.scan(path).collect()["k"].to_list() == expected


def test_a_title_as_wide_as_the_header_is_not_taken_for_it(tmp_path):
    (path := tmp_path / "rows.csv").write_text("Sales, January\nshop,y\n" + "a,1\n" * 40)
    with pytest.raises(catenc.FormatError, match="skip"):
        catenc.scan(path)
