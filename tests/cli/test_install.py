"""gpusim as users get it: from the packages, and built from a git URL."""

import json
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])
SOURCE = Path(os.environ["GPUSIM_SOURCE_DIR"])
CMAKE = Path(os.environ["GPUSIM_CMAKE"])

PARENT = """
cmake_minimum_required(VERSION 3.22)
project(parent LANGUAGES C)
include(FetchContent)
enable_testing()
FetchContent_Declare(gpusim GIT_REPOSITORY "%s" GIT_TAG main)
FetchContent_MakeAvailable(gpusim)
add_executable(shield shield.c)
target_link_libraries(shield PRIVATE gpusim::gpusim m)
"""

# Each line with a comment has the mistake that an editor should name.
MISTAKES = """
local gs = require "gpusim"
local cells = gs.input("cells", { shpae = { 2 } }) -- UnknownKey
print(cells:gett(1)) -- gett
print(gs.histgram) -- histgram
return gs.model {
  sampels = 10, -- UnknownKey
  real = "f16", -- f32
  source = gs.box { dim = "3" }, -- integer
  sampler = gs.vegas { warmpu = 3 }, -- UnknownKey
  integrand = function(_, ctx) return ctx.rng:unifrom() end, -- unifrom
}
"""


def run(*words, cwd="/", **variables):
    done = subprocess.run(
        words, cwd=cwd, env={**os.environ, **variables}, capture_output=True, text=True
    )
    if done.returncode:
        raise AssertionError(f"{words} failed:\n{done.stdout}\n{done.stderr}")
    return done.stdout


class InstallTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="gpusim install ")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.make_package("TGZ")
        run("tar", "xf", *cls.folder.glob("*.tar.gz"), cwd=cls.folder)
        cls.prefix = cls.folder / "moved"
        next(path for path in cls.folder.glob("gpusim-*") if path.is_dir()).rename(cls.prefix)
        cls.examples = cls.prefix / "share/gpusim/examples"

    @classmethod
    def make_package(cls, kind):
        run(CMAKE.with_name("cpack"), "-G", kind, "-B", cls.folder, cwd=BUILD)

    def check_command(self, prefix):
        model = prefix / "share/gpusim/examples/01_pi.lua"
        pi = json.loads(
            run(
                prefix / "bin/gpusim-run",
                model,
                "--backend=cpu",
                "-n1e5",
                "--json",
                XDG_CACHE_HOME=str(prefix / "cache"),
            )
        )["results"]["integral"]
        self.assertLess(abs(pi["value"] - math.pi), 4 * pi["stderr"])

    def check_example(self, output):
        rows = re.findall(r"transmitted (\S+) \+- (\S+)", output)
        self.assertEqual(len(rows), 3, output)
        for (value, error), depth in zip(rows, (0.5, 2 * 0.55, 3 * 0.65)):
            self.assertLess(abs(float(value) - math.exp(-depth)), 4 * float(error))

    def pkg_config(self, *words):
        folder = next(self.prefix.glob("lib*/**/pkgconfig"))
        return shlex.split(run("pkg-config", *words, "gpusim", PKG_CONFIG_PATH=str(folder)))

    def test_the_archive_runs_a_model(self):
        self.check_command(self.prefix)

    def test_the_c_example_builds_with_cmake(self):
        build = self.folder / "with cmake"
        run(CMAKE, "-S", self.examples / "embed", "-B", build, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        run(CMAKE, "--build", build)
        self.check_example(run(build / "shield", self.examples / "embed/shield.lua"))

    def test_the_c_example_finds_the_library_with_pkg_config(self):
        program, embed = self.folder / "shield", self.examples / "embed"
        run(
            "cc",
            "-std=c99",
            "-pedantic-errors",
            embed / "shield.c",
            "-o",
            program,
            *self.pkg_config("--cflags", "--libs"),
            "-lm",
        )
        libraries = self.pkg_config("--libs-only-L")[0].removeprefix("-L")
        self.check_example(run(program, embed / "shield.lua", LD_LIBRARY_PATH=libraries))

    def test_the_python_package_works_where_it_is(self):
        packages = str(self.prefix / "lib/python3/dist-packages")
        self.check_example(
            run(sys.executable, self.examples / "embed/shield.py", PYTHONPATH=packages)
        )
        out, model = self.folder / "out", self.examples / "embed/shield.lua"
        run(self.prefix / "bin/gpusim-run", model, "--backend=lua", "-n100", "--plot", "-o", out)
        self.assertTrue((out / "absorbed.png").exists())

    def test_man_pages_have_every_option(self):
        for command in "gpusim-run", "gpusimc", "gpusim-mcx":
            page = (self.prefix / f"share/man/man1/{command}.1").read_text().replace("\\-", "-")
            options = re.findall(r"^ +((?:-\w, )?--[\w-]+)", run(BUILD / command, "--help"), re.M)
            self.assertIn("--version", [option.split()[-1] for option in options])
            self.assertEqual(re.findall(r"^\.TP\n\\fB(.*?)\\fI", page, re.M), options)
        self.assertIn("gpusim_bind(", (self.prefix / "share/man/man3/gpusim.3").read_text())

    def test_editors_get_types(self):
        servers = [
            *SOURCE.glob(".deps/*/bin/lua-language-server"),
            shutil.which("lua-language-server"),
        ]
        if not servers[0]:
            self.skipTest("./dev lint installs lua-language-server")
        project = self.folder / "models"
        shutil.copytree(self.examples, project)
        (project / "mistakes.lua").write_text(MISTAKES)
        (project / ".luarc.json").write_text(
            json.dumps(
                {
                    "runtime.version": "Lua 5.4",
                    "workspace.library": [str(self.prefix / "share/gpusim/lua")],
                }
            )
        )
        report = self.folder / "report.json"
        subprocess.run(
            [
                servers[0],
                "--check",
                project,
                "--checklevel=Warning",
                "--logpath",
                self.folder / "log",
                "--check_format=json",
                f"--check_out_path={report}",
            ],
            capture_output=True,
        )
        found = json.loads(report.read_text())
        self.assertEqual([Path(name).name for name in found], ["mistakes.lua"], found)
        messages = {each["range"]["start"]["line"]: each["message"] for each in found.popitem()[1]}
        expected = {
            number: line.split("-- ")[1]
            for number, line in enumerate(MISTAKES.split("\n"))
            if "-- " in line
        }
        self.assertEqual(sorted(messages), sorted(expected))
        for number, word in expected.items():
            self.assertIn(word, messages[number])

    @unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "needs Debian's tools")
    def test_the_debian_package(self):
        self.make_package("DEB")
        package = next(self.folder.glob("*.deb"))
        needs = run("dpkg-deb", "--field", package, "Depends")
        for name in "gcc", "libc6-dev", "liblua5.4", "libjansson", "libgomp", "python3-matplotlib":
            self.assertIn(name, needs)
        self.assertNotRegex(needs, "cuda|nvidia|mpi")
        run("dpkg-deb", "--extract", package, self.folder / "root")
        self.check_command(self.folder / "root/usr")

    # This is also the build without CUDA and MPI.
    def test_a_build_from_git_works_once_its_source_is_gone(self):
        work, prefix = self.folder / "work", self.folder / "from git"
        origin, build = work / "origin", work / "build"
        shutil.copytree(
            SOURCE,
            origin,
            ignore=lambda folder, names: [
                name for name in names if Path(folder) == SOURCE and name.startswith((".", "build"))
            ],
        )
        for words in ["init", "-b", "main"], ["add", "."], ["commit", "-m", "Copy"]:
            run(
                "git",
                "-c",
                "user.name=test",
                "-c",
                "user.email=test@example.invalid",
                "-c",
                "commit.gpgsign=false",
                *words,
                cwd=origin,
            )
        (work / "CMakeLists.txt").write_text(PARENT % origin.as_uri())
        shutil.copy(SOURCE / "examples/embed/shield.c", work)
        run(
            CMAKE,
            "-S",
            work,
            "-B",
            build,
            "-DGPUSIM_CUDA=OFF",
            "-DGPUSIM_MPI=OFF",
            "-DGPUSIM_INSTALL=ON",
            "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
            CFLAGS="-O0",
        )
        run(CMAKE, "--build", build, "--parallel", str(os.cpu_count()))
        self.check_example(run(build / "shield", SOURCE / "examples/embed/shield.lua"))

        self.assertIn("Total Tests: 0", run(CMAKE.with_name("ctest"), "-N", cwd=build))
        commands = json.loads((build / "compile_commands.json").read_text())
        own = next(each["command"] for each in commands if each["file"].endswith("/shield.c"))
        self.assertNotRegex(own, " -(W|D|std|O2|fopenmp)|gpusim-src")

        run(CMAKE, "--install", build, "--prefix", prefix)
        shutil.rmtree(work)
        self.check_command(prefix)


if __name__ == "__main__":
    unittest.main()
