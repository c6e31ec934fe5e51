from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

import polars_catenc as catenc


@pytest.fixture(scope="module")
def address():
    pytest.importorskip("distributed")
    with catenc.cluster.local(workers=1) as client:
        yield client.scheduler.address


def test_a_cluster_gives_what_one_process_does(run, train, address):
    Path("parts").mkdir()
    train[:101].write_csv("parts/a.csv", separator=";", decimal_comma=True)
    train[101:].write_csv("parts/b.csv")
    for place, flag in {"here": "", "there": f"--scheduler {address}"}.items():
        run(f"encode parts -t y -o {place}.parquet {flag}")
        run(f"fit parts -t y -o {place}.catenc {flag}")
        run(f"apply {place}.catenc parts -o {place}.csv {flag}")
    for ending in ("parquet", "csv"):
        assert len(list(Path(f"there.{ending}").glob(f"part-*.{ending}"))) == 2
        there, here = (catenc.scan(f"{place}.{ending}").collect() for place in ("there", "here"))
        assert_frame_equal(there, here)


def test_what_cannot_be_distributed_is_refused_by_name(attempt, address):
    done = attempt(f"encode train.csv -t y -e quantile -o out --scheduler {address}")
    assert (done.status, done.err.count("\n")) == (1, 1)
    assert "Quantile" in done.err
    assert not Path("out").exists()
