"""Large kernels of many shapes: the compiler's memory is linear, and the results are Lua's."""

import json
import os
import re
import resource
import subprocess
import unittest
from pathlib import Path

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])
HAS_ASAN = b"__asan_init" in (BUILD / "gpusim-run").read_bytes()
MODEL = Path(__file__).resolve().parents[2] / "bench/compile/shapes.lua"
SHAPES = re.findall(r"^function shapes\.(\w+)", MODEL.read_text(), re.MULTILINE)


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (64 << 20, 64 << 20))


def output_of(command, shape, size, *words, **options):
    words = [BUILD / command, MODEL, f"-Dshape={shape}", f"-Dsize={size}", *words]
    return subprocess.check_output(words, text=True, **options)


class LargeKernelTest(unittest.TestCase):
    @unittest.skipIf(HAS_ASAN, "ASan maps terabytes")
    def test_memory_and_steps_suffice(self):
        self.assertGreater(len(SHAPES), 10)
        for shape in SHAPES:
            with self.subTest(shape):
                source = output_of("gpusimc", shape, 20000, preexec_fn=limit_memory)
                self.assertGreater(source.count("\n"), 750)

    def test_results_are_those_of_lua(self):
        for shape in ("returns", "breaks", "wide_join", "record", "wide_loop"):
            with self.subTest(shape):
                runs = [
                    output_of("gpusim-run", shape, 200, "-n", "50", "--json", "--backend", backend)
                    for backend in ("lua", "cpu")
                ]
                expected, found = (json.loads(run)["results"]["integral"]["value"] for run in runs)
                self.assertAlmostEqual(found / expected, 1, places=11)


if __name__ == "__main__":
    unittest.main()
