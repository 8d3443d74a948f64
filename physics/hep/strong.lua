-- The strong coupling as a function of the scale, for kernels and the host.
local check = require "gpusim.check"
local gs = require "gpusim"
local hermite = require "gpusim.hep.hermite"

local strong = {}

strong.REFERENCE_SCALE = 91.188

-- In GeV: where 3, 4 and 5 flavours start, and the end. As in MadGraph, the top never counts.
local THRESHOLDS = { 1.0, 1.42, 4.7, 1e7 }
local STEP = 0.02 -- in ln Q

---Above the table, the coupling keeps its last value, as in LHAPDF.
---@param scales number[] rising; one is repeated where the coupling jumps
---@param values number[]
---@param what string
---@return fun(q: number): number
function strong.tabulated(scales, values, what)
  if #scales ~= #values or #scales < 2 then
    check.fail("%s must be equally long lists, but have %d and %d numbers", what, #scales, #values)
  end
  local logs, least, greatest = {}, scales[1], scales[#scales]
  for i, scale in ipairs(scales) do
    if scale <= 0 or scale < (scales[i - 1] or 0) or least == greatest or values[i] <= 0 then
      check.fail("%s must be positive, and the scales must rise; see number %d", what, i)
    end
    logs[i] = math.log(scale)
  end
  local stencil_at = hermite(logs)
  local stored = gs.array { shape = { #values }, fill = values }
  return function(q)
    if not (q >= least) then -- luacheck: ignore 581
      error("alpha_s is not known at the scale " .. q
        .. (" GeV, but only from %g GeV on"):format(least), 0)
    end
    local stencil, sum = stencil_at(math.log(math.min(q, greatest))), 0.0
    for k in gs.unroll(1, 4) do sum = sum + stencil.weights[k] * stored:get(stencil.places[k]) end
    return sum
  end
end

---A Runge-Kutta step of the renormalisation group equation.
---@param alpha number
---@param step number in ln Q
---@param flavours integer
---@param loops integer
---@return number
local function evolve(alpha, step, flavours, loops)
  local betas = { 11 - 2 / 3 * flavours, 102 - 38 / 3 * flavours,
    2857 / 2 - 5033 / 18 * flavours + 325 / 54 * flavours ^ 2 }
  local function change(value)
    local sum = 0.0
    for loop = 1, loops do sum = sum + betas[loop] * (value / (4 * math.pi)) ^ loop end
    return -2 * step * value * sum
  end
  local first = change(alpha)
  local second = change(alpha + first / 2)
  local third = change(alpha + second / 2)
  return alpha + (first + 2 * second + 2 * third + change(alpha + third)) / 6
end

---@class gpusim.hep.RunningOptions
---@field alpha_s number at `scale`
---@field scale? number
---@field loops? integer

---@param options gpusim.hep.RunningOptions
---@return fun(q: number): number
function strong.running(options)
  check.keys(options, { "alpha_s", "scale", "loops" }, "hep.running_alpha_s")
  local start = check.number(options.scale or strong.REFERENCE_SCALE, "the scale of alpha_s")
  local loops = check.integer(options.loops or 2, "the loops of alpha_s", 1, 3)
  if check.number(options.alpha_s, "`alpha_s`") <= 0 or options.alpha_s >= 1
    or start <= THRESHOLDS[3] or start >= THRESHOLDS[4] then
    check.fail("to run, alpha_s must be between 0 and 1 at a scale above %g GeV, not %g at %g",
      THRESHOLDS[3], options.alpha_s, start)
  end
  local scales, values = { start }, { options.alpha_s + 0.0 }
  local function extend(is_upwards, goal, flavours)
    local edge = is_upwards and #scales or 1
    local from, alpha = scales[edge], values[edge]
    local steps = math.ceil(math.abs(math.log(goal / from)) / STEP)
    for i = 1, steps do
      alpha = evolve(alpha, math.log(goal / from) / steps, flavours, loops)
      if alpha > 1 then return end -- the table ends well before the Landau pole
      local place = is_upwards and #scales + 1 or 1
      table.insert(scales, place, i == steps and goal or from * (goal / from) ^ (i / steps))
      table.insert(values, place, alpha)
    end
  end
  extend(true, THRESHOLDS[4], 5)
  for flavours = 5, 3, -1 do extend(false, THRESHOLDS[flavours - 2], flavours) end
  return strong.tabulated(scales, values, "the values of alpha_s")
end

return strong
