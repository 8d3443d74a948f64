"""gpusim-run --tune: its table, what it stores, and who uses that."""

import json
import os
import unittest
from unittest import mock

from test_commands import CommandTest

MODEL = """
local gs = require "gpusim"
local power = gs.const("power", 1)
local heights = gs.array { shape = { 2, 3 }, fill = { { 1, 2, 3 }, { 4, 5, 6 } } }
return gs.model {
  samples = 20000,
  source = gs.box { dim = 1 },
  integrand = function(x, ctx)
    ctx.out.spread:add(x[1])
    return heights:get(ctx.index % 2 + 1, 2) * x[1] ^ power
  end,
  reduce = { spread = gs.histogram { bins = 4, lo = 0, hi = 1 } },
}
"""

# Without a copy of its inputs, the launch could not be repeated.
CHANGING = """
local gs = require "gpusim"
local offsets = gs.array { type = "i32", shape = { 3 }, fill = { 0, 400, 1000 } }
local sizes = gs.array { shape = { 1 }, fill = 2 }
local squares = gs.array { shape = { 1000 } }
return gs.model {
  samples = gs.segments { offsets = offsets },
  integrand = function(row, ctx)
    assert(sizes:get(1) > 0 and squares:get(row) == 0)
    squares:set(row, squares:get(row) + row ^ 2)
    ctx.out.rows:add()
  end,
  reduce = { rows = gs.count { per = "segment" }, squares = squares },
  drive = function(run)
    local results = run()
    offsets:set(2, 0)
    offsets:set(3, 0)
    sizes:set(1, 0)
    return results
  end,
}
"""


class TuningTest(CommandTest):
    backend = "cpu"

    def setUp(self):
        super().setUp()
        self.model.write_text(MODEL)
        self.enterContext(mock.patch.dict(os.environ, XDG_CACHE_HOME=str(self.folder / "cache")))

    def run_model(self, *words, **expected):
        return self.command("gpusim-run", "line.lua", "--backend", self.backend, *words, **expected)

    def test_later_runs_use_the_winner_and_say_so(self):
        before = self.run_model("--json")
        self.assertNotIn("tuned", before.stderr)
        (kernel,) = self.run_json("--tune", "--tune-time", "200")["tuning"]
        rows = kernel["candidates"]
        self.assertEqual([row["result"] for row in rows], ["default"] + ["same"] * (len(rows) - 1))
        tunings = [row["tuning"] for row in rows]
        self.assertIn(kernel["winner"], tunings)
        self.assertGreaterEqual(kernel["speed"], 1)
        own_knob = "simd = false" if self.backend == "cpu" else "block = 128"
        for tried in ['spread = "global"', 'heights = "soa"', own_knob]:
            self.assertTrue(any(tried in tuning for tuning in tunings), tunings)

        after = self.run_model("--json")
        self.assertIn("'line' is tuned for", after.stderr)
        results = [json.loads(run.stdout)["results"]["integral"] for run in (before, after)]
        self.assertAlmostEqual(results[0]["value"], results[1]["value"], places=12)
        self.assertLess(abs(results[1]["value"] - 1.75), 4 * results[1]["stderr"])
        self.assertIn("is tuned for", self.run_model("-n", "50", "--seed", "3").stderr)
        emit = ("--emit", "c") if self.backend == "cpu" else ()
        self.assertIn("is tuned for", self.compile(*emit).stderr)

        self.assertNotIn("tuned", self.run_model("--untuned").stderr)
        self.assertNotIn("tuned", self.compile(*emit, "--untuned").stderr)
        self.assertNotIn("tuned", self.run_model("-D", "power=2").stderr)
        self.model.write_text(MODEL.replace("samples =", "tuning = { block = 64 }, samples ="))
        self.assertNotIn("tuned", self.run_model().stderr)

    def test_an_endless_run_is_tuned_on_a_part(self):
        table = self.run_model("--tune", "--tune-time", "2", "-n", "1e18").stdout
        self.assertRegex(table, r"time +speed +tuning +result\n.* 1\.000 +\{\} +default\n")
        self.assertIn("\nstored", table)

    def test_a_launch_is_repeated_with_the_inputs_that_it_had(self):
        self.model.write_text(CHANGING)
        run = self.run_json("--tune", "--tune-time", "200")
        self.assertEqual(run["results"]["rows"]["value"], [400, 600])
        self.assertEqual(run["results"]["squares"]["value"], [i * i for i in range(1, 1001)])
        (kernel,) = run["tuning"]
        self.assertEqual(kernel["samples"], 1000)
        self.assertNotIn("unchecked", kernel)
        self.assertEqual({row["result"] for row in kernel["candidates"]}, {"default", "same"})

    def test_the_table_outlasts_a_cache_that_cannot_be_written(self):
        (self.folder / "cache").write_text("")
        done = self.run_model("--tune", "--tune-time", "0.1", status=1)
        self.assertIn("\nchose the default", done.stdout)
        self.assertIn("the winner was not stored: cannot write", done.stderr)

    def test_what_cannot_be_tuned_is_refused(self):
        for words in [("-o", "out"), ("--time", "1"), ("--sample", "1"), ("--backend", "lua")]:
            self.assertIn("--tune", self.run_model("--tune", *words, status=2).stderr)
        self.assertIn("with --tune", self.run_model("--tune-time", "5", status=2).stderr)
        self.model.write_text(MODEL.replace("x[1] ^ power", "assert(x[1] < 0.5 and 1, 'too far')"))
        self.assertIn("too far", self.run_model("--tune", status=1).stderr)
        self.model.write_text('return require("gpusim").model { drive = function() return {} end }')
        self.assertIn("nothing to tune", self.run_model("--tune", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
