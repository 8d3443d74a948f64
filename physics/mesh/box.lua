-- mesh.box: a grid of cubes, each cut into six tetrahedra around its diagonal.
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local drafts = require "gpusim.mesh.draft"
local gs = require "gpusim"
local lists = require "gpusim.mesh.lists"
local meshes = require "gpusim.mesh.mesh"

---@class gpusim.mesh.BoxOptions
---@field lo number[]
---@field hi number[]
---@field cells integer[] cubes along x, y and z

local BYTES_TO_BUILD = 200 -- a cell
local AXES = { "x", "y", "z" }
-- A cell's corners lie on a path along the cube's edges, which takes these two axes first.
local PATHS = { { 1, 2 }, { 1, 3 }, { 2, 1 }, { 2, 3 }, { 3, 1 }, { 3, 2 } }

---@param options gpusim.mesh.BoxOptions
---@return number[][] planes for each axis
local function check_planes(options)
  check.keys(options, { "lo", "hi", "cells" }, "mesh.box")
  for _, key in ipairs { "lo", "hi", "cells" } do
    if not check.is_list(options[key]) or #options[key] ~= 3 then
      check.fail("`%s` of mesh.box must be a list of three numbers, for x, y and z", key)
    end
  end
  local counts, total, planes = {}, 6.0, {}
  for axis, name in ipairs(AXES) do
    counts[axis] = check.integer(options.cells[axis], name .. " of `cells` of mesh.box", 1)
    total = total * counts[axis]
  end
  if total > drafts.MOST_CELLS then
    check.fail("mesh.box would have %.3g cells, but the limit is %d", total, drafts.MOST_CELLS)
  end
  -- Nothing limits Lua's lists, so an array that is never touched asks whether the memory is there.
  if not pcall(gs.array, { type = "u8", shape = { total * BYTES_TO_BUILD } }) then
    check.fail("mesh.box with %.3g cells needs about %.3g GiB, which is more than is free", total,
      total * BYTES_TO_BUILD / 2 ^ 30)
  end
  for axis, name in ipairs(AXES) do
    local lo = check.number(options.lo[axis], name .. " of `lo` of mesh.box") + 0.0
    local hi = check.number(options.hi[axis], name .. " of `hi` of mesh.box") + 0.0
    if hi <= lo then check.fail("`hi` of mesh.box must be above `lo` in %s", name) end
    planes[axis] = {}
    for i = 1, counts[axis] do planes[axis][i] = lo + (hi - lo) * (i - 1) / counts[axis] end
    table.insert(planes[axis], hi)
  end
  return planes
end

---The six sides, with the labels 1 to 6 and the names "xmin", "xmax" and so on.
---@param planes number[][]
---@param strides integer[] between the points along each axis
---@return gpusim.mesh.Triangles
local function sides(planes, strides)
  local corners, labels, groups = {}, {}, {}
  for label = 1, 6 do
    local axis, is_upper, before = (label + 1) // 2, label % 2 == 0, #labels
    local u, v = axis % 3 + 1, (axis + 1) % 3 + 1
    local origin = 1 + (is_upper and (#planes[axis] - 1) * strides[axis] or 0)
    for i = 0, #planes[u] - 2 do
      for j = 0, #planes[v] - 2 do
        local first = origin + i * strides[u] + j * strides[v]
        local last = first + strides[u] + strides[v]
        lists.append(corners, { first, first + strides[u], last, first, first + strides[v], last })
        lists.append(labels, { label, label })
      end
    end
    groups[AXES[axis] .. (is_upper and "max" or "min")] = { before + 1, #labels }
  end
  return { corners = lists.to_array(corners, "i32", 3), labels = lists.to_array(labels, "i32"),
    groups = groups }
end

---@param options gpusim.mesh.BoxOptions
---@return gpusim.mesh.Mesh
return function(options)
  local planes = check_planes(options)
  local xs, ys, zs = table.unpack(planes)
  local strides = { 1, #xs, #xs * #ys }
  local offsets = {} -- from a cube's first point to the corners of its cells
  for _, path in ipairs(PATHS) do
    local step = strides[path[1]]
    lists.append(offsets, { 0, step, step + strides[path[2]], 1 + strides[2] + strides[3] })
  end
  local coordinates, chunks, corners, point = {}, {}, {}, 0
  for k, z in ipairs(zs) do
    for j, y in ipairs(ys) do
      for i, x in ipairs(xs) do
        point = point + 1
        coordinates[3 * point - 2], coordinates[3 * point - 1], coordinates[3 * point] = x, y, z
        local slot = #offsets * (i - 1)
        for n = 1, i < #xs and #offsets or 0 do corners[slot + n] = point + offsets[n] end
      end
      if j < #ys and k < #zs then table.insert(chunks, bytes.pack_numbers(corners, "i32")) end
    end
  end
  return meshes.new { name = "mesh.box", points = lists.to_array(coordinates, "f64", 3),
    cells = lists.join(chunks, "i32", 4), triangles = sides(planes, strides), is_conforming = true }
end
