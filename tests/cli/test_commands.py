import io
from pathlib import Path

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_catenc as catenc
from tests import datasets


@pytest.mark.parametrize(
    ("flags", "encoders", "options"),
    [
        ("", catenc.Target(), {}),
        ("-c shop,city:shop -e WOE", catenc.WOE(["shop", ("city", "shop")]), {}),
        ("-e m-estimate:m=5,dtype=Float32", catenc.MEstimate(m=5, dtype=pl.Float32), {}),
        ("-c city -e one_hot:drop-first=true", catenc.OneHot("city", drop_first=True), {}),
        (
            "-e target -e count",
            [catenc.Target(suffix="_target"), catenc.Count(suffix="_count")],
            {},
        ),
        ("-c city -e woe -e count:columns=shop", [catenc.WOE("city"), catenc.Count("shop")], {}),
        ("-e quantile:quantile=[0.2,0.8],m=2", catenc.Quantile(quantile=[0.2, 0.8], m=2), {}),
        (
            "-c 'words(city),grams[2](shop),items[_](shop)' -e target:reduce=sum,clean-text=true",
            catenc.Target(
                [
                    catenc.Words("city"),
                    catenc.Grams("shop", 2),
                    catenc.Items("shop", separator="_"),
                ],
                reduce="sum",
                clean_text=True,
            ),
            {},
        ),
        (
            "-c 'items[,](city)' -e spelling:n-components=2",
            catenc.Spelling(catenc.Items("city", separator=","), n_components=2),
            {},
        ),
        ("-e catboost --seed 3", catenc.CatBoost(), {"seed": 3}),
        ("-e auto", catenc.Auto(), {}),
        ("--folds 3 --repeats 2", catenc.Target(), {"folds": catenc.KFold(3, repeats=2)}),
        ("--group city", catenc.Target(), {"folds": catenc.KFold(group="city")}),
        ("--folds city", catenc.Target(), {"folds": "city"}),
        ("--folds none --weight price", catenc.Target(), {"folds": None, "weight": "price"}),
        (
            "--time time --delay 7d",
            catenc.Target(),
            {"folds": catenc.PointInTime("time", delay="7d")},
        ),
        (
            "--time time --known-at time --half-life 3d,30d",
            catenc.Target(),
            {"folds": catenc.PointInTime("time", known_at="time", half_life=["3d", "30d"])},
        ),
        ("--positive 0", catenc.Target(), {"positive": 0}),
        ("--classes 0,1", catenc.Target(), {"classes": [0, 1]}),
    ],
)
def test_encode_gives_what_the_library_does(run, train, flags, encoders, options):
    assert run(f"encode train.csv --target y -o out.parquet {flags}") == ""
    expected = catenc.encode(train, encoders, target="y", **options)
    assert_frame_equal(pl.read_parquet("out.parquet"), expected)


@pytest.mark.parametrize("saving", ["fit train.csv -o m", "encode train.csv -o x.csv --model m"])
def test_apply_gives_what_the_library_does(run, train, saving):
    new = train.drop("y", "time").head(20)
    new.write_ndjson("new.ndjson")
    run(f"{saving} --target y")
    run("apply m new.ndjson -o out.arrow")
    expected = catenc.encode(new, catenc.Target(), target="y", fit_on=train)
    assert_frame_equal(pl.read_ipc("out.arrow"), expected)


def test_many_files_give_what_one_does(run, train):
    Path("parts").mkdir()
    train[:100].write_csv("parts/a.csv", separator=";", decimal_comma=True)
    train[100:].write_csv("parts/b.csv.gz", compression="gzip")
    one = run("encode train.csv -t y -o -")
    assert one.count("\n") == 301
    for many in ("parts", "'parts/*.csv*'"):
        found = run(f"encode {many} -t y -o -")
        assert_frame_equal(pl.read_csv(io.StringIO(found)), pl.read_csv(io.StringIO(one)))


def test_other_columns_come_out_as_they_went_in(run):
    Path("a.csv").write_text(
        "city;zip;price;id;ok;member;day;note\n"
        "a;007;1,50;12345678901234567890;TRUE;yes;31.01.2024;NA\n"
        'a;7; ;1;false;No;;"=1, ""2"""\n'
    )
    assert run("encode a.csv -c city -e count -o -").splitlines()[1:] == [
        "2,007,1.50,12345678901234567890,TRUE,yes,31.01.2024,NA",
        '2,7,,1,false,No,,"=1, ""2"""',
    ]
    run("encode a.csv -c city -e count -o a.parquet")
    found = pl.read_parquet("a.parquet").select("zip", "price", "member")
    assert found.rows() == [("007", 1.5, "yes"), ("7", None, "No")]


