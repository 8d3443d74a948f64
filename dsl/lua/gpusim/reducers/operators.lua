-- The cells of those operators that keep more than an item's own fields. They mirror the structs in
-- templates/.
local operators = {}

local IDENTITIES = { origin = math.huge, least = math.huge, greatest = -math.huge }

---@param names string
---@return gpusim.ChannelField[]
local function floats(names)
  local fields = {}
  for name in names:gmatch("%S+") do
    table.insert(fields, { name = name, type = "f64", identity = IDENTITIES[name] or 0.0 })
  end
  return fields
end

local MOMENTS = "count origin sum squares far_squares"
local EXACT_MOMENTS = "count count_low sum sum_low squares squares_low far_squares far_squares_low"
local EXTREMES = " least greatest"

---@type table<string, gpusim.ChannelField[]>
operators.fields = {
  extremes = floats(EXTREMES),
  exact_sum = floats("high low"),
  moments = floats(MOMENTS),
  exact_moments = floats(EXACT_MOMENTS),
  weighted_moments = floats(MOMENTS),
  exact_weighted_moments = floats(EXACT_MOMENTS),
  stratum = floats(MOMENTS .. EXTREMES),
  exact_stratum = floats(EXACT_MOMENTS .. EXTREMES),
}

---An exact operator gives the same bits for any order of its adds.
---@type table<string, string>, table<string, string>
operators.exact, operators.ordinary = {}, {}
for _, name in ipairs { "sum", "moments", "weighted_moments", "stratum" } do
  operators.exact[name], operators.ordinary["exact_" .. name] = "exact_" .. name, name
end

operators.FLOAT = { { type = "f64", identity = 0.0 } }
operators.INTEGER = { { type = "i64", identity = 0 } }
operators.WEIGHTED = floats("value weight")
operators.STRATA_TOTALS = 4 -- numbers

return operators
