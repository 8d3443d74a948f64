-- The face that the light heads for, which tells transmittance from reflectance. Unless the model
-- names it, it lies opposite the wall through which most weight enters.
local arguments = require "gpusim.photon.arguments"
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"

---@class gpusim.photon.Heading
---@field reducer? gpusim.Reducer
---@field start fun(packet: gpusim.photon.Packet, axis: integer, ctx: gpusim.Context)
---@field face fun(raw: table, sums: gpusim.photon.Sums): integer

local IN_ORDER_OF_PREFERENCE = { 6, 5, 4, 3, 2, 1 }
local USUAL_FACE = 6 -- gets what the others do not, which spares most packets an add
local TIE_SIGMAS = 4
local SETBACK = 1e-3 -- from an edge of the grid, it favours the wall that the ray meets squarely

---The axis of the face that lies straight behind a ray which starts in a medium.
---@param ray gpusim.photon.Ray
---@param size integer[]
---@param closed integer a bit for each face that no light can cross
---@return integer
local function axis_behind(ray, size, closed)
  local position, nearest, nearest_axis = grid.position(ray), math.huge, 3
  for axis, name in ipairs { "x", "y", "z" } do
    local speed, both_faces = ray.direction[name], 9 << (axis - 1)
    if closed & both_faces ~= both_faces and speed ~= 0 then
      local behind = speed > 0 and position[name] or size[axis] - position[name]
      local distance = (behind + SETBACK) / math.abs(speed)
      if distance < nearest then nearest, nearest_axis = distance, axis end
    end
  end
  return nearest_axis
end

---Among faces that differ only by chance, the choice must not depend on the seed.
---@param raw table
---@param sums gpusim.photon.Sums
---@return integer
local function favourite(raw, sums)
  local weights = raw.heading.value:tolist()
  weights[USUAL_FACE] = sums.launched - raw.heading.value:sum()
  local most = math.max(table.unpack(weights))
  local enough = math.max(most - TIE_SIGMAS * math.sqrt(sums.launched_squares), most / 2)
  for _, face in ipairs(IN_ORDER_OF_PREFERENCE) do
    if weights[face] >= enough then return face end
  end
  error("no face has the most weight")
end

---@param beam any the option
---@param size integer[]
---@param boundaries table<string, integer>
---@return gpusim.photon.Heading
return function(beam, size, boundaries)
  if beam ~= nil then
    local face = arguments.face(beam, "`beam`")
    return { start = function() end, face = function() return face end }
  end
  return {
    reducer = gs.sum { shape = { USUAL_FACE - 1 }, layout = gs.replicated(256) },
    start = function(packet, axis, ctx)
      if axis == 0 then axis = axis_behind(packet, size, boundaries.mirror | boundaries.cyclic) end
      local face = grid.face(grid.normal(packet.direction, axis))
      if face < USUAL_FACE then ctx.out.heading:add(face, packet.launched) end
    end,
    face = favourite,
  }
end
