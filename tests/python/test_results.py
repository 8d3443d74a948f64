"""Results as data: their fields, text, pickles and folders."""

import copy
import json
import math
import pickle
import shutil
import subprocess
from pathlib import Path

import gpusim
import numpy as np
import pytest
from conftest import BUILD, SOURCE, driven

EVERY_KIND = """{
  integral = { value = 3.14159265, stderr = 0.000523 }, untrusted = { value = 0.0, stderr = 1 / 0 },
  count = math.maxinteger, flag = true, text = "<b>é</b>", undefined = 0 / 0,
  cells = grid({ 2, 3 }, function(i, j) return 10 * i + j end, "u16"), none = grid({ 0, 3 }),
  special = { value = { 0 / 0, 1 / 0, -1 / 0 }, plot = { label = "x" } },
  mixed = { 1, "two", { 3, 4 }, { values = { 5 } } },
  rows = gs.array { fields = { { "x", "f32" }, { "value", "i32" } }, shape = { 2 }, layout = "soa",
    fill = function(i) return { x = i / 2, value = i } end },
  ["../a.b"] = { value = grid({ 70000 }, 1), stderr = grid({ 70000 }, 2, "f32"), extra = { 1 },
    more = { value = grid({ 70000 }, 6), stderr = grid({ 70000 }, 7) } },
  ["../a"] = { value = gs.array { fields = { { "k", "u8" } }, shape = { 70000 } }, count = 1 },
  small = { value = 1, large = grid({ 70000 }, 3) },
}"""


@pytest.fixture(scope="module")
def results():
    return driven(EVERY_KIND).run()


def test_every_kind_of_value(results):
    assert list(results)[0] == "integral" and len(results) == 14
    assert [results[name].value for name in ("count", "text")] == [2**63 - 1, "<b>é</b>"]
    assert results["flag"].value is True and results["untrusted"].stderr == math.inf
    cells = results["cells"]
    assert (cells.shape, cells.value.dtype) == ((2, 3), np.uint16)
    assert cells.value.tolist() == [[11, 12, 13], [21, 22, 23]]
    assert results["none"].value.shape == (0, 3)
    assert results["mixed"].value[:3] == [1, "two", [3, 4]]
    assert results["mixed"].value[3].values == [5]
    assert {name: x.tolist() for name, x in results["rows"].value.items()} == {
        "x": [0.5, 1],
        "value": [1, 2],
    }
    assert results["special"]["plot"].label == "x" and callable(results["special"].plot)
    assert results.info.seconds.total > 0 and results.info["model"] == "m"


def test_unknown_names_get_suggestions(results):
    with pytest.raises(KeyError, match="did you mean 'integral'"):
        results["intergal"]
    with pytest.raises(AttributeError, match="did you mean 'stderr'"):
        _ = results["integral"].std_err
    assert "other" not in results and results.get("other") is None


def test_pickles_and_copies(results):
    for other in pickle.loads(pickle.dumps(results)), copy.deepcopy(results):
        assert other == results and other.info == results.info and repr(other) == repr(results)
        other["cells"].value[0, 0] += 1
        assert other != results
    assert repr(pickle.loads(pickle.dumps(results["integral"]))) == repr(results["integral"])


def test_text_and_notebook_table(results):
    lines = [" ".join(line.split()) for line in repr(results).splitlines()]
    assert lines[:2] == ["m: 10 samples on lua, seed 0", "integral 3.14159 ± 0.00052"]
    assert {"cells uint16[2, 3]", "untrusted 0 ± inf", "special [nan, inf, -inf]"} <= set(lines)
    assert repr(results["integral"]) == "<Result integral: 3.14159 ± 0.00052>"
    html = results._repr_html_()
    assert html.count("<tr>") == 15 and "&lt;b&gt;é" in html and "<b>" not in html


@pytest.mark.parametrize(
    "value, error, text",
    [
        (1234.5, 99.9, "1230 ± 100"),
        (-0.001, 0.5, "-0.00 ± 0.50"),
        (6.02214e23, 3e19, "(6.02214 ± 0.00030)e+23"),
        (2.0, 0.0, "2 ± 0"),
        (math.nan, math.nan, "nan ± nan"),
    ],
)
def test_estimates_are_rounded_to_their_error(value, error, text):
    assert repr(gpusim.Result({"value": value, "stderr": error}, "r")) == f"<Result r: {text}>"


def test_a_folder_reads_back_whole():
    written = driven(EVERY_KIND).run(output="out")
    read = gpusim.read(Path("out"))
    for name in written:
        assert read[name] == written[name], name
    assert read == written and read.info == written.info
    assert read["../a.b"].stderr.dtype == np.float32


def test_the_commands_folder_for_every_reducer():
    model = SOURCE / "tests/lua/every_reducer.lua"
    words = [BUILD / "gpusim-run", model, "--backend=lua", "-n200", "-o", "out"]
    subprocess.run(words, check=True, capture_output=True)
    read, results = gpusim.read("out"), gpusim.load(model, backend="lua").run(200)
    # An empty minimum is infinite, and JSON has only null for that.
    assert [name for name in results if read[name] != results[name]] == ["unused"]


def test_a_folder_of_the_first_release():
    folder = shutil.copytree(SOURCE / "tests/cli/folder_0_1", Path("out"))
    np.save(folder / "large.npy", np.ones(70000, "u1"))
    results = gpusim.read(folder)
    assert results["large"].value.sum() == 70000 and results["rows"].value.value.tolist() == [0, 0]
    np.testing.assert_array_equal(results["a/b"].value, np.load(folder / "a%2Fb.npy"))
    np.testing.assert_array_equal(results["spread"].edges, np.load(folder / "spread.edges.npy"))


def test_damaged_folders_are_refused():
    with pytest.raises(gpusim.Error, match="cannot read out/result.json: No such file"):
        gpusim.read("out")
    driven("{ a = { 1, 2 }, b = { value = 1, large = grid({ 70000 }) } }").run(output="out")
    path = Path("out/result.json")
    run = json.loads(path.read_text())
    outside = {"b": {"large": {"shape": [1], "file": "../b.npy"}}}
    for text, message in (
        ("{", "Expecting"),
        ("[" * 100_000, "recursion"),
        ("[]", "not the result of a run"),
        (json.dumps({**run, "results": {"a": 1}}), "must be an object"),
        (json.dumps({**run, "results": {"a": {"value": [1]}}}), r"has the shape \(2,\)"),
        (json.dumps({**run, "results": outside}), "outside its folder"),
    ):
        path.write_text(text)
        with pytest.raises(gpusim.Error, match=message):
            gpusim.read("out")
    path.write_text(json.dumps(run))
    Path("out/a.npy").write_bytes(Path("out/a.npy").read_bytes()[:-1])
    with pytest.raises(gpusim.Error, match="cannot read out/a.npy"):
        gpusim.read("out")
