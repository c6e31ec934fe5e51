"""The manual keeps step with the code, imports point one way, and a built wheel works."""

import ast
import os
import re
import subprocess
import sys

import polars as pl
import pytest

import polars_catenc as catenc
from polars_catenc.encoders.registry import ENCODERS
from tests.test_docs import ROOT, blocks

PACKAGE = ROOT / "polars_catenc"
LAZY = re.findall(r"^lazy .* as (\w+)", (PACKAGE / "__init__.py").read_text(), re.MULTILINE)


def test_the_api_page_names_everything():
    public = [*dir(pl.DataFrame().catenc), *catenc.__all__, *LAZY]
    page = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in public if name[0] != "_" and f"`{name}`" not in page] == []


def test_imports_follow_the_architecture():
    section = (ROOT / "docs" / "architecture.md").read_text().split("\n## ")[1]
    rows = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    order = [name for row in rows for name in re.findall(r"`(\w+)`", row)]
    backwards = []
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for used in re.findall(r"(?m)^from polars_catenc(?:\.| import )(\w+)", file.read_text()):
            if used in order and order.index(used) > order.index(own):
                backwards.append((str(file), used))
    assert backwards == []


def test_the_engine_names_no_concrete_encoder_or_scheme():
    concrete = {*ENCODERS, "KFold", "FoldColumn", "Ordered", "Classic", "PointInTime", "Splits"}
    for file in (PACKAGE / "engine").rglob("*.py"):
        names = {
            node.id for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Name)
        }
        assert not names & concrete, file


def test_layers_use_only_the_engines_public_steps():
    layers = set(PACKAGE.rglob("*.py")) - set((PACKAGE / "engine").rglob("*.py"))
    assert [file for file in layers if "polars_catenc.engine." in file.read_text()] == []


def test_the_readme_runs_from_a_wheel(tmp_path):
    builders = pytest.importorskip("hatchling.builders.wheel")
    (wheel,) = builders.WheelBuilder(str(ROOT)).build(
        directory=str(tmp_path), versions=["standard"]
    )
    script = "\n".join([*blocks(ROOT / "README.md"), "assert '.whl' in catenc.__file__"])
    subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": wheel},
        check=True,
    )
