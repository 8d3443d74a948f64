-- What the library's sources are. Each can be called like a user's function, and also tells
-- photon.model its design, in which the vectors are kept apart from the code that uses them.
local check = require "gpusim.check"
local gs = require "gpusim"

local source_object = {}

---The direction has length 1, and the weight is 1 unless it is given.
---@alias gpusim.photon.Source fun(rng: gpusim.Rng): gpusim.Vec, gpusim.Vec, number?

---`at` has the design's vectors and `is_far`. The last result is the pixel of shared patterns.
---@alias gpusim.photon.Emit
---| fun(rng: gpusim.Rng, at: table): gpusim.Vec, gpusim.Vec, number?, integer[]?

---@class gpusim.photon.Design
---@field emit gpusim.photon.Emit
---@field at table<string, any> its vectors, and `is_far` if f32 is too coarse for them
---@field kind table all else that `emit` depends on
---@field is_narrow? boolean whether it starts near the ray from `position` along `direction`
---@field patterns? gpusim.Array the weights of patterns that share photons, by pixel and pattern

local Source = {}

---@param rng gpusim.Rng
function Source:__call(rng)
  if self.varies then
    check.fail("a source with params must be the model's `source`, or in its list of sources")
  elseif self.design.patterns then
    check.fail("patterns that share photons must be the model's only `source`")
  end
  return self.design.emit(rng, self.design.at)
end

---Kernels may call this too.
---@param describe fun(): gpusim.photon.Design
---@param varies boolean whether it may describe other vectors at another time
---@return gpusim.photon.Source
function source_object.new(describe, varies)
  return setmetatable({ describe = describe, varies = varies, design = gs.preview(describe) },
    Source) --[[@as any]]
end

---@param source any
---@return boolean
function source_object.varies(source) return getmetatable(source) == Source and source.varies end

---@param value any
---@return boolean
local function is_vector(value) return type(value) == "table" and value.norm2 ~= nil end

---@param source any
---@return gpusim.photon.Design as it is now
function source_object.design_of(source)
  if source_object.varies(source) then return source.describe() end
  if getmetatable(source) == Source then return source.design end
  local function emit(rng)
    local position, direction, weight = source(rng)
    if not (is_vector(position) and is_vector(direction)) then
      check.fail("a source must return a position and a direction, each a vec(x, y, z)")
    end
    return position, direction, weight
  end
  return { emit = emit, at = {}, kind = { source } }
end

return source_object
