"""The test programs fail where they would otherwise pass without having tested anything."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from gpu_probe import SKIPPED
from test_commands import BUILD, CommandTest

HERE = Path(__file__).parent
PASSING = 'require("harness").test("sums", function() assert(1 + 1 == 2) end)'
READING = 'local t = require "harness" t.test("reads", function() t.reference "a.csv" end)'
SWITCHES = ("GPUSIM_TEST", "GPUSIM_REFERENCE_DIR", "GPUSIM_REQUIRE_GPU")


class HarnessTest(CommandTest):
    def assert_ends(self, words: list, status: int, message: str, **variables: str) -> None:
        inherited = {name: value for name, value in os.environ.items() if name not in SWITCHES}
        done = subprocess.run(
            words, env=inherited | variables, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertIn(message, done.stdout + done.stderr)

    def script(self, text: str, backend: str = "cpu") -> list:
        self.model.write_text(text)
        return [BUILD / "tests/run_lua", self.model, backend]

    def test_a_script_must_run_a_test(self) -> None:
        self.assert_ends(self.script(PASSING), 0, "0 of 1 tests failed", GPUSIM_TEST="sum")
        self.assert_ends(self.script(PASSING), 1, "matches none of 1", GPUSIM_TEST="product")
        self.assert_ends(self.script(""), 1, "has no tests")

    def test_a_reference_folder_must_hold_the_data(self) -> None:
        words = self.script(READING)
        self.assert_ends(words, 0, "skipped a.csv")
        for folder in (self.folder, self.folder / "absent"):
            self.assert_ends(words, 1, "lacks the data", GPUSIM_REFERENCE_DIR=str(folder))
        (self.folder / "a.csv").touch()
        self.assert_ends(words, 0, "0 of 1", GPUSIM_REFERENCE_DIR=str(self.folder))

    def test_a_gpu_can_be_required(self) -> None:
        programs = [self.script(PASSING, "cuda")]
        programs += [[sys.executable, script] for script in HERE.glob("test_gpu_*.py")]
        programs += [[BUILD / "tests" / unit.stem] for unit in HERE.glob("../unit/gpu_*_test.c")]
        self.assertGreaterEqual(len(programs), 6)
        hidden = {"CUDA_VISIBLE_DEVICES": ""}
        for words in programs:
            with self.subTest(words):
                self.assert_ends(words, SKIPPED, "skipped", **hidden)
                self.assert_ends(words, 1, "REQUIRE_GPU is set", GPUSIM_REQUIRE_GPU="1", **hidden)


if __name__ == "__main__":
    unittest.main()
