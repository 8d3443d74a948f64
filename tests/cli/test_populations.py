"""The lessons on populations give one answer across a resume, MPI ranks and devices."""

import shutil
import unittest
from typing import ClassVar

import test_mpi
from long_runs import SOURCE

LESSONS = {
    "10_criticality": ("-Dgenerations=6", "-Dsettling=2"),
    "11_particle_filter": ("-Dsteps=8",),
    "12_american_put": ("-Ddates=8",),
}

# The lesson fails before its fifth run, for as long as there is a file "stop".
INTERRUPTED = """
local model = dofile "%s"
local drive, runs = model.drive, 0
function model.drive(run, ...)
  return drive(function(options)
    runs = runs + 1
    assert(runs < 5 or not io.open "stop", "stopped")
    return run(options)
  end, ...)
end
return model
"""


class PopulationTest(test_mpi.RanksTest):
    expected: ClassVar = {}

    def lessons(self):
        """Each one's words, and its results in one process on one device."""
        samples = "6000" if self.backend == "cpu" else "600000"
        for name, options in LESSONS.items():
            self.model.write_text(INTERRUPTED % (SOURCE / "examples" / f"{name}.lua"))
            words = (self.model, "-n", samples, *options)
            if name not in self.expected:
                self.expected[name] = self.result(*words)["results"]
            yield words, self.expected[name]

    def test_a_resumed_run(self):
        for words, expected in self.lessons():
            saving = (*words, "--checkpoint", "saved")
            (self.folder / "stop").touch()
            self.finish(self.start(self.words(*saving)), status=1)
            (self.folder / "stop").unlink()
            run, messages = self.finish(self.start(self.words(*saving)))
            self.assertIn("resuming", messages)
            self.assert_close(run["results"], expected, 1e-7)
            (self.folder / "saved").unlink()

    def test_two_devices(self):
        for words, expected in self.lessons():
            self.assert_close(self.result(*words, "--devices", "0,0")["results"], expected, 1e-7)

    @unittest.skipUnless(shutil.which("mpirun"), "needs MPI")
    def test_two_ranks(self):
        for words, expected in self.lessons():
            run, _ = self.finish(self.start_ranks(2, *words))
            self.assert_close(run["results"], expected, 1e-7)


if __name__ == "__main__":
    unittest.main()
