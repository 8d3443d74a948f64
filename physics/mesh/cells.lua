-- Orients a mesh's cells, and joins them at their faces.
--
-- Corner k of cell c has the slot 4(c - 1) + k, and so has the face opposite it.
local bytes = require "gpusim.bytes"
local gs = require "gpusim"
local lattices = require "gpusim.mesh.lattice"
local lists = require "gpusim.mesh.lists"

local cells = {}

---The corners of the face opposite each corner, anticlockwise as seen from outside the cell.
cells.FACES = { { 2, 3, 4 }, { 1, 4, 3 }, { 1, 2, 4 }, { 1, 3, 2 } }

---@param corners gpusim.Array
---@param slot integer
---@return integer, integer, integer
function cells.face(corners, slot)
  local cell, face = (slot + 3) // 4, cells.FACES[(slot - 1) % 4 + 1]
  return corners:get(cell, face[1]), corners:get(cell, face[2]), corners:get(cell, face[3])
end

---@param draft gpusim.mesh.Draft
---@param heights gpusim.Array
---@param least number
local function check_heights(draft, heights, least)
  for cell = 1, heights:min() > least and 0 or #heights do
    if heights:get(cell) <= least then
      draft:refuse("%s is degenerate: its corners lie in one plane, so it has no volume",
        draft:name_cell(cell))
    end
  end
end

---@param draft gpusim.mesh.Draft
---@param volumes gpusim.Array
---@param heights gpusim.Array
---@return boolean # whether the coarse lattice cannot resolve some cell
local function has_thin_cells(draft, volumes, heights)
  local function is_flat(height, volume) -- beside the root of its largest face's area
    return height ^ 3 < lattices.COARSE_ASPECT ^ 2 * 3 * volume
  end
  if heights:min() < lattices.COARSE_HEIGHT * draft.size then return true end
  for cell = 1, is_flat(heights:min(), volumes:max()) and #heights or 0 do
    if is_flat(heights:get(cell), volumes:get(cell)) then return true end
  end
  return false
end

---@param draft gpusim.mesh.Draft
---@param slot integer of a face that two cells have on the same side
local function refuse_face(draft, slot)
  local a, b, c = cells.face(draft.cells, slot)
  local shared, owners = {}, {}
  for i, point in ipairs(lists.from_array(draft.cells)) do
    if point == a or point == b or point == c then
      local cell = (i + 3) // 4
      shared[cell] = (shared[cell] or 0) + 1
      if shared[cell] == 3 then table.insert(owners, draft:name_cell(cell)) end
    end
  end
  local face = ("the face between %s, %s and %s"):format(draft:name_point(a), draft:name_point(b),
    draft:name_point(c))
  if #owners == 2 then
    draft:refuse("%s and %s overlap: they lie on the same side of %s", owners[1], owners[2], face)
  end
  draft:refuse("%s, %s and %s share %s, but a face can have only two cells", owners[1], owners[2],
    owners[3], face)
end

---@class gpusim.mesh.Joined
---@field volumes gpusim.Array
---@field neighbours gpusim.Array opposite each corner: a cell, or minus a boundary face
---@field slots integer[] of the boundary faces
---@field outer_corners integer[] three for each of those
---@field has_thin_cells boolean

---Also mends the draft's inverted cells, and sets the box around them.
---@param draft gpusim.mesh.Draft
---@return gpusim.mesh.Joined
function cells.join(draft)
  local volumes, heights = draft.cells:orient(draft.points)
  check_heights(draft, heights, 0)
  local neighbours, open = draft.cells:neighbours()
  if not neighbours then refuse_face(draft, open --[[@as integer]]) end
  local slots, corners = lists.from_array(open --[[@as gpusim.Array]]), {}
  for i, slot in ipairs(slots) do
    corners[3 * i - 2], corners[3 * i - 1], corners[3 * i] = cells.face(draft.cells, slot)
  end
  draft:measure(corners)
  check_heights(draft, heights, lattices.FINE_HEIGHT * draft.reach)
  return { volumes = volumes, neighbours = neighbours --[[@as gpusim.Array]], slots = slots,
    outer_corners = corners, has_thin_cells = has_thin_cells(draft, volumes, heights) }
end

---All that the walk reads of a cell, in 16 bytes. With the corners in rising order, entries 1 to 3
---are the neighbours opposite the first three, each XOR that opposite the last. Entry 4 is the XOR
---of the corners. A ray knows the face and the cell that it comes from, and so finds the rest.
---@param corners integer[]
---@param links integer[] the neighbours at first
local function link_chunk(corners, links)
  for last = 4, #corners, 4 do
    local first, second, third = last - 3, last - 2, last - 1
    local a, b, c, d = corners[first], corners[second], corners[third], corners[last]
    local p, q, r, s = links[first], links[second], links[third], links[last]
    if b < a then a, b, p, q = b, a, q, p end
    if d < c then c, d, r, s = d, c, s, r end
    if c < a then a, c, p, r = c, a, r, p end
    if d < b then b, d, q, s = d, b, s, q end
    if c < b then q, r = r, q end
    links[first], links[second], links[third], links[last] = p ~ s, q ~ s, r ~ s, a ~ b ~ c ~ d
  end
end

---@param draft gpusim.mesh.Draft
---@param neighbours gpusim.Array
---@return gpusim.Array
function cells.links(draft, neighbours)
  local links = gs.array { type = "i32", shape = neighbours.shape }
  local corner_data, neighbour_data = draft.cells:tobytes(), neighbours:tobytes()
  local corners, own = {}, {}
  for done = 0, #links - 1, lists.CHUNK do
    local count = math.min(lists.CHUNK, #links - done)
    link_chunk(bytes.unpack_numbers(corner_data, "i32", 16 * done + 1, 4 * count, nil, corners),
      bytes.unpack_numbers(neighbour_data, "i32", 16 * done + 1, 4 * count, nil, own))
    lists.set_rows(links, done, bytes.pack_numbers(own, "i32"), count)
  end
  return links
end

return cells
