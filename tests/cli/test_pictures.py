"""--plot: its files, messages and failures. tests/python/test_plots.py checks what is drawn."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
from PIL import Image

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])

DRIVEN = """
local gs = require "gpusim"
local function grid(shape, fill) return gs.array { shape = shape, fill = fill } end
return gs.model { name = "m", samples = 10, drive = function(run) run() print "ran" return %s end }
"""


class PictureTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.out = self.folder / "out"

    def plot(self, results, status=0, **variables):
        (self.folder / "m.lua").write_text(DRIVEN % results, encoding="utf-8")
        done = subprocess.run(
            [BUILD / "gpusim-run", "m.lua", "--backend", "lua", "-o", "out", "--plot"],
            cwd=self.folder,
            env={**os.environ, **variables},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def files(self):
        return sorted(path.name for path in self.out.glob("*.png*"))

    def description(self, stem):
        with Image.open(self.out / f"{stem}.png") as picture:
            return picture.text["Description"]

    def test_files_are_named_as_arrays_are(self):
        (self.folder / "numpy.py").write_text("raise SystemExit('the current folder was searched')")
        done = self.plot("""{ ["../θ中/%s$_$"] = { 1, 2 },
          curves = { a = { 1, 2 }, b = { value = { 3 } } },
          rows = gs.array { fields = { { "x", "f32" }, { "value", "i32" } }, shape = { 3 } },
          mean = { value = { 1, 2 }, count = { 5, 5 } }, off = { value = { 1, 2 }, plot = false },
          gates = { value = grid({ 2, 2, 2, 2 }, 1), stderr = grid({ 2, 2, 2, 2 }, 1) } }""")
        stems = "%2E.%2Fθ中%2F%25s$_$ curves.a curves.b gates.frames gates gates.stderr mean"
        expected = [f"{stem}.png" for stem in (*stems.split(), "rows.value", "rows.x")]
        self.assertEqual((self.files(), done.stderr), (expected, ""))
        listed = json.loads((self.out / "result.json").read_text())["files"]
        self.assertEqual([name for name in listed if not name.endswith(".npy")], expected)
        self.assertIn("m: ../θ中/%s$_$\n", self.description("%2E.%2Fθ中%2F%25s$_$"))
        self.assertIn("relative standard error", self.description("gates.stderr"))

    def test_a_large_plane_is_in_the_pixels(self):
        self.plot(
            "{ r = grid({ 300, 300 }, function(i, j) return i > 200 and j <= 100 and 2 or 1 end) }"
        )
        with Image.open(self.out / "r.png") as picture:
            pixels = np.array(picture.convert("RGB"))
        ends = [(pixels == colour).all(axis=2) for colour in ((68, 1, 84), (253, 231, 36))]
        self.assertAlmostEqual(ends[0].sum() / ends[1].sum(), 8, delta=0.2)  # viridis's two ends
        low, high = (np.argwhere(end).mean(axis=0) for end in ends)
        self.assertTrue((high > low).all(), "the high cells are at the bottom right")

    def test_nothing_to_plot(self):
        self.assertIn("nothing to plot", self.plot("{ a = 1, b = grid { 0 } }").stderr)
        self.assertEqual(self.files(), [])

    def test_a_bad_hint_is_a_warning_of_the_run(self):
        self.plot("{ r = { value = { 1, 2 }, plot = { lable = 'a' } } }")
        (warning,) = json.loads((self.out / "result.json").read_text())["warnings"]
        self.assertIn("did you mean 'label'?", warning)
        self.assertEqual(self.files(), ["r.png"])

    def test_a_failed_write_publishes_nothing(self):
        self.out.mkdir()
        (self.out / "a.png").symlink_to("/dev/full")
        done = self.plot("{ a = { 1, 2 } }", status=1)
        self.assertEqual(done.stderr, "cannot write out/a.png: No space left on device\n")
        self.assertIn("[1, 2]", done.stdout)
        self.assertEqual(os.listdir(self.out), ["a.png"])

    def test_two_pictures_cannot_share_a_file(self):
        done = self.plot('{ a = grid({ 2, 2, 2, 2 }, 1), ["a.frames"] = { 1 } }', status=1)
        self.assertIn("out/a.frames.png holds another picture", done.stderr)

    def test_a_missing_python_is_found_before_the_run(self):
        done = self.plot("{ a = { 1, 2 } }", status=1, GPUSIM_PYTHON="absent")
        self.assertIn("NumPy and matplotlib", done.stderr)
        self.assertEqual(done.stdout, "")

    def test_a_python_that_fails_later_costs_only_the_pictures(self):
        (self.folder / "matplotlib.py").write_text("raise ImportError('broken')")
        done = self.plot("{ a = { 1, 2 } }", PYTHONPATH=str(self.folder))
        self.assertRegex(done.stderr, "(?s)warning: .* did not finish the pictures.*broken")
        self.assertEqual(sorted(os.listdir(self.out)), ["a.npy", "result.json"])


if __name__ == "__main__":
    unittest.main()
