"""`print`, --trap-nan and races on arrays, as the command shows them."""

import json
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from test_commands import BUILD
from test_mpi import ENVIRONMENT

TALKATIVE = """
local gs = require "gpusim"
local bad = gs.param("bad", 0)
return gs.model {
  samples = 100000,
  integrand = function(i, ctx)
    local x = ctx.rng:uniform()
    print(i, ("%.3f"):format(x))
    local root = math.sqrt(i == bad() and -2.25 or x)
    return 2 * root
  end,
  drive = function(run) run() return run() end,
}
"""

# Each half of the samples scatters without a race, and with `overlap` the halves meet in one cell.
SCATTER = """
local gs = require "gpusim"
local overlap, a = gs.param("overlap", 0, "i32"), gs.array { shape = { 8 } }
return gs.model {
  samples = 8,
  integrand = function(i)
    local k = i == 8 and overlap() == 1 and 4 or 3 * i % 8 + 1
    a:set(k, a:get(k) + 1)
  end,
  reduce = { a = a },
}
"""


class DebuggingTest(unittest.TestCase):
    def run_model(self, text, *words, ranks=1, status=0):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        (Path(folder.name) / "model.lua").write_text(text, encoding="utf-8")
        command = [BUILD / "gpusim-run", "model.lua", "--backend", "cpu", "--json", *words]
        if ranks > 1:
            if not shutil.which("mpirun"):
                self.skipTest("no MPI")
            launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)]
            command = [*launcher, *command, "--mpi"]
        done = subprocess.run(
            command, cwd=folder.name, env=ENVIRONMENT, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return json.loads(done.stdout) if status == 0 else None, done.stderr

    def printed(self, *words, **options):
        _, said = self.run_model(TALKATIVE, *words, **options)
        return [line for line in said.splitlines() if "\t" in line]

    def test_each_run_prints_its_first_samples_beside_the_json(self):
        expected = self.printed("--backend", "lua", "-n", "32")
        self.assertEqual(len(expected), 64)
        self.assertEqual(self.printed(), expected)

    def test_a_replay_prints_only_its_sample(self):
        words = ("--sample", "77777", "--stream", "1")
        lines = self.printed(*words)
        self.assertEqual(lines, self.printed(*words, "--backend", "lua", "-n", "2")[2:])
        self.assertRegex(lines[0], r"^77777\t0\.\d{3}$")

    def test_trap_nan_names_the_line_and_the_operand(self):
        for backend in ("cpu", "lua"):
            words = ("--backend", backend, "--trap-nan", "-D", "bad=40")
            _, said = self.run_model(TALKATIVE, *words, status=1)
            self.assertRegex(said, r"model.lua:9:\d+: a NaN is made by sqrt\(-2.25\) \(sample 40\)")

    def test_only_rank_0_prints(self):
        lines = self.printed("-n", "64", ranks=2)
        self.assertEqual(lines[:2], self.printed("--backend", "lua", "-n", "2")[:2])
        self.assertEqual(len(lines), len(set(lines)))

    def test_ranks_find_a_race_between_them(self):
        result, _ = self.run_model(SCATTER, ranks=2)
        self.assertEqual(result["results"]["a"]["value"], [1] * 8)
        _, said = self.run_model(SCATTER, "-D", "overlap=1", ranks=2, status=1)
        self.assertRegex(said, r"model.lua:8:\d+: samples on several MPI ranks .* 'a' .* reducer")
        result, _ = self.run_model(SCATTER, "-D", "overlap=1", "--backend", "lua", ranks=2)
        self.assertEqual(result["results"]["a"]["value"], [0, 1, 1, 2, 1, 1, 1, 1])


if __name__ == "__main__":
    unittest.main()
