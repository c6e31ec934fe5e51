"""Public datasets, which are kept outside the project. Tests that need them skip without."""

import os
import tomllib
from pathlib import Path

import polars as pl
import pytest

FOLDER = Path(os.environ.get("CATENC_DATA", Path(__file__).parents[2] / "shared" / "data"))


def path(file):
    if not (FOLDER / file).exists():
        pytest.skip(f"{file} is not in {FOLDER}; set CATENC_DATA to the folder of datasets")
    return FOLDER / file


def load(name):
    """The frame, and its entry in datasets.toml: `target`, `categorical`, `task` and more."""
    entry = tomllib.loads(path("datasets.toml").read_text())[name]
    return pl.read_parquet(path(entry["file"])), entry
