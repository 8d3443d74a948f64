"""What gpusimc prints for people to read: kernels, and the IR after each pass."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])
EXAMPLES = Path(os.environ["GPUSIM_SOURCE_DIR"]) / "examples"
LESSONS = sorted(EXAMPLES.glob("0*.lua"))

MODEL = """
local gs = require "gpusim"
return gs.model {
  samples = 1000,
  integrand = function(_, ctx)
    local unused = math.sin(ctx.rng:uniform())
    return %s
  end,
}
"""


def gpusimc(*words: object) -> subprocess.CompletedProcess[str]:
    command = [str(word) for word in (BUILD / "gpusimc", *words)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


class GeneratedCodeTest(unittest.TestCase):
    def emit(self, model: Path, *words: str) -> str:
        done = gpusimc(model, "--emit", *words)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def model_that_returns(self, expression: str) -> Path:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        path = Path(folder.name) / "model.lua"
        path.write_text(MODEL % expression)
        return path

    def test_every_helper_and_macro_is_used(self) -> None:
        for lesson in LESSONS:
            for kind in ("kernel", "c"):
                with self.subTest(lesson=lesson.name, kind=kind):
                    code = re.sub("//.*", "", self.emit(lesson, kind))
                    functions = re.findall(r"^GS_\w*FN [^(]*?(\w+)\([^;{]*\{", code, re.M)
                    self.assertGreater(len(functions), 10)
                    for name in functions + re.findall(r"^#define (\w+)", code, re.M):
                        self.assertGreater(len(re.findall(rf"\b{name}\b", code)), 1, name)

    def test_a_helper_comes_with_its_first_use(self) -> None:
        definition = "i64 gs_floor_div(i64 a, i64 b) {"
        plain = self.model_that_returns("ctx.index")
        dividing = self.model_that_returns("(ctx.index - 9) // (ctx.index - 2000)")
        for kind in ("kernel", "c"):
            self.assertNotIn(definition, self.emit(plain, kind))
            self.assertIn(definition, self.emit(dividing, kind))

    def test_a_cuda_kernel_opens_with_its_model_and_needs_no_other_file(self) -> None:
        for name, entry in (("01_pi", "gs_sample"), ("04_neutron_slab", "gs_begin")):
            with self.subTest(name):
                code = self.emit(EXAMPLES / f"{name}.lua", "kernel")
                first_screen = "\n".join(code.splitlines()[:25])
                self.assertIn(f"Start at {entry},", first_screen)
                self.assertIn(f"gs_flow {entry}(", first_screen)
                self.assertNotRegex(code, "#include|#if|##")

    def test_the_first_lesson_is_short(self) -> None:
        self.assertLess(len(self.emit(EXAMPLES / "01_pi.lua", "kernel").splitlines()), 400)

    def test_the_ir_after_a_pass(self) -> None:
        model = self.model_that_returns("ctx.index % 7")
        self.assertIn("= sin ", self.emit(model, "ir", "--after", "evaluate"))
        self.assertNotIn("= sin ", self.emit(model, "ir", "--after", "remove_dead_code"))
        self.assertNotIn(":i32 ", self.emit(model, "ir", "--after", "order"))
        self.assertIn(":i32 ", self.emit(model, "ir", "--after", "narrow"))

    def test_each_pass_that_the_error_lists_can_be_named(self) -> None:
        model = EXAMPLES / "07_argmax.lua"
        refusal = gpusimc(model, "--emit", "ir", "--after", "nothing")
        self.assertEqual(refusal.returncode, 2)
        names = refusal.stderr.split("in order: ")[1].splitlines()[0].split(", ")
        self.assertLessEqual({"evaluate", "simplify.2", "coarsen_draws"}, set(names))
        self.assertEqual(len(names), len(set(names)))
        for name in names:
            with self.subTest(name):
                self.assertRegex(
                    self.emit(model, "ir", "--after", name), r"(?s)^sample\n.*combine "
                )


if __name__ == "__main__":
    unittest.main()
