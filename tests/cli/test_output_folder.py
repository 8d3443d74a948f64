"""The folder of -o holds one whole run, and nothing of the user's is lost there."""

import json
import os
import resource
import shutil
import signal
import stat
import subprocess
import unittest

import numpy as np
from long_runs import SOURCE, LongTest

# `-D act` is Lua for the drive to run, with the output folder in `out`.
ACTING = """
local gs = require "gpusim"
local act, name, last = gs.const("act", ""), gs.const("name", "a"), gs.const("last", 3)
return gs.model { drive = function()
  local out = gs.output_folder()
  local function put(path, text, mode) io.open(path, mode or "w"):write(text):close() end
  local function get(path) return assert(io.open(path)):read("a") end
  assert(load("local gs, out, put, get = ... " .. act))(gs, out, put, get)
  return { [name] = { 1, 2, last } }
end }
"""

RESAMPLING = """
local gs = require "gpusim"
local w = gs.input("w")
return gs.model {
  samples = 10,
  integrand = function(_, ctx) print("sampled") ctx.out.w:add(1, w:get(1)) end,
  reduce = { w = gs.tally { shape = { #w } } },
}
"""

WAIT = 'io.open("begun", "w"):close() io.read() '


class FolderTest(LongTest):
    backend = "lua"

    def setUp(self):
        super().setUp()
        self.model.write_text(ACTING)
        self.out = self.folder / "out"

    def acting(self, act="", *words, out="out"):
        return self.words(self.model, "-o", out, "-D", f"act={act}", *words)

    def act(self, act="", *words, status=0, out="out", **options):
        return self.finish(self.start(self.acting(act, *words, out=out), **options), status)

    def begin(self, act, *words):
        """A run that has done `act`, and waits for the end of its input."""
        process = self.start(self.acting(f"{act} {WAIT}", *words), stdin=subprocess.PIPE)
        self.wait_for("begun", process)
        return process

    def contents(self, pattern="*"):
        paths = (path for path in self.out.rglob(pattern) if path.is_file())
        return {str(path.relative_to(self.out)): path.read_bytes() for path in paths}

    def names(self):
        return sorted(os.listdir(self.out))


class InputTest(FolderTest):
    def test_a_result_cannot_replace_an_input(self):
        self.model.write_text(RESAMPLING)
        self.out.mkdir()
        np.save(self.out / "w.npy", [1.0, 2.0])
        np.save(self.out / "w.stderr.npy", [1.0, 2.0])
        (self.folder / "link.npy").symlink_to("out/w.npy")
        (self.folder / "linked").symlink_to("out")
        before = self.contents()
        for path, out in (
            ("out/w.npy", "out"),
            ("out/w.stderr.npy", "./out/../out/"),
            ("link.npy", "out"),
            (self.out / "w.npy", "linked"),
        ):
            process = self.start(self.words(self.model, "-D", f"w={path}", "-o", out))
            run, messages = self.finish(process, 1)
            self.assertIn(f"it would replace {path}, which is an input of this run", messages)
            self.assertNotIn("sampled", messages)
            self.assertEqual((run, self.contents()), (None, before))

    def test_nor_can_what_only_the_drive_knows(self):
        self.act('put(out .. "/t.lua", "return 1") put(out .. "/t.csv", "1")')
        before = self.contents()
        for act in (
            'gs.load("out/a.npy")',
            'get("out/result.json")',
            'dofile("out//t.lua") put(out .. "/t.lua", "")',
            'for _ in io.lines("./out//t.csv") do end io.output(out .. "/t.csv")',
            'get("out//t.csv") put("new", "") os.rename("new", out .. "/t.csv")',
        ):
            with self.subTest(act):
                self.assertIn("an input of this run", self.act(act, status=1)[1])
                self.assertEqual(self.contents(), before)

    def test_the_model_and_the_checkpoint(self):
        _, messages = self.act('put(out .. "/line.lua", "")', out=".", status=1)
        self.assertIn("an input of this run", messages)
        self.assertEqual(self.model.read_text(), ACTING)
        for name in ("result.json", "a.npy", "mine"):
            words = ("--checkpoint", f"out/{name}")
            _, messages = self.act('put(out .. "/mine", "")', *words, status=1)
            self.assertIn(f"out/{name}: it is this run's checkpoint", messages)

    def test_an_earlier_result_that_is_an_input_stays(self):
        self.act()
        self.act('gs.load("out/a.npy")', "-D", "name=b")
        self.act("", "-D", "name=c")
        self.assertEqual(self.names(), ["a.npy", "c.npy", "result.json"])

    def test_a_drive_may_update_its_own_file(self):
        self.act('put(out .. "/n", "1")')
        self.act('put(out .. "/n", get(out .. "/n") + 1)')
        self.assertEqual((self.out / "n").read_text(), "2")

    def test_a_drive_and_a_result_cannot_share_a_file(self):
        self.assertIn("Rename that", self.act('put(out .. "/a.npy", "")', status=1)[1])
        self.act('gs.array { type = "i64", shape = {3}, fill = {1, 2, 3} }:save(out .. "/a.npy")')


