-- What `volume` can hold. Each output scores the stretches of a packet's track, or its scatterings,
-- or both, as a multiple of the packet's weight.
local check = require "gpusim.check"

local outputs = {}

---A piece of a track in one voxel and gate, or a mark that stands for one. Lengths are in edges.
---@class gpusim.photon.Stretch
---@field leg number where it starts
---@field track number the integral of the weight along it
---@field path? number its length, unless it is a mark
---@field weight? number at its start, likewise

---@class gpusim.photon.Output
---@field label string
---@field along? fun(track: any, stretch: gpusim.photon.Stretch, medium: table, unit: number): any
---@field at_scattering? fun(versine: number, medium: gpusim.photon.Medium): number
---@field is_per_area? boolean
---@field is_per_time? boolean
---@field has_phase? boolean whether it is linear in the track, which may then be complex
---@field is_replayed? boolean whether the weight is that with which the packet is detected

---@param track any
---@return any
local function itself(track) return track end

---@param sign number
---@return function
local function path_in_mm(sign)
  return function(_, stretch, _, unit) return sign * unit * stretch.path end
end

---@type table<string, gpusim.photon.Output>
local OUTPUTS = {
  none = { label = "fluence (mm⁻²)", is_per_area = true, has_phase = true },
  fluence = { label = "fluence (mm⁻²)", along = itself, is_per_area = true, has_phase = true },
  flux = { label = "flux (mm⁻² s⁻¹)", along = itself, is_per_area = true, is_per_time = true,
    has_phase = true },
  energy = { label = "share absorbed", has_phase = true,
    along = function(track, _, medium, unit) return track * medium.mua * unit end },
  length = { label = "weighted path (voxel edges)",
    along = function(_, stretch) return stretch.weight * stretch.path end },

  path = { label = "mean path (mm)", along = path_in_mm(1), is_replayed = true },
  scatterings = { label = "mean scatterings", is_replayed = true,
    at_scattering = function() return 1.0 end },
  momentum = { label = "mean momentum transfer", is_replayed = true,
    at_scattering = function(versine) return versine end },
  -- A path has the probability mus^k exp(-mus l), and the weight exp(-mua l).
  jacobian_mua = { label = "∂ ln W / ∂ mua (mm)", along = path_in_mm(-1), is_replayed = true },
  jacobian_mus = { label = "∂ ln W / ∂ mus (mm)", along = path_in_mm(-1), is_replayed = true,
    at_scattering = function(_, medium) return 1 / medium.mus end },
}
local NAMES = {}
for name in pairs(OUTPUTS) do table.insert(NAMES, name) end

---@param options gpusim.photon.Options
---@return gpusim.photon.Output
function outputs.choose(options)
  local name = check.choice(options.output or options.replay and "jacobian_mua" or "fluence", NAMES,
    "`output`")
  local output = OUTPUTS[name]
  if output.is_per_time and not options.time then
    check.fail('output = "flux" divides by the width of a gate, so it needs `time`')
  elseif output.is_replayed and not options.replay then
    check.fail('output = "%s" needs `replay`', name)
  elseif options.omega and not (output.has_phase or output.is_replayed) then
    check.fail('output = "%s" has no phase, so it cannot be used with `omega`', name)
  elseif name == "jacobian_mus" and options.isotropic_after then
    check.fail('output = "jacobian_mus" cannot be used with `isotropic_after`')
  end
  return output
end

return outputs
