-- A tree of boxes around the boundary faces, which are split in Morton order.
--
-- Nodes come in depth-first order, so a node's first child follows it, and `after` is the node that
-- follows all its descendants. A search then needs no stack.
local gs = require "gpusim"
local lattices = require "gpusim.mesh.lattice"
local lists = require "gpusim.mesh.lists"

local trees = {}

local STEPS = 1 << 20 -- across the mesh, in Morton codes and in the boxes that kernels read
local AFTER, FACE = 4, 8 -- a stored node has its middle, `after`, its half extents and its face

---@class gpusim.mesh.Nodes
---@field lo number[][] by axis and node
---@field hi number[][]
---@field after integer[]
---@field face integer[] 0 unless the node is a leaf

---@param n integer below 2^21
---@return integer # with two zeros after each bit
local function spread(n)
  n = (n | n << 32) & 0x1f00000000ffff
  n = (n | n << 16) & 0x1f0000ff0000ff
  n = (n | n << 8) & 0x100f00f00f00f00f
  n = (n | n << 4) & 0x10c30c30c30c30c3
  return (n | n << 2) & 0x1249249249249249
end

---The last of the sorted codes that shares more leading bits with the first than the last does.
---@param codes integer[]
---@param first integer
---@param last integer
---@return integer
local function split(codes, first, last)
  local low, high = codes[first], codes[last]
  if low == high then return (first + last) // 2 end
  while last - first > 1 do
    local middle = (first + last) // 2
    if codes[middle] ~ low < codes[middle] ~ high then first = middle else last = middle end
  end
  return first
end

