"""math.random follows the seed, as the model loads and in `drive`."""

import json
import shutil
import unittest

from test_commands import CommandTest
from test_mpi import RanksTest

MODEL = """
local gs = require "gpusim"
local own_seed = gs.const("own_seed", 0)
if own_seed > 0 then math.randomseed(own_seed) end
local at_load = math.random()
local scale = gs.param("scale", 1.0)
return gs.model {
  samples = 100, seed = gs.const("seed", 0),
  integrand = function() return at_load * scale() end,
  drive = function(run)
    local in_drive = math.random()
    local product = run { params = { scale = in_drive } }.integral.value
    return { at_load = at_load, in_drive = in_drive, product = product }
  end,
}
"""

# Shows the first two numbers of the model's own sequence, and starts it again.
PRINTED = 'io.stderr:write(("%a %a "):format(math.random(), math.random())) math.randomseed(42)\n'


def draws(run):
    return run["results"]["at_load"]["value"], run["results"]["in_drive"]["value"]


class SeedTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.model.write_text(MODEL)

    def draws(self, *words):
        return draws(self.run_json("--backend", "lua", *words))

    def test_the_same_seed_gives_the_same_numbers(self):
        self.assertEqual(self.draws(), self.draws("--seed", "0"))
        self.assertEqual(self.draws("--seed", "5"), self.draws("--seed", "5", "-D", "seed=9"))
        self.assertEqual(len({*self.draws(), *self.draws("--seed", "5")}), 4)

    def test_drive_follows_the_models_seed(self):
        self.assertEqual(self.draws("-D", "seed=5"), (self.draws()[0], self.draws("--seed=5")[1]))

    def test_a_model_may_seed_it_itself(self):
        self.model.write_text(MODEL.replace("local at_load", PRINTED + "local at_load"))
        done = self.run_model("--json", "--seed", "3", "-D", "own_seed=42")
        expected = tuple(float.fromhex(word) for word in done.stderr.split()[:2])
        self.assertEqual(draws(json.loads(done.stdout)), expected)

    def test_a_resumed_run_draws_the_same(self):
        words = ("--json", "--seed", "7", "--checkpoint", "saved")
        first, second = self.run_model(*words), self.run_model(*words)
        self.assertIn("resuming", second.stderr)
        self.assertEqual(json.loads(first.stdout)["results"], json.loads(second.stdout)["results"])


@unittest.skipUnless(shutil.which("mpirun"), "needs MPI")
class SharedSeedTest(RanksTest):
    def test_every_rank_draws_the_same(self):
        self.model.write_text(MODEL)
        self.assert_as_one(2, self.model, "--seed", "7")


if __name__ == "__main__":
    unittest.main()
