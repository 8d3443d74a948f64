"""Has other projects' readers open the VTK and Les Houches files that gpusim writes."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

RUN = Path(os.environ["GPUSIM_BUILD_DIR"], "gpusim-run")
EXAMPLES = Path(os.environ["GPUSIM_SOURCE_DIR"], "examples")
PYLHE_PYTHON = EXAMPLES.parent / ".deps/test-tools/bin/python"  # ./dev test installs it

# Triangles of both senses, and sample points that are left out or that no ray lights.
CRYSTAL = """
local ase, gs = require "gpusim.ase", require "gpusim"
local crystal = ase.crystal {
  mesh = ase.mesh { points = { { 0, 0 }, { 2, 0 }, { 2, 1 }, { 0, 3 } },
    triangles = { { 1, 2, 3 }, { 1, 4, 3 } }, planes = 3, thickness = 0.5 },
  density = 1e20, lifetime = 1e-3, emission = 2.4e-20, absorption = 1e-21,
  beta = function(_, y, z) return z / 4 + (y > 1 and 0.5 or 0) end,
}
local model = ase.model { crystal = crystal, rays = 64,
  only = function(plane, point) return plane ~= 2 or point ~= 1 end }
return gs.model { samples = 1, integrand = function() end, drive = function()
  local results = gs.run(model)
  results.phi_ase.stderr:set(1, 2, math.huge)
  ase.write_vtk("own.vtk", crystal, results)
  ase.write_vtk("own.vtu", crystal, results)
  results.phi_ase.stderr:set(1, 2, 1)
  return results
end }
"""
VOLUMES, BETA = [0.5, 1.5, 0.5, 1.5], [0.0625, 0.5625, 0.1875, 0.6875]

HEPMC_READER = r"""
#include <HepMC3/LHEF.h>
#include <iostream>
int main(int, char **arguments) {
  LHEF::Reader reader(arguments[1]);
  std::cout.precision(17);
  const LHEF::HEPRUP &run = reader.heprup;
  std::cout << run.IDWTUP << ' ' << run.XSECUP[0] << ' ' << run.XERRUP[0] << ' ' << run.XMAXUP[0];
  while (reader.readEvent()) {
    const LHEF::HEPEUP &event = reader.hepeup;
    std::cout << '\n' << event.XWGTUP << ' ' << event.IDUP[3] << ' ' << event.PUP[2][4] << ' '
              << event.PUP[2][3] + event.PUP[3][3];
  }
}
"""

PYLHE_READER = """
import dataclasses, json, sys, pylhe
file = pylhe.LHEFile.fromfile(sys.argv[1])
fields = ["id", "status", "color1", "color2", "px", "py", "pz", "e", "m", "spin"]
json.dump({"beams": dataclasses.asdict(file.init.initInfo),
           "process": dataclasses.asdict(file.init.procInfo[0]),
           "events": [{**dataclasses.asdict(event.eventinfo),
                       **{key: [getattr(p, key) for p in event.particles] for key in fields}}
                      for event in file.events]}, sys.stdout)
