"""Writes this folder's meshes from step.geo. It needs the PyPI packages gmsh and vtk."""

import gmsh
import vtkmodules.vtkCommonCore as core
import vtkmodules.vtkIOLegacy as legacy
import vtkmodules.vtkIOXML as xml


def save_with_gmsh(name, version=4.1, binary=0):
    gmsh.option.setNumber("Mesh.MshFileVersion", version)
    gmsh.option.setNumber("Mesh.Binary", binary)
    gmsh.write(name)


def save_with_vtk(grid, name, *settings):
    is_xml = name.endswith(".vtu")
    writer = xml.vtkXMLUnstructuredGridWriter() if is_xml else legacy.vtkUnstructuredGridWriter()
    writer.SetInputData(grid)
    writer.SetFileName(name)
    for setting in settings:
        getattr(writer, setting)()
    writer.Write()


gmsh.initialize()
gmsh.open("step.geo")
gmsh.model.mesh.generate(3)
for binary, form in enumerate(["text", "binary"]):
    save_with_gmsh(f"gmsh_22_{form}.msh", 2.2, binary)
    save_with_gmsh(f"gmsh_41_{form}.msh", 4.1, binary)
    save_with_gmsh(f"gmsh_{form}.vtk", binary=binary)
gmsh.model.mesh.partition(2)
gmsh.option.setNumber("Mesh.SaveParametric", 1)
save_with_gmsh("gmsh_41_partitioned.msh", binary=1)

reader = legacy.vtkUnstructuredGridReader(file_name="gmsh_text.vtk")
reader.Update()
grid = reader.GetOutput()
grid.GetPoints().GetData().GetRange(-1)  # leaves metadata in the files, as ParaView does
note = core.vtkStringArray(name="a note")
note.InsertNextValue("text " * 20)
grid.GetFieldData().AddArray(note)
heights = core.vtkFloatArray(name="z & <up>")
for point in range(grid.GetNumberOfPoints()):
    heights.InsertNextValue(grid.GetPoint(point)[2])
grid.GetPointData().AddArray(heights)
save_with_vtk(grid, "vtk_text.vtk")
save_with_vtk(grid, "vtk_binary.vtk", "SetFileTypeToBinary")
save_with_vtk(grid, "vtk_text.vtu", "SetDataModeToAscii")
save_with_vtk(grid, "vtk_appended.vtu")
save_with_vtk(grid, "vtk_inline.vtu", "SetDataModeToBinary", "SetByteOrderToBigEndian")
save_with_vtk(
    grid, "vtk_raw.vtu", "EncodeAppendedDataOff", "SetCompressorTypeToNone", "SetHeaderTypeToUInt64"
)
