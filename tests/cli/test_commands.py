"""The two commands: flags, exit statuses, JSON and output files."""

import json
import os
import pty
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])

MODEL = """
local gs = require "gpusim"
local power = gs.const("power", 1)
local scale = gs.param("scale", 1)
print("loading")
io.write("written\\n")
return gs.model {
  samples = 2000,
  source = gs.box { dim = 1 },
  integrand = function(x, ctx)
    ctx.out.calls:add()
    ctx.out.spread:add(x[1])
    return scale() * x[1] ^ power
  end,
  reduce = { calls = gs.count(), spread = gs.histogram { bins = 4, lo = 0, hi = 1 } },
}
"""

DRIVEN = """
local gs = require "gpusim"
return gs.model {
  samples = 10,
  integrand = function() return 1 end,
  drive = function(run)
    run()
    return %s
  end,
}
"""


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.model = self.folder / "line.lua"
        self.model.write_text(MODEL)

    def command(self, name, *words, status=0, stdout=subprocess.PIPE):
        done = subprocess.run(
            [BUILD / name, *words],
            cwd=self.folder,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def run_model(self, *words, **expected):
        return self.command("gpusim-run", "line.lua", "--backend", "cpu", *words, **expected)

    def run_json(self, *words):
        return json.loads(self.run_model("--json", *words).stdout)

    def compile(self, *words, **expected):
        return self.command("gpusimc", "line.lua", *words, **expected)

    def skip_without_nvrtc(self):
        done = subprocess.run(
            [BUILD / "gpusimc", self.model, "--emit", "ptx"],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode == 1 and "CUDA Toolkit" in done.stderr:
            self.skipTest("no CUDA Toolkit")


class UsageTest(CommandTest):
    def test_help_and_version(self):
        for name in ("gpusim-run", "gpusimc"):
            self.assertIn(f"Usage: {name} MODEL.lua", self.command(name, "--help").stdout)
            self.assertRegex(self.command(name, "--version").stdout, rf"^{name} \d+\.\d+\.\d+\n$")

    def test_wrong_usage(self):
        for act, words, message in (
            (self.run_model, ["--sed", "1"], "did you mean '--seed'?"),
            (self.run_model, ["--backend", "cdua"], "did you mean 'cuda'?"),
            (self.run_model, ["-n", "1.5"], "not '1.5'"),
            (self.run_model, ["other.lua"], "expected one model"),
            (self.run_model, ["-D", "powr=2"], "'power'"),
            (self.compile, ["--emit", "ptxx"], "did you mean 'ptx'?"),
            (self.compile, ["--after", "simplify"], "--after needs --emit ir"),
            (self.compile, ["--emit", "ir", "--after", "fold"], "in order: evaluate, "),
            (self.compile, ["--json"], "--json needs --report"),
            (self.compile, ["--report", "--emit", "c"], "needs -o"),
            (self.compile, ["-o", "./line.lua"], "the model itself"),
        ):
            with self.subTest(words):
                self.assertIn(message, act(*words, status=2).stderr)
        self.assertEqual(self.model.read_text(), MODEL)

    def test_a_cubin_is_not_written_to_a_terminal(self):
        reader, terminal = pty.openpty()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, terminal)
        self.assertIn("use -o", self.compile("--emit", "cubin", stdout=terminal, status=2).stderr)

    def test_a_failing_model(self):
        self.model.write_text("local x = nil\nreturn x.y\n")
        for act in (self.run_model, self.compile):
            done = act(status=1)
            self.assertRegex(done.stderr, r"(?m)^line\.lua:2:\d+: ")
            self.assertEqual(done.stdout, "")
        self.assertIn("absent.lua", self.command("gpusim-run", "absent.lua", status=1).stderr)

    def test_a_failed_write_to_stdout(self):
        with open("/dev/full", "w", encoding="utf-8") as full:
            for act in (self.run_model, self.compile):
                self.assertIn("standard output: No space", act(stdout=full, status=1).stderr)


class RunTest(CommandTest):
    def test_json(self):
        done = self.run_model("--json", "-n", "4e3", "--seed", str(2**63 - 1))
        self.assertIn("loading\nwritten\n", done.stderr)
        run = json.loads(done.stdout)
        self.assertEqual(
            list(run),
            [
                "model",
                "backend",
                "device",
                "samples",
                "seed",
                "seconds",
                "cached",
                "results",
                "warnings",
            ],
        )
        self.assertEqual(
            [run[key] for key in ("model", "backend", "samples", "seed")],
            ["line", "cpu", 4000, 2**63 - 1],
        )
        self.assertEqual(list(run["seconds"]), ["compile", "kernel", "total"])
        results = run["results"]
        self.assertEqual(list(results), ["integral", "calls", "spread"])
        self.assertEqual(list(results["spread"])[:2], ["value", "stderr"])
        self.assertEqual(results["spread"]["shape"], [4])
        self.assertEqual(results["calls"]["value"], 4000)

    def test_definitions(self):
        integral = self.run_json("-D", "power=3", "-Dscale=8")["results"]["integral"]
        self.assertAlmostEqual(integral["value"], 2, delta=5 * integral["stderr"])

    def test_launch_options_leave_the_numbers_alone(self):
        plain = self.run_json()["results"]["integral"]["value"]
        other = self.run_json("--threads", "3", "--block", "64", "--unchecked")
        self.assertAlmostEqual(other["results"]["integral"]["value"], plain, places=12)

    def test_one_sample(self):
        self.assertEqual(self.run_json("--sample", "17")["results"]["calls"]["value"], 1)

    def test_table(self):
        table = self.run_model().stdout
        self.assertIn("loading\nwritten\nline: 2,000 samples on cpu", table)
        self.assertRegex(table, r"integral +0\.\d+ +± 0\.00\d\d +\([\d.]+%\)")
        self.assertIn("0.25 to 0.5", table)

    def test_a_missing_result_is_traced_to_its_function(self):
        self.model.write_text(DRIVEN % "nil")
        self.assertIn("line.lua:6:3: `drive` must return", self.run_model(status=1).stderr)
        self.model.write_text(
            'local gs = require "gpusim"\nreturn gs.model { source = gs.box { dim = 1 },\n'
            "samples = 9, integrand = function(x) return x[0] end }"
        )
        self.assertRegex(self.run_model().stderr, "line.lua:3: .* never returned a number")


class OutputFolderTest(CommandTest):
    def files(self):
        return sorted(path.name for path in (self.folder / "out").iterdir())

    def test_files_match_the_json(self):
        run = self.run_json("-o", "deep/out/")
        out = self.folder / "deep/out"
        self.assertEqual(json.loads((out / "result.json").read_text()), run)
        for name, field in (
            ("spread", "value"),
            ("spread.stderr", "stderr"),
            ("spread.edges", "edges"),
        ):
            self.assertEqual(np.load(out / f"{name}.npy").tolist(), run["results"]["spread"][field])

    def test_large_arrays_records_and_odd_names(self):
        self.model.write_text(
            DRIVEN
            % """{
          ["../θ/1"] = gs.array { type = "u8", shape = { 300, 300 }, fill = 3, layout = "soa" },
          rows = gs.array { fields = {{"x", "f32"}, {"value", "i32"}}, shape = { 70000 } },
        }"""
        )
        results = self.run_json("-o", "out")["results"]
        grid = "%2E.%2Fθ%2F1.npy"
        self.assertEqual(self.files(), [grid, "result.json", "rows.value.npy", "rows.x.npy"])
        self.assertEqual(results["../θ/1"], {"shape": [300, 300], "file": grid})
        self.assertEqual(results["rows"]["file"], {"x": "rows.x.npy", "value": "rows.value.npy"})
        np.testing.assert_array_equal(np.load(self.folder / "out" / grid), np.full((300, 300), 3))
        self.assertEqual(self.run_json()["results"]["rows"], {"shape": [70000]})

    def test_two_results_cannot_share_a_file(self):
        self.model.write_text(DRIVEN % '{ a = {value = {1}, stderr = {2}}, ["a.stderr"] = {3} }')
        done = self.run_model("--json", "-o", "out", status=1)
        self.assertIn("rename", done.stderr)
        self.assertEqual(json.loads(done.stdout)["results"]["a.stderr"]["value"], [3])
        self.assertEqual(self.files(), [])

    def test_a_bad_folder_fails_before_the_run(self):
        done = self.run_model("-o", "line.lua", status=1)
        self.assertIn("cannot use line.lua as the output folder: Not a directory", done.stderr)
        self.assertEqual(done.stdout, "")

    def test_results_are_printed_when_writing_fails(self):
        (self.folder / "out/spread.npy").mkdir(parents=True)
        done = self.run_model("-o", "out", status=1)
        self.assertIn("cannot write out/spread.npy", done.stderr)
        self.assertIn("integral", done.stdout)
        self.assertEqual(self.files(), ["spread.npy"])

    def test_a_result_that_is_no_data(self):
        self.model.write_text(DRIVEN % "{ f = print }")
        self.assertIn("results.f is a function", self.run_model(status=1).stderr)


class CompileTest(CommandTest):
    def test_cuda_goes_to_stdout_and_printing_does_not(self):
        done = self.compile()
        self.assertIn("__global__", done.stdout)
        self.assertNotIn("loading\nwritten\n", done.stdout)
        self.assertIn("loading\nwritten\n", done.stderr)

    def test_the_ending_chooses_what_is_emitted(self):
        for ending, kind in (("cu", "cuda"), ("c", "c"), ("ir", "ir")):
            self.assertEqual(self.compile("-o", f"line.{ending}").stdout, "")
            self.assertEqual(
                (self.folder / f"line.{ending}").read_text(), self.compile("--emit", kind).stdout
            )

    def test_an_unwritable_file(self):
        done = self.compile("-o", "absent/a.cu", status=1)
        self.assertIn("cannot write absent/a.cu", done.stderr)

    def test_report(self):
        self.skip_without_nvrtc()
        done = self.compile("--report", "--json", "--arch", "sm_80", "-o", "line.cubin")
        report = json.loads(done.stdout)
        self.assertEqual(report["arch"], "sm_80")
        self.assertEqual(
            list(report["kernels"][0])[:6],
            ["name", "registers", "spill_bytes", "stack_bytes", "shared_bytes", "occupancy"],
        )
        self.assertEqual((self.folder / "line.cubin").read_bytes()[:4], b"\x7fELF")
        self.assertRegex(self.compile("--report").stdout, r"kernel +block +registers")


if __name__ == "__main__":
    unittest.main()
