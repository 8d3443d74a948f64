-- The scale at which an event takes its parton densities and its strong coupling.
local check = require "gpusim.check"
local gs = require "gpusim"
local strong = require "gpusim.hep.strong"

---@alias gpusim.hep.Scale number|"half_ht"|"mass"|fun(p: gpusim.hep.Momentum[]): number

local DYNAMIC = {}

---Half the sum of the outgoing transverse masses.
---@param p gpusim.hep.Momentum[]
---@return number
function DYNAMIC.half_ht(p)
  local sum = 0.0
  for leg in gs.unroll(3, #p) do
    sum = sum + math.sqrt(math.max((p[leg].e - p[leg].z) * (p[leg].e + p[leg].z), 0.0))
  end
  return sum / 2
end

---@param p gpusim.hep.Momentum[]
---@return number
function DYNAMIC.mass(p) return (p[1] + p[2]):mass() end

---@class gpusim.hep.Scales
---@field of fun(p: gpusim.hep.Momentum[]): number
---@field alpha_s? fun(q: number): number nil where the process keeps its own
---@field fixed? number the scale, if it is the same for all events

---@param options {scale: gpusim.hep.Scale?, alpha_s: number|function?}
---@param pdf gpusim.hep.Pdf?
---@param theory {alpha_s: number?}
---@return gpusim.hep.Scales
return function(options, pdf, theory)
  local scale = options.scale or pdf and strong.REFERENCE_SCALE
  local alpha_s = options.alpha_s or pdf and pdf.alpha_s
    or scale and scale ~= strong.REFERENCE_SCALE and theory.alpha_s
    and strong.running { alpha_s = theory.alpha_s } or nil
  local function constant(value, what)
    if check.number(value, what) <= 0 then check.fail("%s must be above 0, not %s", what, value) end
    return function() return value + 0.0 end
  end
  local coupling = alpha_s and (type(alpha_s) == "number" and constant(alpha_s, "`alpha_s`")
    or check.callable(alpha_s, "`alpha_s`, unless it is a number,"))
  if type(scale) == "number" then
    return { of = constant(scale, "`scale`"), fixed = scale,
      alpha_s = coupling and constant(coupling(scale), "alpha_s") }
  end
  if type(scale or "mass") == "string" then
    return { of = DYNAMIC[check.choice(scale or "mass", { "half_ht", "mass" }, "`scale`")],
      alpha_s = coupling }
  end
  return { of = check.callable(scale, "`scale`"), alpha_s = coupling }
end
