-- Reads the sections of Gmsh's .msh files, in versions 2.2 and 4.1, as text or binary.
local bytes = require "gpusim.bytes"
local cursors = require "gpusim.mesh.cursor"
local lists = require "gpusim.mesh.lists"
local new_elements = require "gpusim.mesh.elements"
local read_elements = require "gpusim.mesh.gmsh_elements"

---@class gpusim.mesh.GmshFile
---@field cursor gpusim.mesh.Cursor
---@field version integer 2 or 4
---@field size_type string of counts and tags in version 4
---@field names table<integer, table<integer, string>> by dimension and physical tag
---@field physicals table<integer, table<integer, integer[]>> by dimension and entity
---@field coordinates number[]
---@field node_tags integer[]
---@field point_with table<integer, integer> by node tag
---@field sets table<integer, gpusim.mesh.Elements> by dimension
---@field members table<integer, table<integer, integer[]>> runs, by dimension and physical tag

---@type table<string, fun(file: gpusim.mesh.GmshFile)>
local sections = { Elements = read_elements }

function sections.MeshFormat(file)
  local cursor = file.cursor
  local version, is_binary, size = table.unpack(cursor:words())
  file.version = ({ [2] = 2, [2.1] = 2, [2.2] = 2, [4.1] = 4 })[tonumber(version)]
    or cursor:refuse("it has version %s of Gmsh's format; save it as version 4.1 or 2.2",
      cursors.quote(version or ""))
  file.size_type = size == "4" and "u32" or "u64"
  if is_binary == "1" then
    cursor.byte_order = ({ ["\1\0\0\0"] = "<", ["\0\0\0\1"] = ">" })[cursor.data:sub(cursor.at,
      cursor.at + 3)] or cursor:fail "a binary file needs the integer 1 here"
    cursor.at = cursor.at + 4
  end
end

function sections.PhysicalNames(file)
  local cursor = file.cursor
  for _ = 1, cursor:check_count(cursor:words()[1]) do
    cursor:peek()
    local dimension, tag, name = cursor.data:match('^([0-3])%s+(%d+)%s+"([^\r\n]*)"', cursor.at)
    if not name then cursor:fail_without "a dimension, a tag and a quoted name" end
    file.names[tonumber(dimension)][tonumber(tag)] = name
    cursor:rest_of_line()
  end
end

---@param file gpusim.mesh.GmshFile
---@param is_partitioned boolean
local function read_entities(file, is_partitioned)
  local cursor = file.cursor
  local function tags() return cursor:numbers(cursor:count(file.size_type), "i32") end
  for i, count in ipairs(cursor:numbers(4, file.size_type)) do
    local dimension = i - 1
    for _ = 1, cursor:check_count(count) do
      local tag = cursor:numbers(is_partitioned and 3 or 1, "i32")[1]
      if is_partitioned then tags() end
      cursor:numbers(dimension == 0 and 3 or 6, "f64")
      file.physicals[dimension][cursor:check_tag(tag)] = tags()
      if dimension > 0 then tags() end
    end
  end
end

function sections.Entities(file) read_entities(file, false) end

function sections.PartitionedEntities(file)
  file.cursor:count(file.size_type)
  file.cursor:numbers(2 * file.cursor:count(file.size_type), "i32") -- the ghosts
  read_entities(file, true)
end

