"""SIMD groups on the CPU: the scripts in lua/groups on each instruction set, and the choice."""

import os
import platform
import shutil
import unittest
from pathlib import Path
from unittest import mock

from test_commands import CommandTest

SCRIPTS = Path(os.environ["GPUSIM_SOURCE_DIR"]) / "tests/lua"

# The least difference in rounding soon changes all digits.
CHAOS = """
local gs = require "gpusim"
local out = gs.array { type = "f64", shape = { 20000 } }
return gs.model {
  samples = 20000, real = gs.const("real", "f64"), reduce = { out = out },
  integrand = function(i, ctx)
    local x = ctx.rng:uniform()
    for _ = 1, 20 do
      x = math.sin(90 * math.exp(x) * math.log(2 + x) + 9 * ctx.rng:normal() + (2 + x) ^ 2.5)
    end
    out:set(i, x)
  end,
}
"""

# Most walks are short, and a few take thousands of turns.
UNEVEN = """
local gs = require "gpusim"
local fails = gs.param("fails", 0, "i64")
return gs.model {
  samples = 60000, reduce = { turns = gs.sum(), all = gs.count() },
  integrand = function(i, ctx)
    local x, turns = 0, 0
    repeat x, turns = x + ctx.rng:uniform() - 0.5, turns + 1 until x < 0 or turns == 2000
    assert(i ~= fails(), "chosen")
    ctx.out.turns:add(turns)
    ctx.out.all:add()
  end,
}
"""

# Each step runs a loop of very uneven length, so lanes do not pay, and the walks go on singly.
UNEVEN_STEPS = """
local gs = require "gpusim"
return gs.model {
  samples = 30000, reduce = { turns = gs.sum(), begun = gs.count(), ended = gs.count() },
  source = function(ctx) ctx.out.begun:add() return { turns = ctx.rng:integer(9) } end,
  step = function(s, ctx)
    local x, last = 0, s.turns + 2000
    repeat x, s.turns = x + ctx.rng:uniform() - 0.5, s.turns + 1 until x < 0 or s.turns == last
    return ctx.rng:uniform() < 0.7
  end,
  integrand = function(s, ctx) ctx.out.turns:add(s.turns) ctx.out.ended:add() end,
}
"""

# Which walks end in lanes and which singly depends on the threads.
CHAOTIC_WALK = """
local gs = require "gpusim"
return gs.model {
  samples = 3000, real = "f32", math = "fast", reduce = { path = gs.tally { shape = { 2 } } },
  source = function(ctx) return { x = ctx.rng:uniform() } end,
  step = function(s, ctx)
    s.x = math.sin(90 * math.exp(s.x) * math.log(2 + s.x) + 9 * ctx.rng:normal()) / 1.01
    ctx.out.path:add(s.x < 0 and 1 or 2, s.x)
    return s.x < 0.98
  end,
  integrand = function(s) return s.x end,
}
"""

# The second segment has rows on both sides of 2^32, where a word of Philox's counter wraps.
ACROSS = """
local gs = require "gpusim"
return gs.model {
  samples = gs.segments { offsets = { 0, (1 << 32) - 45, (1 << 32) + 55 } },
  reduce = { drawn = gs.collect { fields = { { "u", "f64" } }, capacity = 100 } },
  integrand = function(_, ctx)
    if ctx.segment == 2 then ctx.out.drawn:add { u = ctx.rng:uniform() } end
  end,
}
"""

KEYS = 'local gs = require "gpusim"\nlocal a = gs.array { type = "f64", shape = { 9 } }\n'
KEYS += "return gs.model { samples = 9, reduce = { a = a }, %s }"


def environment(**variables):
    return mock.patch.dict(os.environ, variables)


