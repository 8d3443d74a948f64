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
---@return number[]
local function flatten(rows, width, noun, example)
  if lists.is_array(rows) then
    if rows.fields or #rows.shape ~= 2 or rows.shape[2] ~= width then
      check.fail("the %ss of mesh.tetrahedra need the shape {n, %d}, but are an %s", noun, width,
        rows)
    end
    return lists.from_array(rows)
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
  return flat
end

---@param labels any
---@param count integer
---@return integer[]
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
  return labels
end

---@param options gpusim.mesh.TetrahedraOptions
---@return gpusim.mesh.Mesh
return function(options)
  check.keys(options, { "points", "cells", "labels" }, "mesh.tetrahedra")
  local coordinates = flatten(options.points, 3, "point", "{0, 0.5, 1}")
  local corners = flatten(options.cells, 4, "cell", "{1, 2, 3, 4}")
  return meshes.new { name = "the mesh", coordinates = coordinates, corners = corners,
    labels = options.labels ~= nil and check_labels(options.labels, #corners // 4) or nil }
end
