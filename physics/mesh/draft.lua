-- A mesh before it has been checked, as a file or the user's lists give it.
local check = require "gpusim.check"
local vec = require "gpusim.vec"

---@alias gpusim.mesh.Groups table<string, integer[]> the members of each named group

---Triangles that give their labels and groups to the boundary faces with the same corners.
---@class gpusim.mesh.Triangles
---@field corners integer[]
---@field labels integer[]
---@field groups gpusim.mesh.Groups

---@class gpusim.mesh.Parts
---@field name string for messages
---@field coordinates number[] x, y and z of each point in turn
---@field corners integer[] four for each cell
---@field labels? integer[]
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
---@field is_corner boolean[] for each point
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

---@param draft gpusim.mesh.Draft
local function mark_corners(draft)
  local corners, is_corner = draft.corners, {}
  for point = 1, #draft.coordinates // 3 do is_corner[point] = false end
  for slot = 1, #corners do
    local point = corners[slot]
    if not is_corner[point] then
      if is_corner[point] == nil then
        draft:refuse("%s has the corner %s, but the points are numbered from 1 to %d",
          draft:name_cell((slot + 3) // 4), check.describe(point), #is_corner)
      end
      is_corner[point] = true
    end
  end
  draft.is_corner = is_corner
end

---@param draft gpusim.mesh.Draft
---@param axis integer
---@return number[]
local function measure_axis(draft, axis)
  local coordinates, is_corner = draft.coordinates, draft.is_corner
  local values, lo, hi = {}, math.huge, -math.huge
  for point = 1, #is_corner do
    local value = coordinates[3 * point - 3 + axis] + 0.0
    if value - value ~= 0 then
      draft:refuse("%s has the coordinate %s", draft:name_point(point), value)
    end
    values[point] = value
    if value < lo and is_corner[point] then lo = value end
    if value > hi and is_corner[point] then hi = value end
  end
  draft.lo[axis], draft.hi[axis] = lo, hi
  draft.size = math.max(draft.size, hi - lo)
  draft.reach = math.max(draft.reach, hi - lo, -lo, hi)
  return values
end

---@param parts gpusim.mesh.Parts
---@return gpusim.mesh.Draft
local function new(parts)
  local draft = setmetatable(parts, Draft) --[[@as gpusim.mesh.Draft]]
  if #draft.corners == 0 then check.fail("%s has no tetrahedra", draft.name) end
  if #draft.corners > 4 * MOST_CELLS then
    check.fail("%s has more than %d cells", draft.name, MOST_CELLS)
  end
  mark_corners(draft)
  draft.lo, draft.hi, draft.size, draft.reach = {}, {}, 0, 0
  draft.x, draft.y, draft.z = measure_axis(draft, 1), measure_axis(draft, 2), measure_axis(draft, 3)
  if draft.size > 0 and draft.size < LEAST_SIZE or draft.size > GREATEST_SIZE then
    check.fail("%s is %g across; choose a unit in which that is between %g and %g", draft.name,
      draft.size, LEAST_SIZE, GREATEST_SIZE)
  end
  return draft
end

return { new = new, MOST_CELLS = MOST_CELLS }
