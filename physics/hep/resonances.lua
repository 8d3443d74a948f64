-- The resonances that an event went through. A shower keeps the masses of those that a file lists.
--
-- As in MadGraph, they are the propagators of one diagram that are within 15 widths of their poles.
-- The diagram is the one whose Breit-Wigner peaks are highest, counting only those that the event's
-- colour flow allows.
local members = require("gpusim.hep.limits").members

local WINDOW = 15 -- widths

---@class gpusim.hep.Resonance
---@field particle gpusim.hep.Particle
---@field legs integer the mask of its decay products
---@field momentum gpusim.hep.Momentum
---@field tags integer[] of colour and anticolour
---@field height number the logarithm of its peak, which is 0 at the edges of the window

---The distinct sets of unstable s-channel lines in the diagrams, with mothers before daughters.
---@param process gpusim.hep.GeneratedProcess or a hand-written one, which gives none
---@return gpusim.hep.Propagator[][] in which equal lines are the same table
local function cascades_of(process)
  local cascades, lines, is_listed = {}, {}, {}
  for _, propagators in ipairs(process.topologies and process.topologies() or {}) do
    local names, cascade = {}, {}
    for _, line in ipairs(propagators) do
      if line.legs & 3 == 0 and line.particle.width > 0 and line.particle.pdg ~= 0 then
        local name = line.legs .. " " .. line.particle.name
        lines[name] = lines[name] or line
        names[#names + 1], cascade[#names + 1] = name, lines[name]
      end
    end
    table.sort(names)
    table.sort(cascade, function(a, b) return a.legs > b.legs end)
    local key = table.concat(names, " ")
    if key ~= "" and not is_listed[key] then
      cascades[#cascades + 1], is_listed[key] = cascade, true
    end
  end
  return cascades
end

---The colour lines that enter a decay from outside.
---@param line gpusim.hep.Propagator
---@param tags integer[][] of each leg
---@return integer[]? tags nil if they are not the ones that the particle can carry
local function open_tags(line, tags)
  local particle, legs, open = line.particle, members(line.legs), { 0, 0 }
  for kind = 1, 2 do
    local is_closed = { [0] = true }
    for _, leg in ipairs(legs) do is_closed[tags[leg][3 - kind]] = true end
    for _, leg in ipairs(legs) do
      if not is_closed[tags[leg][kind]] then
        if open[kind] ~= 0 then return nil end
        open[kind] = tags[leg][kind]
      end
    end
    local carries = particle.colours == 8
      or particle.colours == 3 and particle.is_anti == (kind == 2)
    if carries ~= (open[kind] ~= 0) then return nil end
  end
  return open
end

---@param line gpusim.hep.Propagator
---@param p gpusim.hep.Momentum[]
---@param tags integer[][]
---@return gpusim.hep.Resonance|false
local function resonance_of(line, p, tags)
  local particle, sum = line.particle, p[1] * 0.0
  for _, leg in ipairs(members(line.legs)) do sum = sum + p[leg] end
  local offset = (sum:mass() - particle.mass) / particle.width
  local open = math.abs(offset) < WINDOW and open_tags(line, tags)
  return open and { particle = particle, legs = line.legs, momentum = sum, tags = open,
    height = math.log((WINDOW ^ 2 + 0.25) / (offset ^ 2 + 0.25)) } or false
end

local cascades = setmetatable({}, { __mode = "k" }) -- by process

---@param process gpusim.hep.Process
---@param p gpusim.hep.Momentum[]
---@param tags integer[][] the colour and anticolour of each leg
---@return gpusim.hep.Resonance[] with mothers before daughters
return function(process, p, tags)
  cascades[process] = cascades[process] or cascades_of(process --[[@as any]])
  local best, best_height, known = {}, 0.0, {}
  for _, cascade in ipairs(cascades[process]) do
    local found, height = {}, 0.0
    for _, line in ipairs(cascade) do
      if known[line] == nil then known[line] = resonance_of(line, p, tags) end
      if known[line] then found[#found + 1], height = known[line], height + known[line].height end
    end
    if height > best_height then best, best_height = found, height end
  end
  return best
end
