-- What all of the library's sources have in common: a place, a direction, a weight and a lens.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local live = require "gpusim.photon.live"
local optics = require "gpusim.photon.optics"
local source_object = require "gpusim.photon.source_object"
local vec = require "gpusim.vec"

---Checks a source's options, and adds to `at` the vectors that its code needs. That code must not
---capture any, nor anything that follows from them. The position that it gives is relative.
---@alias gpusim.photon.Make fun(options: table, at: table): gpusim.photon.Emit

local NARROW_RADIUS = 4
local FAR = 1024 -- beyond this, f32 is coarser than 1e-4 of a voxel
local IS_VECTOR = { position = true, direction = true, edge = true, edge1 = true, edge2 = true }

---As v:normalized(), for a kernel's vectors, which are of ordinary size.
---@param v gpusim.Vec
---@return gpusim.Vec
local function unit(v) return v * (1 / math.sqrt(v:norm2())) end

---@param v gpusim.Vec
---@param at table
---@return gpusim.Vec in f64, if the source is too far out for f32
local function widen(v, at) return at.is_far and grid.convert(v, gs.f64) or v end

---@param focus any
---@return fun(offset: gpusim.Vec, direction: gpusim.Vec, rng: gpusim.Rng, at: table): gpusim.Vec
local function lens(focus)
  if focus == nil or focus == 0 then return function(_, direction) return direction end end
  if type(focus) == "string" then check.choice(focus, { "isotropic", "lambertian" }, "`focus`") end
  if focus == "isotropic" then return function(_, _, rng) return vec.isotropic(rng) end end
  if focus == "lambertian" then
    return function(_, direction, rng)
      return optics.turn(direction, math.sqrt(rng:uniform()), rng)
    end
  end
  local sign = check.number(focus, "`focus`") > 0 and 1 or -1
  return function(offset, direction, _, at)
    return unit((at.centre or 0) + focus * direction - offset) * sign
  end
end

---@param name string
---@param given table the user's options
---@param make gpusim.photon.Make
---@return gpusim.photon.Design
local function design(name, given, make)
  local options, kind = {}, { name }
  for key, value in pairs(given) do
    if IS_VECTOR[key] then options[key] = live.entries(value) else options[key] = value end
    if not IS_VECTOR[key] then kind[key] = value end
  end
  local vectors = { position = arguments.vector(options.position, "a source's position"),
    direction = arguments.nonzero_vector(options.direction or { 0, 0, 1 },
      "a source's direction"):normalized() }
  vectors.is_far = vectors.position:norm2() > FAR ^ 2
  local power = arguments.within(options.weight or 1, "a source's weight", 0)
  local emit_here, bend = make(options, vectors), lens(options.focus)
  local function emit(rng, at)
    local offset, direction, weight, pixel = emit_here(rng, at)
    offset = widen(offset, at)
    return at.position + offset, bend(offset, direction, rng, at), gs.f64(power) * (weight or 1),
      pixel
  end
  local is_wide = vectors.centre or vectors.edge
    or (options.radius or options.waist or 0) > NARROW_RADIUS
  return { emit = emit, at = vectors, kind = kind, is_narrow = not is_wide,
    patterns = options.patterns }
end

---Defines a constructor, which takes `position`, `direction` and `weight` besides its own keys.
---@param name string
---@param keys string[]
---@param make gpusim.photon.Make
---@return fun(options: table): gpusim.photon.Source
local function define(name, keys, make)
  return function(options)
    check.keys(options, { "position", "direction", "weight", table.unpack(keys) },
      "photon." .. name)
    local given, varies = live.snapshot(options), false
    for key in pairs(IS_VECTOR) do varies = varies or live.varies(given[key]) end
    return source_object.new(function() return design(name, given, make) end, varies)
  end
end

return { define = define, unit = unit, widen = widen }
