import shlex
from typing import NamedTuple

import pytest

from polars_catenc.cli import main
from polars_catenc.synthetic import orders


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def train(tmp_path, monkeypatch):
    """The rows of train.csv, in a new working folder."""
    monkeypatch.chdir(tmp_path)
    frame = orders(300, {"city": 5, "shop": 20}).rename({"returned": "y"})
    frame.write_csv("train.csv")
    return frame


@pytest.fixture
def attempt(train, capfd):
    return lambda line: Done(main(shlex.split(line)), *capfd.readouterr())


@pytest.fixture
def run(attempt):
    """Runs a command that must succeed, and say nothing on standard error. Gives its output."""

    def run(line):
        done = attempt(line)
        assert (done.status, done.err) == (0, "")
        return done.out

    return run
