"""The tests of --tune, on the GPU."""

import os
import subprocess
import sys
import unittest

from test_commands import BUILD
from test_tuning import TuningTest

if __name__ == "__main__":
    lesson = os.environ["GPUSIM_SOURCE_DIR"] + "/examples/01_pi.lua"
    words = [BUILD / "gpusim-run", lesson, "--backend", "cuda", "-n", "1"]
    if subprocess.run(words, capture_output=True, check=False).returncode != 0:
        sys.exit(77)
    TuningTest.backend = "cuda"
    unittest.main()
