-- Adjoint Jacobians. By reciprocity, the fluence from a source in a detector's place tells how much
-- of the light at each point reaches that detector. So a small change in a voxel moves a reading by
-- the product of two fluences for mua, and of their gradients for the diffusion coefficient
-- D = 1 / (3 mus (1 - g)).
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local complex = require "gpusim.complex"
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local sources = require "gpusim.photon.sources"
local vec = require "gpusim.vec"

local adjoint = {}

local AXES = { vec(1, 0, 0), vec(0, 1, 0), vec(0, 0, 1) }

---@param medium gpusim.photon.Medium
---@return number the derivative of D by the reduced mus
local function by_reduced_mus(medium)
  local reduced = medium.mus * (1 - medium.g)
  return reduced > 0 and -1 / (3 * reduced ^ 2) or 0.0
end

---The derivative of D by each of the properties that act through it.
---@type table<string, gpusim.photon.Formula>
local THROUGH_DIFFUSION = {
  diffusion = function() return 1.0 end,
  reduced_mus = by_reduced_mus,
  mus = function(medium) return by_reduced_mus(medium) * (1 - medium.g) end,
}

---Adds a source for each detector, and asks for the fluence of each source apart.
---@param options gpusim.photon.Options the model's own copy
function adjoint.prepare(options)
  if options.adjoint == nil then return end
  for _, name in ipairs(arguments.list(options.adjoint, "`adjoint`")) do
    check.choice(name, { "mua", "diffusion", "mus", "reduced_mus" }, "an entry of `adjoint`")
  end
  local has_jacobians = #options.adjoint > 0
  if options.replay or has_jacobians
    and ((options.output or "fluence") ~= "fluence" or options.normalise == false) then
    check.fail("`adjoint` takes the normalised fluence, so it goes with no other `output`, and "
      .. "neither with `replay` nor normalise = false")
  end
  local given = options.source --[[@as any]]
  local list = check.is_list(given) and given or { given }
  local detectors = arguments.list(options.detectors or {}, "`detectors`")
  if #list == 0 or #detectors == 0 then check.fail("`adjoint` needs `source` and `detectors`") end
  for number, detector in ipairs(detectors) do
    if type(detector) ~= "table" or detector.direction == nil then
      check.fail("`adjoint` needs the `position`, `radius` and `direction` of detector %d", number)
    end
    -- The radius goes with the vectors, so that it may vary and differ as they do.
    table.insert(list, sources.sized_disk { position = detector.position, focus = detector.focus,
      direction = detector.direction, edge = { detector.radius or false, 0, 0 } })
  end
  options.source, options.separate = list, true
end

---A complex number, and the variances of its parts.
---@alias gpusim.photon.Uncertain {value: gpusim.Complex, variance: gpusim.Complex}

---@param a gpusim.photon.Uncertain
---@param b gpusim.photon.Uncertain
---@return gpusim.photon.Uncertain
local function product(a, b)
  local function spread(z, variance)
    return complex.limited_range(z.re ^ 2 * variance.re + z.im ^ 2 * variance.im,
      z.im ^ 2 * variance.re + z.re ^ 2 * variance.im)
  end
  return { value = a.value * b.value,
    variance = spread(a.value, b.variance) + spread(b.value, a.variance) }
end

---@param a gpusim.photon.Uncertain
---@param factor number
---@param b gpusim.photon.Uncertain
---@return gpusim.photon.Uncertain a + factor b
local function plus(a, factor, b)
  return { value = a.value + b.value * factor, variance = a.variance + b.variance * factor ^ 2 }
end

local ZERO = { value = complex.limited_range(0), variance = complex.limited_range(0) }

---Weights of the five voxels around one, for a derivative that uses only those in a medium.
---@param is_filled fun(steps: integer): boolean
---@return number[]
local function stencil(is_filled)
  local behind, ahead = is_filled(-1), is_filled(1)
  if behind and ahead then return { 0, -0.5, 0, 0.5, 0 } end
  if ahead then return is_filled(2) and { 0, 0, -1.5, 2, -0.5 } or { 0, 0, -1, 1, 0 } end
  if behind then return is_filled(-2) and { 0.5, -2, 1.5, 0, 0 } or { 0, -1, 1, 0, 0 } end
  return { 0, 0, 0, 0, 0 }
