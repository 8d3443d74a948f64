"""Input past a stated limit is refused with its cause, before it takes much time or memory."""

import os
import re
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])
HAS_ASAN = b"__asan_init" in (BUILD / "gpusim-run").read_bytes()
asks_for_gigabytes = unittest.skipIf(HAS_ASAN, "ASan writes a shadow of every allocation")
TOO_LARGE = r"needs [\d.e+]+ GiB, but this machine has ([\d.]+) GiB for this process"

STACK = """
local fields = {}
for i = 1, %d do fields[i] = { "f" .. i, "f64" } end
return gs.model { samples = 4, integrand = function(i)
  local stack, record, sum = gs.stack { fields = fields, capacity = 16384 }, {}, 0
  for k in gs.unroll(1, #fields) do record["f" .. k] = i + 0.5 end
  for _ = 1, i + 1 do stack:push(record) end
  for _ = 1, i do
    for _, value in pairs(stack:pop()) do sum = sum + value end
  end
  return sum
end }
"""


def limit_stack():
    resource.setrlimit(resource.RLIMIT_STACK, (2 << 20, 2 << 20))


class LimitsTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def attempt(self, text, command=("gpusim-run", "--backend", "cpu"), status=1, **options):
        (self.folder / "model.lua").write_text('local gs = require "gpusim"\n' + text)
        done = subprocess.run(
            [BUILD / command[0], "model.lua", *command[1:]],
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            check=False,
            **options,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def test_the_size_of_files(self):
        with open(self.folder / "big", "wb") as file:
            file.truncate(5 << 30)
        for text, cause in [
            ('dofile "big"', "big: it is larger than 16 MiB"),
            ('dofile "/dev/zero"', "larger than 16 MiB"),
            ('assert(load((" "):rep(17 << 20)))', "larger than 16 MiB"),
            ('require("gpusim.photon").read_mcx "big"', "big: it is larger than 256 MiB"),
            ('require("gpusim.photon.mcx.values").read_file "big"', "big: it is larger than 4 GiB"),
        ]:
            self.assertIn(cause, self.attempt(text))

    def test_nesting(self):
        many = 100000
        for text in ("x = " + "(" * many, "x = " + "{" * many, "do " * many, "x = " + "- " * many):
            self.assertRegex(self.attempt(text), r"model\.lua:2:\d+: nested more than 200 levels")
        self.assertIn(
            "more than 5000 operations",
            self.attempt(
                "return gs.model { integrand = function(i) return i%s end }" % ("+i" * many)
            ),
        )
        self.assertIn(
            "maximum parsing depth", self.attempt('require("gpusim.json").decode(("["):rep(2049))')
        )

    def memory(self):
        """How much gpusim says that it can have, in bytes."""
        message = self.attempt("gs.array { shape = { 1 << 45 } }")
        found = float(re.search(r"^model\.lua:2:1: .*" + TOO_LARGE, message)[1]) * 2**30
        self.assertLess(found, 1.001 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE"))
        return int(found)

    def test_the_shape_of_an_array(self):
        self.assertIn("too large", self.attempt("gs.array { shape = { 1 << 62, 1 << 62 } }"))
        self.assertIn("1 to 8 extents", self.attempt("gs.array { shape = { 1,1,1,1,1,1,1,1,1 } }"))

    def test_a_file_larger_than_memory(self):
        size = 2 * self.memory()
        with open(self.folder / "big.npy", "wb") as file:
            np.lib.format.write_array_header_1_0(
                file, {"descr": "|u1", "fortran_order": False, "shape": (size,)}
            )
            file.truncate(file.tell() + size)
        self.assertRegex(self.attempt('gs.load "big.npy"'), TOO_LARGE)

    @asks_for_gigabytes
    def test_arrays_count_together_while_they_live(self):
        model, size = (
            """
            local kept = {}
            for i = 1, 12 do kept[%s] = gs.array { type = "u8", shape = { %d } } end
            return gs.model { drive = function() return {} end }""",
            self.memory() // 6,
        )
        self.assertRegex(self.attempt(model % ("i", size)), TOO_LARGE + ", and other arrays take")
        self.attempt(model % ("1", size), status=0)

    @asks_for_gigabytes
    def test_a_reducer_larger_than_memory(self):
        model, memory = (
            """return gs.model { samples = 1e15,
            reduce = { grid = gs.tally { shape = { %d } } },
            integrand = function(_, ctx) ctx.out.grid:add(1, 1) end }""",
            self.memory(),
        )
        for backend in ("cpu", "lua"):
            command = ("gpusim-run", "--backend", backend)
            self.assertRegex(
                self.attempt(model % (memory // 32), command),
                "the reducer 'grid', with its 8 `batches`, is too .*" + TOO_LARGE,
            )
            self.assertIn("for its results", self.attempt(model % (memory // 72), command))

    def test_a_samples_own_memory(self):
        self.assertRegex(
            self.attempt(STACK % 15, preexec_fn=limit_stack),
            r"take 1920 KiB, but a thread's stack .* 1792",
        )
        self.assertRegex(self.attempt(STACK % 5, ["gpusimc"]), "640 KiB, but a GPU thread has 512")
        self.attempt(STACK % 5, status=0)

    def test_a_gpu_kernels_arguments(self):
        self.assertIn(
            "uses 4001 params",
            self.attempt(
                """
            local params = {}
            for i = 1, 4001 do params[i] = gs.param("p" .. i, 1) end
            return gs.model { integrand = function()
              local sum = 0
              for i in gs.unroll(1, #params) do sum = sum + params[i]() end
              return sum
            end }""",
                ["gpusimc"],
            ),
        )


if __name__ == "__main__":
    unittest.main()
