-- Orients a mesh's cells, and joins them at their faces.
--
-- Corner k of cell c is entry 4(c - 1) + k of a flat list, which is called its slot. The face
-- opposite that corner has the same slot. These loops are written out, since they set the time
-- that a large mesh takes to load.
local lattices = require "gpusim.mesh.lattice"
local lists = require "gpusim.mesh.lists"

local cells = {}

---The corners of the face opposite each corner, anticlockwise as seen from outside the cell.
cells.FACES = { { 2, 3, 4 }, { 1, 4, 3 }, { 1, 2, 4 }, { 1, 3, 2 } }

---@param corners integer[]
---@param slot integer
---@return integer, integer, integer
function cells.face(corners, slot)
  local before = (slot - 1) & ~3
  local face = cells.FACES[slot - before]
  return corners[before + face[1]], corners[before + face[2]], corners[before + face[3]]
end

---@param draft gpusim.mesh.Draft
---@param cell integer
---@param volume number
---@return boolean is_thin whether the coarse lattice cannot resolve it
local function check_height(draft, cell, volume)
  local largest, span, first = 0, 1, draft:point(draft.corners[4 * cell - 3])
  for slot = 4 * cell - 3, 4 * cell do
    largest = math.max(largest, draft:area_vector(cells.face(draft.corners, slot)):norm())
    if slot % 4 ~= 1 then span = span * (draft:point(draft.corners[slot]) - first):norm() end
  end
  local height = 3 * volume / largest
  local has_sure_sign = 6 * volume > 0x1p-48 * span
  if not (has_sure_sign and height >= lattices.FINE_HEIGHT * draft.reach) then
    draft:refuse("%s is degenerate: its corners lie in one plane, so it has no volume",
      draft:name_cell(cell))
  end
  return height < lattices.COARSE_HEIGHT * draft.size
    or height < lattices.COARSE_ASPECT * math.sqrt(largest)
end

---Swaps the last two corners of each inverted cell.
---@param draft gpusim.mesh.Draft
---@return number[] volumes
---@return boolean has_thin_cells
function cells.orient(draft)
  local corners, x, y, z = draft.corners, draft.x, draft.y, draft.z
  local volumes, has_thin_cells = lists.zeros(#corners // 4), false
  local ample = math.max(lattices.COARSE_HEIGHT * draft.size, lattices.FINE_HEIGHT * draft.reach)
  local aspect = lattices.COARSE_ASPECT ^ 2
  for cell = 1, #volumes do
    local last = 4 * cell
    local a, b, c, d = corners[last - 3], corners[last - 2], corners[last - 1], corners[last]
    local ax, ay, az = x[a], y[a], z[a]
    local bx, by, bz = x[b] - ax, y[b] - ay, z[b] - az
    local cx, cy, cz = x[c] - ax, y[c] - ay, z[c] - az
    local dx, dy, dz = x[d] - ax, y[d] - ay, z[d] - az
    local triple = bx * (cy * dz - cz * dy) + by * (cz * dx - cx * dz) + bz * (cx * dy - cy * dx)
    if triple < 0 then corners[last - 1], corners[last], triple = d, c, -triple end
    volumes[cell] = triple / 6
    -- No face has more than half this area, which settles most cells.
    local squares = bx * bx + by * by + bz * bz + cx * cx + cy * cy + cz * cz
      + dx * dx + dy * dy + dz * dz
    local least_height = triple / squares
    local is_plump = least_height >= ample and least_height * least_height >= aspect * squares
    if not is_plump and check_height(draft, cell, triple / 6) then has_thin_cells = true end
  end
  return volumes, has_thin_cells
end

---@param draft gpusim.mesh.Draft
---@param slot integer of a face that two cells have on the same side
local function refuse_face(draft, slot)
  local a, b, c = cells.face(draft.corners, slot)
  local shared, owners = {}, {}
  for i, point in ipairs(draft.corners) do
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

---@param draft gpusim.mesh.Draft
---@return gpusim.Array corners
---@return gpusim.Array neighbours opposite each: a cell, or minus a boundary face
---@return integer[] slots of the boundary faces
function cells.join(draft)
  local corners = lists.to_array(draft.corners, "i32", 4)
  local neighbours, slots = corners:neighbours()
  if not neighbours then refuse_face(draft, slots --[[@as integer]]) end
  return corners, neighbours --[[@as gpusim.Array]], lists.from_array(slots --[[@as gpusim.Array]])
end

---All that the walk reads of a cell, in 16 bytes. With the corners in rising order, entries 1 to 3
---are the neighbours opposite the first three, each XOR that opposite the last. Entry 4 is the XOR
---of the corners. A ray knows the face and the cell that it comes from, and so finds the rest.
---@param corners integer[]
---@param neighbours gpusim.Array
---@return gpusim.Array
function cells.links(corners, neighbours)
  local links = lists.from_array(neighbours)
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
  return lists.to_array(links, "i32", 4)
end

return cells
