"""gpusim beside other users of a real GPU."""

import importlib.util
import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

from gpu_probe import exit_without_gpu
from test_commands import BUILD, CommandTest

HOST = Path(__file__).with_name("cuda_host.py")
PI = Path(os.environ["GPUSIM_SOURCE_DIR"]) / "examples/01_pi.lua"


class HostTest(CommandTest):
    def test_the_callers_context_stays_current(self):
        for kind in ("none", "own", "torch", "cupy"):
            if kind in ("none", "own") or importlib.util.find_spec(kind):
                with self.subTest(kind):
                    subprocess.run([sys.executable, HOST, kind], check=True)

    def test_another_nvrtc_gives_the_same_result(self):
        """One that is older than the GPU goes through PTX."""
        libraries = os.environ.get("GPUSIM_OTHER_NVRTC")
        if not libraries:
            self.skipTest("GPUSIM_OTHER_NVRTC names no library")
        words = [BUILD / "gpusim-run", PI, "--backend", "cuda", "--json", "-n", "1e6"]
        values = []
        for library in ("", *libraries.split(":")):
            output = subprocess.check_output(words, env={**os.environ, "GPUSIM_NVRTC": library})
            values.append(json.loads(output)["results"]["integral"]["value"])
            self.assertAlmostEqual(values[-1], values[0], places=12)


if __name__ == "__main__":
    exit_without_gpu()
    unittest.main()
