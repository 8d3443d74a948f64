"""Sweeps of gpusim.photon from Python, and the memory of a large grid."""

import subprocess
import sys

import gpusim
import numpy as np
from conftest import BUILD, SOURCE
from numpy.testing import assert_allclose

# A ray through ten voxels that do not scatter.
RAY = """
local gs = require "gpusim"
local photon = require "gpusim.photon"
print("loading")
return photon.model {
  photons = 8, labels = gs.input("labels"), media = gs.input("media"), tuning = { simd = false },
  source = photon.pencil { position = { 0.5, 0.5, gs.param("depth", 0) } },
}
"""


def inputs(mua, inclusion):
    labels = np.ones((1, 1, 10), np.uint8)
    labels[0, 0, 10 - inclusion :] = 2
    return {"labels": labels, "media": np.array([[mua, 0, 0, 1], [0.5, 0, 0, 1]])}


def test_a_sweep_neither_compiles_nor_loads_again(capsys):
    model = gpusim.loads(RAY, inputs=inputs(0.1, 0))
    model.run()
    for mua, inclusion, depth in (0.2, 0, 0), (0.01, 3, 0), (2.0, 8, 1.5):
        results = model.run(inputs=inputs(mua, inclusion), params={"depth": depth})
        thickness = mua * (10 - inclusion - depth) + 0.5 * inclusion
        assert_allclose(results["transmittance"].value, np.exp(-thickness), rtol=1e-5)
        assert results.info.cached
    assert capsys.readouterr().out == "loading\n"


def test_an_exported_kernel_offers_no_param_that_only_the_host_reads():
    source = gpusim.loads(RAY, inputs=inputs(0.1, 2)).source()
    assert "params.rng_stream" in source
    assert "params.depth" not in source


def test_a_few_photons_in_a_large_grid_take_little_memory():
    watcher = """import ctypes, os, resource, subprocess, sys
ctypes.CDLL(None).prctl(41, 1, 0, 0, 0)  # PR_SET_THP_DISABLE: a huge page holds many batches' cells
os.environ["GPUSIM_SIMD"] = "never"  # the C compiler's memory counts too
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    command = [BUILD / "gpusim-run", SOURCE / "examples/mcx.lua", "--backend=cpu", "-n", "100"]
    command += ["-D", f"input={SOURCE / 'examples/mcx/spherebox.json'}"]
    kilobytes = int(subprocess.check_output([sys.executable, "-c", watcher, *command]))
    assert 1024 * kilobytes < 4 * (4 * 60**3 * 50)  # the batches alone would take 16 times as much
