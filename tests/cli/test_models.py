"""Whole models through the commands: replays, thread counts, layouts and emitted CUDA."""

import json
import os
import unittest
from pathlib import Path

import numpy as np
from test_commands import CommandTest

EXAMPLES = Path(os.environ["GPUSIM_SOURCE_DIR"]) / "examples"

TWO_LAUNCHES = """
local gs = require "gpusim"
local limit = gs.param("limit", 2)
local segmented = gs.const("segmented", false)
return gs.model {
  samples = segmented and gs.segments { offsets = { 0, 2, 100, 102, 3000 } } or 3000,
  integrand = function(i, ctx)
    local u = ctx.rng:uniform()
    assert(u < limit(), "too high")
    ctx.out.drawn:add { index = i, segment = ctx.segment, u = u }
    return u
  end,
  reduce = {
    drawn = gs.collect {
      fields = { { "index", "i64" }, { "segment", "i32" }, { "u", "f64" } }, capacity = 3000,
    },
  },
  drive = function(run)
    local first = run { params = { limit = 2 } }
    local second = run()
    return { first = first.drawn, second = second.drawn, integral = second.integral }
  end,
}
"""


class ReplayTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.model.write_text(TWO_LAUNCHES)

    def test_a_replay_sees_the_numbers_of_the_whole_run(self):
        for option in ("segmented=false", "segmented=true"):
            whole = self.run_json("-D", option)["results"]
            for backend in ("cpu", "lua"):
                for launch, stream in (("first", []), ("second", ["--stream", "1"])):
                    replay = self.run_json(
                        "-D", option, "--backend", backend, "--sample", "101", *stream
                    )
                    self.assertEqual(replay["samples"], 1)
                    self.assertEqual(
                        replay["results"]["drawn"]["value"],
                        {name: [cells[100]] for name, cells in whole[launch]["value"].items()},
                    )

    def test_a_failure_names_the_sample_and_stream_that_replay_it(self):
        drawn = self.run_json()["results"]["second"]["value"]["u"]
        index = next(i for i, u in enumerate(drawn, 1) if u >= 0.99)
        message = f"too high (sample {index}, stream 1)"
        self.assertIn(message, self.run_model("-D", "limit=0.99", status=1).stderr)
        words = ("-D", "limit=0.99", "--backend", "lua", "--sample", str(index), "--stream", "1")
        self.assertIn(message, self.run_model(*words, status=1).stderr)

    def test_a_sample_past_32_bits(self):
        words = ("--sample", str(2**32 + 5))
        compiled = self.run_json(*words)["results"]["drawn"]["value"]
        self.assertEqual(compiled["index"], [2**32 + 5])
        interpreted = self.run_json(*words, "--backend", "lua")["results"]["drawn"]["value"]
        self.assertEqual(compiled, interpreted)
        low = self.run_json("--sample", "5")["results"]["drawn"]["value"]
        self.assertNotEqual(compiled["u"], low["u"])

    def test_a_replay_of_what_does_not_exist_is_refused(self):
        for words, message in (
            (["--stream", "1"], "goes with --sample"),
            (["--sample", "1", "--stream", "2"], "no launch"),
            (["--sample", "3001", "-D", "segmented=true"], "3000 rows"),
        ):
            self.assertIn(message, self.run_model(*words, status=2).stderr)

    def test_the_thread_count_changes_nothing(self):
        results = [self.run_json("--threads", threads)["results"] for threads in ("1", "3")]
        self.assertEqual(results[0], results[1])


class ExampleTest(CommandTest):
    def test_segreduce_reads_and_writes_numpy_files(self):
        generator = np.random.default_rng(1)
        offsets = np.array([0, 0, 7, 8, 40], dtype=np.int32)
        mask = generator.random((40, 64)) < 0.5
        data = np.where(mask, generator.integers(-99, 99, mask.shape), np.nan).astype(np.float32)
        words = []
        for name, array in (("offsets", offsets), ("mask", mask), ("data", data)):
            np.save(self.folder / f"{name}.npy", array)
            words += ["-D", f"{name}={self.folder / name}.npy"]
        self.command("gpusim-run", EXAMPLES / "segreduce.lua", *words, "-o", "out")
        spans = list(zip(offsets, offsets[1:]))
        np.testing.assert_array_equal(
            np.load(self.folder / "out/merged.npy"), [np.nansum(data[a:b], 0) for a, b in spans]
        )
        np.testing.assert_array_equal(
            np.load(self.folder / "out/merged.present.npy"), [mask[a:b].any(0) for a, b in spans]
        )

    def test_the_report_names_each_layout(self):
        self.skip_without_nvrtc()
        for array, reducer in (
            ("aos", "shared"),
            ("soa", "registers"),
            ("aosoa(32)", "global"),
            ("tiled(8, 8)", "replicated(64)"),
        ):
            words = ("-D", f"array={array}", "-D", f"reducer={reducer}", "-D", "size=8")
            report = self.command(
                "gpusimc", EXAMPLES / "08_layouts.lua", "--report", "--json", *words
            )
            layouts = json.loads(report.stdout)["layouts"]
            self.assertIn({"name": "wind", "kind": "array", "layout": array}, layouts)
            self.assertIn({"name": "speed", "kind": "reducer", "layout": reducer}, layouts)


if __name__ == "__main__":
    unittest.main()
