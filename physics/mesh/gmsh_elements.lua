-- Reads the section $Elements of a .msh file, and keeps its triangles and tetrahedra.
local elements = {}

---@class gpusim.mesh.GmshElements
---@field corners integer[]
---@field tags integer[]
---@field labels integer[] the first physical tag, or 0
---@field members table<integer, integer[]> by physical tag

local NODES = { [15] = 1, [1] = 2, [2] = 3, [3] = 4, [4] = 4 } -- by type, for the first order
local DIMENSIONS = { [2] = 2, [4] = 3 } -- of the types that are kept
local SOLIDS = { [5] = "hexahedra", [6] = "prisms", [7] = "pyramids" }
local CHUNK = 1 << 14 -- numbers

---@return gpusim.mesh.GmshElements
function elements.new_set() return { corners = {}, tags = {}, labels = {}, members = {} } end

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
---@param set gpusim.mesh.GmshElements
---@param physical number whose sign gives an orientation
---@return integer label
---@return integer[] members
local function group_of(file, set, physical)
  local label = math.abs(file.cursor:check_tag(physical))
  if label >= 1 << 31 then file.cursor:refuse("the physical tag %d is too large", label) end
  set.members[label] = set.members[label] or {}
  return label, set.members[label]
end

---@param file gpusim.mesh.GmshFile
---@param set gpusim.mesh.GmshElements
---@param nodes integer 3 or 4
---@return fun(tag: integer, label: integer, numbers: integer[], before: integer): integer adds the
---element whose nodes follow `before`, and gives its number in the set
local function adder(file, set, nodes)
  local corners, tags, labels, point_with = set.corners, set.tags, set.labels, file.point_with
  local n = #tags
  return function(tag, label, numbers, before)
    local a, b = point_with[numbers[before + 1]], point_with[numbers[before + 2]]
    local c, last = point_with[numbers[before + 3]], point_with[numbers[before + nodes]]
    if not (a and b and c and last) then
      file.cursor:refuse("element %s has the node %s, which is not in $Nodes", tag,
        numbers[before + (not a and 1 or not b and 2 or not c and 3 or 4)])
    end
    local slot = nodes * n
    n = n + 1
    tags[n], labels[n], corners[slot + 1] = tag, label, a
    corners[slot + 2] = b
    corners[slot + 3] = c
    corners[slot + nodes] = last
    return n
  end
end

---@param file gpusim.mesh.GmshFile
---@param set gpusim.mesh.GmshElements
---@param count integer
---@param nodes integer of each
---@param physicals integer[]
local function read_block(file, set, count, nodes, physicals)
  local first, add = #set.tags + 1, adder(file, set, nodes)
  local label = group_of(file, set, physicals[1] or 0)
  file.cursor:rows(count, nodes + 1, file.size_type, function(numbers)
    for row = 1, #numbers, nodes + 1 do add(numbers[row], label, numbers, row) end
  end)
  for _, physical in ipairs(physicals) do
    local _, members = group_of(file, set, physical)
    local shift = #members + 1 - first
    for element = first, #set.tags do members[element + shift] = element end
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
      read_block(file, file.sets[dimension], count, nodes, file.physicals[dimension][entity] or {})
    else
      cursor:rows(count, nodes + 1, file.size_type, function() end)
    end
  end
end

---Version 2 repeats an element for each of its physical groups.
---@param file gpusim.mesh.GmshFile
---@param set gpusim.mesh.GmshElements
---@param nodes integer
---@return fun(tag: integer, physical: integer, numbers: integer[], before: integer)
local function adder_without_repeats(file, set, nodes)
  local add, last_physical, label, members, count = adder(file, set, nodes), nil, 0, {}, 0
  return function(tag, physical, numbers, before)
    local is_repeat = false
    if physical ~= last_physical then
      last_physical, label, members = physical, group_of(file, set, physical)
      count, is_repeat = #members, #set.tags > 0
      for k = 1, nodes do
        is_repeat = is_repeat
          and set.corners[#set.corners - nodes + k] == file.point_with[numbers[before + k]]
      end
    end
    count = count + 1
    members[count] = is_repeat and #set.tags or add(tag, label, numbers, before)
  end
end

---In text, a row has its tag, type and number of further tags. In binary, runs of rows share the
---last two in a header. Rows differ in length, so the numbers come through a window.
---@param file gpusim.mesh.GmshFile
local function read_version_2(file)
  local cursor, is_binary = file.cursor, file.cursor.byte_order ~= nil
  local count, window, used, size = cursor:check_count(cursor:words()[1]), {}, 0, 0
  local function refill(needed) -- what is left goes before index 1
    local more = cursor:up_to(CHUNK + needed, "i32")
    window, used, size = table.move(window, used + 1, size, used - size + 1, more), used - size,
      #more
    if used + needed > size then cursor:numbers(needed, "i32") end
  end
  local adders = { [2] = adder_without_repeats(file, file.sets[2], 3),
    [4] = adder_without_repeats(file, file.sets[3], 4) }
  local run, element_type, tag_count, checked_count = 0, 0, 0, 0
  for _ = 1, count do
    if run == 0 and used + 3 > size then refill(3) end
    if not is_binary then
      element_type, tag_count = window[used + 2], window[used + 3]
    elseif run == 0 then
      element_type, run, tag_count, used = window[used + 1], window[used + 2], window[used + 3],
        used + 3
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
function elements.read(file)
  if file.version == 2 then read_version_2(file) else read_version_4(file) end
end

return elements