end

---@param domain gpusim.photon.Domain
---@param fluence_at fun(voxel: gpusim.Vec, source: integer): gpusim.photon.Uncertain
---@return fun(voxel: gpusim.Vec, source: integer, detector: integer): gpusim.photon.Uncertain the
---dot product of their gradients, in voxel edges
local function gradient_product(domain, fluence_at)
  return function(voxel, source, detector)
    local total = ZERO
    for _, axis in ipairs(AXES) do
      local weights = stencil(function(steps)
        local neighbour = voxel + steps * axis
        return grid.contains(domain.size, neighbour) and domain.label_at(neighbour) > 0
      end)
      local function slope(number)
        local sum = ZERO
        for i in gs.unroll(1, #weights) do
          if weights[i] ~= 0 then
            sum = plus(sum, weights[i], fluence_at(voxel + (i - 3) * axis, number))
          end
        end
        return sum
      end
      total = plus(total, 1, product(slope(source), slope(detector)))
    end
    return total
  end
end

---@param results table
---@return fun(voxel: gpusim.Vec, source: integer): gpusim.photon.Uncertain summed over the gates
local function fluence_reader(results)
  local real = results.steady or results.volume
  local imaginary = results.steady_imag or results.volume_imag
  return function(voxel, source)
    local function cell(map, field)
      return map and map[field]:get(voxel.x, voxel.y, voxel.z, 1, source) or 0.0
    end
    return { value = complex.limited_range(cell(real, "value"), cell(imaginary, "value")),
      variance = complex.limited_range(cell(real, "stderr") ^ 2, cell(imaginary, "stderr") ^ 2) }
  end
end

---Adds the Jacobians to the results. A kernel of their own takes the voxels as its samples.
---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@param results table
function adjoint.add_jacobians(options, setup, results)
  if #(options.adjoint or {}) == 0 then return end
  local domain, fluence_at = setup.domain, fluence_reader(results)
  local gradients_at = gradient_product(domain, fluence_at)
  local nx, ny, nz = table.unpack(domain.size)
  local detectors, suffixes = #options.detectors, { re = "", im = setup.frequency and "_imag" }
  local count, arrays = setup.emitter.count - detectors, {}
  for _, property in ipairs(options.adjoint) do
    for _, suffix in pairs(suffixes) do
      local name, shape = "jacobian_" .. property .. suffix, { nx, ny, nz, count, detectors }
      results[name] = { value = gs.array { type = setup.maps.type, shape = shape },
        stderr = gs.array { type = setup.maps.type, shape = shape } }
      arrays[name], arrays[name .. "_stderr"] = results[name].value, results[name].stderr
    end
  end

  local function jacobian_of(property, voxel, source, detector)
    local chain = THROUGH_DIFFUSION[property]
    if not chain then
      return plus(ZERO, -domain.unit ^ 3,
        product(fluence_at(voxel, source), fluence_at(voxel, count + detector)))
    end
    return plus(ZERO, -domain.unit * chain(domain.medium_at(voxel, domain.label_at(voxel))),
      gradients_at(voxel, source, count + detector))
  end

  local function fill_voxel(index)
    local i, j, k = (index - 1) // nz // ny + 1, (index - 1) // nz % ny + 1, (index - 1) % nz + 1
    if domain.label_at(vec(i, j, k)) == 0 then return end
    for source = 1, count do
      for detector = 1, detectors do
        for _, property in ipairs(options.adjoint) do
          local jacobian = jacobian_of(property, vec(i, j, k), source, detector)
          for part, suffix in pairs(suffixes) do
            local name = "jacobian_" .. property .. suffix
            arrays[name]:set(i, j, k, source, detector, jacobian.value[part])
            arrays[name .. "_stderr"]:set(i, j, k, source, detector,
              math.sqrt(jacobian.variance[part]))
          end
        end
      end
    end
  end
  local _, facts = gs.run(gs.model { name = "adjoint", samples = nx * ny * nz,
    integrand = fill_voxel, reduce = arrays }, { derivatives = {}, auxiliary = true })
  for name in pairs(facts.partial and arrays or {}) do results[name] = nil end
end

return adjoint