def test_a_column_is_read_at_apply_as_at_fit(run):
    Path("a.csv").write_text("zip,n,ok\n007,1,Yes\n007,1,yes\n7,2,no\n")
    Path("new.csv").write_text("ok,n,zip\nyes,1.0,7\n")
    run("fit a.csv -c zip,n,ok -e count -o m")
    assert run("apply m new.csv -o -") == "ok,n,zip\n2,2,1\n"
    run("fit a.csv --text n -e count -o m")
    assert run("apply m new.csv -o -") == "ok,n,zip\n2,0,1\n"


@pytest.mark.parametrize(("flag", "mean"), [("", 0.75), ("--positive NO", 0.25)])
def test_yes_and_no_are_two_labels_in_any_case(run, flag, mean):
    Path("a.csv").write_text("city,y\na,Yes\na,no\na,YES\na,yes\na,\n")
    run(f"fit a.csv -t y -o m {flag}")
    assert catenc.load("m").transform_row({"city": "a"}) == {"city": pytest.approx(mean)}


def test_a_column_name_is_taken_whole_and_literally(run):
    Path("a.csv").write_text('"a,b:c",*,^y.*$\nx,u,1\nx,v,0\n')
    found = run("encode a.csv -c a,b:c -c '*' -t '^y.*$' --positive 1 -e count -o -")
    assert found == '"a,b:c",*,^y.*$\n2,1,1\n2,1,0\n'


def test_numbers_with_a_stray_word_are_left_alone(attempt):
    Path("a.csv").write_text("zip,mass\n007,1.5\n7,2 kg\n")
    done = attempt("encode a.csv -e count -o out.csv")
    assert (done.status, done.err.count("\n")) == (0, 1)
    assert "'mass' looks like numbers" in done.err
    assert "'2 kg'" in done.err


def test_telecom(run):
    frame, entry = datasets.load("telecom")
    columns = entry["categorical"]
    run(f"encode {datasets.path('telecom.csv')} -t Churn -c {','.join(columns)} -o out.csv")
    expected = catenc.encode(frame, catenc.Target(columns), target="target").drop("target")
    assert_frame_equal(pl.read_csv("out.csv").select(expected.columns), expected)


def test_describe(run, train):
    train.with_columns(city=pl.lit("new")).write_csv("later.csv")
    lines = run("describe train.csv -t y --other later.csv").splitlines()
    header, city, shop = (line.split() for line in lines if line.strip())
    found = dict(zip(header, city, strict=True))
    assert (found["column"], found["levels"], found["unseen"]) == ("city", "5", "1.0000")
    assert "signal" in found
    assert shop[:2] == ["shop", "20"]


def test_bench_prints_the_ranking_and_writes_the_report(run):
    printed = run("bench train.csv -t y -e ordinal -e hash:n_components=2")
    for text in (printed, Path("catenc-report.html").read_text(encoding="utf-8")):
        assert "Ordinal" in text
        assert "Hash(n_components=2)" in text


def test_bench_resumes_from_finished_scores(run, monkeypatch):
    line = "bench train.csv -t y -e ordinal --resume cells -o scores.csv"
    first = run(line), Path("scores.csv").read_text()
    monkeypatch.setattr("lightgbm.train", None)
    monkeypatch.setattr("lightgbm.LGBMModel.fit", None)
    assert (run(line), Path("scores.csv").read_text()) == first


@pytest.mark.parametrize(
    "command", ["", "encode", "fit", "apply", "update", "sql", "describe", "bench"]
)
def test_help_has_examples(run, command):
    assert f"catenc {command}" in run(f"{command} --help").partition("Examples:")[2]


def test_version(run):
    assert run("--version") == f"catenc {catenc.__version__}\n"


