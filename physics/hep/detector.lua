-- hep.detector_cuts: the usual cuts on jets, photons and charged leptons.
local check = require "gpusim.check"
local processes = require "gpusim.hep.process"

-- By PDG number. As in MadGraph, b and t are not jets.
local IS_SEEN = {}
for _, pdg in ipairs { 1, 2, 3, 4, 21, 22, 11, 13, 15 } do IS_SEEN[pdg] = true end

---@class gpusim.hep.DetectorOptions
---@field process gpusim.hep.Process|gpusim.hep.ProcessSum
---@field min_pt? number
---@field max_eta? number
---@field min_delta_r? number between any two

---@param options gpusim.hep.DetectorOptions
---@return gpusim.hep.Cut[]
return function(options)
  check.keys(options, { "process", "min_pt", "max_eta", "min_delta_r" }, "hep.detector_cuts")
  local particles = processes.parts(options.process, "hep.detector_cuts")[1].particles
  local function size(key)
    local value = check.number(options[key] or 0, ("`%s`"):format(key))
    if value < 0 then check.fail("`%s` cannot be negative", key) end
    return value
  end
  local pt, distance = size "min_pt", size "min_delta_r"
  local eta = options.max_eta ~= math.huge and options.max_eta and size "max_eta"
  if eta == 0 then check.fail("`max_eta` must be above 0; leave it out to have no cut") end
  local cuts, seen = {}, {}
  for place = 3, #particles do
    if IS_SEEN[math.abs(particles[place].pdg)] then
      if pt > 0 then cuts[#cuts + 1] = { "pt", of = place, min = pt } end
      if eta then cuts[#cuts + 1] = { "eta", of = place, min = -eta, max = eta } end
      for _, other in ipairs(distance > 0 and seen or {}) do
        cuts[#cuts + 1] = { "delta_r", of = { other, place }, min = distance }
      end
      seen[#seen + 1] = place
    end
  end
  return cuts
end
