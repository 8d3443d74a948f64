-- A mesh before it has been checked, as a file or the user's lists give it.
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local gs = require "gpusim"
local vec = require "gpusim.vec"

---@alias gpusim.mesh.Groups table<string, integer[]> by name, the first and last member of each run

---Triangles that give their labels and groups to the boundary faces with the same corners.
---@class gpusim.mesh.Triangles
---@field corners gpusim.Array
---@field labels gpusim.Array
---@field groups gpusim.mesh.Groups

---@class gpusim.mesh.Parts
---@field name string for messages
---@field points gpusim.Array of f64
---@field cells gpusim.Array of i32
---@field labels? gpusim.Array
---@field groups? gpusim.mesh.Groups
---@field triangles? gpusim.mesh.Triangles
---@field cell_data? table<string, gpusim.Array>
---@field point_data? table<string, gpusim.Array>
---@field cell_alias? fun(cell: integer): string what the file calls it
---@field point_alias? fun(point: integer): string
---@field is_conforming? boolean by construction

---@class gpusim.mesh.Draft: gpusim.mesh.Parts
---@field x number[]
---@field y number[]
---@field z number[]
---@field lo number[]
---@field hi number[]
---@field size number the longest side of the box around the cells
---@field reach number the greater of that and any coordinate, which sets the rounding errors
local Draft = {}
Draft.__index = Draft

local MOST_CELLS = (1 << 28) - 1 -- keeps the numbers of faces and of the tree's nodes in i32
local LEAST_SIZE, GREATEST_SIZE = 1e-18, 1e18 -- keeps the lattice's scales in f32

---@param format string
---@param ... any
function Draft:refuse(format, ...) check.fail("%s is broken: %s", self.name, format:format(...)) end

---@param cell integer
---@return string
function Draft:name_cell(cell)
  return "cell " .. cell .. (self.cell_alias and (" (%s)"):format(self.cell_alias(cell)) or "")
end

---@param point integer
---@return string
function Draft:name_point(point)
  return self.point_alias and self.point_alias(point) or "point " .. point
end

---@param point integer
---@return gpusim.Vec
function Draft:point(point) return vec(self.x[point], self.y[point], self.z[point]) end

---A triangle's normal times its area.
---@param a integer
---@param b integer
---@param c integer
---@return gpusim.Vec
function Draft:area_vector(a, b, c)
  local x, y, z = self.x, self.y, self.z
  local bx, by, bz = x[b] - x[a], y[b] - y[a], z[b] - z[a]
  local cx, cy, cz = x[c] - x[a], y[c] - y[a], z[c] - z[a]
  return vec((by * cz - bz * cy) / 2, (bz * cx - bx * cz) / 2, (bx * cy - by * cx) / 2)
end

---Sets the box around some points, and so leaves unused ones out.
---@param points integer[]
function Draft:measure(points)
  self.lo, self.hi, self.size, self.reach = {}, {}, 0, 0
  for axis, values in ipairs { self.x, self.y, self.z } do
    local lo, hi = math.huge, -math.huge
    for i = 1, #points do
      local value = values[points[i]]
      if value < lo then lo = value end
      if value > hi then hi = value end
    end
    self.lo[axis], self.hi[axis] = lo, hi
    self.size, self.reach = math.max(self.size, hi - lo), math.max(self.reach, hi - lo, -lo, hi)
  end
  if self.size < LEAST_SIZE or self.size > GREATEST_SIZE then
    check.fail("%s is %g across; choose a unit in which that is between %g and %g", self.name,
      self.size, LEAST_SIZE, GREATEST_SIZE)
  end
end

---@param parts gpusim.mesh.Parts
---@return gpusim.mesh.Draft
local function new(parts)
  local draft = setmetatable(parts, Draft) --[[@as gpusim.mesh.Draft]]
  if #draft.cells == 0 then check.fail("%s has no tetrahedra", draft.name) end
  if #draft.cells > MOST_CELLS then
    check.fail("%s has more than %d cells", draft.name, MOST_CELLS)
  end
  local data = draft.points:tobytes()
  local function column(axis) return bytes.unpack_numbers(data, "f64", 8 * axis - 7, nil, 24) end
  draft.x, draft.y, draft.z = column(1), column(2), column(3)
  for point = 1, gs.isfinite(draft.points:sum()) and 0 or #draft.points do
    for _, value in ipairs { draft:point(point):unpack() } do
      if not gs.isfinite(value) then
        draft:refuse("%s has the coordinate %s", draft:name_point(point), value)
      end
    end
  end
  return draft
end

return { new = new, MOST_CELLS = MOST_CELLS }
