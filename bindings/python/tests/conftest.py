"""The tests use the package of this checkout, and the command on the PATH."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

PACKAGE = str(Path(__file__).parents[1])
sys.path.insert(0, PACKAGE)
os.environ |= {"PYTHONPATH": PACKAGE, "OMP_NUM_THREADS": "1", "MPLBACKEND": "agg"}


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert not list(folder.glob("cofactor*"))


@pytest.fixture
def views():
    """Two views of two factors, under the same shuffled whole-number ids."""
    random = np.random.default_rng(1)
    index = pd.Index(random.permutation(500)[:80], name="patient")
    x = random.normal(size=(80, 2))

    def view(prefix, width):
        cells = x @ random.normal(size=(2, width)) + 0.5 * random.normal(size=(80, width))
        return pd.DataFrame(cells, index, [f"{prefix}{c}" for c in range(width)])

    return {"a": view("a", 6), "b": view("b", 5)}


@pytest.fixture(scope="session")
def rscript(tmp_path_factory):
    """Runs R code in a folder, with the R package of this checkout."""
    if not shutil.which("R"):
        pytest.skip("R is not installed")
    library = tmp_path_factory.mktemp("library")
    options = ["--no-docs", "--no-byte-compile", "--no-test-load", f"--library={library}"]
    subprocess.run(["R", "CMD", "INSTALL", *options, f"{PACKAGE}/../r"], check=True)

    def run(code, folder):
        (folder / "script.R").write_text(f'.libPaths(c("{library}", .libPaths()))\n{code}')
        subprocess.run(["Rscript", "script.R"], cwd=folder, check=True)

    return run
