"""The tests of --tune, on the GPU."""

import unittest

from gpu_probe import exit_without_gpu
from test_tuning import TuningTest

if __name__ == "__main__":
    exit_without_gpu()
    TuningTest.backend = "cuda"
    unittest.main()
