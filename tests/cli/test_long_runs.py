"""Long runs as real processes: signals, --time, the progress bar, kill -9 and full disks."""

import fcntl
import math
import os
import pty
import re
import resource
import select
import signal
import struct
import termios
import time
import unittest

import numpy as np
from long_runs import EVERY, LongTest

STUCK = """
local gs = require "gpusim"
local function stick() io.open("begun", "w"):close() while true do end end
if gs.const("at_load", false) then stick() end
return gs.model { samples = 3, integrand = function(i) return i end,
  drive = function(run) run() stick() end }
"""

TWO_KERNELS = """
local gs = require "gpusim"
return gs.model { samples = 3, integrand = function(i) return i end, drive = function(run)
  run()
  io.open("second", "w"):close()
  return (gs.run(gs.model { integrand = function(i) return i * i end }))
end }
"""

SLOW_TO_EVALUATE = """
local gs = require "gpusim"
local text = ("x"):rep(1e5)
return gs.model { samples = 3, integrand = function(i) return i end, drive = function(run)
  run()
  io.open("begun", "w"):close()
  return (gs.run(gs.model { integrand = function()
    for _ in gs.unroll(1, 1e9) do text:find("[y]") end
  end }))
end }
"""

SLOWED = """
local gs = require "gpusim"
local turns = gs.param("turns", 1, "i32")
return gs.model { samples = 3e7,
  integrand = function(y, ctx)
    for _ = 1, turns() do y = (y + ctx.rng:uniform()) % 1 end
    return y
  end,
  drive = function(run)
    run()
    io.open("begun", "w"):close()
    return (run { params = { turns = 1e5 } })
  end }
"""

TALKING = """
local gs = require "gpusim"
return gs.model { integrand = function(i) return i end, drive = function(run)
  run { time = 0.05 } -- the bar's first delay counts from here
  for _, say in ipairs { print, io.write, function(text) io.stderr:write(text) end } do
    run { time = 0.25 }
    say "said\\n"
  end
  return {}
end }
"""


class StopTest(LongTest):
    def stopped(self, model, *words, number=signal.SIGINT):
        """A signal that comes while it compiles leaves no results, so a later one is tried."""
        for delay in (0.05, 1, 3, 9, 27):
            process = self.start(self.words(model, *words))
            self.wait_for("begun", process)
            time.sleep(delay)
            process.send_signal(number)
            run, messages = self.finish(process, 128 + number)
            (self.folder / "begun").unlink()
            self.assertTrue(run["partial"])
            self.assertNotIn("\r", messages)
            if run["results"]:
                break
        return run

    def test_a_signal_gives_the_result_so_far(self):
        run = self.stopped(self.model, "-o", "out", number=signal.SIGTERM)
        self.assert_honest(run)
        error = run["results"]["integral"]["stderr"]
        self.assertAlmostEqual(error * math.sqrt(12 * run["samples"]), 1, delta=0.2)
        self.assertIn('"partial": true', (self.folder / "out/result.json").read_text())
        self.assert_honest(self.stopped(self.model, "-D", "turns=20000"))
        self.assert_honest(self.stopped(self.model, "-D", "vegas=true"))

    def test_photons_are_normalised_by_those_that_ran(self):
        results = self.stopped("tissue.lua", "-n", "1e15", "-D", "records=0")["results"]
        absorbed = results["absorbed"]["value"]
        self.assertAlmostEqual(absorbed + sum(results["escaped"]["value"]), 1, places=9)
        self.assertAlmostEqual(0.1 * np.sum(results["volume"]["value"]), absorbed, places=6)

    def test_a_crystal_reports_the_rays_that_ran(self):
        process = self.start(
            self.words(
                "crystal.lua",
                "-D",
                "rays=1e10",
                "--checkpoint",
                "saved",
                "--checkpoint-every",
                "0.05",
            )
        )
        self.wait_for("saved", process)
        process.terminate()
        run, _ = self.finish(process, 128 + signal.SIGTERM)
        rays = np.array(run["results"]["rays"]["value"])
        flux = np.array(run["results"]["phi_ase"]["value"], float)
        self.assertEqual(rays.sum() + 1, run["samples"])  # and the key
        np.testing.assert_array_equal(np.isfinite(flux), rays > 0)

    def test_lua_that_never_launches_hears_a_signal(self):
        self.model.write_text(STUCK)
        loading = self.start(self.words(self.model, "-D", "at_load=true"))
        self.wait_for("begun", loading)
        loading.terminate()
        (self.folder / "begun").unlink()
        run = self.stopped(self.model, "--checkpoint", "saved")
        self.assertEqual((run["samples"], run["results"]["integral"]["value"]), (3, 2))
        self.assertTrue((self.folder / "saved").exists())
        self.assertIn("stopped before it had any", self.finish(loading, 128 + signal.SIGTERM)[1])

    def stop_the_c_compiler(self, send):
        compiler = self.folder / "slow-cc"
        compiler.write_text(
            '#!/bin/sh\n[ -e second ] || exec cc "$@"\n'
            "sleep 100 &\necho $! > child\ntouch begun\nwait\n"
        )
        compiler.chmod(0o755)
        self.model.write_text(TWO_KERNELS)
        environment = {**os.environ, "CC": str(compiler), "XDG_CACHE_HOME": str(self.folder)}
        words = self.words(self.model, "--backend", "cpu")
        process = self.start(words, env=environment, start_new_session=True)
        self.wait_for("begun", process)
        child = os.pidfd_open(int((self.folder / "child").read_text()))
        self.addCleanup(os.close, child)
        send(process.pid, signal.SIGTERM)
        run, _ = self.finish(process, 128 + signal.SIGTERM)
        self.assertEqual((run["partial"], run["results"]["integral"]["value"]), (True, 2))
        self.assertEqual(select.select([child], [], [], 30)[0], [child])

    def test_a_signal_that_ends_the_compiler_too_is_a_stop(self):
        self.stop_the_c_compiler(os.killpg)

    def test_a_stop_ends_the_compiler_and_its_children(self):
        self.stop_the_c_compiler(os.kill)

    def test_a_stop_ends_the_evaluation_of_a_kernel(self):
        self.model.write_text(SLOW_TO_EVALUATE)
        self.assertEqual(self.stopped(self.model)["results"]["integral"]["value"], 2)

    def test_a_kernel_that_a_param_has_slowed_hears_a_signal(self):
        self.model.write_text(SLOWED)
        self.assertLess(self.stopped(self.model)["samples"], 6e7)

    def test_a_second_signal_ends_the_process(self):
        self.model.write_text('io.open("begun", "w"):close() while true do end')
        process = self.start(self.words(self.model))
        self.wait_for("begun", process)
        while process.poll() is None:
            process.send_signal(signal.SIGINT)
            time.sleep(0.25)
        self.finish(process, -signal.SIGINT)


