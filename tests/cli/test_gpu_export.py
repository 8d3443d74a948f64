"""Exported models, built by nvcc alone, against gpusim-run on the same GPU."""

import json
import os
import shutil
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

from exports import BUILD, CASES, OWN, SOURCE, compare, flattened, output_of, printed_results
from gpu_probe import SKIPPED, exit_without_gpu
from test_commands import CommandTest

EXAMPLES, CMAKE = SOURCE / "examples", os.environ["GPUSIM_CMAKE"]
# A library's raw tallies are those of a run that leaves out its `drive`.
UNDRIVEN = """
local model = dofile(%s)
model.drive = nil
return model
"""


class ExportTest(CommandTest):
    def nvcc(self, name, words, *more):
        """Follows the file's own line on how to compile it."""
        source, header = self.folder / f"{name}.cu", self.folder / f"{name}.h"
        output_of(BUILD / "gpusimc", *words, "--arch", self.arch, "-o", source, "--header", header)
        command = header.read_text().splitlines()[1].removeprefix("// Compile with:").split()
        output_of(*command, f"-I{self.folder}", source, *more, "-o", self.folder / name)
        return self.folder / name

    def check_results(self, name, words, rtol):
        with ThreadPoolExecutor() as pool:
            run = pool.submit(output_of, BUILD / "gpusim-run", *words, "--backend=cuda", "--json")
            program = self.nvcc(name, (*words, "--backend=cuda"), "-DGPUSIM_MAIN")
        printed = printed_results(output_of(program, "--all"))
        compare(printed, flattened(json.loads(run.result())["results"]), rtol)

    def check_library(self, name, model, words, rtol):
        wrapper = self.folder / f"{name}.lua"
        wrapper.write_text(UNDRIVEN % json.dumps(str(model)))
        self.check_results(name, (wrapper, *words), rtol)

    def check_interface(self):
        output_of(self.nvcc("calls", (OWN / "calls.lua", "-Dscale=10"), OWN / "calls.cpp"))

    def check_example(self):
        prefix, build = self.folder / "prefix", self.folder / "example"
        output_of(CMAKE, "--install", BUILD, "--prefix", prefix)
        options = (f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CUDA_ARCHITECTURES={self.arch[3:]}")
        output_of(CMAKE, "-S", EXAMPLES / "export", "-B", build, *options)
        output_of(CMAKE, "--build", build, "--parallel")
        self.assertIn("transmitted", output_of(build / "two_models"))

    def test_exports(self):
        query = ("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
        self.arch = "sm_" + output_of(*query).split()[0].replace(".", "")
        checks = {
            "example": (self.check_example,),
            "interface": (self.check_interface,),
            **{name: (self.check_results, name, words, 1e-7) for name, words in CASES.items()},
            "chunks": (self.check_results, "chunks", (EXAMPLES / "01_pi.lua", "-n", "3e9"), 1e-9),
            "rows": (self.check_results, "rows", (OWN / "rows.lua",), 1e-9),
            "photon": (self.check_library, "photon", OWN / "tissue.lua", (), 1e-6),
            "muons": (self.check_library, "muons", EXAMPLES / "ee_mumu.lua", ("-n", "1e6"), 1e-4),
        }
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            outcomes = {name: pool.submit(*check) for name, check in checks.items()}
        for name, outcome in outcomes.items():
            with self.subTest(name):
                outcome.result()


if __name__ == "__main__":
    exit_without_gpu()
    if not shutil.which("nvcc"):
        sys.exit(SKIPPED)
    unittest.main()
