"""Populations across a resume, MPI ranks and devices, on a GPU."""

import unittest

from gpu_probe import exit_without_gpu
from test_populations import PopulationTest

if __name__ == "__main__":
    exit_without_gpu()
    PopulationTest.backend = "cuda"
    unittest.main()
