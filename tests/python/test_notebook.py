"""The notebook, the Python example, and the Python that the README and the manual show."""

import math
import re
import runpy
import shutil

import nbclient
import nbformat
import pytest
from conftest import SHIELD, SOURCE


def test_the_notebook_finds_the_right_answer(monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(SOURCE / "examples/fit.ipynb", 4)
    nbclient.execute(notebook)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [kind for output in outputs for kind in output.get("data", {})]
    assert shown.count("image/png") == 3 and "text/html" in shown
    printed = "".join(output.get("text", "") for output in outputs)
    length, error = map(float, re.search(r"length: (\S+) ± (\S+)", printed).groups())
    # With 90% scattering, the inverse of the length solves 0.9 atanh(k) = k.
    assert math.atanh(0.52543) * 0.9 == pytest.approx(0.52543, abs=1e-5)
    assert abs(length - 1 / 0.52543) < 4 * error < 0.05


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_pages_examples_run(page):
    shutil.copytree(SOURCE / "examples", "examples")
    shutil.copy(SHIELD, ".")
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```$", (SOURCE / page).read_text())
    names = {}
    for block in blocks:
        if "torch" not in block and "Interrupted" not in block:
            exec(block, names)
    assert names["results"]["integral"].stderr > 0


def test_the_example(capsys):
    runpy.run_path(SHIELD.with_suffix(".py"))
    rows = re.findall(r"transmitted (\S+) \+- (\S+)", capsys.readouterr().out)
    for (value, error), depth in zip(rows, (0.5, 2 * 0.55, 3 * 0.65), strict=True):
        assert abs(float(value) - math.exp(-depth)) < 4 * float(error)