---@param draft gpusim.mesh.Draft
---@param corners integer[] three for each face
---@param margins number[] around each face
---@return gpusim.mesh.Nodes
function trees.build(draft, corners, margins)
  local axes, scale = { draft.x, draft.y, draft.z }, STEPS / draft.size
  local codes = lists.zeros(#margins)
  for axis, values in ipairs(axes) do
    for face = 1, #codes do
      local sum = values[corners[3 * face - 2]] + values[corners[3 * face - 1]]
        + values[corners[3 * face]]
      local place = math.floor(math.abs(sum / 3 - draft.lo[axis]) * scale)
      codes[face] = codes[face] << 1 | spread(place)
    end
  end
  local unsorted = lists.to_array(codes, "i64")
  local order = unsorted:argsort()
  local faces, sorted = lists.from_array(order), lists.from_array(unsorted:take(order))

  local count = 2 * #faces - 1
  local nodes = { lo = {}, hi = {}, after = lists.zeros(count), face = lists.zeros(count) }
  local after, face_at = nodes.after, nodes.face
  local function divide(node, first, last)
    after[node] = node + 2 * (last - first) + 1
    if first == last then
      face_at[node] = faces[first]
      return
    end
    local middle = split(sorted, first, last)
    divide(node + 1, first, middle)
    return divide(after[node + 1], middle + 1, last)
  end
  divide(1, 1, #faces)
  for axis, values in ipairs(axes) do
    local lo, hi = lists.zeros(count), lists.zeros(count)
    for node = count, 1, -1 do
      local face = face_at[node]
      if face > 0 then
        local a, b = values[corners[3 * face - 2]], values[corners[3 * face - 1]]
        local c, margin = values[corners[3 * face]], margins[face]
        lo[node], hi[node] = math.min(a, b, c) - margin, math.max(a, b, c) + margin
      else
        local left, right = node + 1, after[node + 1]
        lo[node] = lo[left] < lo[right] and lo[left] or lo[right]
        hi[node] = hi[left] > hi[right] and hi[left] or hi[right]
      end
    end
    nodes.lo[axis], nodes.hi[axis] = lo, hi
  end
  return nodes
end

---Calls `visit` once for each pair of faces whose boxes overlap.
---@param nodes gpusim.mesh.Nodes
---@param visit fun(face: integer, other: integer)
function trees.each_close_pair(nodes, visit)
  local after, face = nodes.after, nodes.face
  local x0, y0, z0 = table.unpack(nodes.lo)
  local x1, y1, z1 = table.unpack(nodes.hi)
  local function between(a, b)
    if x0[a] > x1[b] or x0[b] > x1[a] or y0[a] > y1[b] or y0[b] > y1[a] or z0[a] > z1[b]
      or z0[b] > z1[a] then
      return
    end
    if after[a] - a < after[b] - b then a, b = b, a end
    if face[a] > 0 then return visit(face[a], face[b]) end
    between(a + 1, b)
    return between(after[a + 1], b)
  end
  for node = 1, #after do
    if face[node] == 0 then between(node + 1, after[node + 1]) end
  end
end

---The tree for kernels, in steps from the mesh's middle.
---@param nodes gpusim.mesh.Nodes
---@param lattice gpusim.mesh.Lattice
---@return gpusim.Array
function trees.store(nodes, lattice)
  local stored, scale = lists.zeros(8 * #nodes.after), STEPS / (lattice.spacing * lattice.spacings)
  for axis, centre in ipairs(lattice.centre) do
    local lo, hi = nodes.lo[axis], nodes.hi[axis]
    for node = 1, #lo do
      stored[8 * node - 8 + axis] = ((lo[node] + hi[node]) / 2 - centre) * scale // 1
      stored[8 * node - 4 + axis] = (hi[node] - lo[node]) / 2 * scale // 1 + 3
    end
  end
  for node, after in ipairs(nodes.after) do
    stored[8 * node - 8 + AFTER], stored[8 * node - 8 + FACE] = after, nodes.face[node]
  end
  return lists.to_array(stored, "i32", 8)
end

---@alias gpusim.mesh.BoxTest fun(middle: number[], half: number[]): boolean

---@param tree gpusim.Array
---@param precision gpusim.mesh.Precision
---@param is_met gpusim.mesh.BoxTest
---@param visit fun(face: integer)
local function each_face(tree, precision, is_met, visit)
  local lattice = precision.lattice
  local node, margin = 1, precision.rounding * STEPS / (lattice.spacing * lattice.spacings)
  while node <= #tree do
    local middle, half = {}, {}
    for axis = 1, 3 do
      middle[axis], half[axis] = tree:get(node, axis) * 1.0, tree:get(node, 4 + axis) + margin
    end
    local after, face = tree:get(node, AFTER), tree:get(node, FACE)
    local descends = is_met(middle, half)
    if descends and face > 0 then visit(face) end
    node = gs.i32(descends and node + 1 or after)
  end
end

---Calls `visit` for each face that the line may come within rounding of.
---@param tree gpusim.Array
---@param precision gpusim.mesh.Precision
---@param line gpusim.mesh.Line
---@param visit fun(face: integer)
function trees.along_line(tree, precision, line, visit)
  local lattice, real = precision.lattice, lattices.real
  local line_u, line_v = real(line.u * (STEPS / lattice.spacings)),
    real(line.v * (STEPS / lattice.spacings))
  local slope_u, slope_v = real(line.slope_u / lattice.unit_slope),
    real(line.slope_v / lattice.unit_slope)
  each_face(tree, precision, function(middle, half)
    local u, v, w = lattices.turned(line.axis, table.unpack(middle))
    local half_u, half_v, half_w = lattices.turned(line.axis, table.unpack(half))
    return math.abs(u - slope_u * w - line_u) <= half_u + math.abs(slope_u) * half_w
      and math.abs(v - slope_v * w - line_v) <= half_v + math.abs(slope_v) * half_w
  end, visit)
end

---@param tree gpusim.Array
---@param precision gpusim.mesh.Precision
---@param line gpusim.mesh.Line
---@return boolean # whether the line meets the box of any face
function trees.is_near(tree, precision, line)
  local is_near = false
  trees.along_line(tree, precision, line, function() is_near = true end)
  return is_near
end

---Calls `visit` for each face that the point may lie within rounding of.
---@param tree gpusim.Array
---@param precision gpusim.mesh.Precision
---@param point gpusim.Vec
---@param visit fun(face: integer)
function trees.around_point(tree, precision, point, visit)
  local lattice, place = precision.lattice, { point:unpack() }
  local scale = STEPS / (lattice.spacing * lattice.spacings)
  for axis = 1, 3 do place[axis] = (place[axis] - lattice.centre[axis]) * scale end
  each_face(tree, precision, function(middle, half)
    local function is_within(axis) return math.abs(place[axis] - middle[axis]) <= half[axis] end
    return is_within(1) and is_within(2) and is_within(3)
  end, visit)
end

return trees
