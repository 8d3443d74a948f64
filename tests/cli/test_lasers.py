"""An evolution under MPI, and its time series."""

import shutil
import unittest
from xml.etree import ElementTree

import numpy as np
from long_runs import SOURCE
from test_mpi import RanksTest
from test_readers import needs

AMPLIFIER = SOURCE / "tests/lua/amplifier.lua"


class EvolutionTest(RanksTest):
    @unittest.skipUnless(shutil.which("mpirun"), "needs MPI")
    def test_ranks_give_the_results_of_one_process(self):
        for cells in "prisms", "tetrahedra":
            self.assert_as_one(2, AMPLIFIER, "-D", f"cells={cells}", tolerance=1e-4)

    @needs("meshio")
    def test_the_series_has_each_time(self):
        import meshio

        for cells in "prisms", "tetrahedra":
            results = self.result(AMPLIFIER, "-D", f"cells={cells}", "-o", cells)["results"]
            steps = ElementTree.parse(self.folder / cells / "evolution.pvd").findall(".//DataSet")
            times = [float(step.get("timestep")) for step in steps]
            self.assertEqual(times, results["time"]["value"])
            grid = meshio.read(self.folder / cells / steps[7].get("file"))
            data = grid.point_data if cells == "prisms" else grid.cell_data
            for name, field in ("beta", "value"), ("beta_stderr", "stderr"):
                expected = np.ravel(results["beta"][field][7])
                np.testing.assert_array_equal(np.ravel(data[name]), expected)


if __name__ == "__main__":
    unittest.main()
