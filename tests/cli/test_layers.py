"""The lint of the layers, on a small tree."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

LINT = Path(os.environ["GPUSIM_SOURCE_DIR"], ".ci/check_layers.py")

SOUND_TREE = {
    "support/a.h": "#include <stdio.h>",
    "templates/a.cuh": '#include "support/a.h"',
    "codegen/a.h": '#include "templates/a.cuh"\n// #include "dsl/a.h"',
    "runtime/a.h": '#include "support/a.h"',
    "dsl/a.h": '#include "codegen/a.h"\n#include <lua.h>\nluaL_requiref(L, "gpusim.json", f, 0);',
    "engine/a.h": '#include "runtime/a.h"\ngs_add_module(L, "gpusim.native.devices", list);',
    "driver/a.h": '#include "engine/a.h"\n#include "templates/a.cuh"',
    "tests/a.h": '#include "driver/a.h"',
    "dsl/lua/gpusim/vec.lua": 'require "gpusim.json" -- not require "gpusim.run"',
    "dsl/lua/gpusim/parts/a.lua": "--[[\nrequire 'gpusim.run'\n]] error \"require 'gpusim.run'\"",
    "engine/lua/gpusim/init.lua": 'require "gpusim.run" require("gpusim.parts." .. name)',
    "engine/lua/gpusim/run.lua": 'require "gpusim.native.devices" require "gpusim.vec"',
    "physics/optics/init.lua": 'require "gpusim" require "gpusim.vec" require "gpusim.optics.ray"',
    "physics/optics/ray.lua": 'require "gpusim.json"',
}


def lint(files):
    with tempfile.TemporaryDirectory() as root:
        for name, text in files.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(text)
        words = [sys.executable, LINT, root]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
    return done.returncode, done.stderr.splitlines()


class LayersTest(unittest.TestCase):
    def refuses(self, *cases):
        """Each case is a path, the second line of that file, and what is wrong with it."""
        status, lines = lint(SOUND_TREE | {path: "\n" + text for path, text, _ in cases})
        self.assertEqual(status, 1)
        self.assertCountEqual(lines, [f"{path}:2: {problem}" for path, _, problem in cases])

    def test_a_sound_tree_passes_and_an_empty_one_does_not(self):
        self.assertEqual(lint(SOUND_TREE), (0, []))
        self.assertEqual(lint({})[0], 2)

    def test_includes_point_down(self):
        self.refuses(
            ("engine/b.c", '#include "driver/a.h"', "engine/ may not include driver/a.h"),
            ("dsl/b.re", "# include <engine/a.h>", "dsl/ may not include engine/a.h"),
            ("dsl/c.c", '#include "runtime/a.h"', "dsl/ may not include runtime/a.h"),
            ("codegen/ir/b.c", '#include "../../dsl/a.h"', "codegen/ may not include dsl/a.h"),
            ("templates/b.cuh", '#include "codegen/a.h"', "templates/ may not include codegen/a.h"),
            ("support/b.c", '#include "runtime/a.h"', "support/ may not include runtime/a.h"),
            ("driver/b.c", '#include "tests/a.h"', "driver/ may not include tests/a.h"),
        )

    def test_the_runtime_knows_neither_lua_nor_the_ir(self):
        self.refuses(
            ("runtime/b.c", '#include "codegen/a.h"', "runtime/ may not include codegen/a.h"),
            ("runtime/c.c", "#include <lua.h>", "runtime/ may not know Lua, but includes lua.h"),
        )

    def test_requires_point_down(self):
        dsl, run = "dsl/lua/gpusim", "dsl/ may not require gpusim.run, of engine/"
        self.refuses(
            (f"{dsl}/a.lua", 'require "gpusim.run"', run),
            (f"{dsl}/b.lua", "pcall(require, 'gpusim.run')", run),
            (f"{dsl}/c.lua", 'require("gpusim.r" .. name)', run),
            (f"{dsl}/d.lua", 'require "gpusim.absent"', "there is no module gpusim.absent"),
            (
                f"{dsl}/e.lua",
                'require("gpusim.native.devices").submit()',
                "dsl/ may not require gpusim.native.devices, of engine/",
            ),
            (
                "engine/lua/gpusim/f.lua",
                'require "gpusim.optics"',
                "engine/ may not require gpusim.optics, of physics/",
            ),
            (
                "engine/lua/gpusim/g.lua",
                'require "gpusim"',
                "engine/ may not require gpusim, since each session has its own",
            ),
        )

    def test_physics_uses_only_public_modules(self):
        private = "physics/ may not require gpusim.{}, which is not public"
        unnamed = 'physics/ must name each module that it uses, as in require "gpusim.vec"'
        self.refuses(
            ("physics/a.lua", 'require "gpusim.run"', private.format("run")),
            ("physics/b.lua", 'require "gpusim.parts.a"', private.format("parts.a")),
            ("physics/c.lua", "require(name)", unnamed),
            ("physics/d.lua", 'local run = package.loaded["gpusim.run"]', unnamed),
        )


if __name__ == "__main__":
    unittest.main()
