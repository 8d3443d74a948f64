-- Gathers the tetrahedra or the triangles of a file.
local bytes = require "gpusim.bytes"
local lists = require "gpusim.mesh.lists"

---@class gpusim.mesh.Elements
---@field add fun(tag: integer, label: integer, numbers: number[], before: integer): integer takes
---the element whose nodes follow `before`, and gives how many there now are
---@field is_last fun(numbers: number[], before: integer): boolean whether it has just been added
---@field count fun(): integer
---@field finish fun(): gpusim.Array, gpusim.Array, gpusim.Array the corners, labels and tags

---@param nodes integer 3 or 4
---@param point_with table<number, integer> by what the file calls it
---@param refuse fun(tag: integer, node: number) for a node that is not there
---@return gpusim.mesh.Elements
return function(nodes, point_with, refuse)
  local corners, labels, tags, n, total, chunk = {}, {}, {}, 0, 0, lists.CHUNK
  local corner_chunks, label_chunks, tag_chunks = {}, {}, {}
  local function flush()
    table.insert(corner_chunks, bytes.pack_numbers(corners, "i32"):sub(1, 4 * nodes * n))
    table.insert(label_chunks, bytes.pack_numbers(labels, "i32"):sub(1, 4 * n))
    table.insert(tag_chunks, bytes.pack_numbers(tags, "f64"):sub(1, 8 * n))
    total, n = total + n, 0
  end
  return {
    add = function(tag, label, numbers, before)
      local a, b = point_with[numbers[before + 1]], point_with[numbers[before + 2]]
      local c, last = point_with[numbers[before + 3]], point_with[numbers[before + nodes]]
      if not (a and b and c and last) then
        refuse(tag, numbers[before + (not a and 1 or not b and 2 or not c and 3 or 4)])
      end
      if n == chunk then flush() end
      local slot, row = nodes * n, n + 1
      n = row
      tags[row] = tag
      labels[row] = label
      corners[slot + 1] = a
      corners[slot + 2] = b
      corners[slot + 3] = c
      corners[slot + nodes] = last
      return total + row
    end,
    is_last = function(numbers, before)
      for k = 1, nodes do
        if n == 0 or corners[nodes * (n - 1) + k] ~= point_with[numbers[before + k]] then
          return false
        end
      end
      return true
    end,
    count = function() return total + n end,
    finish = function()
      if n > 0 then flush() end
      return lists.join(corner_chunks, "i32", nodes), lists.join(label_chunks, "i32"),
        lists.join(tag_chunks, "f64")
    end,
  }
end