class EarlierRunTest(FolderTest):
    def test_only_its_own_files_go(self):
        (self.out / "sub").mkdir(parents=True)
        (self.out / "diary").write_text("mine")
        act = """for _, name in ipairs { "x", "sub/y", "edited" } do
            put(out .. "/" .. name, "1") end
            put(out .. "/diary", " and more", "a")"""
        run, _ = self.act(act, "--plot")
        self.assertEqual(list(run["files"]), ["a.npy", "a.png", "edited", "sub/y", "x"])
        (self.out / "edited").write_text("2")
        np.save(self.out / "a.mine.npy", [1])
        self.act("", "-D", "name=b")
        kept = ["a.mine.npy", "b.npy", "diary", "edited", "result.json"]
        self.assertEqual(sorted(self.contents()), kept)
        self.assertEqual((self.out / "diary").read_text(), "mine and more")

    def test_a_list_cannot_lead_out_of_the_folder(self):
        run, _ = self.act()
        shutil.copy(self.out / "a.npy", self.folder)
        (self.out / "up").symlink_to("..")
        run["files"] = dict.fromkeys(["../a.npy", "up/a.npy"], run["files"]["a.npy"])
        (self.out / "result.json").write_text(json.dumps(run))
        self.act("", "-D", "name=b")
        self.assertTrue((self.folder / "a.npy").exists())

    def test_a_damaged_list_accounts_for_nothing(self):
        for text in ("", "[1]", '{"model": "m", "backend": "cpu", "results": {"a": {"file": 1}}}'):
            self.act()
            (self.out / "result.json").write_text(text)
            self.act("", "-D", "name=b")
            self.assertEqual(self.names(), ["a.npy", "b.npy", "result.json"])

    def test_a_folder_of_version_0_1(self):
        shutil.copytree(SOURCE / "tests/cli/folder_0_1", self.out)
        np.save(self.out / "large.npy", np.zeros(70000, "u1"))
        os.utime(self.out / "result.json")
        np.save(self.out / "spread.edges.npy", [0.0, 1.0, 3.0])
        np.save(self.out / "spread.mine.npy", [1])
        (self.out / "spread.png").write_text("not gpusim's")
        self.act()
        kept = ["spread.edges.npy", "spread.mine.npy", "spread.png"]
        self.assertEqual(self.names(), ["a.npy", "result.json", *kept])

    def test_the_current_folder_is_not_all_output(self):
        self.act('put("log", "1") put(out .. "/table", "1")', out=".")
        self.act(out=".")
        self.assertEqual([(self.folder / x).exists() for x in ("log", "table")], [True, False])

    def test_modes_and_links_are_kept(self):
        act = 'put(out .. "/x", "1") gs.array { shape = { 1 } }:save("outside.npy")'
        self.act(act)
        paths = [self.out / "x", self.out / "result.json", self.folder / "outside.npy"]
        (self.out / "a.npy").rename(self.folder / "far.npy")
        (self.out / "a.npy").symlink_to("../far.npy")
        paths.append(self.folder / "far.npy")
        for path, mode in zip(paths, (0o600, 0o640, 0o604, 0o400)):
            path.chmod(mode)
        self.act(act, "-D", "last=4")
        modes = [stat.S_IMODE(path.stat().st_mode) for path in paths]
        self.assertEqual(modes, [0o600, 0o640, 0o604, 0o400])
        self.assertEqual(np.load(self.folder / "far.npy").tolist(), [1, 2, 4])


