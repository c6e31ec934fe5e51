import io

import polars as pl
import pytest

import polars_catenc as catenc
from polars_catenc import storage

KINDS = {"thing": lambda content, tables: (content, tables["t"].rows())}


def test_a_file_object_is_written_and_read():
    file = io.BytesIO()
    storage.write(file, "thing", {"a": 1}, {"t": pl.DataFrame({"n": [7]})})
    assert storage.read(io.BytesIO(file.getvalue()), KINDS) == ({"a": 1}, [(7,)])
    with pytest.raises(catenc.FormatError, match=r"The file object is truncated.*seek\(0\)"):
        storage.read(file, KINDS)
    with pytest.raises(catenc.CatencError, match="BytesIO"):
        catenc.load(file.getvalue())
    with pytest.raises(TypeError, match="binary mode"):
        storage.write(io.StringIO(), "thing", {}, {})


@pytest.mark.parametrize("url", ["s3://me:hush@127.0.0.1/a", "http://127.0.0.1/a?sig=hush"])
def test_a_url_that_holds_a_secret_is_refused_unseen(url):
    with pytest.raises(catenc.CatencError, match="storage_options") as caught:
        storage.locate(url)
    assert "hush" not in str(caught.value)
