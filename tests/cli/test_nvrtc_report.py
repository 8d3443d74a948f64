"""gpusimc's report, its changes, its register budget, and line information."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])
EXAMPLES = Path(os.environ["GPUSIM_SOURCE_DIR"]) / "examples"

MODEL = """\
local gs = require "gpusim"
local count = gs.const("count", 2)
local data = gs.array { type = "f32", shape = { 100 }, layout = "aos" }
return gs.model {
  real = "f32",
  sampler = gs.const("adapt", false) and gs.vegas() or nil,
  source = gs.box { dim = 1 },
  integrand = function(x, ctx)
    local kept = {}
    for i in gs.unroll(1, count) do kept[i] = ctx.rng:uniform() end
    local sum = x[1] * data:get(ctx.rng:integer(100))
    for _ = 1, 500 do
      for i in gs.unroll(1, count) do sum = sum * kept[i] + ctx.rng:uniform() end
    end
    ctx.out.spread:add(x[1])
    return sum
  end,
  reduce = { spread = gs.histogram { bins = 8, lo = 0, hi = 1, layout = gs.const("at", "auto") } },
}
"""
WIDE = MODEL.replace("sum * kept[i]", "gs.f32(gs.f64(sum) * kept[i])")
DESIGN_KEYS = ["name", "registers", "spill_bytes", "stack_bytes", "shared_bytes", "occupancy"]


def gpusimc(*words, **options):
    return subprocess.run(
        [BUILD / "gpusimc", *words], capture_output=True, check=False, encoding="utf-8", **options
    )


class CompilerTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.write("model.lua", MODEL)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def compile(self, *words, model="model.lua", status=0, cache="cache"):
        done = gpusimc(
            model,
            *words,
            cwd=self.folder,
            env={**os.environ, "XDG_CACHE_HOME": str(self.folder / cache)},
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def report(self, *words, **options):
        return json.loads(self.compile("--report", "--json", *words, **options).stdout)


class ReportTest(CompilerTest):
    def test_it_names_the_limit_and_the_fullest_line(self):
        kernel = self.report("-D", "count=60")["kernels"][0]
        self.assertEqual(kernel["limited_by"], ["registers"])
        self.assertGreater(kernel["next_occupancy"]["occupancy"], kernel["occupancy"])
        self.assertLess(kernel["next_occupancy"]["registers"], kernel["registers"])
        line = kernel["live_lines"][0]
        self.assertEqual(
            (line["file"], line["source"]),
            ("model.lua", MODEL.splitlines()[line["line"] - 1].strip()),
        )
        self.assertEqual(line["values"][0], {"name": "kept", "count": 60, "registers": 60})

    def test_a_sampler_has_a_training_kernel_and_no_stray_f64(self):
        kernels = self.report("-D", "adapt=true")["kernels"]
        self.assertEqual([kernel["role"] for kernel in kernels], ["main", "training", "helper"])
        self.assertEqual([kernel["f64_lines"] for kernel in kernels[:2]], [[], []])

    def test_stray_f64_stands_out_in_the_text(self):
        self.assertNotRegex(self.compile("--report").stdout, "f64|warning")
        self.write("model.lua", WIDE)
        text = self.compile("--report").stdout
        self.assertRegex(text, r"hot loop: the loop at model\.lua:12, up to 500 turns")
        self.assertRegex(text, r"f64 arithmetic +8 +8 +<-- f64 in an f32 model")
        self.assertRegex(text, r"model\.lua:13 +8 +8 +for i in .*gs\.f64\(sum\)")
        self.assertRegex(text, r"live: kept ×2")

    def test_it_shows_the_knobs_in_force(self):
        self.assertRegex(
            self.compile("--report", "--block", "32").stdout,
            r"(?s) 50%  [a-z, ]*block size\n.*knobs: block = 32\n",
        )

    def test_tallies_take_turns_with_one_cell_for_each_warp(self):
        self.write(
            "model.lua",
            """local gs = require "gpusim"
            return gs.model { reduce = { a = gs.tally(), b = gs.tally() },
              integrand = function(i, ctx) ctx.out.a:add(i) ctx.out.b:add(-i) return 1 end }""",
        )
        moments_bytes, warps = 40, 8
        shared_bytes = self.report("--block", "256")["kernels"][0]["shared_bytes"]
        self.assertEqual(shared_bytes, moments_bytes * warps)

    def test_text_that_is_not_utf8(self):
        name = os.fsdecode(b"caf\xe9\x1b.lua")
        self.write(name, MODEL.encode().replace(b"uniform() end", b"uniform() end -- \xb5m"))
        line = self.report(model=name)["kernels"][0]["live_lines"][0]
        self.assertEqual(line["file"], "caf\ufffd\ufffd.lua")
        self.assertTrue(line["source"].endswith("-- \ufffdm"))


class ChangesTest(CompilerTest):
    def test_each_figure_has_its_signed_change(self):
        old = self.report()
        self.write("old.json", "\ufeff" + json.dumps(old, indent=1).replace("\n", "\r\n"))
        words = ["--against", "old.json", "-D", "count=60", "-D", "at=global"]
        new = self.report(*words)
        before, after, changes = old["kernels"][0], new["kernels"][0], new["against"]["kernels"][0]
        for key in DESIGN_KEYS[1:]:
            self.assertEqual(
                changes[key],
                {"old": before[key], "new": after[key], "change": after[key] - before[key]},
            )
        self.assertEqual(changes["hot_operations"]["draws"], {"old": 2, "new": 60, "change": 58})
        self.assertEqual(
            changes["choices"], {"layout of spread": {"old": "shared", "new": "global"}}
        )
        text = self.compile("--report", *words).stdout
        self.assertRegex(text, rf"registers +\d+ +\d+ +\+{changes['registers']['change']}\n")
        self.assertRegex(text, rf"shared bytes +\d+ +\d+ +{changes['shared_bytes']['change']}\n")
        self.assertRegex(text, r"occupancy +[\d.]+% +[\d.]+% +-[\d.]+%\n")

    def test_few_keys_other_kernels_and_another_architecture(self):
        kernels = [dict(zip(DESIGN_KEYS, [name, 255, 8, 0, 0, 0.125])) for name in ("was", "gone")]
        self.write("old.json", json.dumps({"arch": "sm_80", "kernels": kernels}))
        against = self.report("--against", "old.json")["against"]
        self.assertEqual(
            [(kernel["name"], kernel["status"]) for kernel in against["kernels"]],
            [("model_kernel", "kept"), ("gs_fold", "added"), ("gone", "removed")],
        )
        self.assertEqual(set(against["kernels"][0]), {*DESIGN_KEYS, "status", "old_name"})
        text = self.compile("--report", "--against", "old.json").stdout
        for part in ("sm_80, not sm_90", "model_kernel (was was)", "gone: removed", " -8\n"):
            self.assertIn(part, text)

    def test_a_file_that_is_no_report(self):
        kernel = '{"kernels": [{"name": "k", "registers": %s}]}'
        for text, cause in [
            ("", "old.json:1:0: invalid JSON"),
            ("compiled for sm_90", "invalid JSON"),
            ("3", 'no list of "kernels"'),
            ('{"kernels": []}', 'no list of "kernels"'),
            ('{"results": {}}', "the results of a run"),
            ('{"kernels": [null]}', 'kernel 1 lacks a "name"'),
            (kernel % '"many"', '"registers" of its kernel 1 is not a number'),
            ('{"version": 2, "kernels": [1]}', '"version" is 2, not 1'),
            ((kernel % 3).encode("utf-16"), "UTF-16"),
        ]:
            self.write("old.json", text)
            done = self.compile("--report", "--against", "old.json", status=1)
            self.assertRegex(done.stderr, f"^--against: .*{cause}")
            self.assertEqual(done.stdout, "")
        self.assertIn("no such file", self.compile("--report", "--against", "x", status=1).stderr)
        self.assertIn("needs --report", self.compile("--against", "old.json", status=2).stderr)


class BudgetTest(CompilerTest):
    def test_it_is_a_check_and_no_cap(self):
        registers = self.report()["kernels"][0]["registers"]
        self.assertEqual(
            self.compile("--max-registers", str(registers)).stdout, self.compile().stdout
        )
        too_few = ["--max-registers", str(registers - 1), "-o", "model.cu"]
        message = f"model_kernel needs {registers} registers, 1 more than"
        self.assertIn(message, self.compile(*too_few, status=1).stderr)
        done = self.compile(*too_few, "--report", "--json", status=1)
        self.assertIn(message, done.stderr)
        self.assertEqual(json.loads(done.stdout)["kernels"][0]["registers"], registers)
        self.assertFalse((self.folder / "model.cu").exists())

    def test_it_covers_the_training_kernel(self):
        done = self.compile("--max-registers", "8", "-D", "adapt=true", status=1)
        self.assertEqual(
            re.findall(r"^(\w+) needs", done.stderr, re.M),
            ["model_kernel", "model_training_kernel"],
        )


class LineInfoTest(CompilerTest):
    def lines_of(self, instruction, *words, **options):
        """The lines of source text that the PTX gives for such instructions."""
        ptx = self.compile("--emit", "ptx", *words, **options).stdout
        files = {
            number: Path(path).read_bytes().decode().splitlines()
            for number, path in re.findall(r'\.file\s+(\d+) "([^"]*)"', ptx)
        }
        found, position = set(), None
        for line in ptx.splitlines():
            if line.split()[:1] == [".loc"]:
                position = re.findall(r"\d+", line)
            elif re.search(instruction, line):
                found.add(files[position[0]][int(position[1]) - 1].strip())
        return found

    def test_instructions_point_at_their_lua_and_their_templates(self):
        self.assertIn(MODEL.splitlines()[10].strip(), self.lines_of(r"mul\.f32"))
        self.assertIn(str(self.folder / "model.lua"), self.compile("--emit", "ptx").stdout)

    def test_all_other_code_has_its_own_position(self):
        model = EXAMPLES / "04_neutron_slab.lua"
        code = self.compile("--line-info", "--emit", "kernel", model=model).stdout
        lines = code.splitlines()
        own = re.findall(r'#line 2 "(.*)"', lines[0])[0]
        self.assertEqual(Path(own).read_text(), code)
        is_own = True
        for number, line in enumerate(lines, 1):
            if line.startswith("#line"):
                is_own = own in line
                self.assertTrue(not is_own or line.startswith(f"#line {number + 1} "), line)
            elif not is_own and not line.strip().startswith("//"):
                self.assertRegex(lines[number - 2], r"^#line (1[5-9]|2\d|30) .*slab\.lua")
                self.assertNotIn("GS_FN", line)
        self.assertEqual(
            [line for line in lines if not line.startswith("#line")],
            self.compile("--emit", "kernel", model=model).stdout.splitlines(),
        )

    def test_any_path_gives_a_file_that_opens(self):
        name = 'é "q"\n#error ??/* \\%s.lua'
        self.write(name, "\ufeff" + MODEL.replace("\n", "\r\n"))
        self.assertIn(MODEL.splitlines()[10].strip(), self.lines_of(r"mul\.f32", model=name))

    def test_so_does_the_library(self):
        lines = self.lines_of(r"sqrt\.", model=EXAMPLES / "slit.lua")
        self.assertTrue(any("math.sqrt" in line for line in lines), lines)

    def test_without_a_cache_the_lines_stay(self):
        self.write("file", "")
        self.assertIn('#line 2 "model_kernel.cu"', self.compile("--line-info", cache="file").stdout)

    def test_it_changes_no_figure(self):
        self.assertEqual(
            self.report("--line-info", "-D", "count=20"), self.report("-D", "count=20")
        )


if __name__ == "__main__":
    if "CUDA" in gpusimc(EXAMPLES / "01_pi.lua", "--emit", "ptx").stderr:
        sys.exit(77)
    unittest.main()
