-- Where the detectors are: spheres, and whole faces of the grid.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local live = require "gpusim.photon.live"

local FEW_SPHERES = 8 -- fit a kernel's arguments
local SPHERE_KEYS = { "position", "radius", "direction", "focus" }
local COLUMNS = { "x", "y", "z", "radius_squared" }

---@class gpusim.photon.Detector
---@field position? gpusim.photon.Number[]
---@field radius? gpusim.photon.Number
---@field direction? gpusim.photon.Number[] into the medium, for `adjoint`
---@field focus? number|string likewise
---@field face? string

---@class gpusim.photon.Detectors
---@field count integer
---@field find fun(packet: gpusim.photon.Packet, position: gpusim.Vec): integer the first that it
---has left through, or 0
---@field update fun()

---@param count integer
---@param real string
---@param is_folded boolean
---@return fun(i: integer): table get
---@return fun(i: integer, sphere: table<string, number>) set
local function sphere_table(count, real, is_folded)
  if is_folded or count <= FEW_SPHERES then
    local spheres, setters = {}, {}
    for i = 1, count do spheres[i], setters[i] = live.numbers("detector" .. i, is_folded) end
    return function(i) return spheres[i] end, function(i, sphere) setters[i](sphere) end
  end
  local rows = gs.array { type = real, shape = { count, #COLUMNS } }
  local function get(i)
    local sphere = {}
    for column, name in ipairs(COLUMNS) do sphere[name] = rows:get(i, column) end
    return sphere
  end
  local function set(i, sphere)
    for column, name in ipairs(COLUMNS) do rows:set(i, column, math.min(sphere[name], 1e38)) end
  end
  return get, set
end

---@param options gpusim.photon.Options
---@param size integer[]
---@param is_folded boolean
---@return gpusim.photon.Detectors
return function(options, size, is_folded)
  local list, numbers, faces = arguments.list(options.detectors or {}, "`detectors`"), {}, {}
  for number, detector in ipairs(list) do
    local is_face = type(detector) == "table" and detector.face ~= nil
    check.keys(detector, is_face and { "face" } or SPHERE_KEYS, "detector " .. number)
    if is_face then
      local face = arguments.face(detector.face, "the face of detector " .. number)
      local axis = (face - 1) % 3 + 1
      table.insert(faces, { number = number, face = face, axis = ("xyz"):sub(axis, axis),
        index = face > 3 and size[axis] or 1 })
    else
      table.insert(numbers, number)
    end
  end
  local sphere_at, set_sphere = sphere_table(#numbers, options.real or "f32", is_folded)

  local function update()
    for i, number in ipairs(numbers) do
      local what = " of detector " .. number
      local x, y, z = arguments.vector(live.entries(list[number].position), "the position" .. what)
        :unpack()
      local radius = arguments.within(live.value(list[number].radius), "the radius" .. what, 0)
      set_sphere(i, { x = x, y = y, z = z, radius_squared = radius ^ 2 })
    end
  end

  ---@param i integer
  ---@param position gpusim.Vec
  ---@return boolean
  local function contains(i, position)
    local sphere = sphere_at(i)
    return (position - sphere):norm2() < sphere.radius_squared
  end

  local function find(packet, position)
    for i in gs.unroll(1, #numbers <= FEW_SPHERES and #numbers or 0) do
      if contains(i, position) then return numbers[i] end
    end
    for i = 1, #numbers > FEW_SPHERES and #numbers or 0 do
      if contains(i, position) then return numbers[i] end
    end
    for _, face in ipairs(faces) do
      if packet.exit == face.face and grid.voxel(packet)[face.axis] == face.index
        and not packet.left_by_plane then
        return face.number
      end
    end
    return 0
  end

  update()
  return { count = #list, find = find, update = update }
end
