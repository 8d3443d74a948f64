-- Light sources. Each is a function from the generator to a position, a direction and a weight.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local gs = require "gpusim"
local live = require "gpusim.photon.live"
local optics = require "gpusim.photon.optics"
local source_design = require "gpusim.photon.source_design"
local source_object = require "gpusim.photon.source_object"
local vec = require "gpusim.vec"

local sources = {}

local TURN = 2 * math.pi
local define, unit, widen = source_design.define, source_design.unit, source_design.widen

-- Points

local HERE = vec(0.0, 0.0, 0.0)

---@param draw_angle fun(rng: gpusim.Rng): number
---@return gpusim.photon.Emit
local function point(draw_angle)
  return function(rng, at)
    return HERE, optics.turn_by_angle(widen(at.direction, at), draw_angle(rng), rng)
  end
end

sources.pencil = define("pencil", { "focus" }, function()
  return function(_, at) return HERE, at.direction end
end)

sources.isotropic = define("isotropic", {}, function()
  return function(rng) return HERE, vec.isotropic(rng) end
end)

sources.arcsine = define("arcsine", {}, function()
  return point(function(rng) return math.pi * rng:uniform() end)
end)

sources.cone = define("cone", { "half_angle", "even_angles" }, function(options)
  local angle = arguments.within(options.half_angle, "a cone's half angle", 0, math.pi + 1e-4)
  if arguments.flag(options.even_angles, "`even_angles`", false) then
    return point(function(rng) return angle * rng:uniform() end)
  end
  local versine = 2 * optics.sine(angle / 2) ^ 2
  return function(rng, at)
    return HERE, optics.turn_by_versine(widen(at.direction, at), versine * rng:uniform(), rng)
  end
end)

sources.zgaussian = define("zgaussian", { "width" }, function(options)
  local width = arguments.within(options.width, "the angular width", 0)
  return point(function(rng)
    return width * math.sqrt(2 * math.abs(rng:exponential())) * rng:uniform()
  end)
end)

-- Round beams

---Two unit vectors across a direction. Azimuths start at the first, which for the z axis is x.
---@param direction gpusim.Vec
---@return gpusim.Vec, gpusim.Vec
local function across(direction)
  local side = vec(-direction.y, direction.x, 0)
  if side:norm2() < 1e-14 then return vec(1, 0, 0), vec(0, 1, 0) end
  return side:normalized():cross(direction), side:normalized()
end

---@type gpusim.photon.Make
local function annulus(options, vectors)
  local outer = arguments.within(options.radius, "a source's radius", 0)
  local inner = arguments.within(options.inner_radius or 0, "a source's inner radius", 0, outer)
  local from, to = table.unpack(arguments.numbers(options.sector or { 0, TURN }, 2, "`sector`"))
  vectors.u, vectors.v = across(vectors.direction)
  return function(rng, at)
    local azimuth = from + (to - from) * rng:uniform()
    local radius = math.sqrt(inner ^ 2 + (outer ^ 2 - inner ^ 2) * rng:uniform())
    return radius * (math.cos(azimuth) * at.u + math.sin(azimuth) * at.v), at.direction
  end
end

sources.disk = define("disk", { "radius", "inner_radius", "focus" }, annulus)
sources.ring = define("ring", { "radius", "inner_radius", "sector", "focus" }, annulus)

---For adjoint sources: a disk whose radius is the length of `edge`.
sources.sized_disk = define("disk", { "edge", "focus" }, function(options, vectors)
  local radius = arguments.within(options.edge[1], "a detector's radius", 0)
  local emit = annulus({ radius = 1 }, vectors)
  vectors.u, vectors.v = radius * vectors.u, radius * vectors.v
  return emit
end)

sources.gaussian = define("gaussian", { "waist", "focus" }, function(options, vectors)
  local sigma = arguments.within(options.waist, "a beam's waist", 0) / 2
  vectors.u, vectors.v = across(vectors.direction)
  return function(rng, at)
    return sigma * (rng:normal() * at.u + rng:normal() * at.v), at.direction
  end
end)

