"""Stops, time limits, checkpoints and ranks that share one device, on the GPU."""

import shutil
import sys
import unittest

import test_long_runs
import test_mpi
from gpu_probe import exit_without_gpu
from long_runs import LongTest

if __name__ == "__main__":
    exit_without_gpu()
    LongTest.backend = "cuda"
    modules = [test_long_runs, test_mpi] if shutil.which("mpirun") else [test_long_runs]
    suite = unittest.TestSuite(map(unittest.defaultTestLoader.loadTestsFromModule, modules))
    sys.exit(not unittest.TextTestRunner().run(suite).wasSuccessful())
