-- Light sources. Each is a function from the generator to a position, a direction and a weight.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local narrow_beam = require "gpusim.photon.narrow_beam"
local optics = require "gpusim.photon.optics"
local vec = require "gpusim.vec"

local sources = {}

---The direction has length 1, and the weight is 1 unless it is given.
---@alias gpusim.photon.Source fun(rng: gpusim.Rng): gpusim.Vec, gpusim.Vec, number?

---The options of a source, with `position` and `direction` checked.
---@class gpusim.photon.Beam
---@field position gpusim.Vec
---@field direction gpusim.Vec
---@field widen fun(v: gpusim.Vec): gpusim.Vec to f64, if the source is too far out for f32
---@field [string] any

local TURN = 2 * math.pi
local NARROW_RADIUS = 4
local FAR = 1024 -- beyond this, f32 is coarser than 1e-4 of a voxel

---As v:normalized(), for a kernel's vectors, which are of ordinary size.
---@param v gpusim.Vec
---@return gpusim.Vec
local function unit(v) return v * (1 / math.sqrt(v:norm2())) end

---@param focus any
---@param centre gpusim.Vec?
---@return fun(offset: gpusim.Vec, direction: gpusim.Vec, rng: gpusim.Rng): gpusim.Vec
local function lens(focus, centre)
  if focus == nil or focus == 0 then return function(_, direction) return direction end end
  if type(focus) == "string" then check.choice(focus, { "isotropic", "lambertian" }, "`focus`") end
  if focus == "isotropic" then return function(_, _, rng) return vec.isotropic(rng) end end
  if focus == "lambertian" then
    return function(_, direction, rng)
      return optics.turn(direction, math.sqrt(rng:uniform()), rng)
    end
  end
  local sign = check.number(focus, "`focus`") > 0 and 1 or -1
  return function(offset, direction)
    return unit((centre or 0) + focus * direction - offset) * sign
  end
end

---Defines a constructor, which takes `position`, `direction` and `weight` besides its own keys.
---What `make` gives is relative to `position`.
---@param name string
---@param keys string[]
---@param make fun(beam: gpusim.photon.Beam): gpusim.photon.Source, gpusim.Vec? and its centre
---@return fun(options: table): gpusim.photon.Source
local function define(name, keys, make)
  return function(options)
    local beam = {}
    check.keys(options, { "position", "direction", "weight", table.unpack(keys) },
      "photon." .. name)
    for key, value in pairs(options) do beam[key] = value end
    beam.position = arguments.vector(options.position, "a source's position")
    beam.direction = arguments.nonzero_vector(options.direction or { 0, 0, 1 },
      "a source's direction"):normalized()
    local power = arguments.within(options.weight or 1, "a source's weight", 0)
    local is_far = beam.position:norm2() > FAR ^ 2
    function beam.widen(v) return is_far and grid.convert(v, gs.f64) or v end
    local emit, centre = make(beam)
    local bend = lens(options.focus, centre)
    local function source(rng)
      local offset, direction, weight = emit(rng)
      offset = beam.widen(offset)
      return beam.position + offset, bend(offset, direction, rng), gs.f64(power) * (weight or 1)
    end
    local is_wide = centre or beam.edge or (beam.radius or beam.waist or 0) > NARROW_RADIUS
    return is_wide and source or narrow_beam.mark(source, beam)
  end
end

-- Points

local HERE = vec(0.0, 0.0, 0.0)

---@param beam gpusim.photon.Beam
---@param draw_angle fun(rng: gpusim.Rng): number
---@return gpusim.photon.Source
local function point(beam, draw_angle)
  return function(rng)
    return HERE, optics.turn_by_angle(beam.widen(beam.direction), draw_angle(rng), rng)
  end
end

sources.pencil = define("pencil", { "focus" }, function(beam)
  return function() return HERE, beam.direction end
end)

sources.isotropic = define("isotropic", {}, function()
  return function(rng) return HERE, vec.isotropic(rng) end
end)

sources.arcsine = define("arcsine", {}, function(beam)
  return point(beam, function(rng) return math.pi * rng:uniform() end)
end)

sources.cone = define("cone", { "half_angle", "even_angles" }, function(beam)
  local angle = arguments.within(beam.half_angle, "a cone's half angle", 0, math.pi + 1e-4)
  if arguments.flag(beam.even_angles, "`even_angles`", false) then
    return point(beam, function(rng) return angle * rng:uniform() end)
  end
  local versine = 2 * optics.sine(angle / 2) ^ 2
  return function(rng)
    return HERE, optics.turn_by_versine(beam.widen(beam.direction), versine * rng:uniform(), rng)
  end
end)

