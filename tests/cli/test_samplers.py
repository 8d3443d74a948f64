"""Samplers through the command: replays, tolerances and extreme magnitudes."""

import json
import re
import unittest

from test_commands import CommandTest

# The integral is offset + 1/4.
MODEL = """
local gs = require "gpusim"
local offset, scale = gs.param("offset", 0), gs.param("scale", 1)
local bad, limit = gs.param("bad", 0), gs.param("limit", 1)
local function vegas(points)
  return gs.vegas { bins = 16, training = 512, warmup = 3, points = points }
end
local samplers = { vegas = vegas(), strata = vegas "strata", sobol = gs.sobol() }
return gs.model {
  samples = 4096,
  sampler = samplers[gs.const("sampler", "plain")],
  source = gs.box { dim = 2 },
  integrand = function(x, ctx)
    assert(ctx.index ~= bad() and x[1] < limit(), "refused")
    ctx.out.seen:add { index = ctx.index, x = x[1] }
    ctx.out.halves:add(x[1], scale())
    return scale() * (offset() + x[1] * x[2])
  end,
  reduce = {
    seen = gs.collect {
      fields = { { "index", "i64" }, { "x", "f64" } }, capacity = 4096, overflow = "drop",
    },
    halves = gs.histogram { bins = 2, lo = 0, hi = 1 },
  },
}
"""

SAMPLERS = [("-D", f"sampler={name}") for name in ("plain", "vegas", "sobol")]


class SamplerTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.model.write_text(MODEL)


class ReplayTest(SamplerTest):
    def test_a_replay_finds_the_sample_by_its_index(self):
        for sampler in SAMPLERS:
            whole = self.run_json(*sampler)["results"]["seen"]["value"]
            for index, backend in ((1, "cpu"), (3000, "lua"), (4096, "cpu")):
                replay = self.run_json(*sampler, "--sample", str(index), "--backend", backend)
                seen = replay["results"]["seen"]["value"]
                self.assertEqual(seen["index"], [index])
                self.assertAlmostEqual(seen["x"][0], whole["x"][index - 1], 12)

    def test_a_failure_names_the_words_that_replay_it(self):
        vegas = ("-D", "sampler=vegas")
        for fault, expected in (("bad=3000", r"3000, stream \d"), ("limit=0.9", r"\d+, stream 0")):
            message = self.run_model(*vegas, "-D", fault, status=1).stderr
            self.assertRegex(message, rf"refused \(sample {expected}\)")
            found = re.search(r"\(sample (\d+), stream (\d+)\)", message)
            words = (*vegas, "--sample", found[1], "--stream", found[2], "--backend", "lua")
            self.assertIn(found[0], self.run_model(*words, "-D", fault, status=1).stderr)

    def test_the_warm_up_has_no_results(self):
        words = ("-D", "sampler=vegas", "--sample", "5", "--stream", "0")
        self.assertFalse(self.run_json(*words)["results"])
        self.assertIn("warm-up", self.run_model(*words).stderr)

    def test_a_sample_outside_the_run_is_refused(self):
        for words, message in (
            (["--sample", "4097"], "no launch of this model has the sample"),
            (["--sample", "1", "--stream", "5"], "not among the launch's"),
        ):
            self.assertIn(message, self.run_model("-D", "sampler=strata", *words, status=2).stderr)


class ToleranceTest(SamplerTest):
    def reach(self, *words):
        done = self.run_model("--json", *words)
        run = json.loads(done.stdout)
        return run["samples"], run["results"], done.stderr

    def test_either_tolerance_is_reached_and_not_far_overshot(self):
        for sampler in SAMPLERS:
            for words in (
                ["--rtol", "1e-3"],
                ["--atol", "2.5e-4"],
                ["--rtol", "1e-9", "--atol", "2.5e-4"],
            ):
                samples, results, _ = self.reach(*sampler, *words)
                integral = results["integral"]
                self.assertTrue(integral["converged"])
                self.assertLess(integral["stderr"], 2.51e-4)
                self.assertLess(abs(integral["value"] - 0.25), 4 * integral["stderr"])
                # The integrand's variance is 7/144.
                self.assertLess(samples, 1.3 * 7 / 144 / 2.5e-4**2)

    def test_the_cap_holds_and_every_error_stays_defined(self):
        for sampler in SAMPLERS:
            for cap in (4097, 4130, 10001):
                samples, results, notes = self.reach(*sampler, "--rtol", "1e-9", "-n", str(cap))
                self.assertTrue(cap - 16 < samples <= cap, samples)
                self.assertFalse(results["integral"]["converged"])
                self.assertNotIn(None, results["halves"]["stderr"])
                self.assertIn("above the tolerance", notes)

    def test_an_integral_of_zero_ends(self):
        for sampler in SAMPLERS:
            _, results, notes = self.reach(*sampler, "--rtol", "1e-5", "-D", "offset=-0.25")
            self.assertFalse(results["integral"]["converged"])
            self.assertIn("use --atol", notes)
            samples, results, _ = self.reach(
                *sampler, "--atol", "1", "-D", "scale=0", "-n", "65536"
            )
            integral = results["integral"]
            self.assertGreater(samples, 65000)
            self.assertEqual((integral["stderr"], integral["converged"]), (None, False))

    def test_sobol_is_not_given_up_at_the_rate_of_plain_sampling(self):
        results = self.reach("-D", "sampler=sobol", "--rtol", "1e-6")[1]
        self.assertTrue(results["integral"]["converged"])

    def test_an_undefined_error_ends_the_run(self):
        samples, _, notes = self.reach("--rtol", "1e-3", "-n", "1")
        self.assertEqual(samples, 1)
        self.assertIn("the error is undefined", notes)

    def test_bad_tolerances_are_refused(self):
        for value in ("-1", "nan", "small"):
            self.assertIn("at least 0", self.run_model("--atol", value, status=2).stderr)
        self.model.write_text(MODEL.replace("return scale() *", "local _ ="))
        self.assertIn("applies to `integral`", self.run_model("--rtol", "0.1", status=1).stderr)


class MagnitudeTest(SamplerTest):
    def test_an_error_is_right_at_any_scale(self):
        for sampler in SAMPLERS:
            for scale in (1e-200, 1e200):
                done = self.run_model("--json", *sampler, "-D", f"scale={scale}")
                results = json.loads(done.stdout)["results"]
                halves, integral = results["halves"], results["integral"]
                for value, stderr in zip(halves["value"], halves["stderr"]):
                    self.assertLessEqual(abs(value / scale - 0.5), 4 * stderr / scale + 1e-12)
                    self.assertLess(stderr / scale, 0.02)
                self.assertLess(abs(integral["value"] - scale / 4), 4 * integral["stderr"])
                self.assertLess(integral["stderr"] / scale, 0.004)


if __name__ == "__main__":
    unittest.main()
