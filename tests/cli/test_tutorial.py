"""Saves a page's models, runs its commands, and looks for the output that it shows."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])
DOCS = Path(os.environ["GPUSIM_SOURCE_DIR"]) / "docs"


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", text)


def squeeze(text):
    return " ".join(text.split())


class TutorialTest(unittest.TestCase):
    def test_the_tutorial(self):
        self.follow("tutorial.md", least_commands=11)

    def test_writing_a_library(self):
        self.follow("writing_a_library.md", least_commands=3)

    def test_derivatives(self):
        self.follow("derivatives.md", least_commands=3)

    def follow(self, page, least_commands):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        for model in blocks(page, "lua"):
            if name := re.match(r"-- (\w+\.lua)\n", model):  # or else it is a fragment
                (Path(folder.name) / name[1]).write_text(model, encoding="utf-8")
        sessions = "".join(blocks(page, "console")).split("$ ")[1:]
        self.assertGreaterEqual(len(sessions), least_commands)
        for session in sessions:
            command, *shown = session.splitlines()
            with self.subTest(command):
                self.check(command, shown, folder.name)

    def check(self, command, shown, folder):
        done = subprocess.run(
            command.replace("gpusim-run", "gpusim-run --backend cpu"),
            shell=True,
            cwd=folder,
            env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=False,
        )
        if "--report" in command and done.returncode == 1 and "CUDA Toolkit" in done.stdout:
            self.skipTest("no CUDA Toolkit")
        self.assertEqual(done.returncode, int(command.endswith("# fails")), done.stdout)
        for line in shown:
            self.assertIn(squeeze(line), squeeze(done.stdout))


if __name__ == "__main__":
    unittest.main()