-- Skew rays that are the generators of a Gaussian beam's hyperboloids.
sources.hyperboloid = define("hyperboloid", { "waist", "distance", "rayleigh_range" },
  function(options, vectors)
    local sigma = arguments.within(options.waist, "a beam's waist", 0) / 2
    local distance = check.number(options.distance, "the distance to the waist")
    local range = arguments.positive(options.rayleigh_range, "the Rayleigh range")
    vectors.u, vectors.v = across(vectors.direction)
    return function(rng, at)
      local a, b = sigma * rng:normal(), sigma * rng:normal()
      local at_waist, slope = a * at.u + b * at.v, (a * at.v - b * at.u) / range
      return at_waist - distance * slope, unit(at.direction + widen(slope, at))
    end
  end)

-- Parallelograms

---@param options table
---@param vectors table
---@param place fun(s: number, t: number): number, number, number?, integer[]? two uniform numbers
---to a place along the edges, a weight and a pixel
---@return gpusim.photon.Emit
local function parallelogram(options, vectors, place)
  vectors.edge1 = arguments.vector(options.edge1, "`edge1`")
  vectors.edge2 = arguments.vector(options.edge2, "`edge2`")
  vectors.centre = (vectors.edge1 + vectors.edge2) / 2
  return function(rng, at)
    local s, t, weight, pixel = place(rng:uniform(), rng:uniform())
    return s * at.edge1 + t * at.edge2, at.direction, weight, pixel
  end
end

---@param uniform number
---@param count integer
---@return integer from 1
local function cell(uniform, count) return math.min(math.floor(uniform * count) + 1, count) end

---Weights with one more axis are several patterns, whose photon starts with a weight of 1.
---@param options table gets those as `patterns`
---@param rank integer
---@return integer[] shape
---@return fun(...: integer): number, integer[]? from a pixel's indices to its weight, and to itself
local function read_weights(options, rank)
  local weights = live.unwrap(options.weights)
  if type(weights) == "userdata" and #weights.shape == rank + 1 then
    options.patterns = arguments.array(weights, rank + 1, "`weights`")
    return weights.shape, function(...) return 1, { ... } end
  end
  arguments.within(arguments.array(weights, rank, "`weights`"):min(), "a pattern's weight", 0)
  return weights.shape, function(...) return gs.f64(weights:get(...)) end
end

sources.planar = define("planar", { "edge1", "edge2", "focus" }, function(options, vectors)
  return parallelogram(options, vectors, function(s, t) return s, t end)
end)

sources.pattern = define("pattern", { "edge1", "edge2", "weights", "focus" },
  function(options, vectors)
    local shape, weigh = read_weights(options, 2)
    return parallelogram(options, vectors, function(s, t)
      return s, t, weigh(cell(s, shape[1]), cell(t, shape[2]))
    end)
  end)

sources.pattern3d = define("pattern3d", { "weights", "focus" }, function(options, vectors)
  local shape, weigh = read_weights(options, 3)
  local size = vec(shape[1], shape[2], shape[3])
  vectors.centre = size / 2
  return function(rng, at)
    local place = vec(rng:uniform(), rng:uniform(), rng:uniform())
    return place * size, at.direction,
      weigh(cell(place.x, size.x), cell(place.y, size.y), cell(place.z, size.z))
  end
end)

sources.pencil_array = define("pencil_array", { "edge1", "edge2", "counts", "focus" },
  function(options, vectors)
    local function spacing(axis)
      local count = check.integer(arguments.numbers(options.counts, 2, "`counts`")[axis],
        "a count of pencils", 1)
      return function(uniform) return (cell(uniform, count) - 1) / math.max(count - 1, 1) end
    end
    local first, second = spacing(1), spacing(2)
    return parallelogram(options, vectors, function(s, t) return first(s), second(t) end)
  end)