class TimeTest(LongTest):
    def timed(self, model, *words):
        run = self.result(model, "--time", "0.3", *words)
        self.assertNotIn("partial", run)
        self.assertGreater(run["seconds"]["total"] - run["seconds"]["compile"], 0.29)
        return run

    def test_a_timed_run_is_the_run_of_as_many_samples(self):
        run = self.timed(self.model)
        self.assert_honest(run)
        counted = self.result(self.model, "-n", str(run["samples"]))
        self.assert_close(run["results"], counted["results"])
        self.assert_honest(self.timed(self.model, "-D", "vegas=true"))

    def test_a_crystal_gives_all_points_their_share(self):
        run = self.timed("crystal.lua")
        rays, flux = np.array(run["results"]["rays"]["value"]), run["results"]["phi_ase"]
        self.assertEqual(rays.sum() + 2, run["samples"])  # and a key for each group
        self.assertGreaterEqual(rays.min(), 32)
        # Opposite corners of the box are alike, and lie in different groups.
        value, error = np.array(flux["value"]), np.array(flux["stderr"])
        spread = np.hypot(error[:, 1], error[:, 3])
        self.assertTrue(np.all(abs(value[:, 1] - value[:, 3]) < 7 * spread))

    def test_the_bar_fits_the_terminal_and_is_erased(self):
        for columns in (100, 40):
            terminal, device = pty.openpty()
            self.addCleanup(os.close, terminal)
            fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
            process = self.start(self.words(self.model, "--time", "100"), stderr=device)
            shown = os.read(terminal, 4096)
            process.terminate()
            self.finish(process, 128 + signal.SIGTERM)
            os.close(device)
            while b"partial" not in shown:
                shown += os.read(terminal, 4096)
            self.assertIn(b"\r\x1b[Kgpusim-run: the run was stopped", shown)
            lines = re.findall("\r([^\r]+)\x1b\\[K", shown.decode())
            self.assertLess(max(map(len, lines)), columns)
            self.assertRegex(lines[0], r"\d+% .* samples/s  \d:\d\d left")
            if columns == 100:
                self.assertRegex(lines[0], r"^\[#*-+\].* integral 0\.[45]\d* ± ")

    def test_the_bar_makes_way_for_what_a_model_prints(self):
        self.model.write_text(TALKING)
        terminal, device = pty.openpty()
        self.addCleanup(os.close, terminal)
        words = [word for word in self.words(self.model) if word != "--json"]
        process = self.start(words, stdout=device, stderr=device)
        os.close(device)
        shown = b""
        while b"no results" not in shown:
            shown += os.read(terminal, 4096)
        self.finish(process)
        self.assertEqual(shown.count(b"\r\r\x1b[Ksaid"), 3, shown)


