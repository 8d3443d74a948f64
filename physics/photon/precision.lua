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
---@field refracts_in_f64 boolean
---@field thin number the optical thickness below which 1 - exp(-thickness) cancels

-- A plain f32 sum of so many equal terms is off by a few parts in a million.
local FEW_VOXELS, FEW_VOXELS_A_GATE, FEW_GATES_A_VOXEL = 256, 64, 4
-- Scatterings along a voxel's edge.
local CLEAR, TURBID, OPAQUE = 1e-3, 16, 1e3
-- An error in a direction's length dies away in 1 / (1 - g) scatterings.
local FORWARD = 0.99

---@param options gpusim.photon.Options
---@param domain gpusim.photon.Domain
---@param clock gpusim.photon.Clock
---@param boundaries table<string, integer>
---@return gpusim.photon.Precision
return function(options, domain, clock, boundaries)
  local is_f32, unit = options.real ~= "f64", domain.unit
  local longest_gate = clock.stop and math.max(clock.gate_width, clock.start) or math.huge
  local has_long_flights = (domain.has_void or domain.may_have("mus", -1, CLEAR / unit))
    and (math.max(table.unpack(domain.size)) > FEW_VOXELS
      or boundaries.mirror | boundaries.cyclic ~= 0)
  return {
    real = is_f32 and gs.f32 or gs.f64,
    totals = is_f32,
    leg = is_f32 and domain.may_have("n", 0, longest_gate / FEW_VOXELS_A_GATE),
    path = is_f32 and (domain.may_have("mus", TURBID / unit, math.huge)
      or clock.gates > 1 and domain.may_have("n", FEW_GATES_A_VOXEL * clock.gate_width, math.huge)),
    depth = is_f32 and domain.may_have("mus", 0, CLEAR / unit),
    offset = is_f32 and (has_long_flights or domain.may_have("mus", OPAQUE / unit, math.huge)),
    renormalises = is_f32 and (options.phase ~= nil or domain.may_have("g", FORWARD, 1)
      or domain.may_have("g", -1, -FORWARD)),
    refracts_in_f64 = has_long_flights,
    thin = is_f32 and 0.1 or 1e-3,
  }
end
