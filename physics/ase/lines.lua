-- The lines of a spectrum as kernels see them. Outside the cladding the gain is slope · β - loss.
local gs = require "gpusim"

local lines = { PUMPED = 0.25 } -- a β at which to order the lines, where it is yet to rise

local SKEW = 0.7 -- draws more often the lines of high gain, whose rays differ most
local ENVELOPE_STEPS = 32

---@alias gpusim.ase.Gain {slope: number, loss: number} in 1/cm

---@param crystal gpusim.ase.Crystal
---@param line gpusim.ase.Line
---@return gpusim.ase.Gain
function lines.of(crystal, line)
  return { slope = crystal.density * (line.emission + line.absorption),
    loss = crystal.density * line.absorption }
end

---@param line gpusim.ase.Gain
---@param beta number
---@return number
function lines.gain(line, beta) return line.slope * beta - line.loss end

---In order of gain, a ray's worth varies smoothly from line to line, which evenly spread draws
---turn into a smaller error.
---@param crystal gpusim.ase.Crystal
---@param beta number at which they are compared
---@param real string
---@return gpusim.Array
function lines.sorted(crystal, beta, real)
  local list = {}
  for i, line in ipairs(crystal.spectrum.lines) do list[i] = lines.of(crystal, line) end
  -- table.sort picks some pivots by the clock, so a tie would leave another order in each run.
  table.sort(list, function(a, b)
    local own, other = lines.gain(a, beta), lines.gain(b, beta)
    if own ~= other then return own < other end
    return a.slope < b.slope or a.slope == b.slope and a.loss < b.loss
  end)
  return gs.array { fields = { { "slope", real }, { "loss", real } }, shape = { #list },
    fill = list }
end

---@param sorted gpusim.Array
---@param u number between 0 and 1
---@return gpusim.ase.Gain
function lines.at(sorted, u)
  local count = #sorted
  return sorted:get(count == 1 and 1 or math.min(math.floor(u * count) + 1, count))
end

---@param sorted gpusim.Array
---@param u number uniform between 0 and 1
---@return gpusim.ase.Gain
---@return number weight
function lines.draw(sorted, u)
  local skew = #sorted > 1 and SKEW or 0
  return lines.at(sorted, u + skew * u * (1 - u)), 1 + skew * (1 - 2 * u)
end

---What a piece of a ray does to its light.
---@param gain number
---@param length number
---@return number growth exp(g l) - 1
---@return number integral of exp(g s) along the piece
function lines.amplify(gain, length)
  local growth = gs.expm1(gain * length)
  return growth, math.abs(gain) > 1e-12 and growth / gain or length
end

---The greatest gain of any line, as a function of β that kernels can afford.
---@param crystal gpusim.ase.Crystal
---@return fun(beta: number): number
function lines.envelope(crystal)
  local all, strongest = {}, {}
  for i, line in ipairs(crystal.spectrum.lines) do all[i] = lines.of(crystal, line) end
  for step = 0, ENVELOPE_STEPS do
    local beta, best = (step / ENVELOPE_STEPS) ^ 2, all[1]
    for _, line in ipairs(all) do
      if lines.gain(line, beta) > lines.gain(best, beta) then best = line end
    end
    if best ~= strongest[#strongest] then table.insert(strongest, best) end
  end
  return function(beta)
    local gain = lines.gain(strongest[1], beta)
    for i = 2, #strongest do gain = math.max(gain, lines.gain(strongest[i], beta)) end
    return gain
  end
end

---A stretch of a line along z.
---@class gpusim.ase.Stretch
---@field excited number ∫β dz outside the cladding
---@field active number the length outside the cladding
---@field clad number the length inside it
---@field is_open? boolean whether it ends on the bottom or the top, rather than on a side

---∫g dz.
---@param crystal gpusim.ase.Crystal
---@param line gpusim.ase.Gain
---@param stretch gpusim.ase.Stretch
---@return number
function lines.log_gain(crystal, line, stretch)
  return line.slope * stretch.excited - line.loss * stretch.active
    - crystal.cladding_absorption * stretch.clad
end

return lines
