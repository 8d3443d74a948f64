-- The sites of an evolution on prisms: the sample points, with β linear between them.
local fields = require "gpusim.ase.fields"
local gs = require "gpusim"
local meshes = require "gpusim.ase.mesh"

local ON_EDGE = 1e-9 -- a probe may be this share of a triangle outside it

---The triangle that a probe is in; on the border of the cladding, the one outside it.
---@param crystal gpusim.ase.Crystal
---@param place number[]
---@return integer? triangle
---@return number[] weights of its corners
local function locate(crystal, place)
  local found, found_weights = nil, {}
  for t in ipairs(crystal.mesh.triangles) do
    local weights = meshes.barycentric(crystal.mesh, t, place)
    local is_inside = math.min(table.unpack(weights)) >= -ON_EDGE
    if is_inside and (not found or crystal.is_cladding[found]) then
      found, found_weights = t, weights
    end
  end
  return found, found_weights
end

---@param crystal gpusim.ase.Crystal
---@return number[] areas that each point stands for, outside the cladding
local function active_areas(crystal)
  local mesh, areas = crystal.mesh, {}
  for point, vertex in ipairs(mesh.vertices) do
    areas[point] = 0.0
    for _, wedge in ipairs(mesh.fans[vertex]) do
      local t = (wedge.edge + 2) // 3
      if not crystal.is_cladding[t] then areas[point] = areas[point] + mesh.areas[t] / 3 end
    end
  end
  return areas
end

---@param points number[][]
---@param axis integer
---@return number
local function middle(points, axis)
  local least, greatest = math.huge, -math.huge
  for _, point in ipairs(points) do
    least, greatest = math.min(least, point[axis]), math.max(greatest, point[axis])
  end
  return (least + greatest) / 2
end

---@param crystal gpusim.ase.Crystal
---@return gpusim.ase.Sites
return function(crystal)
  local mesh, areas = crystal.mesh, active_areas(crystal)
  local points, planes, thickness = #mesh.points, mesh.planes, mesh.thickness
  local count, is_fixed = planes * points, {}
  for site = 1, count do is_fixed[site] = areas[(site - 1) % points + 1] == 0 end

  ---@param value_of fun(point: integer, height: number): number with the height that a site has
  ---@return gpusim.Array
  local function by_site(value_of)
    return gs.array { shape = { planes, points }, fill = function(plane, point)
      return value_of(point, (plane == 1 or plane == planes) and thickness / 2 or thickness)
    end }:reshape { count }
  end

  return {
    shape = { planes, points }, count = count, vtk_data = "point_data",
    axes = { { label = "plane" }, { label = "point" } },
    start = crystal.sample_beta:reshape { count }, is_fixed = fields.mask(is_fixed, count),
    volumes = by_site(function(point, height) return areas[point] * height end),
    middle = { middle(mesh.points, 1), middle(mesh.points, 2) },

    seen_from_above = function(f)
      local values = {}
      for i, point in ipairs(mesh.points) do values[i] = f(point[1], point[2]) end
      return by_site(function(point) return values[point] end)
    end,

    stretch = function(site, side, add)
      local below = (site - 1) // points
      local layers, stride = side == 1 and below or planes - 1 - below, (2 * side - 3) * points
      for step = 0, layers > 0 and layers or -1 do
        add(site + step * stride, (step == 0 or step == layers) and thickness / 2 or thickness)
      end
      return { excited = 0.0, active = layers * thickness, clad = 0.0, is_open = true }
    end,

    probe = function(x, y)
      local triangle, weights = locate(crystal, { x, y })
      if not triangle then return nil end
      local is_clad, shares = crystal.is_cladding[triangle], {}
      for k, corner in ipairs(mesh.triangles[triangle]) do
        shares[corner] = is_clad and 0 or weights[k]
      end
      return { clad = is_clad and mesh.layers * thickness or 0.0,
        lengths = by_site(function(point, height) return (shares[point] or 0) * height end) }
    end,
  }
end
