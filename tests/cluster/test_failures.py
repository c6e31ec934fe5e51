"""Lost workers, bad files and requests that cannot be distributed."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import psutil
import pytest
from distributed import LocalCluster, WorkerPlugin

import polars_catenc as catenc
from polars_catenc import cluster
from tests.cluster.data import assert_close, read, rows, split

TRAIN, TARGET = rows(), catenc.Target("shop")


@pytest.fixture
def files(tmp_path):
    return split(TRAIN, tmp_path / "in")


def only_the_input_is_left(tmp_path):
    return [path.name for path in tmp_path.iterdir()] == ["in"]


class Crash(WorkerPlugin):
    """Kills its own worker as the third task of one kind starts, once in the whole cluster."""

    def __init__(self, step, marks, folder):
        self.step, self.marks, self.folder = step, marks, folder

    def transition(self, key, start, finish, **_):
        if finish == "executing" and key[0].startswith(self.step) and self.number() == 3:
            for scratch in self.folder.glob(".out.*"):
                (scratch / ".part-00002.parquet.1234.partial").write_text("half a file")
            os.kill(os.getpid(), signal.SIGKILL)

    def number(self):
        with open(self.marks, "ab", buffering=0) as marks:
            marks.write(b".")
            return marks.tell()


@pytest.mark.parametrize("step", ["statistics", "write"])
def test_a_killed_worker_changes_nothing(client, files, tmp_path, step):
    client.wait_for_workers(2, timeout=120)
    before = set(client.nthreads())
    client.register_plugin(Crash(step, tmp_path / "marks", tmp_path), name="crash")
    try:
        fitted = cluster.encode(files, TARGET, tmp_path / "out", target="returned", client=client)
    finally:
        client.wait_for_workers(2, timeout=120)
        client.unregister_worker_plugin("crash")
    assert len(before - set(client.nthreads())) == 1
    assert sorted(os.listdir(tmp_path / "out")) == [f"part-0000{n}.parquet" for n in range(6)]
    assert_close(read(tmp_path / "out"), catenc.encode(TRAIN, TARGET, target="returned"))
    assert fitted.table("shop")["count"].sum() == TRAIN.height


def truncate(path):
    path.write_bytes(path.read_bytes()[:-20])


def spoil_a_column_that_is_only_copied(path):
    """The footer and the encoded columns stay whole, so the run fails only when it writes."""
    data = bytearray(path.read_bytes())
    data[4:60] = b"\xff" * 56
    path.write_bytes(data)
    assert pl.read_parquet(path, columns=["shop", "returned"]).height


@pytest.mark.parametrize("damage", [truncate, spoil_a_column_that_is_only_copied])
def test_a_corrupt_file_is_named_and_nothing_is_left(client, files, tmp_path, damage):
    damage(files / "04.parquet")
    with pytest.raises(catenc.FormatError, match=r"04\.parquet"):
        cluster.encode(files, TARGET, tmp_path / "out", target="returned", client=client)
    fitted = catenc.fit(TRAIN, TARGET, target="returned")
    with pytest.raises(catenc.FormatError, match=r"04\.parquet"):
        cluster.apply(fitted, files, tmp_path / "out", client=client)
    assert only_the_input_is_left(tmp_path)


def test_a_bad_value_is_named_with_its_file(client, files, tmp_path):
    TRAIN.with_columns(amount=float("inf")).write_parquet(files / "02.parquet")
    with pytest.raises(catenc.DataError, match=r"02\.parquet: The target 'amount' has an infinite"):
        cluster.encode(files, TARGET, tmp_path / "out", target="amount", client=client)
    assert only_the_input_is_left(tmp_path)


@pytest.mark.parametrize(
    ("encoder", "options", "message"),
    [
        (catenc.Quantile("shop"), {}, "Quantile cannot run on a cluster"),
        (catenc.CatBoost("shop"), {}, "CatBoost with Ordered cannot run on a cluster"),
        (catenc.LeaveOneOut("shop"), {"folds": None}, "LeaveOneOut with folds=None cannot"),
        (TARGET, {"folds": catenc.PointInTime("weight")}, r"\d\.parquet and .*parquet overlap in"),
        (TARGET, {"folds": catenc.KFold(stratify=True)}, "KFold and stratify cannot"),
        (catenc.Target("shpo"), {}, "Did you mean 'shop'"),
        (catenc.Target("shop", suffix="s"), {"format": "xlsx"}, "no format to write"),
        (TARGET, {"target": "grade", "positive": "Late"}, "No row of the target 'grade'"),
        (catenc.Target("shop", max_columns=20), {"target": "customer"}, "over 20 classes"),
    ],
)
def test_refusals_say_why(client, files, tmp_path, encoder, options, message):
    options = {"target": "returned", **options}
    with pytest.raises(catenc.CatencError, match=message):
        cluster.encode(files, encoder, tmp_path / "out", client=client, **options)
    assert only_the_input_is_left(tmp_path)


def test_no_folder_with_anything_in_it_is_replaced(client, files, tmp_path):
    with pytest.raises(catenc.CatencError, match="exists already"):
        cluster.encode(files, TARGET, files, target="returned", client=client)
    assert_close(read(files), TRAIN)
    (tmp_path / "empty").mkdir()
    cluster.encode(files, catenc.Hash("shop"), tmp_path / "empty", client=client)
    assert read(tmp_path / "empty").height == TRAIN.height


def test_a_local_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    sockets = [socket for process in processes for socket in process.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_without_dask_the_extra_is_named():
    code = "import sys; sys.modules['distributed'] = None; import polars_catenc.cluster"
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, text=True)
    assert "the 'dask' extra" in done.stderr


def test_a_scheduler_without_workers_says_so(files, monkeypatch):
    monkeypatch.setattr(cluster.scheduling, "PATIENCE", 0.1)
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", **quiet) as empty,
        pytest.raises(catenc.CatencError, match="no worker"),
    ):
        cluster.fit(files, TARGET, target="returned", client=empty.scheduler_address)
