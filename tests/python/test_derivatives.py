"""Derivatives through the command, the C interface and the Python package."""

import ctypes
import json
import math
import os
import pickle
import re
import shutil
import subprocess
import sys

import gpusim
import numpy as np
import pytest
from conftest import BUILD, POWER, SOURCE, assert_near

# Cell i has the mean `scale` i / 2, in a grid too large for the JSON to list.
GRID = """
local gs = require "gpusim"
local scale = gs.param("the scale", 3)
return gs.model {
  samples = 64,
  integrand = function(_, ctx)
    for i = 1, 2 do ctx.out.grid:add(i, scale() * i / 2) end
    ctx.out.calls:add()
    return scale() ^ 2
  end,
  reduce = { grid = gs.tally { shape = { 70000 } }, calls = gs.count() },
}
"""
WEIGHTED = POWER.replace("where:add(x[1])", "where:add(x[1], x[1] ^ power())")


def command(text, *words, launcher=()):
    with open("model.lua", "w") as file:
        file.write(text)
    allowed = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return subprocess.run(
        [*launcher, BUILD / "gpusim-run", "model.lua", *words],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        env={**os.environ, **allowed},
    )


def test_a_run_names_its_own_derivatives():
    model = gpusim.loads(WEIGHTED)
    results = model.run(derivatives=["power"], params={"power": 2})
    assert_near(results["integral"].derivatives["power"], -1 / 9)
    bins, edges = results["where"].derivatives.power, np.linspace(0, 1, 5)
    exact = np.diff(edges**3 * (3 * np.log(np.maximum(edges, 1e-9)) - 1) / 9)
    assert np.all(np.abs(bins.value - exact) < 5 * bins.stderr)
    assert re.search(r"d/d power -0\.11\d+ ± 0\.000", repr(results))
    assert pickle.loads(pickle.dumps(results)) == results
    plain = model.run(params={"power": 2})
    assert "derivatives" not in plain["integral"]
    assert plain["integral"].value == pytest.approx(results["integral"].value, rel=1e-13)
    assert model.run(derivatives="power").info.cached


def test_wrong_names():
    model = gpusim.loads(POWER, backend="lua")
    for names, message in [(["powr"], "'power'"), ("scale", "gs.const"), (["a,b"], "commas")]:
        with pytest.raises(gpusim.UsageError, match=message):
            model.run(derivatives=names)
    with pytest.raises(TypeError, match="names of params"):
        model.run(derivatives=True)
    done = command(POWER, "--derivatives", "powr")
    assert done.returncode == 2 and "no such gs.param" in done.stderr


def test_the_table_and_the_folder():
    done = command(GRID, "--backend", "lua", "--derivatives", "the scale", "-o", "out")
    assert re.search(r"integral +9 +± 0 *\n +d/d the scale +6 +± 0", done.stdout), done.stdout
    assert "no derivatives of 'calls'" in done.stderr
    stored = gpusim.read("out")
    assert stored == gpusim.loads(GRID, backend="lua").run(derivatives=["the scale"])
    with pytest.raises(AttributeError, match="no field 'derivatives'"):
        _ = stored["calls"].derivatives
    assert stored["grid"].derivatives["the scale"].value[:3].tolist() == [0.5, 1, 0]


def test_the_flag_replaces_the_key():
    keyed = GRID.replace("samples = 64,", 'samples = 1, derivatives = { "the scale" },')
    for words, expected in [([], True), (["--derivatives", ""], False)]:
        run = json.loads(command(keyed, "--backend", "lua", "--json", *words).stdout)
        assert ("derivatives" in run["results"]["integral"]) == expected


def test_the_c_interface():
    library = ctypes.CDLL(BUILD / "libgpusim.so")
    library.gpusim_new.restype = ctypes.c_void_p
    session, array = ctypes.c_void_p(library.gpusim_new()), (ctypes.c_void_p * 16)()
    for name, value in {"source": GRID, "backend": "lua", "derivatives": "the scale"}.items():
        assert library.gpusim_set_named(session, name.encode(), value.encode()) == 0
    assert library.gpusim_run(session, b"grid.lua") == 0
    assert library.gpusim_result(session, b"integral", b"derivatives.the scale.value", array) == 0
    assert ctypes.c_double.from_address(array[0]).value == 6
    library.gpusim_free(session)


@pytest.mark.parametrize("sharing", ["--mpi", "--devices=0,0"])
def test_ranks_and_devices_give_the_derivatives_of_one(sharing):
    words = ["--backend", "cpu", "--json", "--derivatives", "power"]
    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", "2"] * (sharing == "--mpi")
    if launcher and not shutil.which("mpirun"):
        pytest.skip("no MPI")
    shared = command(WEIGHTED, *words, sharing, launcher=launcher)
    if "without MPI" in shared.stderr:
        pytest.skip("built without MPI")
    assert launcher or json.loads(shared.stdout)["device"].startswith("2 x ")
    results = [json.loads(done.stdout)["results"] for done in (shared, command(WEIGHTED, *words))]
    for name in "integral", "where":
        for field in "value", "stderr":
            ours, theirs = (each[name]["derivatives"]["power"][field] for each in results)
            assert ours == pytest.approx(theirs, rel=1e-9)


def test_the_fit_of_lesson_14_finds_its_params():
    output = subprocess.check_output([sys.executable, SOURCE / "examples/14_fit.py"], text=True)
    for name, truth in {"lifetime": 1.5, "resolution": 0.3}.items():
        value, error = map(float, re.search(rf"{name} = (\S+) ± (\S+)", output).groups())
        assert math.fabs(value - truth) < 3.5 * error < 0.1 * truth
