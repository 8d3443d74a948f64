"""--devices, with device 0 named twice."""

import shutil
import signal
import unittest

import test_mpi
from long_runs import EVERY, MUONS, PROCESS

TWICE = ("--devices", "0,0")


class DevicesTest(test_mpi.RanksTest):
    def rows(self):
        """Enough to fill two devices."""
        return "3000" if self.backend == "cpu" else "1500000"

    def assert_shared_as_one(self, *words):
        one, shared = self.result(*words), self.result(*words, *TWICE)
        self.assertEqual(shared["device"], "2 x " + one["device"])
        self.assertEqual(shared["samples"], one["samples"])
        self.assert_close(shared["results"], one["results"], 1e-7)

    def test_the_physics_libraries(self):
        self.assert_shared_as_one(MUONS, "-n", self.rows())
        self.assert_shared_as_one(PROCESS, "-n", self.rows(), "-D", "events=50", "-o", "out")
        self.assert_shared_as_one("crystal.lua", "-D", f"rays={int(self.rows()) // 3}")
        tissue = self.folder / "tissue.lua"
        tissue.write_text(tissue.read_text().replace("max_records = 100", "max_records = 2000000"))
        self.assert_shared_as_one(tissue, "-n", self.rows())

    def test_a_stopped_run_resumes_on_one_device(self):
        words = (self.model, "--time", "1", "--checkpoint", "saved", "--checkpoint-every", "0.05")
        process = self.start(self.words(*words, *TWICE))
        self.wait_for("saved", process)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=120)
        run, messages = self.finish(self.start(self.words(*words)))
        self.assertIn("resuming", messages)
        self.assert_honest(run)

    @unittest.skipUnless(shutil.which("mpirun"), "needs MPI")
    def test_ranks_with_different_numbers_of_devices(self):
        words = (EVERY, "-D", "case=drive", "-D", "marks=false", "-D", f"rows={self.rows()}")
        shared, _ = self.finish(self.start_ranks(2, *words, "--reproducible", "--devices", "0,0,0"))
        self.assertRegex(shared["device"], "^2 x ")
        self.assertEqual(shared["results"], self.result(*words, "--reproducible")["results"])

    def test_the_first_samples_are_printed_once(self):
        self.model.write_text(
            'return require("gpusim").model { integrand = function(i) print(i) end }'
        )
        process = self.start(self.words(self.model, "-n", self.rows(), *TWICE))
        lines = self.finish(process)[1].splitlines()
        self.assertEqual([line for line in lines if line.isdigit()], list(map(str, range(1, 33))))

    def test_mistakes(self):
        for words, message in (
            (("--devices", "0,"), "must be all, or numbers from 0 with commas"),
            (("--devices", "-1"), "must be all, or numbers"),
            (("--devices", "0,999"), "there is no device 999"),
            (("--devices", "1", "--backend", "lua"), "the lua back end has only device 0"),
            ((*TWICE, "--tune"), "--tune measures one device"),
        ):
            process = self.start(self.words(self.model, *words))
            self.assertIn(message, self.finish(process, 2)[1])


if __name__ == "__main__":
    unittest.main()
