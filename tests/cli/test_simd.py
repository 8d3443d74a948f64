"""SIMD groups on the CPU: the scripts in lua/groups on each instruction set, and the choice."""

import os
import platform
import shutil
import unittest
from pathlib import Path
from unittest import mock

from test_commands import CommandTest

SCRIPTS = Path(os.environ["GPUSIM_SOURCE_DIR"]) / "tests/lua/groups"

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
    def run_script(self, name, compiler, only=""):
        variables = {"GPUSIM_SIMD": "always", "CC": compiler, "GPUSIM_TEST": only}
        with self.subTest(compiler), environment(**variables):
            self.command("tests/run_lua", SCRIPTS / f"{name}.lua", "cpu", stdout=None)

    def test_groups_keep_the_meaning(self):
        for name in ("meaning", "math", "random_functions"):
            self.run_script(name, os.environ.get("CC", "cc"))

    def test_narrower_vectors_and_clang(self):
        narrower = ["cc -mno-avx512f", "cc -mno-avx"] if platform.machine() == "x86_64" else []
        for compiler in narrower + ["clang"] * bool(shutil.which("clang")):
            self.run_script("meaning", compiler, "philox, 52")
            self.run_script("math", compiler, "in f64")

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

    def emitted(self):
        return self.command("gpusimc", self.model, "--emit", "c").stdout

    def test_the_source_says_what_was_chosen(self):
        self.assertIn("// SIMD: yes, in groups of 32 samples.", self.emitted())
        for keys, reason in (
            ("integrand = function(i) a:set(i, a:get(i) + 1) end", "the model reads an array"),
            (
                "step = function(_, ctx) return ctx.rng:uniform() < 0.9 end, integrand = math.abs",
                "its walks differ in length",
            ),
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
