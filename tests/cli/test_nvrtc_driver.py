"""What gpusim makes of GPUs, drivers and toolkits that are not here, by way of a mock libcuda."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

from test_commands import BUILD, CommandTest

MOCKS = BUILD / "tests/mocks"

MODEL = """
local gs = require "gpusim"
local bins, params = gs.const("bins", 0), {}
for i = 1, gs.const("params", 0) do params[i] = gs.param("p" .. i, i) end
return gs.model {
  samples = 1000, source = gs.box { dim = 1 },
  integrand = function(x, ctx)
    local total = x[1]
    for i in gs.unroll(1, #params) do total = total + params[i]() end
    if bins > 0 then ctx.out.cells:add(1 + math.floor(bins * x[1]), x[1]) end
    return total
  end,
  reduce = { cells = bins > 0 and gs.sum { shape = { bins }, layout = "shared" } or nil },
}
"""

READER = """
local gs = require "gpusim"
local cells = gs.array { shape = { 1000 }, fill = function(i) return i end }
return gs.model { reduce = { total = gs.sum() },
  integrand = function(i, ctx) ctx.out.total:add(cells:get(i % 1000 + 1)) end }
"""


class MockTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.model.write_text(MODEL)
        self.log = self.folder / "log"

    def environment(self, **variables):
        variables = {name: str(value) for name, value in variables.items()}
        return {**os.environ, "LD_LIBRARY_PATH": str(MOCKS), "MOCK_LOG": str(self.log), **variables}

    def mocked(self, *words, status=0, **variables):
        """The JSON if there is any, and stderr."""
        self.log.write_text("")
        done = subprocess.run(
            [BUILD / "gpusim-run", self.model, "--json", *words],
            env=self.environment(**variables),
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertNotIn("MOCK", done.stderr)
        return json.loads(done.stdout or "null"), done.stderr

    def logged(self, kind):
        lines = [line.split() for line in self.log.read_text().splitlines()]
        return [line[1:] for line in lines if line[0] == kind]


class DeviceTest(MockTest):
    def test_a_known_gpu_gets_a_cubin_and_a_newer_one_ptx(self):
        self.assertEqual(self.mocked()[0]["backend"], "cuda")
        self.assertEqual(self.logged("module"), [["cubin"]])
        for cached in (False, True):
            run, _ = self.mocked(MOCK_ARCH=990, XDG_CACHE_HOME=self.folder)
            self.assertEqual((run["backend"], run["cached"]), ("cuda", cached))
            self.assertRegex(" ".join(self.logged("module")[0]), r"^\.target sm_\d+$")

    def test_limits_come_from_the_device(self):
        words = ("-D", "bins=36000")
        self.mocked(*words, MOCK_ARCH=990, MOCK_SHARED=300 << 10)
        self.assertGreaterEqual(int(self.logged("launch")[0][1]), 36000 * 8)
        self.mocked(*words, MOCK_ARCH=990, MOCK_SHARED=64 << 10)
        self.assertLessEqual(int(self.logged("launch")[0][1]), 64 << 10)

    def test_auto_runs_on_the_cpu_and_says_why(self):
        for variables, reason in (
            ({"GPUSIM_NVRTC": "/absent.so"}, "cannot load NVRTC"),
            ({"GPUSIM_NVRTC": "libm.so.6"}, "is not NVRTC 11.7 or later"),
            ({"MOCK_ARCH": 61}, "the GPU is an sm_61"),
            ({"MOCK_DRIVER": 10020}, "driver is too old"),
        ):
            run, messages = self.mocked(**variables)
            self.assertEqual(run["backend"], "cpu")
            self.assertRegex(messages, f"running on the CPU: .*{reason}")
            self.assertIn(reason, self.mocked("--backend", "cuda", status=1, **variables)[1])

    def test_slices_stay_below_a_watchdog(self):
        def longest(samples, watchdog):
            self.mocked("-n", samples, MOCK_TAIL=50, MOCK_WATCHDOG=watchdog)
            return max(float(seconds) for seconds, *_ in self.logged("launch"))

        self.assertGreater(longest("3e7", 0), 3)
        self.assertLess(longest("3e7", 1), 0.4)
        self.assertGreater(longest("2e5", 0), 0.2)
        self.assertLess(longest("2e5", 1), 0.2)  # an unknown speed is always probed

    def test_the_callers_context_stays_current(self):
        for kind in ("none", "own"):
            words = [sys.executable, Path(__file__).with_name("cuda_host.py"), kind]
            subprocess.run(words, env=self.environment(), check=True)


class SeveralDevicesTest(MockTest):
    def shares(self):
        """The rows that each GPU has run."""
        rows = {}
        for _, _, gpu, _, count in self.logged("launch"):
            rows[int(gpu)] = rows.get(int(gpu), 0) + int(count)
        return rows

    def test_the_named_gpus_run(self):
        for devices, expected in (("2", {2}), ("0,2", {0, 2}), ("all", {0, 1, 2})):
            self.mocked("-n", "1e5", "--devices", devices, MOCK_GPUS=3)
            self.assertEqual(self.shares().keys(), expected)
        run, _ = self.mocked("--devices", "1,0,0", MOCK_GPUS=2)
        self.assertEqual((run["device"], self.shares()), ("Mock 1 + 2 x Mock 0", {1: 1000}))

    def test_a_gpu_that_is_missing_or_unusable_is_an_error(self):
        _, messages = self.mocked("--devices", "0,2", status=2, MOCK_GPUS=2)
        self.assertIn("there is no device 2: the GPUs 0 to 1 are visible", messages)
        for devices in ("all", "1"):
            _, messages = self.mocked(
                "--devices", devices, status=1, MOCK_GPUS=2, MOCK_SECOND_ARCH=61
            )
            self.assertIn("the GPU is an sm_61", messages)

    def test_each_row_runs_once_and_the_faster_gpu_gets_more(self):
        self.mocked("-n", "3e7", "--devices", "all", MOCK_GPUS=2, MOCK_SECOND_ARCH=990)
        self.assertEqual([module[0] for module in self.logged("module")], ["cubin", ".target"])
        done = 0
        for _, _, _, first, count in self.logged("launch"):
            self.assertEqual(int(first), done)
            done += int(count)
        self.assertEqual(done, 30_000_000)
        fast, slow = (int(launch[4]) for launch in self.logged("launch")[-2:])
        self.assertAlmostEqual(fast / slow, 2, delta=0.05)

    def test_gpus_work_at_once_and_each_gets_an_array_once(self):
        self.model.write_text(READER)
        variables = {"MOCK_GPUS": 2, "MOCK_CALLS": 1, "MOCK_WORDS": 6, "MOCK_ROWS_A_US": 10**5}
        self.mocked("-n", "1e11", "--devices", "all", **variables)
        self.assertGreater(len(self.logged("launch")), 1e11 / 2**30)
        calls = [(name.removesuffix("_v2"), gpu) for name, gpu in self.logged("call")]
        self.assertEqual([gpu for name, gpu in calls if name == "cuMemcpyHtoD"], ["0", "1"])
        busy = set()
        for name, gpu in calls:
            if name == "cuLaunchKernel":
                busy.add(gpu)
            elif name in ("cuEventSynchronize", "cuMemcpyDtoH"):
                self.assertIn(len(busy), (0, 2))
                busy.clear()


class ToolkitTest(MockTest):
    def test_other_versions_of_nvrtc(self):
        libraries = os.environ.get("GPUSIM_OTHER_NVRTC")
        if not libraries:
            self.skipTest("GPUSIM_OTHER_NVRTC names no library")
        for library in libraries.split(":"):
            self.mocked("-D", "params=400", GPUSIM_NVRTC=library, MOCK_ARCH=90)
            is_old = any(Path(library).parent.glob("*builtins.so.11.*")) or any(
                Path(library).parent.glob("*builtins.so.12.0")
            )
            _, messages = self.mocked("-D", "params=600", GPUSIM_NVRTC=library, status=int(is_old))
            self.assertEqual("only 4 KB of arguments" in messages, is_old)


if __name__ == "__main__":
    if not (MOCKS / "libcuda.so.1").exists():
        sys.exit(77)
    unittest.main()
