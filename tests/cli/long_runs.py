"""What the tests of stops, checkpoints and MPI share."""

import json
import math
import os
import subprocess
import time
from pathlib import Path

from test_commands import BUILD, CommandTest

SOURCE = Path(os.environ["GPUSIM_SOURCE_DIR"])
EVERY = SOURCE / "tests/lua/every_reducer.lua"
MUONS = SOURCE / "examples/ee_mumu.lua"
PROCESS = SOURCE / "examples/process.lua"

# The integral is 1/2. It says when it has begun, and -D turns makes its samples slow.
ENDLESS = """
local gs = require "gpusim"
local turns = gs.param("turns", 0, "i32")
return gs.model {
  samples = 1e15,
  sampler = gs.const("vegas", false) and gs.vegas { training = 2048, bins = 16 } or nil,
  source = gs.box { dim = 1 },
  integrand = function(x, ctx)
    local y = x[1]
    for _ = 1, turns() do y = (y + ctx.rng:uniform()) % 1 end
    ctx.out.calls:add()
    return y
  end,
  reduce = { calls = gs.count() },
  drive = function(run)
    io.open("begun", "w"):close()
    return (run())
  end,
}
"""

CRYSTAL = """
local gs = require "gpusim"
local ase = require "gpusim.ase"
local mesh = ase.mesh { points = { { 0, 0 }, { 1, 0 }, { 1, 1 }, { 0, 1 } },
  triangles = { { 1, 2, 3 }, { 1, 3, 4 } }, planes = 3, thickness = 0.5 }
local crystal = ase.crystal { mesh = mesh, density = 1, lifetime = 1, beta = 0.5, emission = 1,
  absorption = 0.1 }
io.open("begun", "w"):close()
return ase.model { crystal = crystal, method = gs.const("method", "outward"), real = "f64",
  reflections = false, rays = gs.const("rays", 512), rtol = gs.const("rtol", 0),
  points_a_launch = 3 }
"""

TISSUE = """
local photon = require "gpusim.photon"
io.open("begun", "w"):close()
return photon.model {
  name = "tissue", photons = 5000, size = { 4, 4, 4 }, real = "f64",
  media = { { mua = 0.1, mus = 1, g = 0.5, n = 1 } },
  source = photon.pencil { position = { 2.5, 2.5, 0 }, direction = { 0, 0, 1 } },
  detectors = { { face = "-z" } }, max_records = require("gpusim").const("records", 100),
}
"""


class LongTest(CommandTest):
    backend = "cpu"

    def setUp(self):
        super().setUp()
        self.model.write_text(ENDLESS)
        (self.folder / "crystal.lua").write_text(CRYSTAL)
        (self.folder / "tissue.lua").write_text(TISSUE)

    def words(self, model, *words):
        return [BUILD / "gpusim-run", model, "--backend", self.backend, "--json", *words]

    def start(self, words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = subprocess.Popen(words, cwd=self.folder, encoding="utf-8", **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0):
        """The JSON, if there is any, and stderr."""
        output, messages = process.communicate(timeout=120)
        self.assertEqual(process.returncode, status, messages)
        return json.loads(output) if output else None, messages

    def result(self, model, *words):
        return self.finish(self.start(self.words(model, *words)))[0]

    def wait_for(self, name, process):
        deadline = time.monotonic() + 120
        while not (self.folder / name).exists():
            self.assertIsNone(process.poll(), "it has ended too soon")
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def assert_close(self, actual, expected, tolerance=1e-9, place="results"):
        if isinstance(expected, dict):
            self.assertEqual(actual.keys(), expected.keys(), place)
            for key in expected:
                self.assert_close(actual[key], expected[key], tolerance, f"{place}.{key}")
        elif isinstance(expected, list):
            self.assertEqual(len(actual), len(expected), place)
            for i, (a, b) in enumerate(zip(actual, expected)):
                self.assert_close(a, b, tolerance, f"{place}[{i}]")
        elif isinstance(expected, float):
            is_close = math.isclose(actual, expected, rel_tol=tolerance, abs_tol=1e-300)
            self.assertTrue(is_close, f"{place}: {actual} is not {expected}")
        else:
            self.assertEqual(actual, expected, place)

    def assert_honest(self, run):
        """Of ENDLESS. Its number of samples is a matter of timing, hence the wide margin."""
        integral = run["results"]["integral"]
        self.assertEqual(run["results"]["calls"]["value"], run["samples"])
        self.assertLess(abs(integral["value"] - 0.5), 6 * integral["stderr"])
