-- Whether the iterations of VEGAS's frozen run agree within its error.
local special = require "gpusim.native.math"
local trust = require "gpusim.trust"

local IMPOSSIBLE_Q = 1e-4

---The chance of a chi-squared at least this large.
---@param chi2 number
---@param dof integer
---@return number
local function chi2_tail(chi2, dof)
  if chi2 == 0 then return 1.0 end
  local half, tail = chi2 / 2, dof % 2 == 1 and special.erfc(math.sqrt(chi2 / 2)) or 0
  for power = dof % 2 / 2, dof / 2 - 1 do
    tail = tail + math.exp(power * math.log(half) - half - special.lgamma(power + 1))
  end
  return math.min(tail, 1.0)
end

---Adds chi2_dof and q, which say whether the iterations agree within the error. If they cannot,
---the error becomes that of their spread.
---@param integral table
---@param iterations {rows: integer, value: number}[] the pooled rows and value after each
return function(integral, iterations)
  local rows, dof, chi2 = iterations[#iterations].rows, #iterations - 1, 0.0
  local before = { rows = 0, value = 0 }
  -- An error at the level of rounding cannot be tested.
  local spread = math.max(integral.raw_stderr or integral.stderr, 1e-14 * math.abs(integral.value))
  for _, after in ipairs(iterations) do
    local own_rows = after.rows - before.rows
    local own = after.value + (after.value - before.value) * before.rows / own_rows
    if spread > 0 then chi2 = chi2 + ((own - integral.value) / spread) ^ 2 * own_rows / rows end
    before = after
  end
  local is_defined = dof > 0 and spread < math.huge
  integral.chi2_dof = is_defined and chi2 / dof or 0 / 0
  integral.q = is_defined and chi2_tail(chi2, dof) or 0 / 0
  if integral.q < IMPOSSIBLE_Q then
    trust.widen(integral, spread * math.sqrt(integral.chi2_dof), "the iterations disagree")
  end
end
