import pickle

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_catenc as catenc
from polars_catenc import files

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
