-- Stands in for a kernel's ctx on the host. Its numbers (SplitMix64) are the same in every run, so
-- that a kernel does not depend on the seed. What a source adds to reducers is ignored.
local check = require "gpusim.check"
local gs = require "gpusim"

local OTHER_DRAWS = { "lognormal", "gamma", "beta", "student_t", "poisson", "binomial", "bernoulli",
  "draw" }

---@return table
return function()
  local state, rng = 0, {}
  local function uniform()
    state = state + 0x9E3779B97F4A7C15
    local z = (state ~ state >> 30) * 0xBF58476D1CE4E5B9
    z = (z ~ z >> 27) * 0x94D049BB133111EB
    return (((z ~ z >> 31) >> 12) + 0.5) / 2 ^ 52
  end
  function rng.uniform(_, lo, hi) return (lo or 0) + ((hi or 1) - (lo or 0)) * uniform() end
  function rng.normal(_, mean, sd)
    return (mean or 0) + (sd or 1) * gs.normal_quantile(uniform())
  end
  function rng.exponential(_, scale) return -(scale or 1) * math.log(uniform()) end
  function rng.integer(_, count) return math.floor(uniform() * count) + 1 end
  for _, name in ipairs(OTHER_DRAWS) do
    rng[name] = function()
      check.fail("the source of hep.filter cannot call rng:%s; its trial events have only uniform, "
        .. "normal, exponential and integer", name)
    end
  end
  local ignored = { add = function() end }
  local out = setmetatable({}, { __index = function() return ignored end })
  return { rng = rng, segment = 1, lane = 1, weight = 1.0, out = out }
end