class SimdTest(CommandTest):
    def run_script(self, name, compiler, only="", simd="always"):
        variables = {"GPUSIM_SIMD": simd, "CC": compiler, "GPUSIM_TEST": only}
        with self.subTest(compiler), environment(**variables):
            self.command("tests/run_lua", SCRIPTS / f"{name}.lua", "cpu", stdout=None)

    def test_groups_keep_the_meaning(self):
        for name in ("meaning", "math", "random_functions"):
            self.run_script(f"groups/{name}", os.environ.get("CC", "cc"))

    def test_refilled_lanes_keep_the_meaning(self):
        compiler = os.environ.get("CC", "cc")
        self.run_script("groups/walks", compiler)
        self.run_script("groups/random_steps", compiler)
        self.run_script("compiler/random_walks", compiler)
        self.run_script("groups/walks", compiler, "keeps its state", simd="auto")
        self.run_script("groups/walks", compiler, "failure", simd="auto")

    def test_narrower_vectors_and_clang(self):
        narrower = ["cc -mno-avx512f", "cc -mno-avx"] if platform.machine() == "x86_64" else []
        for compiler in narrower + ["clang"] * bool(shutil.which("clang")):
            self.run_script("groups/meaning", compiler, "philox7, 52")
            self.run_script("groups/math", compiler, "in f64")
            self.run_script("groups/walks", compiler, "philox7, 52")
            self.run_script("groups/walks", compiler, "each lane loads")

    def test_a_replay_gives_the_very_same_number(self):
        self.model.write_text(CHAOS)
        for real in ("real=f32", "real=f64"):
            whole = self.run_json("-D", real)["results"]["out"]["value"]
            for sample in (1, 77, 20000):
                replay = self.run_json("-D", real, "--sample", str(sample))["results"]["out"]
                self.assertEqual(replay["value"][sample - 1], whole[sample - 1])

    def test_rows_past_32_bits_see_their_own_numbers(self):
        for sample in (2**32, 2**32 + 1, 2**40 + 45):
            words = ["-n", str(2**41), "--sample", str(sample), "--backend"]
            ours, lua = (self.run_json(*words, name)["results"] for name in ("cpu", "lua"))
            self.assertEqual(ours["integral"]["value"], lua["integral"]["value"])

    def test_a_segment_may_cross_32_bits(self):
        self.model.write_text(ACROSS)
        with environment(GPUSIM_SIMD="always"):
            whole = self.run_json()["results"]["drawn"]["value"]["u"]
        for row in (0, 44, 45, 46, 63, 99):
            replay = self.run_json("--backend", "lua", "--sample", str(2**32 - 44 + row))
            self.assertEqual(replay["results"]["drawn"]["value"]["u"], [whole[row]])

    def test_giving_up_groups_midway_loses_no_sample(self):
        self.model.write_text(UNEVEN)
        self.assertIn("unless too many lanes prove idle", self.emitted())
        results = self.run_json()["results"]
        self.assertEqual(results["all"]["value"], 60000)
        with environment(GPUSIM_SIMD="never"):
            self.assertEqual(self.run_json()["results"], results)
        for sample in (3, 59990):
            done = self.run_model("-D", f"fails={sample}", status=1)
            self.assertIn(f"chosen (sample {sample}", done.stderr)

    def test_giving_up_lanes_midway_loses_no_walk(self):
        self.model.write_text(UNEVEN_STEPS)
        self.assertIn("lanes that refill, unless too many prove idle", self.emitted())
        results = self.run_json()["results"]
        self.assertEqual((results["begun"]["value"], results["ended"]["value"]), (30000, 30000))
        with environment(GPUSIM_SIMD="never"):
            self.assertEqual(self.run_json()["results"], results)

    def test_walks_are_reproducible_on_any_threads(self):
        self.model.write_text(CHAOTIC_WALK)
        self.assertIn("lanes that refill", self.emitted())
        expected = self.run_json("--reproducible", "--threads", "1")["results"]
        for threads in ("3", "40", "100"):  # the last leaves each too few rows for lanes
            results = self.run_json("--reproducible", "--threads", threads)["results"]
            self.assertEqual(results, expected)

    def test_walks_past_32_bits_see_their_own_numbers(self):
        self.model.write_text(CHAOTIC_WALK)
        words = ["--reproducible", "-n", str(2**41), "--sample", str(2**40 + 45)]
        with environment(GPUSIM_SIMD="always"):
            in_lanes = self.run_json(*words)["results"]["integral"]["value"]
        self.assertEqual(self.run_json(*words)["results"]["integral"]["value"], in_lanes)

    def emitted(self):
        return self.command("gpusimc", self.model, "--emit", "c").stdout

    def test_the_source_says_what_was_chosen(self):
        self.assertIn("// SIMD: yes, in groups of 32 samples.", self.emitted())
        for keys, reason in (
            ("integrand = function(i) a:set(i, a:get(i) + 1) end", "the model reads an array"),
            ("integrand = function(i) a:set(i, i) end", "too much of its work"),
        ):
            self.model.write_text(KEYS % keys)
            self.assertIn(f"// SIMD: no, since {reason}", self.emitted())

    def test_an_unknown_mode_is_refused(self):
        with environment(GPUSIM_SIMD="yes"):
            done = self.run_model(status=1)
        self.assertIn("GPUSIM_SIMD must be auto, always or never, not 'yes'", done.stderr)


if __name__ == "__main__":
    unittest.main()
