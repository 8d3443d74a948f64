"""Files as people save them: the same result, or a message that names the cause."""

import json
import os
import subprocess
import tempfile
import unittest
from functools import partial
from pathlib import Path

import numpy as np

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])

MODEL = """#!/usr/bin/env gpusim-run
local gs = require "gpusim"
local data, twice = gs.load("données é.npy"), require "parts.twice"
local text = [[
ab
c]] -- µm
return gs.model { samples = 3, integrand = function(i)
  assert(i ~= FAILING, "here")
  return twice(data:get(i)) + #text
end }
"""
MODULE = "-- é\nreturn function(x)\n  return 2 * x\nend\n"

READ_MCX = """
local gs = require "gpusim"
local options = require("gpusim.photon").read_mcx(gs.const("input", ""))
return gs.model { drive = function()
  return { size = options.size, n = options.media[1].n, name = options.name }
end }
"""
MCX = (
    json.dumps(
        {
            "Session": {"ID": "café"},
            "Forward": {"T1": 1e-9, "Dt": 1e-9},
            "Domain": {"VolumeFile": "formes é.json", "Media": [[0, 0, 1, 1], [0.1, 1, 0, 1.37]]},
            "Optode": {"Source": {"Pos": [1, 1, 0], "Dir": [0, 0, 1]}},
        },
        indent=1,
        ensure_ascii=False,
    )
    + "\n"
)
SHAPES = '{"Shapes": [\n{"Grid": {"Tag": 1, "Size": [4, 5, 6]}}\n]}\n'

READ_MESH = """
local gs = require "gpusim"
local crystal = require("gpusim.ase").read_hase(gs.const("input", ""))
return gs.model { drive = function() return { areas = crystal.mesh.areas } end }
"""
MESH = {
    "numberOfPoints": [3],
    "numberOfTriangles": [1],
    "numberOfLevels": [2],
    "thickness": [1],
    "points": [0, 3, 0, 0, 0, 5],
    "trianglePointIndices": [0, 1, 2],
    "claddingCellTypes": [0],
    "claddingNumber": [1],
    "claddingAbsorption": [0],
    "refractiveIndices": [1, 1, 1, 1],
    "reflectivities": [0, 0],
    "nTot": [1e20],
    "crystalTFluo": [1e-3],
    "betaVolume": [0.5],
    "betaCells": [0.5] * 6,
    "lambdaA": [1030],
    "lambdaE": [1030],
    "sigmaA": [1e-21],
    "sigmaE": [1e-20],
}

SAVINGS = {
    "clean": lambda text: text.encode(),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "Notepad": lambda text: text.rstrip().replace("\n", "\r\n").encode("utf-8-sig"),
}
WIDE_ENCODINGS = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]


class SavedFilesTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name) / "Mes modèles (1) ?;%s'\"$x 日本"
        (self.folder / "parts").mkdir(parents=True)
        np.save(self.folder / "données é.npy", [1.0, 2.0, 6.0])

    def save(self, files, saving=SAVINGS["clean"]):
        for name, text in files.items():
            (self.folder / name).write_bytes(saving(text))

    def run_model(self, name, *words, status=0, **environment):
        done = subprocess.run(
            [BUILD / "gpusim-run", self.folder / name, "--backend", "cpu", "--json", *words],
            capture_output=True,
            check=False,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, **environment},
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else json.loads(done.stdout)

    def check_savings(self, files, words, expected):
        for name, saving in SAVINGS.items():
            with self.subTest(name):
                self.save(files, saving)
                results = self.run_model(*words)["results"]
                self.assertEqual({key: got["value"] for key, got in results.items()}, expected)

    def check_encodings(self, files, words, names):
        for name in names:
            for encoding in WIDE_ENCODINGS:
                with self.subTest(name=name, encoding=encoding):
                    self.save(files)
                    self.save({name: files[name]}, partial(str.encode, encoding=encoding))
                    self.assertIn(
                        f"{name}: it has zero bytes, so it is UTF-16, UTF-32 or binary; save it as",
                        self.run_model(*words, status=1),
                    )

    def test_a_model_with_a_module_and_an_array(self):
        files = {"mon modèle.lua": MODEL.replace("FAILING", "0"), "parts/twice.lua": MODULE}
        self.check_savings(files, ["mon modèle.lua"], {"integral": 10})
        self.check_encodings(files, ["mon modèle.lua"], files)

    def test_positions_stay_the_same(self):
        for saving in SAVINGS.values():
            self.save({"m.lua": MODEL.replace("FAILING", "2"), "parts/twice.lua": MODULE}, saving)
            self.assertIn("m.lua:8:3: here", self.run_model("m.lua", status=1))

    def test_an_mcx_input(self):
        files = {"m.lua": READ_MCX, "entrée.json": MCX, "formes é.json": SHAPES}
        words = ["m.lua", "-D", f"input={self.folder}/entrée.json"]
        self.check_savings(files, words, {"size": [4, 5, 6], "n": 1.37, "name": "café"})
        self.check_encodings(files, words, ["formes é.json"])
        self.save({"entrée.json": MCX}, lambda text: text.encode("latin-1"))
        self.assertRegex(self.run_model(*words, status=1), r"entrée\.json:3:\d+: .*as UTF-8")

    def test_a_mesh_folder(self):
        files = {f"{name}.txt": "".join(f"{x}\n" for x in values) for name, values in MESH.items()}
        files["m.lua"] = READ_MESH
        words = ["m.lua", "-D", f"input={self.folder}/"]
        self.check_savings(files, words, {"areas": [7.5]})
        self.check_encodings(files, words, ["points.txt"])

    def test_the_compiler_works_in_such_a_folder(self):
        self.save({"m.lua": MODEL.replace("FAILING", "0"), "parts/twice.lua": MODULE})
        run = self.run_model(
            "m.lua",
            "--line-info",
            "-o",
            self.folder / "résultats",
            TMPDIR=str(self.folder),
            XDG_CACHE_HOME=str(self.folder),
        )
        self.assertEqual((run["cached"], run["results"]["integral"]["value"]), (False, 10))
        self.assertTrue((self.folder / "résultats" / "result.json").is_file())

    def test_latin_1(self):
        model = 'return require("gpusim").model { samples = 1, %s integrand = math.abs } -- µm'
        name = os.fsdecode("café.lua".encode("latin-1"))
        self.save({name: model % ""}, lambda text: text.encode("latin-1"))
        self.assertEqual(self.run_model(name)["model"], "caf\ufffd")
        for keys in ('name = "é",', 'name = "a\\0",', 'reduce = { ["µ"] = 1 },'):
            self.save({name: model % keys}, lambda text: text.encode("latin-1"))
            self.assertRegex(self.run_model(name, status=1), r"\.lua:1:\d+: .* is not UTF-8 text")


if __name__ == "__main__":
    unittest.main()
