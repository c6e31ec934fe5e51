import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, limits or a terminal")
ENCODE = "encode train.csv -t y -o out.csv"


def start(line, **options):
    root = {"PYTHONPATH": str(Path(__file__).parents[2]), "TERM": "xterm"}
    command = [sys.executable, "-B", "-m", "polars_catenc.cli", *line.split()]
    return subprocess.Popen(
        command, env=os.environ | root, **{"stderr": subprocess.PIPE, **options}
    )


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{ENCODE} -c citty", "Did you mean 'city'?"),
        ("encode train.csv -t Y -o out.csv", "Did you mean 'y'?"),
        ("encode train.csv -o out.csv", "Name its column with --target"),
        ("encode train.csv -t y", "--output"),
        ("encode nothing.csv -t y -o out.csv", "nothing.csv does not exist"),
        ("encod train.csv", "encode"),
        (f"{ENCODE} --colums city", "--columns"),
        (f"{ENCODE} -e targett", "Choose from: Auto,"),
        (f"{ENCODE} -e target:smooth=1", "no option 'smooth'"),
        (f"{ENCODE} -e target:smoothing=-1", "at least 0"),
        (f"{ENCODE} -e target:stats=3", "wrong type"),
        (f"{ENCODE} -c y", "would leak"),
        (f"{ENCODE} --positive 2", "is positive=2"),
        (f"{ENCODE} --positive yes", "'yes' is not a label"),
        (f"{ENCODE} --folds 1", "at least 2"),
        (f"{ENCODE} --delay 7d", "--time"),
        (f"{ENCODE} --time time --folds 3", "takes the place"),
        (f"{ENCODE} --separator ;;", "one ASCII character"),
        ("encode train.csv -t price -e woe -o out.csv", "'price'"),
        ("encode stray.csv -t y -o out.csv", "looks like numbers, but holds 'oops'"),
        ("encode stray.csv -t city -c y -e target:missing=error -o out.csv", "'y'"),
        ("encode train.csv -t y -o out.xlsx", "gives no format"),
        ("encode train.csv -t y -o nowhere/out.csv", "folder nowhere does not exist"),
        ("encode train.csv -t y -o ./train.csv", "never overwritten"),
        ("encode . -t y -o out.csv", "never overwritten"),
        (f"{ENCODE} --model train.csv", "never overwritten"),
        (f"{ENCODE} --model out.csv", "Name two files"),
        ("fit train.csv -t y -o train.csv", "never overwritten"),
        ("fit train.csv -t y -o -", "Only rows"),
        (f"{ENCODE} --encoding hex", "not 'hex'"),
        ("bench train.csv -t y -o train.csv", "never overwritten"),
        ("apply train.csv train.csv -o out.csv", "not a polars_catenc file"),
        ("apply nothing train.csv -o out.csv", "nothing"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(attempt, line, message):
    Path("out.csv").write_text("earlier")
    Path("stray.csv").write_text("city,y\na,1\nb,0\na,oops\nb,\n")
    before, done = contents(), attempt(line)
    assert (done.status > 0, done.out, done.err.count("\n")) == (True, "", 1)
    assert message in done.err
    assert contents() == before


def test_text_in_a_column_of_numbers_fails_apply_and_keeps_the_earlier_output(run, attempt):
    Path("a.csv").write_text("id,n\na,1\n")
    Path("new.csv").write_text("id,n\na,1\na,A12\n")
    run("fit a.csv -c n -e count -o m")
    run("apply m a.csv -o out.csv")
    before, done = contents(), attempt("apply m new.csv -o out.csv")
    assert (done.status, done.err.count("\n")) == (1, 1)
    assert "'n' should be Int64" in done.err
    assert "A12" in done.err
    assert contents() == before


@posix
def test_an_input_is_known_through_a_link(attempt):
    Path("out.csv").symlink_to("train.csv")
    assert "never overwritten" in attempt(ENCODE).err


@posix
def test_a_full_disk_leaves_the_earlier_file(train):
    import resource

    Path("out.csv").write_text("earlier")
    before = contents()
    limit = (resource.RLIMIT_FSIZE, (4_096, 4_096))
    with start(ENCODE, preexec_fn=lambda: resource.setrlimit(*limit)) as process:
        message = process.communicate()[1].decode()
    assert (process.returncode, message.count("\n")) == (1, 1)
    assert "Cannot write out.csv" in message
    assert contents() == before


@posix
def test_ctrl_c_leaves_the_earlier_file(run, train):
    run("fit train.csv -t y -o m")
    pl.concat([train] * 2_000).write_parquet("many.parquet")
    Path("out.csv.gz").write_text("earlier")
    before = contents()
    # A job that was started in the background inherits an order to ignore Ctrl-C.
    heed = (signal.SIGINT, signal.SIG_DFL)
    with start(
        "apply m many.parquet -o out.csv.gz", preexec_fn=lambda: signal.signal(*heed)
    ) as process:
        while process.poll() is None and not any(Path().glob(".*.partial")):
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        message = process.communicate()[1]
    assert (process.returncode, message) == (130, b"")
    assert contents() == before


@posix
def test_a_terminal_shows_progress(train):
    screen, terminal = os.openpty()
    with start(ENCODE, stderr=terminal) as process, open(screen, "rb", buffering=0) as shown:
        os.close(terminal)
        seen = b""
        with contextlib.suppress(OSError):
            while more := shown.read(4_096):
                seen += more
    assert process.returncode == 0
    assert b"Writing out.csv" in seen


@posix
def test_a_reader_that_stops_early_gets_no_message(train):
    with start("encode train.csv -t y -o -", stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
