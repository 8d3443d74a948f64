"""--devices, with one GPU named twice."""

import unittest

from gpu_probe import exit_without_gpu
from test_devices import DevicesTest

if __name__ == "__main__":
    exit_without_gpu()
    DevicesTest.backend = "cuda"
    unittest.main()