---@param file gpusim.mesh.GmshFile
---@param count integer
---@param width integer of a row
---@param first integer the column of x
---@param tags? integer[] gets the first column
local function read_coordinates(file, count, width, first, tags)
  local coordinates, n = file.coordinates, #file.coordinates
  file.cursor:rows(count, width, "f64", function(numbers)
    for i = first, #numbers, width do
      coordinates[n + 1], coordinates[n + 2] = numbers[i], numbers[i + 1]
      coordinates[n + 3], n = numbers[i + 2], n + 3
      if tags then tags[n // 3] = numbers[i - 1] end
    end
  end)
end

---@param file gpusim.mesh.GmshFile
local function read_nodes_2(file)
  local ROW_BYTES = 28 -- a tag and three doubles
  local cursor, order = file.cursor, file.cursor.byte_order
  local count = cursor:check_count(cursor:words()[1])
  if not order then return read_coordinates(file, count, 4, 2, file.node_tags) end
  if cursor.at + ROW_BYTES * count > #cursor.data then cursor:refuse "it is cut short in $Nodes" end
  local function column(element_type, offset)
    return bytes.unpack_numbers(cursor.data, order .. element_type, cursor.at + offset, count,
      ROW_BYTES)
  end
  local coordinates, x, y, z = file.coordinates, column("f64", 4), column("f64", 12), column("f64",
    20)
  lists.append(file.node_tags, column("i32", 0))
  for i = 1, count do
    local n = #coordinates
    coordinates[n + 1], coordinates[n + 2], coordinates[n + 3] = x[i], y[i], z[i]
  end
  cursor.at = cursor.at + ROW_BYTES * count
end

---@param file gpusim.mesh.GmshFile
local function read_nodes_4(file)
  local cursor = file.cursor
  for _ = 1, cursor:check_count(cursor:numbers(4, file.size_type)[1]) do
    local dimension, _, is_parametric = table.unpack(cursor:numbers(3, "i32"))
    local count = cursor:count(file.size_type)
    lists.append(file.node_tags, cursor:numbers(count, file.size_type))
    read_coordinates(file, count, 3 + (is_parametric == 0 and 0 or cursor:check_count(dimension)),
      1)
  end
end

function sections.Nodes(file)
  local first, point_with = #file.node_tags + 1, file.point_with
  if file.version == 2 then read_nodes_2(file) else read_nodes_4(file) end
  for point = first, #file.node_tags do
    local tag = file.cursor:check_tag(file.node_tags[point])
    if point_with[tag] then file.cursor:refuse("it has two nodes with the tag %d", tag) end
    point_with[tag] = point
  end
end

function sections.ParametricNodes(file)
  file.cursor:refuse "it has parametric nodes; save it without them, or as version 4.1"
end

---@param file gpusim.mesh.GmshFile
---@param dimension integer
---@return gpusim.mesh.Groups
local function groups_of(file, dimension)
  local groups, members = {}, file.members[dimension]
  for tag, name in pairs(file.names[dimension]) do
    if members[tag] then
      groups[name] = groups[name] or {}
      lists.append(groups[name], members[tag])
    end
  end
  return groups
end

---@param cursor gpusim.mesh.Cursor
---@return gpusim.mesh.Parts
return function(cursor)
  local function by_dimension() return { [0] = {}, {}, {}, {} } end
  local function refuse_node(element, node)
    cursor:refuse("element %s has the node %s, which is not in $Nodes", element, node)
  end
  local point_with = {}
  local file = { cursor = cursor, names = by_dimension(), physicals = by_dimension(),
    members = by_dimension(), coordinates = {}, node_tags = {}, point_with = point_with,
    sets = { [2] = new_elements(3, point_with, refuse_node),
      [3] = new_elements(4, point_with, refuse_node) } }
  while cursor:peek() do
    local name = cursor:peek():match "^%$(%w+)$" or cursor:fail_without "a section such as $Nodes"
    if name == "NOD" then
      cursor:refuse "it has version 1 of Gmsh's format; save it as version 4.1 or 2.2"
    end
    cursor:rest_of_line()
    if not sections[name] then
      cursor.at = cursor.data:find("$End" .. name, cursor.at, true) or #cursor.data + 1
    elseif file.version or name == "MeshFormat" then
      sections[name](file)
    else
      cursor:fail("$MeshFormat must come before $%s", name)
    end
    if cursor:peek() ~= "$End" .. name then cursor:fail_without("$End" .. name) end
    cursor:rest_of_line()
  end
  local corners, labels, tags = file.sets[3].finish()
  local triangle_corners, triangle_labels = file.sets[2].finish()
  if #corners == 0 then
    cursor:refuse("it has no tetrahedra. Mesh in 3D, and if the geometry has physical groups, put "
      .. "the volumes in one too")
  end
  local node_tags = file.node_tags
  return {
    name = cursor.path, points = lists.to_array(file.coordinates, "f64", 3), cells = corners,
    labels = labels, groups = groups_of(file, 3),
    triangles = { corners = triangle_corners, labels = triangle_labels, groups = groups_of(file,
      2) },
    cell_alias = function(cell) return ("element %.0f"):format(tags:get(cell)) end,
    point_alias = function(point) return "node " .. node_tags[point] end,
  }
end