@pytest.mark.parametrize("ending", ["csv", "ndjson", "parquet"])
def test_only_categories_are_encoded_by_default(attempt, ending):
    frame = pl.DataFrame(
        {
            "amount": ["£1,000", "£37.50", "£2"],
            "day": ["1/2/24", "1/6/24", "2/1/24"],
            "seen": ["Tue, 2 Jan 2024", "Wed, 3 Jan 2024", None],
            "month": ["2024-01", "2024-02", "2023-12"],
            "period": ["Jan-24", "Feb-24", "Dec-23"],
            "clock": ["9:30", "14:05:09", "2:15 PM"],
            "mass": ["1.5", "2", "unknown"],
            "zip": ["007", "7", "unknown"],
            "host": ["10.0.0.1", "192.168.1.20", "10.1.20.30"],
            "post": ["1234 AB", "5678 CD", "1234 AB"],
        }
    )
    getattr(frame, f"write_{ending}")(f"a.{ending}")
    assert attempt(f"fit a.{ending} -e count -o m").err.count("left as it is") == 7
    assert list(catenc.load("m").state.request.types) == ["zip", "host", "post"]


@pytest.mark.parametrize("ending", ["csv", "ndjson", "parquet"])
def test_time_takes_text_in_any_format_and_asks_if_it_is_unclear(run, attempt, ending):
    frame = pl.DataFrame({"a": ["x", "x"], "t": ["2/1/2024 2:00 PM", "1/2/2024 1:00 PM"]})
    getattr(frame, f"write_{ending}")(f"a.{ending}")
    line = f"encode a.{ending} -e count --time t -o -"
    assert "--date-format" in attempt(line).err
    for day, counts in {"%d/%m/%Y": [0, 1], "%m/%d/%Y": [1, 0]}.items():
        assert pl.read_csv(run(f"{line} --date-format {day}").encode())["a"].to_list() == counts


def test_a_target_may_have_more_digits_than_a_float(run):
    Path("a.csv").write_text("a,y\nx,0.33333333333333333333\nx,1\n")
    run("fit a.csv -t y -o m")
    assert catenc.load("m").transform_row({"a": "x"}) == {"a": pytest.approx(2 / 3)}


@pytest.mark.parametrize("ending", ["csv", "ndjson", "parquet"])
def test_apply_gives_values_as_of_each_rows_time(run, ending):
    Path("a.csv").write_text("a,t\nx,31/01/2024 12:00\n")
    new = pl.DataFrame({"a": ["x", "x"], "t": ["01/02/2024 12:00", "02/02/2024 12:00"]})
    getattr(new, f"write_{ending}")(f"new.{ending}")
    run("fit a.csv -e count --time t --half-life 1d -o m")
    found = run(f"apply m new.{ending} --date-format %d/%m/%Y -o -")
    assert pl.read_csv(found.encode())["a"].to_list() == pytest.approx([0.5, 0.25])


@pytest.mark.parametrize("flags", ["", "--time t --known-at k --half-life 2d"])
def test_update_gives_what_one_fit_does(run, attempt, flags):
    header = "zip,y,t,k\n"
    Path("a.csv").write_text(f"{header}007,Yes,2024-01-01,2024-01-02\n7,No,2024-01-02,2024-01-09\n")
    Path("b.csv").write_text(f"{header}7,yes,2024-01-03,2024-01-04\n8,yes,2024-01-04,2024-01-04\n")
    Path("c.csv").write_text(f"{header}7,,2024-01-05,\n")
    run(f"fit a.csv b.csv c.csv -t y -o whole {flags}")
    run(f"fit a.csv -t y -o m {flags}")
    for new in ("b.csv", "c.csv"):
        run(f"update m {new} -o m")
    assert_frame_equal(*(catenc.load(name).table("zip") for name in ("m", "whole")))
    before = Path("m").read_bytes()
    assert attempt("update m train.csv -o m").status == 1
    assert Path("m").read_bytes() == before


@pytest.mark.parametrize("flags", ["", "--tables main.levels"])
def test_sql_gives_what_apply_does(run, train, flags):
    run("fit train.csv -t y -o m")
    query = run(f"sql m --table main.rows --keep price {flags}")
    with duckdb.connect() as database:
        database.execute("CREATE TABLE rows AS FROM 'train.csv'")
        for file in Path().glob("levels_*.parquet"):
            database.execute(f"CREATE TABLE {file.stem} AS FROM '{file}'")
        found = pl.DataFrame(database.sql(query))
    expected = catenc.load("m").transform(train).select(found.columns)
    assert set(found.columns) == {"price", "city", "shop"}
    assert_frame_equal(found.sort("price", "shop"), expected.sort("price", "shop"))


def test_tokens_are_read_as_text(run):
    Path("codes.tsv").write_text("k\ty\n1,2\t1\n2,3\t0\n")
    assert run("encode codes.tsv -c 'items[,](k)' -e one_hot -o -").startswith("k_1,k_2,k_3,y")