sources.zgaussian = define("zgaussian", { "width" }, function(beam)
  local width = arguments.within(beam.width, "the angular width", 0)
  return point(beam, function(rng)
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

---@param beam gpusim.photon.Beam
---@return gpusim.photon.Source
local function annulus(beam)
  local outer = arguments.within(beam.radius, "a source's radius", 0)
  local inner = arguments.within(beam.inner_radius or 0, "a source's inner radius", 0, outer)
  local from, to = table.unpack(arguments.numbers(beam.sector or { 0, TURN }, 2, "`sector`"))
  local u, v = across(beam.direction)
  return function(rng)
    local azimuth = from + (to - from) * rng:uniform()
    local radius = math.sqrt(inner ^ 2 + (outer ^ 2 - inner ^ 2) * rng:uniform())
    return radius * (math.cos(azimuth) * u + math.sin(azimuth) * v), beam.direction
  end
end

sources.disk = define("disk", { "radius", "inner_radius", "focus" }, annulus)
sources.ring = define("ring", { "radius", "inner_radius", "sector", "focus" }, annulus)

sources.gaussian = define("gaussian", { "waist", "focus" }, function(beam)
  local sigma = arguments.within(beam.waist, "a beam's waist", 0) / 2
  local u, v = across(beam.direction)
  return function(rng)
    return sigma * (rng:normal() * u + rng:normal() * v), beam.direction
  end
end)

-- Skew rays that are the generators of a Gaussian beam's hyperboloids.
sources.hyperboloid = define("hyperboloid", { "waist", "distance", "rayleigh_range" },
  function(beam)
    local sigma = arguments.within(beam.waist, "a beam's waist", 0) / 2
    local distance = check.number(beam.distance, "the distance to the waist")
    local range = arguments.positive(beam.rayleigh_range, "the Rayleigh range")
    local u, v = across(beam.direction)
    return function(rng)
      local a, b = sigma * rng:normal(), sigma * rng:normal()
      local at_waist, slope = a * u + b * v, (a * v - b * u) / range
      return at_waist - distance * slope, unit(beam.direction + beam.widen(slope))
    end
  end)

-- Parallelograms

---@param beam gpusim.photon.Beam
---@param place fun(s: number, t: number): number, number, number? two uniform numbers to a place
---along the edges and a weight
---@return gpusim.photon.Source
---@return gpusim.Vec centre
local function parallelogram(beam, place)
  local a, b = arguments.vector(beam.edge1, "`edge1`"), arguments.vector(beam.edge2, "`edge2`")
  return function(rng)
    local s, t, weight = place(rng:uniform(), rng:uniform())
    return s * a + t * b, beam.direction, weight
  end, (a + b) / 2
end

---@param uniform number
---@param count integer
---@return integer from 1
local function cell(uniform, count) return math.min(math.floor(uniform * count) + 1, count) end

---@param weights any
---@param rank integer
---@return gpusim.Array
local function check_weights(weights, rank)
  arguments.within(arguments.array(weights, rank, "`weights`"):min(), "a pattern's weight", 0)
  return weights
end

sources.planar = define("planar", { "edge1", "edge2", "focus" }, function(beam)
  return parallelogram(beam, function(s, t) return s, t end)
end)

sources.pattern = define("pattern", { "edge1", "edge2", "weights", "focus" }, function(beam)
  local weights = check_weights(beam.weights, 2)
  return parallelogram(beam, function(s, t)
    return s, t, gs.f64(weights:get(cell(s, weights.shape[1]), cell(t, weights.shape[2])))
  end)
end)

sources.pattern3d = define("pattern3d", { "weights", "focus" }, function(beam)
  local weights = check_weights(beam.weights, 3)
  local size = vec(table.unpack(weights.shape))
  return function(rng)
    local place = vec(rng:uniform(), rng:uniform(), rng:uniform())
    return place * size, beam.direction,
      gs.f64(weights:get(cell(place.x, size.x), cell(place.y, size.y), cell(place.z, size.z)))
  end, size / 2
end)

sources.pencil_array = define("pencil_array", { "edge1", "edge2", "counts", "focus" },
  function(beam)
    local function spacing(axis)
      local count = check.integer(arguments.numbers(beam.counts, 2, "`counts`")[axis],
        "a count of pencils", 1)
      return function(uniform) return (cell(uniform, count) - 1) / math.max(count - 1, 1) end
    end
    local first, second = spacing(1), spacing(2)
    return parallelogram(beam, function(s, t) return first(s), second(t) end)
  end)

-- Frequencies count periods along each edge, and phases are in periods too.
sources.fourier = define("fourier", { "edge1", "edge2", "frequencies", "phase", "depth", "focus" },
  function(beam)
    local k1, k2 = table.unpack(arguments.numbers(beam.frequencies, 2, "`frequencies`"))
    local phase = check.number(beam.phase or 0, "`phase`")
    local depth = arguments.within(beam.depth or 1, "the depth of modulation", -1, 1)
    return parallelogram(beam, function(s, t)
      return s, t, math.abs(1 + depth * math.cos(TURN * (k1 * s + k2 * t + phase))) / 2
    end)
  end)

sources.fourier2d = define("fourier2d", { "edge1", "edge2", "frequencies", "phases", "focus" },
  function(beam)
    local k1, k2 = table.unpack(arguments.numbers(beam.frequencies, 2, "`frequencies`"))
    local phase1, phase2 = table.unpack(arguments.numbers(beam.phases or { 0, 0 }, 2, "`phases`"))
    return parallelogram(beam, function(s, t)
      local wave = math.sin(TURN * (k1 * s + phase1)) * math.sin(TURN * (k2 * t + phase2))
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

sources.line = define("line", { "edge", "half_angle" }, function(beam)
  local edge = arguments.nonzero_vector(beam.edge, "a line's edge")
  local half_angle = arguments.within(beam.half_angle or math.pi, "a fan's half angle", 0)
  local side = beam.half_angle and across_both(edge, beam.direction) or across(edge:normalized())
  local ahead = side:cross(edge:normalized())
  return function(rng)
    local offset = rng:uniform() * edge
    local angle = half_angle * (2 * rng:uniform() - 1)
    return offset, math.cos(angle) * ahead + optics.sine(angle) * side
  end
end)

-- The widths are standard deviations of the slope, across the slit and along it.
sources.slit = define("slit", { "edge", "width_across", "width_along", "focus" }, function(beam)
  local edge = arguments.nonzero_vector(beam.edge, "a slit's edge")
  local width_across = arguments.within(beam.width_across or 0, "`width_across`", 0)
  local width_along = arguments.within(beam.width_along or 0, "`width_along`", 0)
  local spreads = {}
  if width_across > 0 then spreads[1] = width_across * across_both(edge, beam.direction) end
  if width_along > 0 then table.insert(spreads, width_along * edge:normalized()) end
  return function(rng)
    local offset, direction = rng:uniform() * edge, beam.widen(beam.direction)
    for _, spread in ipairs(spreads) do direction = direction + rng:normal() * spread end
    return offset, #spreads > 0 and unit(direction) or direction
  end, edge / 2
end)

-- Sources made of others

---Turns a source's rays by a polar angle, at a random azimuth.
---@param source gpusim.photon.Source
---@param draw_angle fun(rng: gpusim.Rng): number
---@return gpusim.photon.Source
function sources.spread(source, draw_angle)
  check.callable(source, "the source of photon.spread")
  check.callable(draw_angle, "the angle of photon.spread")
  local function turned(rng)
    local position, direction, weight = source(rng)
    return position, optics.turn_by_angle(direction, draw_angle(rng), rng), weight
  end
  local beam = narrow_beam.of(source)
  return beam and narrow_beam.mark(turned, beam) or turned
end

---One source, or a list of which each launches an equal share of the photons.
---@param list any
---@return gpusim.photon.Source
function sources.any_of(list)
  if not check.is_list(list) or #list == 0 then list = { list or false } end
  for _, source in ipairs(list) do
    check.callable(source or nil, "`source`, such as photon.pencil{...},")
  end
  if #list == 1 then return list[1] end
  return function(rng)
    local chosen = rng:integer(#list)
    local function emit(number)
      local position, direction, weight = list[number](rng)
      return position, direction, weight or 1.0
    end
    for number in gs.unroll(1, #list - 1) do
      if number == chosen then return emit(number) end
    end
    return emit(#list)
  end
end

return sources
