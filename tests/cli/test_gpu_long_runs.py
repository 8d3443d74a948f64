"""Stops, time limits, checkpoints and ranks that share one device, on the GPU."""

import subprocess
import sys
import unittest

import test_long_runs
import test_mpi
from long_runs import EVERY, LongTest
from test_commands import BUILD

if __name__ == "__main__":
    words = [BUILD / "gpusim-run", EVERY, "--backend", "cuda", "-n", "1"]
    if subprocess.run(words, capture_output=True, check=False).returncode != 0:
        sys.exit(77)
    LongTest.backend = "cuda"
    modules = [test_long_runs, test_mpi] if test_mpi.has_mpi() else [test_long_runs]
    suite = unittest.TestSuite(map(unittest.defaultTestLoader.loadTestsFromModule, modules))
    sys.exit(not unittest.TextTestRunner().run(suite).wasSuccessful())