"""


def read_with_pylhe(path):
    if not PYLHE_PYTHON.exists():
        raise unittest.SkipTest("pylhe is not installed; ./dev test does that")
    return json.loads(subprocess.check_output([PYLHE_PYTHON, "-c", PYLHE_READER, path]))


def needs(module):
    return unittest.skipUnless(importlib.util.find_spec(module), f"{module} is not installed")


class FolderTest(unittest.TestCase):
    @classmethod
    def run_model(cls, *arguments):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        (cls.folder / "crystal.lua").write_text(CRYSTAL)
        output = subprocess.check_output(
            [RUN, *arguments, "--backend", "cpu", "--json", "-o", "out"], cwd=cls.folder
        )
        cls.results = json.loads(output)["results"]


class VtkTest(FolderTest):
    FILES = ("out/ase.vtu", "own.vtu", "own.vtk")

    @classmethod
    def setUpClass(cls):
        cls.run_model("crystal.lua")

    def check_fields(self, name, point_data, beta):
        for field, result, key in [
            ("phi_ase", "phi_ase", "value"),
            ("stderr", "phi_ase", "stderr"),
            ("dndt", "dndt", "value"),
            ("dndt_stderr", "dndt", "stderr"),
            ("rays", "rays", "value"),
        ]:
            expected = np.array(self.results[result][key], float).ravel()
            if field == "stderr":
                expected[1] = np.inf if name.startswith("own") else point_data(field)[1]
            np.testing.assert_array_equal(point_data(field), expected, field)
        self.assertEqual(np.isnan(point_data("phi_ase")).nonzero()[0].tolist(), [4])
        self.assertEqual(beta.tolist(), BETA)

    def test_meshio(self):
        import meshio

        for name in self.FILES:
            with self.subTest(name):
                mesh = meshio.read(self.folder / name)
                self.check_fields(name, mesh.point_data.get, mesh.cell_data["beta"][0])
                # meshio turns VTK's wedges into Gmsh's, whose first face looks inward.
                corners = mesh.points[mesh.cells_dict["wedge"]]
                edges = corners[:, 1:4] - corners[:, :1]
                np.testing.assert_allclose(np.linalg.det(edges) / 2, VOLUMES)
                np.testing.assert_array_equal(
                    corners[:, 3:] - corners[:, :3], np.broadcast_to([0, 0, 0.5], (4, 3, 3))
                )

    @needs("vtkmodules")
    def test_vtk(self):
        from vtkmodules import vtkCommonCore, vtkFiltersVerdict, vtkIOLegacy, vtkIOXML

        def values(array):
            return np.array([array.GetValue(i) for i in range(array.GetNumberOfValues())])

        version = vtkCommonCore.vtkVersion
        is_reversed = (version.GetVTKMajorVersion(), version.GetVTKMinorVersion()) >= (9, 7)
        for name in self.FILES:
            with self.subTest(name):
                reader = (
                    vtkIOLegacy.vtkUnstructuredGridReader()
                    if name.endswith(".vtk")
                    else vtkIOXML.vtkXMLUnstructuredGridReader()
                )
                reader.SetFileName(str(self.folder / name))
                sizes = vtkFiltersVerdict.vtkCellSizeFilter()
                sizes.SetInputConnection(reader.GetOutputPort())
                sizes.Update()
                points, cells = sizes.GetOutput().GetPointData(), sizes.GetOutput().GetCellData()
                self.check_fields(
                    name,
                    lambda field, points=points: values(points.GetArray(field)),
                    values(cells.GetArray("beta")),
                )
                volumes = values(cells.GetArray("Volume"))
                np.testing.assert_allclose(-volumes if is_reversed else volumes, VOLUMES)


class LesHouchesTest(FolderTest):
    @classmethod
    def setUpClass(cls):
        cls.run_model(EXAMPLES / "gg_tt.lua", "-n", "1e4", "-D", "events=20")
        cls.path = cls.folder / "out" / "events.lhe"

    def check(self, run, events):
        """IDWTUP = 3 says that all weights are +1, and that XSECUP is the cross-section."""
        integral = self.results["integral"]
        np.testing.assert_allclose(run, [3, integral["value"], integral["stderr"], 1], 1e-9)
        np.testing.assert_allclose(events, [[1, -6, 173, 1500]] * 20, 1e-9)

    def test_hepmc3(self):
        (self.folder / "reader.cc").write_text(HEPMC_READER)
        subprocess.run(["g++", "-w", "reader.cc", "-o", "reader"], cwd=self.folder, check=True)
        rows = np.loadtxt(subprocess.check_output([self.folder / "reader", self.path]).splitlines())
        self.check(rows[0], rows[1:])

    def test_pylhe(self):
        file = read_with_pylhe(self.path)
        process = [file["process"][key] for key in ("xSection", "error", "unitWeight")]
        self.check(
            [file["beams"]["weightingStrategy"], *process],
            [[e["weight"], e["id"][3], e["m"][2], e["e"][2] + e["e"][3]] for e in file["events"]],
        )


class ProtonsTest(FolderTest):
    def test_pylhe(self):
        toy = EXAMPLES.parent / "tests/lua/toy_proton.lua"
        self.run_model(EXAMPLES.parent / "bench/collider/toy_grid.lua", f"-Dtoy={toy}")
        options = ["process=p p > w+ j", "sqrts=13000", "min_pt=30", "scale=300", "events=50"]
        options.append(f"pdf={self.folder}/out/toy_0000.dat")
        self.run_model(EXAMPLES / "process.lua", "-n", "1e4", *(f"-D{each}" for each in options))
        file = read_with_pylhe(self.folder / "out/events.lhe")
        beams = [file["beams"][key] for key in ("beamA", "beamB", "energyA", "energyB", "PDFsetA")]
        self.assertEqual(beams, [2212, 2212, 6500, 6500, 990000])
        self.assertEqual(len(file["events"]), 50)
        for event in file["events"]:
            self.assertEqual([event["scale"], event["aqcd"], event["id"][2]], [300, 0.106, 24])
            for key in ("px", "py", "pz", "e"):
                self.assertAlmostEqual(np.dot(event[key], event["status"]), 0)
            starts = sorted(event["color2"][:2] + event["color1"][2:])
            self.assertEqual(starts, sorted(event["color1"][:2] + event["color2"][2:]))
            self.assertEqual(starts, [0, 0, 501, 502])
            for pdg, helicity in zip(event["id"], event["spin"], strict=True):
                if abs(pdg) < 6:  # a W couples to left-handed quarks
                    self.assertEqual(helicity, -np.sign(pdg))


if __name__ == "__main__":
    # The first Python on the path may be a private one that lacks the system's packages.
    system = shutil.which("/usr/bin/python3")
    if not importlib.util.find_spec("meshio") and system and sys.executable != system:
        os.execv(system, [system, *sys.argv])
    unittest.main()
