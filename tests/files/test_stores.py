"""Against a real S3 server on loopback. Every client is given its endpoint and keys."""

import gzip
import json
import shutil
import socket
import subprocess
import time
import traceback
from contextlib import ExitStack
from uuid import uuid4

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_catenc as catenc
from polars_catenc import cluster, files
from polars_catenc.cli import main
from polars_catenc.locations import locate
from polars_catenc.synthetic import orders

KEY, SECRET = "key-of-the-tests", "secret-of-the-tests"
ROWS = orders(300, {"shop": 20}).drop("time")
EXPECTED = catenc.encode(ROWS, catenc.Target(), target="returned")

pytestmark = pytest.mark.skipif(not shutil.which("weed"), reason="needs SeaweedFS's `weed` on PATH")


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in held]


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    user = {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user | {"actions": ["Admin"]}]}))
    names = [
        f"{part}.port{x}" for part in ("master", "volume", "filer", "s3") for x in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = "-ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.ip.bind=127.0.0.1 -master.telemetry=false -dir=."
    flags += " -s3 -s3.config=s3.json -s3.port.iceberg=0 -master.volumeSizeLimitMB=16"
    flags += " -filer.localSocket=filer.sock -s3.localSocket=s3.sock -master.peers=none"
    command = ["weed", "server", *flags.split(), *(f"-{n}={port}" for n, port in ports.items())]
    options = {
        "aws_endpoint_url": f"http://127.0.0.1:{ports['s3.port']}",
        "aws_access_key_id": KEY,
        "aws_secret_access_key": SECRET,
        "aws_region": "us-east-1",
        "aws_allow_http": "true",
    }
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 120
            while True:
                try:
                    # The server makes a bucket at its first object.
                    locate("s3://data/ready", options).upload(b"")
                    break
                except OSError:
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise
            yield options
        finally:
            server.kill()


@pytest.fixture
def url(options):
    """A new folder, which holds the rows in `in`, in three formats."""
    url = f"s3://data/{uuid4().hex}"
    for number, ending in enumerate(["parquet", "csv.gz", "ndjson"]):
        part = ROWS.slice(100 * number, 100).lazy()
        files.write(part, locate(f"{url}/in/part {number}.{ending}", options))
    return url


@pytest.fixture(scope="module")
def client():
    with cluster.local(workers=1) as client:
        yield client


def test_scan_takes_objects_folders_and_globs(url, options):
    def scan(path):
        return catenc.scan(f"{url}/{path}", storage_options=options).collect()

    for path in ("in", "in/", "in/part*", "*"):
        assert_frame_equal(scan(path), ROWS)
    assert_frame_equal(scan("in/part 0.parquet"), ROWS.head(100))
    for text in ("a;b\nKöln;1,5\n", "a;b\nMünchen;1,5\n"):
        locate(f"{url}/by/day=1/a.csv.gz", options).upload(gzip.compress(text.encode("utf-16")))
        assert scan("by").rows() == [(text[4:-5], 1.5, "1")]
    with pytest.raises(FileNotFoundError, match="does not exist"):
        scan("i")


def test_the_command_reads_writes_saves_and_loads(url, options, capfd):
    flags = [f"--storage-option={key}={value}" for key, value in options.items()]
    encode = ["encode", f"{url}/in", "-t", "returned", *flags, "-o"]
    assert main([*encode, f"{url}/out.parquet", "--model", f"{url}/m"]) == 0
    assert_frame_equal(pl.read_parquet(f"{url}/out.parquet", storage_options=options), EXPECTED)
    assert main(["apply", f"{url}/m", f"{url}/in", "-o", f"{url}/new.arrow", *flags]) == 0
    fitted = catenc.load(f"{url}/m", storage_options=options)
    new = catenc.scan(f"{url}/new.arrow", storage_options=options)
    assert_frame_equal(new.collect(), fitted.transform(ROWS))
    assert SECRET.encode() not in locate(f"{url}/m", options).read_bytes()
    assert main([*encode, f"{url}/in/part 0.parquet"]) == 1
    assert "never overwritten" in capfd.readouterr().err


def test_a_failed_write_leaves_the_earlier_object(url, options):
    (earlier := locate(f"{url}/out.csv", options)).upload(b"earlier")
    with pytest.raises(pl.exceptions.PolarsError):
        files.write(ROWS.lazy().cast({"shop": pl.Int8}), earlier)
    assert earlier.read_bytes() == b"earlier"


def test_a_cluster_needs_no_shared_disk(url, options, client):
    given = {"client": client, "storage_options": options, "target": "returned"}
    cluster.encode(f"{url}/in", catenc.Target(), f"{url}/out", **given)
    assert_frame_equal(pl.read_parquet(f"{url}/out/", storage_options=options), EXPECTED)
    with pytest.raises(catenc.CatencError, match="exists already"):
        cluster.encode(f"{url}/in", catenc.Target(), f"{url}/out", **given)


def test_a_failed_run_leaves_nothing_that_looks_finished(url, options, client):
    fitted = catenc.fit(ROWS, catenc.Count("shop", unseen="error"))
    files.write(ROWS.lazy().with_columns(shop=pl.lit("new")), locate(f"{url}/in/z.csv", options))
    with pytest.raises(catenc.DataError, match=r"z\.csv"):
        cluster.apply(fitted, f"{url}/in", f"{url}/out", client=client, storage_options=options)
    # As a task that was still running might.
    files.write(ROWS.lazy(), locate(f"{url}/out/part-00001.parquet", options))
    for path in ("out", "out/*.parquet"):
        with pytest.raises(catenc.CatencError, match="has not finished"):
            catenc.scan(f"{url}/{path}", storage_options=options)
    with pytest.raises(pl.exceptions.PolarsError, match="_UNFINISHED"):
        pl.read_parquet(f"{url}/out/", storage_options=options)


@pytest.mark.parametrize("wrong", ["aws_secret_access_key", "aws_access_key_id"])
def test_no_message_shows_a_secret(url, options, client, capfd, caplog, wrong):
    refused = options | {wrong: f"{SECRET}-not"}
    fitted, shown = catenc.fit(ROWS, catenc.Count()), []
    for call in (
        lambda: catenc.scan(f"{url}/in", storage_options=refused),
        lambda: catenc.load(f"{url}/m", storage_options=refused),
        lambda: fitted.save(f"{url}/m", storage_options=refused),
        lambda: cluster.fit(f"{url}/in", catenc.Count(), client=client, storage_options=refused),
    ):
        with pytest.raises(OSError, match=f"Cannot reach {url}") as caught:
            call()
        shown += traceback.format_exception(caught.value)
    opened = files.open_files(f"{url}/in", storage_options=options)
    shown += [repr(opened), files.concat(opened).explain(), *capfd.readouterr(), caplog.text]
    assert SECRET not in "".join([*shown, str(client.get_worker_logs())])


def test_the_environment_may_hold_the_options(url, options, monkeypatch):
    for key, value in options.items():
        monkeypatch.setenv(key.upper(), value)
    assert_frame_equal(catenc.scan(f"{url}/in").collect(), ROWS)
