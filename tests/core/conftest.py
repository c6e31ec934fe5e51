import itertools

import polars as pl
import pytest

from polars_catenc.sources import query


@pytest.fixture
def as_file(tmp_path, monkeypatch):
    """Writes a frame and scans it, with the plans that large files get."""
    monkeypatch.setattr(query, "SMALL_FILE", 0)
    names = (tmp_path / f"{number}.parquet" for number in itertools.count())

    def scan(frame):
        frame.write_parquet(path := next(names))
        return pl.scan_parquet(path)

    return scan
