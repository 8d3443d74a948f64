-- mesh.tetrahedra: a mesh from the user's lists or arrays.
local check = require "gpusim.check"
local lists = require "gpusim.mesh.lists"
local meshes = require "gpusim.mesh.mesh"

---@class gpusim.mesh.TetrahedraOptions
---@field points number[][]|gpusim.Array x, y and z
---@field cells integer[][]|gpusim.Array four indices of points, from 1, in any order
---@field labels? integer[]|gpusim.Array one for each cell

---@param rows any
---@param width integer
---@param noun string
---@param example string
---@return gpusim.Array
local function as_array(rows, width, noun, example)
  if lists.is_array(rows) then
    if rows.fields or #rows.shape ~= 2 or rows.shape[2] ~= width then
      check.fail("the %ss of mesh.tetrahedra need the shape {n, %d}, but are an %s", noun, width,
        rows)
    end
    return rows
  end
  if not check.is_list(rows) then
    check.fail("the %ss of mesh.tetrahedra must be an array, or a list of entries such as %s", noun,
      example)
  end
  local flat = {}
  for i, row in ipairs(rows) do
    local is_valid = type(row) == "table" and #row == width
    for k = 1, is_valid and width or 0 do
      flat[width * (i - 1) + k], is_valid = row[k], is_valid and type(row[k]) == "number"
    end
    if not is_valid then
      check.fail("%s %d of mesh.tetrahedra must be a list such as %s", noun, i, example)
    end
  end
  return lists.to_array(flat, "f64", width)
end

---@param labels any
---@param count integer
---@return gpusim.Array
local function check_labels(labels, count)
  if lists.is_array(labels) and labels.type then labels = lists.from_array(labels) end
  if not check.is_list(labels) or #labels ~= count then
    check.fail("the labels of mesh.tetrahedra must be a list or an array of %d integers, one for "
      .. "each cell", count)
  end
  for cell, label in ipairs(labels) do
    if math.type(label) ~= "integer" or label < -1 << 31 or label >= 1 << 31 then
      check.integer(label, "the label of cell " .. cell, -1 << 31, (1 << 31) - 1)
    end
  end
  return lists.to_array(labels, "i32")
end

---@param cells gpusim.Array
---@param points integer
---@return gpusim.Array # a copy in i32
local function check_corners(cells, points)
  local fits, copy = pcall(cells.convert, cells, { type = "i32", layout = "aos" })
  if fits and (#copy == 0 or copy:min() >= 1 and copy:max() <= points) then return copy end
  for slot, point in ipairs(lists.from_array(cells)) do
    if not (point >= 1 and point <= points and point // 1 == point) then
      check.fail("the mesh is broken: cell %d has the corner %.15g, but the points are numbered "
        .. "from 1 to %d", (slot + 3) // 4, point, points)
    end
  end
  error(copy, 0)
end

---@param options gpusim.mesh.TetrahedraOptions
---@return gpusim.mesh.Mesh
return function(options)
  check.keys(options, { "points", "cells", "labels" }, "mesh.tetrahedra")
  local points = as_array(options.points, 3, "point", "{0, 0.5, 1}")
  local cells = as_array(options.cells, 4, "cell", "{1, 2, 3, 4}")
  return meshes.new { name = "the mesh", points = points:convert { type = "f64", layout = "aos" },
    cells = check_corners(cells, #points),
    labels = options.labels ~= nil and check_labels(options.labels, #cells) or nil }
end
