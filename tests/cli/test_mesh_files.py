"""Reads the meshes that Gmsh, VTK and meshio write, and has meshio read those of gpusim."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

import meshio
import numpy as np
from scipy.spatial import ConvexHull, Delaunay

RUN = Path(os.environ["GPUSIM_BUILD_DIR"], "gpusim-run")
MESHES = Path(__file__).resolve().parent / "meshes"

# Gives each file's arrays, or the message that refuses it.
READ = """
local gs, mesh = require "gpusim", require "gpusim.mesh"
local labels = gs.const("labels", "")
local function summary(path)
  local is_read, m = pcall(mesh.read, path, { labels = labels ~= "" and labels or nil })
  if not is_read then return { refusal = m } end
  local found = { points = m.points, cells = m.cells, labels = m.labels, areas = m.faces.areas,
    face_labels = m.faces.labels, height = m.point_data["z & <up>"], beta = m.cell_data.beta }
  if pcall(m.cells_named, m, "all") then
    found.metal, found.all = m:cells_named "cast metal", m:cells_named "all"
    found.both, found.joint = m:faces_named "both", m:faces_named "joint"
  end
  return found
end
return gs.model { drive = function()
  local results = {}
  for path in io.lines "list" do results[path:match "[^/]*$"] = summary(path) end
  return results
end }
"""

FIND = """
local gs, mesh = require "gpusim", require "gpusim.mesh"
for _, case in ipairs { { "own" }, { "current" }, { "both" }, { "both", "model" },
  { "both", "current" }, { "none" } } do
  local is_read, m = pcall(mesh.read, case[1], { relative_to = case[2] })
  print(is_read and #m.cells or m)
end
return gs.model { drive = function() return {} end }
"""

WRITE = """
local gs, mesh = require "gpusim", require "gpusim.mesh"
local box = mesh.box { lo = { 0, 0, 0 }, hi = { 2, 1, 1 }, cells = { 1, 1, 1 } }
local fails = gs.const("fails", false)
return gs.model { drive = function()
  local series = mesh.series(gs.output_folder() .. "/a & b.pvd", box)
  for step = 1, 3 do
    series:add(step / 10, { shown = 'z <"é">', point_data = { place = box.points },
      cell_data = { ['z <"é">'] = { 1, 2, 3, 0 / 0, math.huge, step },
        size = { value = box.volumes, stderr = box.labels } } })
  end
  if fails then series:add(1, { cell_data = { short = { 1 } } }) end
  return {}
end }
"""


def centroids(points, cells):
    return np.round(np.asarray(points)[cells].mean(axis=1), 6).tolist()


class MeshFiles(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.step = meshio.read(MESHES / "gmsh_41_text.msh", "gmsh")
        self.tetrahedra = self.step.cells_dict["tetra"]

    def run_model(self, source, *options):
        (self.folder / "model.lua").write_text(source)
        command = [RUN, "model.lua", "--backend", "lua", "--json", *options]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def read(self, paths, *options):
        (self.folder / "list").write_text("".join(f"{path}\n" for path in paths))
        done = self.run_model(READ, *options)
        self.assertEqual(done.returncode, 0, done.stderr)
        results = json.loads(done.stdout)["results"]
        self.assertEqual(len(results), len(paths))
        return results

    def save(self, files):
        for name, contents in files.items():
            (self.folder / name).write_bytes(contents)
        return [self.folder / name for name in files]

    def write_with_meshio(self, grid, with_entities):
        paths = []
        for binary in (False, True):
            for name, source, options in [
                ("gmsh22.msh", grid, {"file_format": "gmsh22"}),
                ("gmsh41.msh", with_entities, {"file_format": "gmsh"}),
                ("old.vtk", grid, {"file_format": "vtk42"}),
                ("new.vtk", grid, {}),
                ("zlib.vtu", grid, {}),
                ("lzma.vtu", grid, {"compression": "lzma"}),
                ("plain.vtu", grid, {"compression": None, "header_type": "UInt64"}),
            ]:
                paths.append(self.folder / f"{binary}_{name}")
                meshio.write(paths[-1], source, binary=binary, **options)
        return paths

    def check_step(self, found):
        self.assertNotIn("refusal", found)
        arrays = {key: np.array(value) for key, value in found.items()}
        middles = centroids(arrays["points"], arrays["cells"] - 1)
        self.assertCountEqual(middles, centroids(self.step.points, self.tetrahedra))
        is_metal = np.array(middles)[:, 0] > 1
        np.testing.assert_array_equal(arrays["labels"], 7 + is_metal)
        areas = np.bincount(arrays["face_labels"], arrays["areas"])
        np.testing.assert_allclose(areas, [6, 1, 2])
        return arrays, is_metal

    def test_files_of_gmsh_and_vtk(self):
        paths = [*MESHES.glob("*.msh"), *MESHES.glob("*.vt?")]
        self.assertEqual(len(paths), 13)
        for name, found in self.read(paths).items():
            with self.subTest(name):
                arrays, is_metal = self.check_step(found)
                if name.endswith(".msh"):
                    np.testing.assert_array_equal(arrays["metal"], is_metal)
                    self.assertTrue(arrays["all"].all() and not arrays["joint"].any())
                    self.assertAlmostEqual(arrays["areas"] @ arrays["both"], 3)
                if name.startswith("vtk"):
                    np.testing.assert_allclose(arrays["height"], arrays["points"][:, 2], rtol=1e-6)

    def test_files_of_meshio(self):
        step, beta = self.step, [np.arange(len(block), dtype="f4") for block in self.step.cells]
        grid = meshio.Mesh(step.points, step.cells, cell_data={**step.cell_data, "beta": beta})
        # In version 4.1 meshio omits each entity that has no node of its own, and so its label.
        tags = step.cell_data["gmsh:geometrical"]
        entities = [(block.dim, own[0]) for block, own in zip(step.cells, tags)]
        step.point_data["gmsh:dim_tags"][: len(entities)] = entities
        paths = self.write_with_meshio(grid, step)
        for name, found in self.read(paths).items():
            with self.subTest(name):
                arrays, _ = self.check_step(found)
                in_order = centroids(arrays["points"], arrays["cells"] - 1)
                self.assertEqual(in_order, centroids(step.points, self.tetrahedra))
                if ".vt" in name:
                    np.testing.assert_array_equal(arrays["beta"], np.concatenate(beta[-2:]))
        chosen = self.read(paths[-1:], "-Dlabels=beta")["True_plain.vtu"]
        self.assertEqual(chosen["labels"], chosen["beta"])

    def test_files_of_several_chunks(self):
        points = np.random.default_rng(1).random((800, 3))
        cells = Delaunay(points).simplices
        self.assertGreater(len(cells), 4096)
        grid = meshio.Mesh(points, [("tetra", cells)])
        for name, found in self.read(self.write_with_meshio(grid, grid)).items():
            with self.subTest(name):
                np.testing.assert_array_equal(np.sort(found["cells"]), np.sort(cells) + 1)
                np.testing.assert_allclose(found["points"], points, rtol=1e-10)
                self.assertAlmostEqual(sum(found["areas"]), ConvexHull(points).area)

    def test_text_as_editors_save_it(self):
        files = {}
        for path in MESHES.glob("*_text.*"):
            text = path.read_bytes()
            files[f"crlf_{path.name}"] = b"\xef\xbb\xbf" + text.replace(b"\n", b" \r\n")
            files[f"cr_{path.name}"] = text.replace(b"\n", b"\r").rstrip()
        for name, found in self.read(self.save(files)).items():
            with self.subTest(name):
                self.check_step(found)

    def test_a_file_that_is_cut_short_is_refused(self):
        files = {}
        for path in [*MESHES.glob("*.msh"), *MESHES.glob("*.vtu"), *MESHES.glob("gmsh*.vtk")]:
            data = path.read_bytes()
            for size in range(20, len(data) - 20, 211):
                files[f"{size}_{path.name}"] = data[:size]
        for name, found in self.read(self.save(files)).items():
            self.assertRegex(found.get("refusal", ""), f"^cannot read .*{name}: ", name)

    def test_a_relative_path_leads_from_the_folder_that_has_the_file(self):
        (self.folder / "models").mkdir()
        (self.folder / "models/m.lua").write_text(FIND)
        for path in "models/own", "current", "models/both", "both":
            (self.folder / path).write_bytes((MESHES / "gmsh_41_text.msh").read_bytes())
        (self.folder / "both").write_text("")
        command = [RUN, "models/m.lua", "--backend", "lua"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        cells = f"^{len(self.tetrahedra)}$"
        expected = [cells, cells, "both may mean .*models/both or", cells, "read both: it is empty"]
        expected += ["cannot find none, in the model's folder or in the current one"]
        for line, pattern in zip(done.stdout.splitlines()[:6], expected, strict=True):
            self.assertRegex(line, pattern)

    def test_refusals_name_the_cause(self):
        old, vtk = (
            (MESHES / "gmsh_22_text.msh").read_bytes(),
            (MESHES / "gmsh_text.vtk").read_bytes(),
        )
        start = b"$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n4\n"
        nodes = b"10 0 0 0\n20 1 0 0\n30 0 1 0\n40 1 1 0\n$EndNodes\n$Elements\n1\n"

        def one(element):
            return start + nodes + element + b"\n$EndElements\n"

        cases = {
            "cell 1 (element 77) is degenerate": one(b"77 4 2 0 1 10 20 30 40"),
            "element 77 has the node 50, which is not": one(b"77 4 2 0 1 10 20 30 50"),
            "it has no tetrahedra": one(b"1 2 0 10 20 30"),
            "it has hexahedra": one(b"1 5 0 10 20 30 40 10 20 30 40"),
            "ElementOrder": one(b"1 11 0" + b" 10" * 10),
            "more numbers than its 1 elements": one(b"1 15 0 10\n2 15 0 20"),
            "two nodes with the tag 20": one(b"").replace(b"30 0 1", b"20 0 1"),
            "line 7: expected a number, but found '1,5'": start + nodes.replace(b"20 1", b"20 1,5"),
            "too short for a count": start.replace(b"\n4", b"\n4000000000000"),
            "version '4'": old.replace(b"2.2 0", b"4 0"),
            "version 1 of": b"$NOD\n0\n$ENDNOD\n",
            'file_format="gmsh"': b'(1 "meshio 5.0.0")\n(2 3)\n',
            "UTF-16": old.decode().encode("utf-16"),
            "it is empty": b"\n",
            "neither Gmsh's": b"solid part",
            "'POLYDATA'": vtk.replace(b"UNSTRUCTURED_GRID", b"POLYDATA"),
            "is a hexahedron": vtk.replace(b"\n10\n", b"\n12\n"),
            "'vtkLZ4DataCompressor'": (MESHES / "vtk_inline.vtu")
            .read_bytes()
            .replace(b"ZLib", b"LZ4"),
        }
        results = self.read(self.save({str(i): data for i, data in enumerate(cases.values())}))
        for i, cause in enumerate(cases):
            self.assertIn(cause, results[str(i)].get("refusal", ""))

    def test_a_series_goes_into_the_output_folder(self):
        self.assertEqual(self.run_model(WRITE, "-o", "out").stderr, "")
        out = self.folder / "out"
        steps = [each.attrib for each in ElementTree.parse(out / "a & b.pvd").iter("DataSet")]
        self.assertEqual([float(step["timestep"]) for step in steps], [0.1, 0.2, 0.3])
        listed = json.loads((out / "result.json").read_text())["files"]
        self.assertCountEqual(listed, ["a & b.pvd", *(step["file"] for step in steps)])
        last = out / steps[2]["file"]
        grid = meshio.read(last)
        corners = grid.points[grid.cells_dict["tetra"]]
        volumes = np.linalg.det(corners[:, 1:] - corners[:, :1]) / 6
        np.testing.assert_allclose([volumes, grid.cell_data["size"][0]], 1 / 3)
        np.testing.assert_array_equal(grid.cell_data['z <"é">'][0], [1, 2, 3, np.nan, np.inf, 3])
        np.testing.assert_array_equal(grid.point_data["place"], grid.points)
        self.assertIn("size_stderr", grid.cell_data)
        self.assertEqual(ElementTree.parse(last).find(".//CellData").get("Scalars"), 'z <"é">')
        self.assertEqual(self.read([last])[last.name]["points"], grid.points.tolist())

        failed = self.run_model(WRITE, "-o", "failed", "-Dfails=true")
        self.assertIn("'short' have 1 rows, but the mesh has 6 cells", failed.stderr)
        self.assertEqual(list((self.folder / "failed").glob("*.vtu")), [])


if __name__ == "__main__":
    unittest.main()
