"""The manual's examples in Python and R, and the notebook."""

import re
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds some of the digits."""
    path = tmp_path_factory.mktemp("manual")
    subprocess.run([ROOT / "examples/digits/prepare", path / "digits"], check=True)
    for table in path.glob("digits/*/*.csv"):
        table.write_text("".join(table.read_text().splitlines(keepends=True)[:301]))
    return path


def blocks(language, *pages):
    text = "".join((ROOT / page).read_text() for page in pages)
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert found
    return "\n".join(found)


def test_python_pages(folder):
    script = blocks("python", "README.md", "docs/python.md")
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)


def test_r_page(folder, rscript):
    rscript(blocks("r", "docs/r.md"), folder)


def test_notebook(monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(ROOT / "examples/notebook/digits.ipynb", as_version=4)
    nbclient.execute(notebook, timeout=300)
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == 3
    assert shown[-1]["text/html"].startswith("<iframe")