-- Frequencies count periods along each edge, and phases are in periods too.
sources.fourier = define("fourier", { "edge1", "edge2", "frequencies", "phase", "depth", "focus" },
  function(options, vectors)
    local k1, k2 = table.unpack(arguments.numbers(options.frequencies, 2, "`frequencies`"))
    local phase = check.number(options.phase or 0, "`phase`")
    local depth = arguments.within(options.depth or 1, "the depth of modulation", -1, 1)
    return parallelogram(options, vectors, function(s, t)
      return s, t, math.abs(1 + depth * math.cos(TURN * (k1 * s + k2 * t + phase))) / 2
    end)
  end)

sources.fourier2d = define("fourier2d", { "edge1", "edge2", "frequencies", "phases", "focus" },
  function(options, vectors)
    local k1, k2 = table.unpack(arguments.numbers(options.frequencies, 2, "`frequencies`"))
    local p1, p2 = table.unpack(arguments.numbers(options.phases or { 0, 0 }, 2, "`phases`"))
    return parallelogram(options, vectors, function(s, t)
      local wave = math.sin(TURN * (k1 * s + p1)) * math.sin(TURN * (k2 * t + p2))
      return s, t, math.abs(1 + wave) / 2
    end)
  end)

-- Lines

---@param edge gpusim.Vec
---@param direction gpusim.Vec
---@return gpusim.Vec
local function across_both(edge, direction)
  local side = edge:normalized():cross(direction)
  if side:norm2() < 1e-14 then check.fail("a source's direction must not lie along its edge") end
  return side:normalized()
end

sources.line = define("line", { "edge", "half_angle" }, function(options, vectors)
  local edge = arguments.nonzero_vector(options.edge, "a line's edge")
  local half_angle = arguments.within(options.half_angle or math.pi, "a fan's half angle", 0)
  local side = options.half_angle and across_both(edge, vectors.direction)
    or across(edge:normalized())
  vectors.edge, vectors.side, vectors.ahead = edge, side, side:cross(edge:normalized())
  return function(rng, at)
    local offset = rng:uniform() * at.edge
    local angle = half_angle * (2 * rng:uniform() - 1)
    return offset, math.cos(angle) * at.ahead + optics.sine(angle) * at.side
  end
end)

-- The widths are standard deviations of the slope, across the slit and along it.
sources.slit = define("slit", { "edge", "width_across", "width_along", "focus" },
  function(options, vectors)
    local edge = arguments.nonzero_vector(options.edge, "a slit's edge")
    local width_across = arguments.within(options.width_across or 0, "`width_across`", 0)
    local width_along = arguments.within(options.width_along or 0, "`width_along`", 0)
    vectors.edge, vectors.centre = edge, edge / 2
    vectors.across = width_across > 0 and width_across * across_both(edge, vectors.direction) or nil
    vectors.along = width_along > 0 and width_along * edge:normalized() or nil
    return function(rng, at)
      local offset, direction = rng:uniform() * at.edge, widen(at.direction, at)
      if at.across then direction = direction + rng:normal() * at.across end
      if at.along then direction = direction + rng:normal() * at.along end
      return offset, (at.across or at.along) and unit(direction) or direction
    end
  end)

-- Sources made of others

---Turns a source's rays by a polar angle, at a random azimuth.
---@param source gpusim.photon.Source
---@param draw_angle fun(rng: gpusim.Rng): number
---@return gpusim.photon.Source
function sources.spread(source, draw_angle)
  check.callable(source, "the source of photon.spread")
  check.callable(draw_angle, "the angle of photon.spread")
  return source_object.new(function()
    local inner = source_object.design_of(source)
    local emit_straight = inner.emit
    local function emit(rng, at)
      local position, direction, weight, pixel = emit_straight(rng, at)
      return position, optics.turn_by_angle(direction, draw_angle(rng), rng), weight, pixel
    end
    return { emit = emit, at = inner.at, kind = { inner.kind, draw_angle },
      is_narrow = inner.is_narrow, patterns = inner.patterns }
  end, source_object.varies(source))
end

return sources