def test_an_update_that_would_change_the_columns_keeps_the_model(run, attempt):
    Path("old.csv").write_text("k,y\na,Yes\na,No\nb,Yes\n")
    Path("new.csv").write_text("k,y\na,1\nb,0\n")
    run("fit old.csv -t y -o model")
    before = Path("model").read_bytes()
    assert "new classes" in attempt("update model new.csv -o model").err
    assert Path("model").read_bytes() == before


@pytest.mark.parametrize(
    ("separator", "known", "flag"),
    [("\t", "1.234,0", ""), (";", "1.2340", ""), (";", "1.234", ","), (",", '"1234,0"', ",")],
)
def test_the_decimal_mark_of_fit_is_remembered(run, separator, known, flag):
    Path("a.csv").write_text(f"k{separator}n\na{separator}{known}\n")
    Path("new.csv").write_text(f"k{separator}n\na{separator}1.234\n")
    run(f"fit a.csv -c n -e count -o m {flag and f'--decimal {flag}'}")
    assert run("apply m new.csv -o -") == "k,n\na,1\n"
    run("update m new.csv -o m")
    assert run("apply m new.csv -o -") == "k,n\na,2\n"


def test_a_column_of_versions_does_not_overrule_the_mark_of_fit(run, attempt):
    Path("a.csv").write_text("n;version\n1,234;1.1\n0,5;1.2\n")
    Path("new.csv").write_text("n;version\n1,234;1.1\n")
    run("fit a.csv -c n -e count -o m")
    assert "--decimal" in attempt("apply m new.csv -o -").err
    assert run("apply m new.csv --decimal , -o -") == "n,version\n1,1.1\n"


def test_strict_reads_a_value_that_looks_like_ditto_rows(run, attempt):
    Path("a.csv").write_text('k,note,y\na,",0\nb,",1\nc,x,0\n')
    assert "--strict" in attempt("encode a.csv -c k -e count -o -").err
    assert run("encode a.csv -c k -e count --strict -o -") == 'k,note,y\n1,",0\nb,",1\n1,x,0\n'


def test_a_mark_that_is_unclear_under_another_separator_is_asked_for(run, attempt):
    Path("a.csv").write_text("k;n\na;1234\nb;0,5\n")
    Path("new.csv").write_text("k,n\na,1.234\n")
    run("fit a.csv -c n -e count -o m")
    assert "--decimal" in attempt("apply m new.csv -o -").err
    assert run("apply m new.csv --decimal , -o -") == "k,n\na,1\n"


@pytest.mark.parametrize("saving", ["fit a.csv -o m", "encode a.csv -o x.csv --model m"])
@pytest.mark.parametrize(("first", "later"), [("31/01/2024", "02/02/24"), ("1/31/24", "2/2/2024")])
def test_the_order_of_day_and_month_is_remembered(run, saving, first, later):
    Path("a.csv").write_text(f"k,t\nx,{first}\n")
    Path("new.csv").write_text(f"k,t\nx,{'1/2' if first[0] == '3' else '2/1'}/2024\n")
    Path("later.csv").write_text(f"k,t\nx,{later}\n")
    run(f"{saving} -e count --time t --half-life 1d")
    assert pl.read_csv(run("apply m new.csv -o -").encode())["k"][0] == pytest.approx(0.5)
    run("update m new.csv -o m")
    assert pl.read_csv(run("apply m later.csv -o -").encode())["k"][0] == pytest.approx(0.75)


def test_files_that_disagree_on_the_order_settle_nothing(run, attempt):
    for name, day in {"a": "31/01/2024", "b": "01/31/2024", "new": "01/02/2024"}.items():
        Path(f"{name}.csv").write_text(f"k,t\nx,{day}\n")
    run("fit a.csv b.csv -e count --time t -o m")
    assert "--date-format" in attempt("apply m new.csv -o -").err


def test_serial_dates_are_named_where_dates_are_needed(run, attempt):
    Path("days.csv").write_text("k,t,y\nx,2024-01-01,1\nx,2024-01-01,0\n")
    Path("serial.csv").write_text("k,t,y\nx,45293,1\nx,45293,0\n")
    assert "serial dates" in attempt("fit serial.csv -t y --time t --delay 7d -o m").err
    for flags in ("--time t", "-c t"):
        run(f"fit days.csv -t y -o m {flags}")
        assert "serial dates" in attempt("apply m serial.csv -o -").err
    run("fit serial.csv -t y --time t -o m")
    assert "serial dates" in attempt("apply m days.csv -o -").err
