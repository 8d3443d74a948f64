"""Exported models. Their host code runs the CPU's kernels here, on a stand-in for CUDA."""

import json
import re
import shutil
import unittest

from exports import CASES, OWN, SOURCE, compare, output_of, printed_results, results_of_run
from test_commands import CommandTest

TWO_KERNELS = """
local gs = require "gpusim"
local bank = gs.array { shape = { 8 } }
local fill = gs.model { name = "fill", samples = 8, reduce = { bank = bank },
  integrand = function(_, ctx) bank:set(ctx.index, ctx.rng:uniform()) end }
local again = gs.model { integrand = function() return 2 end }
local later
gs.model { name = "unready", integrand = function() return later.x end }
return gs.model {
  samples = 8,
  integrand = function(_, ctx) return bank:get(ctx.index) end,
  drive = function(run) gs.run(fill) gs.run(again) return run() end,
}
"""


@unittest.skipUnless(shutil.which("c++"), "no C++ compiler")
class HostTest(CommandTest):
    def build(self, model, *words, more):
        """The file keeps its tables for the GPU, which suit one block of a CPU kernel too."""
        export = ("gpusimc", model, *words, "--backend", "lua")
        code = self.command(*export, "--header", "calls.h").stdout
        self.command(*export, "-o", "kernel.c")
        entries = re.findall(r"^__global__ void GS_BOUNDS (\w+)", code, re.M)
        declared = "".join(f'extern "C" void {name}(void *, int, int);\n' for name in entries)
        code = re.sub(
            r"(?ms)^(namespace \w+_gpu \{\n).*?^\} // namespace \w+",
            rf"\1{declared}static const auto gs_fill = mock_fill;\n}}",
            code,
        )
        (self.folder / "host.cpp").write_text(code)
        output_of("cc", "-c", "-march=native", "-fwrapv", "-w", "kernel.c", cwd=self.folder)
        flags = ("-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{SOURCE}/tests/mocks/runtime")
        output_of("c++", *flags, "-I.", more, "host.cpp", "kernel.o", cwd=self.folder)
        return self.folder / "a.out"

    def test_results_are_those_of_the_interpreter(self):
        for name, words in CASES.items():
            with self.subTest(name):
                seed = ("--seed", "7")
                is_trained = name in ("vegas", "strata", "peak")
                program = self.build(*words, *(seed if is_trained else ()), more="-DGPUSIM_MAIN")
                printed = printed_results(output_of(program, "--all", *seed))
                compare(printed, results_of_run(*words, *seed, "--backend", "lua"), 1e-9)
                if name == "peak":
                    self.assertIn("gs_check_masses(s", (self.folder / "host.cpp").read_text())
                if name == "shapes":
                    self.assertEqual(printed["zero.error"], "inf")
                    self.assertIn("error bar", printed["heavy.note"])

    def test_derivatives_are_those_of_the_interpreter(self):
        words = (SOURCE / "examples/13_greeks.lua", "-n", "500", "--derivatives", "spot,rate")
        printed = printed_results(output_of(self.build(*words, more="-DGPUSIM_MAIN"), "--all"))
        expected = results_of_run(*words, "--backend", "lua")
        renamed = {name.replace(".derivatives.", "_by_"): expected[name] for name in expected}
        self.assertIn("integral_by_rate.error", renamed)
        compare(printed, renamed, 1e-9)

    def test_the_interface(self):
        output_of(self.build(OWN / "calls.lua", "-Dscale=10", more=OWN / "calls.cpp"))
        output_of("cc", "-std=c99", "-pedantic-errors", "-fsyntax-only", self.folder / "calls.h")


class CommandLineTest(CommandTest):
    def test_the_prefix_starts_every_name(self):
        self.compile("-o", "line.cu", "--header", "line.h", "--prefix", "mine")
        header, code = ((self.folder / name).read_text() for name in ("line.h", "line.cu"))
        self.assertTrue(code.startswith(header))
        names = re.findall(r'^(?:extern "C" [^({]*?|namespace )(\w+)(?:\(| \{)', code, re.M)
        self.assertEqual(len(names), 8)
        self.assertEqual([name for name in names if not name.startswith("mine_")], [])

    @unittest.skipUnless(shutil.which("nvcc"), "no nvcc")
    def test_the_example_links_two_models_with_nvcc_alone(self):
        examples = SOURCE / "examples"
        for name, model in (("pi", "01_pi.lua"), ("shield", "embed/shield.lua")):
            self.command("gpusimc", examples / model, "-o", f"{name}.cu", "--header", f"{name}.h")
        flags = ("-arch=sm_90", "-I.", "-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra")
        sources = (examples / "export/two_models.cu", "pi.cu", "shield.cu")
        output_of("nvcc", *flags, *sources, cwd=self.folder)

    def test_wrong_usage(self):
        for words, message in (
            (["--prefix", "a-b"], "must be a C name"),
            (["--prefix", "gs"], "must be a C name"),
            (["--header", "line.lua"], "names the model itself"),
            (["--header", "x", "-o", "x"], "the same file"),
            (["--header", "x.h", "--emit", "c"], "need --emit cuda"),
            (["--kernel", "lime"], "no kernel 'lime'"),
        ):
            with self.subTest(words):
                self.assertIn(message, self.compile(*words, status=2).stderr)

    def test_what_the_file_cannot_do_is_named(self):
        self.model.write_text(
            """local gs = require "gpusim"
            local index = gs.discrete(gs.input("odds", gs.array { shape = { 2 }, fill = 1 }))
            return gs.model { integrand = function(_, ctx) return ctx.rng:draw(index) end,
              derived = { half = function(r) return r.integral / 2 end } }"""
        )
        done = self.compile()
        self.assertIn("warning: the input 'odds' makes a table", done.stderr)
        self.assertIn("warning: the exported file lacks the derived result 'half'", done.stderr)
        self.assertIn("// The input 'odds' is fixed", done.stdout)

    def test_each_kernel_of_a_drive(self):
        self.model.write_text(TWO_KERNELS)
        done = self.compile("--header", "line.h")
        header = (self.folder / "line.h").read_text()
        self.assertEqual(re.findall(r"int (\w+)_launch", header), ["line", "line_fill", "line_2"])
        self.assertEqual(header.count("} bank;"), 3)  # both params, and one result
        self.assertIn("the driving is left to the host", header)
        self.assertIn("the kernel 'unready' is left out", done.stderr)
        self.assertIn("fill_kernel(", self.compile("--emit", "kernel", "--kernel", "fill").stdout)
        self.skip_without_nvrtc()
        kernels = json.loads(self.compile("--report", "--json").stdout)["kernels"]
        self.assertEqual(
            [(kernel["name"], kernel["role"]) for kernel in kernels[:3]],
            [("line_kernel", "main"), ("fill_kernel", "driven"), ("line_2_kernel", "driven")],
        )

    def test_an_input_that_loading_reads_is_fixed(self):
        self.model.write_text("""
            local gs = require "gpusim"
            local cells = gs.input("cells", gs.array { shape = { 2 }, fill = 3 })
            local total = cells:sum()
            return gs.model { integrand = function() return cells:get(1) / total end }""")
        header = self.compile().stdout.split("The kernels")[0]
        self.assertIn("The input 'cells' is fixed", header)
        self.assertNotIn("} cells;", header)


if __name__ == "__main__":
    unittest.main()
