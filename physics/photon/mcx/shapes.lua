-- MCX's list of shapes. It claims the same voxels as MCX does: the origin moves boxes, subgrids and
-- cylinders but nothing else, and a subgrid includes the voxels at O + Size.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local shapes = require "gpusim.photon.shapes"
local values = require "gpusim.photon.mcx.values"
local vec = require "gpusim.vec"

---@class gpusim.photon.McxScene
---@field origin gpusim.Vec
---@field size? integer[]
---@field background integer
---@field shapes gpusim.photon.Shape[]

---@type table<string, fun(scene: gpusim.photon.McxScene, value: any, what: string)>
local readers = { Name = function() end }

---Defines a reader for an object that has these members and a Tag. Name and Equ are remarks.
---@param keys string[]
---@param read fun(scene: gpusim.photon.McxScene, members: table, label: integer, what: string)
---@return function
local function tagged(keys, read)
  return function(scene, value, what)
    local members = values.members(value, { "Tag", "Name", "Equ", table.unpack(keys) }, what)
    for _, key in ipairs(keys) do
      if members[key] == nil then check.fail("%s needs the key '%s'", what, key) end
    end
    read(scene, members, check.integer(members.Tag or 0, what .. ".Tag", 0, 0xffff), what)
  end
end

function readers.Origin(scene, value, what) scene.origin = arguments.vector(value, what) end

readers.Grid = tagged({ "Size" }, function(scene, grid, label, what)
  scene.size, scene.background = arguments.numbers(grid.Size, 3, what .. ".Size"), label
  scene.shapes = {}
end)

readers.Box = tagged({ "O", "Size" }, function(scene, box, label, what)
  table.insert(scene.shapes, shapes.box { label = label, size = box.Size,
    corner = arguments.vector(box.O, what .. ".O") - scene.origin })
end)

readers.Subgrid = tagged({ "O", "Size" }, function(scene, box, label, what)
  local function whole(v) return vec(math.modf(v.x), math.modf(v.y), (math.modf(v.z))) end
  table.insert(scene.shapes, shapes.box { label = label,
    corner = whole(whole(arguments.vector(box.O, what .. ".O")) - 1 - scene.origin),
    size = whole(arguments.vector(box.Size, what .. ".Size")) + 1 })
end)

readers.Sphere = tagged({ "O", "R" }, function(scene, sphere, label)
  table.insert(scene.shapes, shapes.sphere { label = label, centre = sphere.O, radius = sphere.R })
end)

readers.Cylinder = tagged({ "C0", "C1", "R" }, function(scene, cylinder, label, what)
  table.insert(scene.shapes, shapes.cylinder { label = label, radius = cylinder.R,
    from = arguments.vector(cylinder.C0, what .. ".C0") - scene.origin,
    to = arguments.vector(cylinder.C1, what .. ".C1") - scene.origin })
end)

readers.UpperSpace = tagged({ "Coef" }, function(scene, space, label, what)
  local a, b, c, offset = table.unpack(arguments.numbers(space.Coef, 4, what .. ".Coef"))
  table.insert(scene.shapes, shapes.half_space { label = label, normal = { a, b, c },
    offset = offset })
end)

for _, axis in ipairs { "x", "y", "z" } do
  ---The voxels between two walls, which MCX takes in either order.
  local function add_layer(scene, label, from, to)
    from, to = math.floor(from), math.floor(to)
    table.insert(scene.shapes, shapes.layer { label = label, axis = axis,
      from = math.min(from, to), to = math.max(from, to) })
  end
  readers[axis:upper() .. "Layers"] = function(scene, layers, what)
    for _, layer in ipairs(values.items(layers, what)) do
      local first, last, label = table.unpack(arguments.numbers(layer, 3, "a layer of " .. what))
      add_layer(scene, label, first - 1, last)
    end
  end
  readers[axis:upper() .. "Slabs"] = tagged({ "Bound" }, function(scene, slabs, label, what)
    for _, bound in ipairs(values.items(slabs.Bound, what .. ".Bound")) do
      local from, to = table.unpack(arguments.numbers(bound, 2, "a bound of " .. what))
      add_layer(scene, label, from - 0.5, to)
    end
  end)
end

local KINDS = {}
for kind in pairs(readers) do table.insert(KINDS, kind) end

---@param list any
---@param origin number
---@return gpusim.photon.McxScene
return function(list, origin)
  local scene = { origin = vec(origin, origin, origin), background = 0, shapes = {} }
  for number, entry in ipairs(values.items(list, "Shapes")) do
    local what = ("Shapes[%d]"):format(number)
    local members = values.members(entry, KINDS, what)
    members.Name = nil
    local kind, value = next(members)
    if kind and next(members, kind) then
      check.fail("%s holds several shapes; give each an object of its own", what)
    end
    if kind then readers[kind](scene, value, what .. "." .. kind) end
  end
  return scene
end
