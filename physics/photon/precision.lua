-- Where f32 rounding could build up in a model's walk. Only there does its kernel pay to stop that.
local gs = require "gpusim"

---Each flag says whether a packet's sum of that name is compensated.
---@class gpusim.photon.Precision
---@field real fun(x: number): number converts to the model's type
---@field totals boolean those over the whole walk
---@field leg boolean and `time_left`
---@field path boolean
---@field depth boolean
---@field offset boolean
---@field renormalises boolean whether a direction's length is restored after scattering
---@field has_clear_medium boolean whether a free path may be endless
---@field refracts_in_f64 boolean
---@field epsilon number the gap from 1 to the next float
---@field thin number the optical thickness below which 1 - exp(-thickness) cancels
---@field update? fun()

-- A plain f32 sum of so many equal terms is off by a few parts in a million.
local FEW_VOXELS, FEW_VOXELS_A_GATE, FEW_GATES_A_VOXEL = 256, 64, 4
-- Random terms round either way, so many more of them do no more harm.
local FEW_FLIGHTS = 8192
local FEW_LIVE_FLIGHTS = 1 << 16 -- a few parts in a million, so that a sweep keeps its kernel
-- Where a float spans so many voxels or gates, each is right to about one part in 10^4. Where it
-- spans so many free paths, each is rounded by less than a part in 1,000.
local MOST_STEPS, MOST_FREE_PATHS = 1024, 16384
-- Scatterings along a voxel's edge.
local EMPTY, CLEAR, TURBID, OPAQUE = 1e-30, 1e-3, 16, 1e3
-- An error in a direction's length dies away in 1 / (1 - g) scatterings.
local FORWARD = 0.99

local precision = {}

---@param domain gpusim.photon.Domain
---@param boundaries table<string, integer>
---@return boolean whether a straight flight may cross many voxels
local function is_roomy(domain, boundaries)
  return math.max(table.unpack(domain.size)) > FEW_VOXELS
    or boundaries.mirror | boundaries.cyclic ~= 0
end

---A walk through boxes keeps its position and its time each in one float.
---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return string? why those would be too coarse
function precision.obstacle_to_boxes(options, setup)
  if options.real == "f64" then return nil end
  local domain, clock, boundaries = setup.domain, setup.clock, setup.boundaries
  local longest, unit = math.max(table.unpack(domain.size)), domain.unit
  local what = longest > MOST_STEPS and ("a grid that is over %d voxels long"):format(MOST_STEPS)
    or clock.stop and clock.stop > MOST_STEPS * clock.gate_width
      and ("a time of over %d gates' widths"):format(MOST_STEPS)
    or domain.may_have("mus", MOST_FREE_PATHS / (longest * unit), math.huge)
      and ("a grid that is over %d free paths long"):format(MOST_FREE_PATHS)
    or domain.may_have("mus", -1, CLEAR / unit) and is_roomy(domain, boundaries)
      and "long flights through a clear medium"
  return what and ('f32 is too coarse for %s; use real = "f64"'):format(what) or nil
end

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return gpusim.photon.Precision
local function needed(options, setup)
  local domain, clock, boundaries = setup.domain, setup.clock, setup.boundaries
  local is_folded = setup.is_folded.media and setup.is_folded.time
  local is_f32, unit = options.real ~= "f64", domain.unit
  local longest_gate = clock.stop and math.max(clock.gate_width, clock.start) or math.huge
  local has_long_flights = (domain.labels.least == 0 or domain.may_have("mus", -1, CLEAR / unit))
    and is_roomy(domain, boundaries)
  local has_long_legs = not is_folded or domain.may_have("n", 0, longest_gate / FEW_VOXELS_A_GATE)
  if setup.cover.is_used then
    local time, few = clock.stop or math.huge, is_folded and FEW_FLIGHTS or FEW_LIVE_FLIGHTS
    has_long_legs = time > few or domain.may_have("mus", few / time / unit, math.huge)
  end
  return {
    real = is_f32 and gs.f32 or gs.f64,
    totals = is_f32,
    leg = is_f32 and has_long_legs,
    path = is_f32 and (domain.may_have("mus", TURBID / unit, math.huge)
      or clock.gates > 1 and domain.may_have("n", FEW_GATES_A_VOXEL * clock.gate_width, math.huge)),
    depth = is_f32 and domain.may_have("mus", 0, CLEAR / unit),
    offset = is_f32 and (has_long_flights or domain.may_have("mus", OPAQUE / unit, math.huge)),
    renormalises = is_f32 and (options.phase ~= nil or domain.may_have("g", FORWARD, 1)
      or domain.may_have("g", -1, -FORWARD)),
    has_clear_medium = domain.has_live_media or options.isotropic_after ~= nil
      or domain.may_have("mus", -1, EMPTY / unit),
    refracts_in_f64 = has_long_flights,
    epsilon = is_f32 and 0x1p-23 or 0x1p-52,
    thin = is_f32 and 0.1 or 1e-3,
  }
end

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return gpusim.photon.Precision
function precision.new(options, setup)
  local chosen = needed(options, setup)
  function chosen.update()
    for key, value in pairs(needed(options, setup)) do chosen[key] = value end
  end
  return chosen
end

return precision
