"""Runs that MPI ranks share give the results of one process, and fail as one."""

import os
import re
import shutil
import signal
import subprocess
import sys
import unittest

from long_runs import EVERY, MUONS, PROCESS, LongTest
from test_commands import BUILD

ENVIRONMENT = {
    **os.environ,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "ASAN_OPTIONS": "detect_leaks=0",  # MPI keeps its memory
}

FAILING = """
local gs = require "gpusim"
local place, rank = gs.const("place", ""), tonumber(os.getenv "OMPI_COMM_WORLD_RANK")
local function fail_at(own) if place == own and rank == 1 then error("broken " .. own) end end
fail_at "loading"
local bad = gs.param("bad", 0)
return gs.model {
  samples = place == "steps" and 20 + rank or 20,
  integrand = function(i) return assert(i < bad() or bad() == 0, "broken sample") and 1 end,
  drive = function(run)
    print("driving")
    gs.note("a note")
    local log <close> = io.open("log", "a")
    log:write("once")
    run()
    fail_at "driving"
    local results = run()
    fail_at "ending"
    return results
  end,
}
"""


class RanksTest(LongTest):
    def start_ranks(self, count, *words, environment=ENVIRONMENT):
        launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(count)]
        process = self.start(
            [*launcher, *self.words(*words), "--mpi"], env=environment, stdin=subprocess.DEVNULL
        )
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)  # which, unlike a kill, takes the ranks with it
        return process

    def assert_as_one(self, count, *words, tolerance=1e-9):
        one = self.result(*words)
        shared, _ = self.finish(self.start_ranks(count, *words))
        self.assertEqual(shared["samples"], one["samples"])
        self.assert_close(shared["results"], one["results"], tolerance)


class AgreementTest(RanksTest):
    def test_reducers_samplers_and_segments(self):
        for count, case in ((2, "drive"), (3, "vegas"), (2, "strata"), (3, "segments")):
            self.assert_as_one(count, EVERY, "-D", f"case={case}", tolerance=1e-7)
        self.assert_as_one(3, EVERY, "-n", "2")
        self.assert_as_one(3, EVERY, "-D", "case=drive", "-D", "rows=300", "--backend", "lua")
        self.assert_as_one(2, EVERY.with_name("wide_reducers.lua"))

    def test_merging_for_checkpoints_in_the_middle_of_a_launch(self):
        words = (EVERY, "-D", "case=segments", "-D", "rows=3e6")
        saving = ("--checkpoint", "saved", "--checkpoint-every", "0.001")
        shared, _ = self.finish(self.start_ranks(2, *words, *saving))
        self.assert_close(shared["results"], self.result(*words)["results"], 1e-7)

    def test_photons(self):
        # One thread keeps the first records when there are too many, and so do the ranks.
        words = ("--threads", "1") if self.backend == "cpu" else ("-n", "200")
        self.assert_as_one(3, "tissue.lua", *words)

    def test_crystals(self):
        self.assert_as_one(2, "crystal.lua", "-D", "rtol=0.004")
        self.assert_as_one(3, "crystal.lua", "-D", "method=prisms")

    def test_events(self):
        words = (MUONS, "-n", "20000", "-D", "events=50", "-o")
        one = self.result(*words, "one")
        shared, _ = self.finish(self.start_ranks(2, *words, "shared"))
        self.assert_close(shared["results"], one["results"])
        events = [(self.folder / name / "events.lhe").read_text() for name in ("one", "shared")]
        self.assertEqual(events[0], events[1])

    def test_channels_train_alike_on_all_ranks_and_resume(self):
        words = (PROCESS, "-n", "20000", "-D", "events=50", "-o")
        one = self.result(*words, "one")
        self.finish(self.start_ranks(2, *words, "shared", "--checkpoint", "saved"))
        resumed = self.result(*words, "resumed", "--checkpoint", "saved")
        self.assert_close(resumed["results"], one["results"], 1e-7)
        numbers = [
            [float(word) for word in re.findall(r"-?\d[\d.e+-]*", path.read_text())]
            for path in (self.folder / name / "events.lhe" for name in ("one", "shared", "resumed"))
        ]
        self.assert_close(numbers[1:], [numbers[0]] * 2, 1e-6)


