"""gs.input from the command line."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])

MODEL = """
local gs = require "gpusim"
local x = %s
return gs.model {
  samples = #x,
  integrand = function(i, ctx) ctx.out.total:add(x:get(i, 2) * 1.0) end,
  reduce = { total = gs.sum() },
  drive = function(run) return { total = run().total, layout = x.layout } end,
}
"""
DEFAULT = 'gs.array { type = "i32", shape = { 2, 2 }, fill = 3, layout = "soa" }'


class InputTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "models").mkdir()
        np.save(self.folder / "dätä 1.npy", np.arange(12, dtype=np.int32).reshape(4, 3))

    def run_model(self, declaration, *words, status=0):
        (self.folder / "models/m.lua").write_text(MODEL % declaration)
        done = subprocess.run(
            [BUILD / "gpusim-run", "models/m.lua", "--backend", "lua", "--json", *words],
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        if status:
            return done.stderr
        results = json.loads(done.stdout)["results"]
        return results["total"]["value"], results["layout"]["value"]

    def test_a_file_in_the_current_folder_replaces_the_default(self):
        declaration = f'gs.input("x", {DEFAULT})'
        self.assertEqual(self.run_model(declaration), (6, "soa"))
        self.assertEqual(self.run_model(declaration, "-D", "x=dätä 1.npy"), (22, "soa"))
        self.assertEqual(self.run_model('gs.input("x")', "-D", "x=dätä 1.npy"), (22, "aos"))
        self.assertEqual(
            self.run_model(f'gs.input("x", {{default = {DEFAULT}, layout = "aos"}})'), (6, "aos")
        )

    def test_wrong_files(self):
        for options, message in [
            ('{type = "f32"}', "must have the type f32, not i32 (dätä 1.npy)"),
            ("{shape = {-1, 2}}", "must have the shape {any, 2}, not {4, 3}"),
            ("gs.array {type = 'i32', shape = {4}}", "must have the shape {any}, not {4, 3}"),
        ]:
            self.assertIn(
                message, self.run_model(f'gs.input("x", {options})', "-Dx=dätä 1.npy", status=2)
            )
        self.assertIn("give -D x=FILE.npy", self.run_model('gs.input("x")', status=2))
        self.assertIn("no.npy", self.run_model('gs.input("x")', "-Dx=no.npy", status=1))

    def test_wrong_declarations(self):
        for declaration, message in [
            ('gs.input("x", 5)', "takes a default array or a table of options, not 5"),
            ('gs.input("x", {shpae = {1}})', "did you mean 'shape'?"),
            ('gs.input("x", {default = {1, 2}})', "must be an array, not a table"),
            (f'gs.input("x", {{default = {DEFAULT}, type = "u8"}})', "the type u8, not i32"),
            ('gs.const("x", 1) and gs.input("x")', "both a gs.const and a gs.input"),
        ]:
            problem = self.run_model(declaration, status=1)
            self.assertIn("m.lua:3:", problem)
            self.assertIn(message, problem)

    def test_the_command_lets_a_model_exit(self):
        self.assertEqual(self.run_model("os.exit(7)", status=7), "")


if __name__ == "__main__":
    unittest.main()
