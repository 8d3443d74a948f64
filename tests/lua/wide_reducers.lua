-- The reducers with wide states, for runs that are cut up, resumed or shared.
local gs = require "gpusim"

local function add(state, digit)
  state.digits[digit] = state.digits[digit] + 1
  return state
end

local function combine(a, b)
  for i = 1, 3 do a.digits[i] = a.digits[i] + b.digits[i] end
  return a
end

return gs.model {
  name = "wide",
  samples = gs.segments { offsets = { 0, 2, 1500, 3000 } },
  integrand = function(_, ctx)
    local x, y, digit = ctx.rng:normal(), ctx.rng:uniform(), ctx.rng:integer(3)
    ctx.out.top:add(x)
    ctx.out.covariance:add({ 1e9 + x, x * y }, 1 + y)
    ctx.out.quantiles:add(x, y)
    ctx.out.own:add(digit)
    ctx.out.grid:add(digit, ctx.rng:integer(3), x)
  end,
  reduce = {
    top = gs.top { k = 4, per = "segment" },
    covariance = gs.covariance { dim = 2 },
    quantiles = gs.quantiles { levels = { 0.1, 0.9 }, range = { 1e-3, 10 } },
    own = gs.reducer { identity = { digits = { 0, 0, 0 } }, add = add, combine = combine,
      finish = function(state) return { all = state.digits, first = state.digits[1] } end },
    grid = gs.top { k = 2, shape = { 3, 3 }, layout = gs.morton },
  },
}