@unittest.skipUnless(shutil.which("mpirun.mpich"), "needs MPICH")
class FamilyTest(RanksTest):
    def start_ranks(self, count, *words, environment=ENVIRONMENT):
        words = ["mpirun.mpich", "-n", str(count), *self.words(*words), "--mpi"]
        return self.start(words, env=environment, stdin=subprocess.DEVNULL)

    def test_the_same_program_works_with_mpich(self):
        self.assert_as_one(2, EVERY, "-D", "case=drive", "-D", "rows=300", "--backend", "lua")

    def test_a_library_that_does_not_suit_is_refused(self):
        for library, message in (
            ("libmpi.so.40", "is of Open MPI, but the launcher is of MPICH"),
            ("libm.so.6", "has neither Open MPI's binary interface nor MPICH's"),
            ("absent.so", "cannot open GPUSIM_MPI_LIBRARY"),
        ):
            variables = {**ENVIRONMENT, "GPUSIM_MPI_LIBRARY": library}
            _, messages = self.finish(self.start_ranks(2, EVERY, environment=variables), 1)
            self.assertIn(message, messages)

    def test_ranks_that_cannot_find_each_other_are_refused(self):
        variables = {**ENVIRONMENT, "PMI_SIZE": "2", "GPUSIM_MPI_LIBRARY": "libmpi.so.40"}
        _, messages = self.finish(self.start([*self.words(EVERY), "--mpi"], env=variables), 1)
        self.assertIn("the launcher has started 2 ranks", messages)


class TroubleTest(RanksTest):
    def test_only_the_first_rank_speaks(self):
        self.model.write_text(FAILING)
        _, messages = self.finish(self.start_ranks(3, self.model))
        self.assertEqual(messages, "driving\na note\n")
        self.assertEqual((self.folder / "log").read_text(), "once")

    def test_half_a_command_line_is_pointed_out(self):
        words = self.words(self.model, "-n", "10", "--backend", "lua")
        _, messages = self.finish(self.start([*words, "--mpi"], env=ENVIRONMENT))
        self.assertIn("--mpi has found no other rank", messages)
        launcher = ["mpirun", "--oversubscribe", "-n", "2"]
        process = self.start([*launcher, *words], env=ENVIRONMENT, stdin=subprocess.DEVNULL)
        self.assertEqual(process.communicate(timeout=120)[1].count("2 processes does the whole"), 1)

    def test_a_failure_ends_all_ranks_with_its_message(self):
        self.model.write_text(FAILING)
        for define, message in (
            ("place=loading", "broken loading"),
            ("place=driving", "broken driving"),
            ("place=ending", "broken ending"),
            ("place=steps", "no longer make the same launches"),
            ("bad=9", "broken sample (sample 9)"),
        ):
            run, messages = self.finish(self.start_ranks(3, self.model, "-D", define), 1)
            self.assertEqual((run, messages.count(message)), (None, 1), messages)

    def mocked(self, *words, status=0, **variables):
        variables["ASAN_OPTIONS"] = "detect_leaks=0:verify_asan_link_order=0"
        variables["OMPI_MCA_mca_base_env_list"] = f"LD_PRELOAD={BUILD}/tests/mocks/libmock_mpi.so"
        process = self.start_ranks(
            2, self.model, "-n", "100", *words, environment={**ENVIRONMENT, **variables}
        )
        return self.finish(process, status)

    def test_a_failed_call_ends_all_ranks(self):
        for function in ("MPI_Send", "MPI_Allgather"):
            run, messages = self.mocked(status=1, MOCK_FAILS=function)
            self.assertIsNone(run)
            self.assertRegex(messages, f"{function} failed: .*\n(.*\n)*.*on MPI rank 1")

    def test_an_mpi_without_threads(self):
        run, _ = self.mocked("--checkpoint", "saved", MOCK_SINGLE="1")
        self.assertEqual(run["results"]["calls"]["value"], 100)
        self.assertIn("each rank keeps to one thread", run["warnings"][0])
        _, messages = self.mocked("--threads", "2", status=2, MOCK_SINGLE="1")
        self.assertIn("only MPI_THREAD_SINGLE, so a rank cannot have 2 threads", messages)

    def test_a_stopped_run_resumes_on_other_ranks(self):
        words = (self.model, "--time", "1", "--checkpoint", "saved", "--checkpoint-every", "0.05")
        process = self.start_ranks(2, *words)
        self.wait_for("saved", process)
        process.send_signal(signal.SIGUSR1)
        output, _ = process.communicate(timeout=120)
        self.assertTrue('"partial": true' in output or process.returncode == 0)
        run, messages = self.finish(self.start_ranks(3, *words))
        self.assertEqual(messages.count("resuming"), 1)
        self.assertNotIn("partial", run)
        one = self.result(self.model, "-n", str(run["samples"]))
        self.assert_close(run["results"], one["results"])


if __name__ == "__main__":
    if not shutil.which("mpirun"):
        sys.exit(77)
    unittest.main()
