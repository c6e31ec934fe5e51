"""Runs the `sh` blocks of the pages on the command and the cluster, in an empty folder."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.test_docs import blocks as python_blocks

ROOT = Path(__file__).parents[2]
CATENC = 'catenc() { python -m polars_catenc.cli "$@"; }'


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("page", "written"),
    [("command-line.md", "report.html"), ("cluster.md", "new-encoded.csv/part-00000.csv")],
)
def test_shell_examples_run(page, written, tmp_path):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```sh\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    # The Python on a page writes the files that its commands read.
    (tmp_path / "page.py").write_text("\n".join(python_blocks(ROOT / "docs" / page)))
    script = "\n".join([CATENC, "python page.py", *blocks]).replace("8786", free_port())
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)}
    with subprocess.Popen(
        ["sh", "-ec", script], cwd=tmp_path, env=environment, start_new_session=True
    ) as shell:
        try:
            assert shell.wait() == 0
        finally:
            # A script that fails leaves its scheduler and worker running.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert (tmp_path / written).is_file()