class CheckpointTest(LongTest):
    def test_a_second_run_is_kept_away(self):
        words = self.words(self.model, "--checkpoint", "sävéd 1", "--checkpoint-every", "0.05")
        first = self.start([*words, "--threads", "1"])
        self.wait_for("sävéd 1", first)
        self.assertIn("another run is using it", self.finish(self.start(words), 1)[1])
        first.terminate()
        run, messages = self.finish(first, 128 + signal.SIGTERM)
        self.assert_honest(run)
        self.assertNotIn("warning", messages)
        self.assertEqual([path.name for path in self.folder.glob("sä*")], ["sävéd 1"])

    def test_a_killed_run_resumes(self):
        saving = ("--checkpoint", "saved", "--checkpoint-every", "0.05")
        rate = self.result(self.model, "--time", "0.1", "-D", "vegas=true")["samples"] / 0.1
        run = (self.model, "-D", "vegas=true", "-n", str(int(0.6 * rate)))
        process = self.start(self.words(*run, *saving))
        self.wait_for("saved", process)
        process.kill()
        process.wait()
        other_shape = ("--threads", "1", "--block", "64")
        self.model.write_text("-- a comment\n" + self.model.read_text())
        resumed, messages = self.finish(self.start(self.words(*run, *saving, *other_shape)))
        self.assertIn("resuming from saved", messages)
        whole = self.result(*run)
        # The spread is a difference of nearly equal means, so it is as precise as the value is.
        for key, tolerance in (("value", 1e-13), ("stderr", 1e-13), ("evaluations", 0)):
            found, expected = (each["results"]["integral"][key] for each in (resumed, whole))
            self.assertAlmostEqual(found, expected, delta=tolerance)
        self.assertEqual(resumed["results"]["calls"], whole["results"]["calls"])

    def test_a_changed_helper_is_refused(self):
        self.model.write_text(
            'return require("gpusim").model { samples = 10, integrand = require "helper" }'
        )
        (self.folder / "helper.lua").write_text("return function(i) return i end")
        self.result(self.model, "--checkpoint", "saved")
        saved = (self.folder / "saved").read_bytes()
        (self.folder / "helper.lua").write_text("return function(i) return i + 1 end")
        process = self.start(self.words(self.model, "--checkpoint", "saved"))
        self.assertIn("another model", self.finish(process, 1)[1])
        self.assertEqual((self.folder / "saved").read_bytes(), saved)

    def test_wrong_use_fails_at_once(self):
        for words, status, message in (
            (("--checkpoint", "absent/saved"), 1, "cannot write the checkpoint absent/saved: No"),
            (("--checkpoint", "tissue.lua"), 1, "not a checkpoint"),
            (("--checkpoint", "."), 1, "Is a directory"),
            (("--checkpoint-every", "1"), 2, "needs --checkpoint"),
            (("--sample", "1", "--time", "1"), 2, "leave out --time"),
        ):
            process = self.start(self.words(self.model, *words))
            self.assertIn(message, self.finish(process, status)[1])
        self.assertFalse((self.folder / "begun").exists())


class FullDiskTest(LongTest):
    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def assert_keeps_all_files(self, most_bytes, message, model, *words):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

        before = self.files()
        # Loading a compiled kernel writes a file too.
        process = self.start(self.words(model, *words, "--backend", "lua"), preexec_fn=limit)
        run, messages = self.finish(process, 1)
        self.assertIn(message, messages)
        self.assertEqual(self.files(), before)
        return run

    def test_an_earlier_checkpoint_stays(self):
        words = (EVERY, "-n", "1e15", "--checkpoint", "saved", "--checkpoint-every", "0.05")
        process = self.start(self.words(*words, "--backend", "lua"))
        self.wait_for("saved", process)
        process.terminate()
        self.finish(process, 128 + signal.SIGTERM)
        size = (self.folder / "saved").stat().st_size
        for most_bytes in (100, size - 1):
            self.assert_keeps_all_files(most_bytes, "cannot write the checkpoint", *words)

    def test_earlier_files_of_the_libraries_stay(self):
        for words in (("tissue.lua", "-n", "20"), ("crystal.lua", "-D", "rays=32")):
            self.result(*words, "-o", "out")
            words += ("-o", "out", "--seed", "1")
            self.assertTrue(self.assert_keeps_all_files(100, "cannot write", *words)["results"])

    def test_no_result_is_replaced_unless_all_fit(self):
        words = (EVERY, "-n", "100", "--backend", "lua", "-o", "out")
        self.result(*words)
        self.assert_keeps_all_files(4096, "cannot write out/marks", *words, "--seed", "1")


if __name__ == "__main__":
    unittest.main()
