-- ase.disc: a mesh of prisms for a disc around the z axis.
local check = require "gpusim.check"
local fields = require "gpusim.ase.fields"
local meshes = require "gpusim.ase.mesh"

---Ring r has 6r points. Each of its six sectors is joined to the ring within by 2r - 1 triangles.
---@param ring integer
---@param place integer from 0, around the ring
---@return integer
local function index(ring, place)
  return ring == 0 and 1 or 2 + 3 * ring * (ring - 1) + place % (6 * ring)
end

---@param options {radius: number, height: number, rings: integer, planes: integer}
---@return gpusim.ase.Mesh
return function(options)
  check.keys(options, { "radius", "height", "rings", "planes" }, "ase.disc")
  local radius = fields.positive(options.radius, "the radius of ase.disc")
  local height = fields.positive(options.height, "the height of ase.disc")
  local rings = check.integer(options.rings, "the rings of ase.disc", 1, 1000)
  local planes = check.integer(options.planes, "the planes of ase.disc", 2, 1 << 20)
  local points, triangles = { { 0, 0 } }, {}
  for ring = 1, rings do
    for place = 0, 6 * ring - 1 do
      local r, angle = radius * ring / rings, math.pi * place / (3 * ring)
      local own, inner = index(ring, place), place - place // ring
      points[own] = { r * math.cos(angle), r * math.sin(angle) }
      table.insert(triangles, { own, index(ring, place + 1), index(ring - 1, inner) })
      if place % ring > 0 then
        table.insert(triangles, { own, index(ring - 1, inner), index(ring - 1, inner - 1) })
      end
    end
  end
  return meshes.new { points = points, triangles = triangles, planes = planes,
    thickness = height / (planes - 1) }
end
