"""Bad input, the kernel cache, and names that must stay text."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])

MODEL = """
local gs = require "gpusim"
local helper = require "helper"
local scale = gs.param("scale", 1)
return gs.model { samples = 4, integrand = function(i) return scale() * helper(i) end }
"""

HOSTILE = r"""
local gs = require "gpusim"
local names = { 'a"b', "line\nbreak", "back\\", "*/ /*", "\u{3b1}\u{3b2}", "int", "??/", "%s%n" }
local reduce, params = {}, {}
for i, name in ipairs(names) do reduce[name], params[i] = gs.sum(), gs.param(name, i) end
return gs.model {
  name = 'x"\n#error */ \\', samples = 2, reduce = reduce,
  integrand = function(t, ctx)
    local double, int, gs_add, M_PI, __device__ = t * 2, t * 3, t * 4, t * 5, t * 6 -- */ \
    for i, name in ipairs(names) do
      local record = { [name] = params[i]() * t } -- ??/
      ctx.out[name]:add(record[name] + record[name])
    end
    return double * double + int * int + gs_add * gs_add + M_PI * M_PI + __device__ * __device__
  end,
}
"""


class RobustnessTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.cache = self.folder / "cache"
        self.write("model.lua", MODEL)
        self.write("helper.lua", "return function(i) return i end")

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    def command(self, *words, status=0, **environment):
        done = subprocess.run(
            [BUILD / words[0], *words[1:]],
            cwd=self.folder,
            capture_output=True,
            check=False,
            encoding="utf-8",
            env={**os.environ, "XDG_CACHE_HOME": str(self.cache), **environment},
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def run_model(self, *words, **options):
        return self.command(
            "gpusim-run", "model.lua", "--backend", "cpu", "--json", *words, **options
        )

    def outcome(self, *words, **options):
        result = json.loads(self.run_model(*words, **options).stdout)
        return result["results"]["integral"]["value"], result["cached"]

    def assert_fails(self, pattern, *words, **options):
        done = self.run_model(*words, status=1, **options)
        self.assertRegex(done.stderr, pattern)
        self.assertEqual(done.stdout, "")

    def test_a_syntax_error(self):
        self.write("model.lua", "local x = 1\nlocal y = x +* 2\n")
        self.assert_fails(r"model\.lua:2:14: .*\n.*local y = x \+\* 2")

    def test_an_unknown_key(self):
        self.write("model.lua", MODEL.replace("samples", "sampels"))
        self.assert_fails(r"model\.lua:5:\d+: .*'sampels'.*'samples'")

    def test_missing_files(self):
        (self.folder / "helper.lua").unlink()
        self.assert_fails(r"model\.lua:3:\d+: module 'helper' not found")
        (self.folder / "model.lua").unlink()
        self.assert_fails(r"model\.lua.*no such file")

    def test_cuda_without_a_gpu(self):
        self.assert_fails("--backend cpu", "--backend", "cuda", CUDA_VISIBLE_DEVICES="")

    def test_no_c_compiler(self):
        self.assert_fails("needs a C compiler.*--backend lua", CC=str(self.folder / "absent"))

    def test_only_a_change_to_the_code_compiles_again(self):
        self.assertEqual(self.outcome(), (2.5, False))
        self.assertEqual(self.outcome("-D", "scale=2", "--seed", "3", "-n", "3"), (4, True))
        self.write("helper.lua", "return function(i) return i + 1 end")
        self.assertEqual(self.outcome(), (3.5, False))

    def test_another_compiler_compiles_again(self):
        compiler = self.folder / "compiler"
        for version in ("1", "2.0"):
            compiler.write_text(
                f'#!/bin/sh\n[ "$1" = --version ] && echo {version} && exit\nexec cc "$@"\n'
            )
            compiler.chmod(0o755)
            self.assertEqual(self.outcome(CC=str(compiler)), (2.5, False))
        self.assertEqual(self.outcome(CC=str(compiler)), (2.5, True))

    def test_a_damaged_cache(self):
        self.outcome()
        for damage in (lambda data: data[: len(data) // 2], lambda data: data[:-64] + b"x" * 64):
            for path in self.cache.rglob("*"):
                if path.is_file():
                    path.write_bytes(damage(path.read_bytes()))
            self.assertEqual(self.outcome(), (2.5, False))

    def test_a_cache_that_cannot_be_written(self):
        self.cache.write_text("a file stops root too")
        done = self.run_model()
        self.assertRegex(done.stderr, "warning: .*cache")
        self.assertEqual(json.loads(done.stdout)["results"]["integral"]["value"], 2.5)

    def test_names_stay_text(self):
        self.write("model.lua", HOSTILE)
        result = json.loads(self.run_model().stdout)
        self.assertEqual(result["model"], 'x"\n#error */ \\')
        names = ['a"b', "line\nbreak", "back\\", "*/ /*", "αβ", "int", "??/", "%s%n"]
        expected = {name: 6 * i for i, name in enumerate(names, 1)} | {"integral": 225}
        self.assertEqual({key: got["value"] for key, got in result["results"].items()}, expected)
        self.assertNotIn("\n#error", self.command("gpusimc", "model.lua").stdout)


if __name__ == "__main__":
    unittest.main()
