"""Populations on a mock GPU, which runs the operations on whole arrays but no model."""

import collections
import subprocess
import unittest
from pathlib import Path

from test_commands import BUILD
from test_nvrtc_driver import MockTest

TESTS = Path(__file__).resolve().parent.parent

GENERATIONS = """
local gs = require "gpusim"
local generations = gs.const("generations", 1)
local COUNT, FIELDS = 20000, { { "x", "f32" }, { "n", "i32" } }
local bank = gs.input("bank", gs.array { fields = FIELDS, shape = { 0 } })
local weights = gs.array { shape = { COUNT }, fill = function(i) return i % 7 end }
return gs.model {
  samples = 100,
  integrand = function(i, ctx)
    weights:set(i, bank:get(i).x)
    ctx.out.sites:add(bank:get(i))
    ctx.out.sums:add(i, 1)
  end,
  reduce = { weights = weights, sites = gs.collect { fields = FIELDS, capacity = COUNT },
    sums = gs.sum { shape = { 100000 }, on_device = true } },
  drive = function(run)
    local total, records = 0, gs.array { fields = FIELDS, shape = { COUNT } }
    for generation = 1, generations do
      local sites = run { inputs = { bank = records } }.sites
      run { inputs = { bank = sites } }
      local parents = gs.resample(weights, COUNT + generation)
      total = weights:sort():cumsum():get(COUNT)
      records = records:take(weights:argsort():take(parents))
    end
    return { total = total }
  end,
}
"""

LARGE_TALLY = """
local gs = require "gpusim"
return gs.model { reduce = { cells = gs.tally { shape = { 1 << 18 }, type = "f32" } },
  integrand = function(_, ctx) ctx.out.cells:add(1, 1) end }
"""


class PopulationTest(MockTest):
    def test_operations_agree_with_lua(self):
        command = [BUILD / "tests/run_lua", TESTS / "lua/kernels/bulk.lua", "cuda"]
        done = subprocess.run(
            command, env=self.environment(), capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def calls(self, generations):
        self.model.write_text(GENERATIONS)
        run, _ = self.mocked(f"-Dgenerations={generations}", "--backend=cuda", MOCK_CALLS=1)
        self.assertEqual(run["results"]["total"]["value"], sum(i % 7 for i in range(1, 20001)))
        lines = [line.split() for line in self.log.read_text().splitlines()]
        counts = collections.Counter(words[1] for words in lines if words[0] == "call")
        counts["bytes read"] = sum(int(words[1]) for words in lines if words[0] == "read")
        return counts

    def test_later_generations_neither_compile_nor_allocate_nor_move_arrays(self):
        few, many = self.calls(30), self.calls(60)
        self.assertEqual(many["cuModuleLoadData"], 2)
        self.assertEqual(many["cuMemcpyHtoD"], few["cuMemcpyHtoD"])
        self.assertLess(many["cuMemAlloc"] - few["cuMemAlloc"], 10)
        self.assertLessEqual(many["bytes read"], 60 * 3 * 8)  # two counts and the total

    def test_a_large_tally_sends_the_host_only_its_values_and_errors(self):
        self.model.write_text(LARGE_TALLY)
        self.mocked("--backend=cuda")
        read = sum(int(words[0]) for words in self.logged("read"))
        self.assertLessEqual(read, 2 * 4 * 2**18 + 4096)


if __name__ == "__main__":
    unittest.main()