class TogetherTest(FolderTest):
    CHANGES = """put(out .. "/x", "new") put(out .. "/log", "new", "a") os.remove(out .. "/y")
        gs.array { shape = { 2 } }:save(out .. "/z.npy") """

    def setUp(self):
        super().setUp()
        self.act('for name in ("x y log"):gmatch("%w+") do put(out .. "/" .. name, "old") end')
        self.before = self.contents()

    def test_a_drive_sees_its_own_changes(self):
        self.act(
            self.CHANGES
            + """assert(get(out .. "/x") == "new" and #gs.load(out .. "/z.npy") == 2)
            assert(select(2, io.open(out .. "/y")) == "out/y: No such file or directory")
            put(out .. "/tmp", "return 7") assert(os.rename(out .. "/tmp", out .. "/m.lua"))
            assert(dofile(out .. "/m.lua") == 7 and not os.remove(out .. "/tmp"))
            left_open = io.open(out .. "/open", "w") left_open:write("flushed")"""
        )
        self.assertEqual(
            self.names(), ["a.npy", "log", "m.lua", "open", "result.json", "x", "z.npy"]
        )
        self.assertEqual([self.contents()[x] for x in ("log", "open")], [b"oldnew", b"flushed"])
        self.act()
        self.assertEqual(self.names(), ["a.npy", "result.json"])

    def test_a_failed_run_changes_nothing(self):
        for failure in ("error()", "os.exit(1)", 'os.execute("grep -q new out/x") error()'):
            self.act(self.CHANGES + failure, status=1)
            self.assertEqual(self.contents(), self.before)
        self.assertEqual(self.names(), sorted(self.before))

    def test_nor_does_a_file_that_cannot_be_written(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

        run, messages = self.act(self.CHANGES, "--plot", status=1, preexec_fn=limit)
        self.assertIn("cannot write out/a.png: File too large", messages)
        self.assertEqual((run["results"]["a"]["value"], self.contents()), ([1, 2, 3], self.before))
        (self.out / "b.npy").symlink_to("/dev/full")
        _, messages = self.act(self.CHANGES, "-D", "name=b", status=1)
        self.assertIn("cannot write out/b.npy: No space", messages)
        self.assertEqual(self.contents(), self.before)

    def test_nor_a_stop_before_any_result(self):
        process = self.start(self.acting('io.open("begun", "w"):close() while true do end'))
        self.wait_for("begun", process)
        process.terminate()
        self.finish(process, 128 + signal.SIGTERM)
        self.assertEqual(self.contents(), self.before)

    def test_a_command_sees_the_files_that_it_names(self):
        self.act(
            self.CHANGES + 'assert(os.execute("cp out/x out/copy")) put(out .. "/x", "!", "a")'
        )
        self.assertEqual([self.contents()[x] for x in ("copy", "x")], [b"new", b"new!"])
        self.act()
        self.assertEqual(self.names(), ["a.npy", "copy", "result.json"])

    def test_the_next_run_clears_up_after_a_killed_one(self):
        for command in ("", 'os.execute("test -d out")'):
            (self.folder / "begun").unlink(missing_ok=True)
            process = self.begin(self.CHANGES + command)
            process.kill()
            process.wait()
            if not command:
                self.assertEqual({x: (self.out / x).read_bytes() for x in self.before}, self.before)
            self.act("error()", status=1)
            self.assertEqual(self.contents(), self.before)

    def test_a_second_run_is_refused(self):
        first = self.begin(self.CHANGES)
        _, messages = self.act("", "-D", "name=b", status=1)
        self.assertIn("cannot use out as the output folder: another run is using it", messages)
        run, _ = self.finish(first)
        self.assertEqual(self.names(), sorted([*run["files"], "result.json"]))


class CheckpointFileTest(LongTest):
    backend = "lua"

    def test_files_with_similar_names_stay(self):
        names = ["uv.lock", "uv.spool.tmp", "uv.saving.tmp"]
        for name in names:
            (self.folder / name).write_text("mine")
        before = {*os.listdir(self.folder), "uv", "begun"}
        self.result(self.model, "-n", "10", "--checkpoint", "uv")
        self.assertEqual([(self.folder / name).read_text() for name in names], ["mine"] * 3)
        self.assertEqual(set(os.listdir(self.folder)), before)

    def test_a_first_save_that_fails_at_the_end(self):
        (self.folder / "saved.saving.tmp").mkdir()
        words = self.words(self.model, "-n", "10", "--checkpoint", "saved", "-o", "out")
        run, messages = self.finish(self.start(words), 1)
        self.assertIn("cannot write the checkpoint saved", messages)
        self.assertEqual(json.loads((self.folder / "out/result.json").read_text()), run)
        self.assertEqual(run["samples"], 10)


class WarningsTest(FolderTest):
    def test_they_are_listed_as_they_were_printed(self):
        act = r"""gs.note("a note, and no warning: this") gs.note('warning: "one"\nline')
            gs.note("m.lua:1:2: warning: caf\xe9") gs.note('warning: "one"\nline')"""
        process = self.start(self.acting(act), errors="replace")
        run, _ = self.finish(process)
        self.assertEqual(run["warnings"], ['warning: "one"\nline', "m.lua:1:2: warning: caf\ufffd"])
        self.assertEqual(json.loads((self.out / "result.json").read_text()), run)
        self.assertEqual(self.act()[0]["warnings"], [])

    def test_a_launcher_without_mpi(self):
        slurm_job = {"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}
        for variables, count in (
            ({"OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_RANK": "0"}, 1),
            ({"PMI_SIZE": "4", "PMI_RANK": "0"}, 1),
            ({"PMI_SIZE": "4", "PMI_RANK": "1", "SLURM_STEP_NUM_TASKS": "2", **slurm_job}, 0),
            ({"PMI_SIZE": "1", "PMI_RANK": "0"}, 0),
            ({"SLURM_STEP_NUM_TASKS": "4", **slurm_job}, 1),
            (slurm_job, 0),
        ):
            run, messages = self.act(env={**os.environ, **variables})
            self.assertEqual(messages.count("4 processes does the whole run"), count, variables)
            self.assertEqual(run["warnings"], messages.splitlines())


if __name__ == "__main__":
    unittest.main()
