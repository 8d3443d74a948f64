-- mesh.read: a mesh from a file of Gmsh or VTK, whose first characters tell its format.
local check = require "gpusim.check"
local cursors = require "gpusim.mesh.cursor"
local gs = require "gpusim"
local meshes = require "gpusim.mesh.mesh"
local parts_of_grid = require "gpusim.mesh.vtk_grid"
local read_gmsh = require "gpusim.mesh.gmsh"
local read_legacy = require "gpusim.mesh.vtk_legacy"
local read_vtu = require "gpusim.mesh.vtu"

---@param path string
---@return gpusim.mesh.Cursor
local function open(path)
  local file <close>, problem = io.open(path, "rb")
  if not file then check.fail("cannot read %s", problem) end
  ---@cast file file*
  local size = file:seek "end" -- a buffer that grows would touch three times the memory
  file:seek "set"
  local data, failure = file:read(size and size > 0 and size < 1 << 40 and size or "a")
  if not data then check.fail("cannot read %s: %s", path, failure) end
  local cursor = cursors.new(path, data)
  cursor.at = data:match "^\u{FEFF}()" or 1
  return cursor
end

---@param path string
---@param label_name? string
---@return gpusim.mesh.Parts
local function read_parts(path, label_name)
  local cursor = open(path)
  local start = cursor:peek() and cursor.data:sub(cursor.at, cursor.at + 15)
    or cursor:refuse "it is empty"
  if start:find "^%$%a" then
    if label_name then cursor:refuse "`labels` is for VTK files; Gmsh's are its physical tags" end
    return read_gmsh(cursor)
  end
  if start:find "\0%g\0%g\0" then cursor:refuse "it is UTF-16; save it as UTF-8" end
  if start:find "^%(%d" then
    cursor:refuse("it has ANSYS's format, which is meshio's default for .msh; write it with "
      .. 'file_format="gmsh"')
  end
  local read_grid = start:find "^<" and read_vtu or start:lower():find "^#%s*vtk" and read_legacy
    or cursor:refuse("it starts with %s, so it is neither Gmsh's .msh nor VTK's .vtk or .vtu",
      cursors.quote(start))
  return parts_of_grid(cursor, read_grid(cursor), label_name)
end

---@class gpusim.mesh.ReadOptions
---@field labels? string the cell data of a VTK file that hold the labels
---@field relative_to? "model"|"current" by default, whichever folder has the file

---@param path string
---@param options? gpusim.mesh.ReadOptions
---@return gpusim.mesh.Mesh
return function(path, options)
  if type(path) ~= "string" or path == "" then
    check.fail("mesh.read takes the path of a .msh, .vtk or .vtu file, not %s",
      check.describe(path))
  end
  options = check.keys(options or {}, { "labels", "relative_to" }, "mesh.read")
  local label_name = options.labels
  if label_name ~= nil and type(label_name) ~= "string" then
    check.fail("`labels` of mesh.read must be a name, not %s", check.describe(label_name))
  end
  return meshes.new(read_parts(gs.find_file(path, options.relative_to), label_name))
end
