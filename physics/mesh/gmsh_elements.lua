-- Reads the section $Elements of a .msh file, and keeps its triangles and tetrahedra.
local lists = require "gpusim.mesh.lists"

local NODES = { [15] = 1, [1] = 2, [2] = 3, [3] = 4, [4] = 4 } -- by type, for the first order
local DIMENSIONS = { [2] = 2, [4] = 3 } -- of the types that are kept
local SOLIDS = { [5] = "hexahedra", [6] = "prisms", [7] = "pyramids" }

---@param file gpusim.mesh.GmshFile
---@param element_type number
---@return any never
local function refuse_type(file, element_type)
  if SOLIDS[element_type] then
    file.cursor:refuse("it has %s, but a mesh must consist of tetrahedra", SOLIDS[element_type])
  end
  file.cursor:refuse("it has elements of type %s, which are not of the first order; mesh with "
    .. "Mesh.ElementOrder = 1", element_type)
end

---@param file gpusim.mesh.GmshFile
---@param dimension integer
---@param physical number whose sign gives an orientation
---@return integer label
---@return integer[] runs of its members
local function group_of(file, dimension, physical)
  local label, members = math.abs(file.cursor:check_tag(physical)), file.members[dimension]
  if label >> 31 ~= 0 then file.cursor:refuse("the physical tag %d is too large", physical) end
  members[label] = members[label] or {}
  return label, members[label]
end

---@param file gpusim.mesh.GmshFile
---@param dimension integer
---@param count integer
---@param physicals integer[] of which the first is the label
local function read_block(file, dimension, count, physicals)
  local set, width = file.sets[dimension], dimension + 2
  local before, add, label = set.count(), set.add, group_of(file, dimension, physicals[1] or 0)
  file.cursor:rows(count, width, file.size_type, function(numbers)
    for row = 1, #numbers, width do add(numbers[row], label, numbers, row) end
  end)
  for _, physical in ipairs(physicals) do
    lists.add_run(select(2, group_of(file, dimension, physical)), before + 1, before + count)
  end
end

---@param file gpusim.mesh.GmshFile
local function read_version_4(file)
  local cursor = file.cursor
  for _ = 1, cursor:check_count(cursor:numbers(4, file.size_type)[1]) do
    local _, entity, element_type = table.unpack(cursor:numbers(3, "i32"))
    local count, dimension = cursor:count(file.size_type), DIMENSIONS[element_type]
    local nodes = NODES[element_type] or refuse_type(file, element_type)
    if dimension then
      read_block(file, dimension, count, file.physicals[dimension][entity] or {})
    else
      cursor:rows(count, nodes + 1, file.size_type, function() end)
    end
  end
end

---Version 2 repeats an element for each of its physical groups.
---@param file gpusim.mesh.GmshFile
---@param dimension integer
---@return fun(tag: integer, physical: integer, numbers: integer[], before: integer)
local function adder(file, dimension)
  local set = file.sets[dimension]
  local add, last_physical, label, runs, last = set.add, nil, 0, {}, 0
  return function(tag, physical, numbers, before)
    if physical == last_physical then
      runs[last] = add(tag, label, numbers, before)
      return
    end
    last_physical, label, runs = physical, group_of(file, dimension, physical)
    local is_repeat = set.is_last(numbers, before)
    lists.add_run(runs, is_repeat and set.count() or add(tag, label, numbers, before))
    last = #runs
  end
end

---In text, a row has its tag, type and number of further tags. In binary, runs of rows share the
---last two in a header. Rows differ in length, so the numbers come through a window.
---@param file gpusim.mesh.GmshFile
local function read_version_2(file)
  local cursor, is_binary = file.cursor, file.cursor.byte_order ~= nil
  local count, window, used, size = cursor:check_count(cursor:words()[1]), {}, 0, 0
  local function refill(needed) -- what is left goes before index 1
    table.move(window, used + 1, size, used - size + 1)
    used, size = used - size, #cursor:up_to(8 * lists.CHUNK + needed, "i32", window)
    if used + needed > size then cursor:numbers(needed, "i32") end
  end
  local adders = { [2] = adder(file, 2), [4] = adder(file, 3) }
  local run, element_type, tag_count, checked_count = 0, 0, 0, 0
  for _ = 1, count do
    if run == 0 and used + 3 > size then refill(3) end
    if not is_binary then
      element_type, tag_count = window[used + 2], window[used + 3]
    elseif run == 0 then
      element_type, run, tag_count = window[used + 1], window[used + 2], window[used + 3]
      used = used + 3
    end
    if tag_count ~= checked_count then checked_count = cursor:check_count(tag_count) end
    local head, add = is_binary and 1 or 3, adders[element_type]
    local width = head + checked_count + (NODES[element_type] or refuse_type(file, element_type))
    if used + width > size then refill(width) end
    if add then
      add(window[used + 1], checked_count > 0 and window[used + head + 1] or 0, window,
        used + head + checked_count)
    end
    used, run = used + width, is_binary and run - 1 or 0
  end
  if is_binary then
    cursor.at = cursor.at - 4 * (size - used)
  elseif used < size then
    cursor:refuse("$Elements has more numbers than its %d elements need", count)
  end
end

---@param file gpusim.mesh.GmshFile
return function(file)
  if file.version == 2 then read_version_2(file) else read_version_4(file) end
end
