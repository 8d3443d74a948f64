-- The sites of an evolution on tetrahedra: the cells, each with one β.
local fields = require "gpusim.ase.fields"
local gs = require "gpusim"
local vec = require "gpusim.vec"
local vertical = require "gpusim.ase.vertical"

-- Four points, each this far from the centroid towards a corner, give the mean of a quadratic.
local GAUSS_REACH = 1 / math.sqrt(5)
-- A probe is a ring of lines, so that on a face or an edge it takes the cells all around alike.
local PROBE_LINES, PROBE_RADIUS = 8, 1e-9

---@param crystal gpusim.ase.Crystal
---@param x number
---@param y number
---@return gpusim.ase.Probe?
local function probe(crystal, x, y)
  local mesh = crystal.mesh
  local lo, hi = mesh.lo, mesh.hi
  local radius = PROBE_RADIUS * math.max(hi[1] - lo[1], hi[2] - lo[2], math.abs(x), math.abs(y))
  local lengths, clad, hits = gs.array { shape = { #mesh.cells } }, 0.0, 0
  for line = 1, PROBE_LINES + 1 do
    -- The ring can miss a sharp corner of the outline, which its centre then finds.
    local reach, angle = line <= PROBE_LINES and radius or 0, (2 * line - 1) * math.pi / PROBE_LINES
    local below = vec(x + reach * math.cos(angle), y + reach * math.sin(angle), 2 * lo[3] - hi[3])
    local ray = (reach > 0 or hits == 0) and mesh:enter(below, vec(0, 0, 1))
    if ray then
      hits = hits + 1
      repeat
        if crystal.is_cladding[ray.cell] then
          clad = clad + ray:length()
        else
          lengths:set(ray.cell, lengths:get(ray.cell) + ray:length())
        end
      until not (ray:cross() or ray:reenter())
    end
  end
  return hits > 0 and { lengths = lengths:scale(1 / hits), clad = clad / hits } or nil
end

---@param crystal gpusim.ase.Crystal
---@return gpusim.ase.Sites
return function(crystal)
  local mesh = crystal.mesh
  local count, points, cells = #mesh.cells, mesh.points, mesh.cells
  local cladding = fields.mask(crystal.is_cladding, count)
  return {
    shape = { count }, count = count, vtk_data = "cell_data", axes = { { label = "cell" } },
    start = crystal.beta, volumes = mesh.volumes, is_fixed = cladding,
    middle = { (mesh.lo[1] + mesh.hi[1]) / 2, (mesh.lo[2] + mesh.hi[2]) / 2 },

    seen_from_above = function(f)
      local xs, ys = {}, {}
      return gs.array { shape = { count }, fill = function(cell)
        for k = 1, 4 do
          local corner = cells:get(cell, k)
          xs[k], ys[k] = points:get(corner, 1), points:get(corner, 2)
        end
        local x, y = (xs[1] + xs[2] + xs[3] + xs[4]) / 4, (ys[1] + ys[2] + ys[3] + ys[4]) / 4
        local sum = 0
        for k = 1, 4 do
          sum = sum + f(x + GAUSS_REACH * (xs[k] - x), y + GAUSS_REACH * (ys[k] - y))
        end
        return sum / 4
      end }
    end,

    stretch = function(cell, side, add)
      return (vertical.stretch(crystal, cladding, cell, side, add))
    end,
    probe = function(x, y) return probe(crystal, x, y) end,
  }
end
