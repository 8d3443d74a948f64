-- gs.reducer with `add`, `finish` and nested states.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"
local vec = require "gpusim.vec"

local N = variants.size(300, 20000, 2000000)

local function insert(state, value, index)
  local at = #state.best
  if value <= state.best[at].value then return state end
  while at > 1 and state.best[at - 1].value < value do
    state.best[at].value, state.best[at].index = state.best[at - 1].value, state.best[at - 1].index
    at = at - 1
  end
  state.best[at].value, state.best[at].index = value, index
  return state
end

local function podium(options)
  options.identity = { best = variants.tabulate({ 3 }, function()
    return { value = -math.huge, index = 0 }
  end) }
  options.add = insert
  function options.combine(a, b)
    for _, entry in ipairs(b.best) do a = insert(a, entry.value, entry.index) end
    return a
  end
  return gs.reducer(options)
end

variants.test_blocks("`add` puts a value into a nested state, which `finish` sums up", function()
  local function indices(state)
    return { state.best[1].index, state.best[2].index, last = state.best[3].index }
  end
  local results = t.run {
    samples = N,
    integrand = function(i, ctx)
      local value = -math.abs(i - 100.25)
      ctx.out.plain:add(value, i)
      ctx.out.cells:add(i % 2 + 1, value, i)
    end,
    reduce = {
      plain = podium {},
      cells = podium { shape = { 5 }, finish = indices },
    },
  }
  t.equal(results.plain.value.best, { { value = -0.25, index = 100 },
    { value = -0.75, index = 101 }, { value = -1.25, index = 99 } })
  t.equal(results.cells.value, { { 100, 101, 0, 0, 0 }, { 102, 99, 0, 0, 0 },
    last = { 98, 103, 0, 0, 0 } })
  t.equal(results.cells.value.last.type, "i64")
end)

t.test("each call of `add` may pass other arguments", function()
  local results = t.run {
    samples = gs.segments { offsets = { 0, N, N, N + 2 } }, nonfinite = "count",
    integrand = function(i, ctx)
      ctx.out.total:add()
      ctx.out.total:add(nil, i > N)
      ctx.out.total:add(vec(1, 2, 2), "length")
      ctx.out.total:add { amounts = { 0.5, i == 1 and 0 / 0 or 2 } }
    end,
    reduce = { total = gs.reducer {
      per = "segment", identity = { calls = 0, sum = 0 },
      add = function(state, x, how)
        local amount = how == "length" and x:norm() or x and x.amounts[1] * x.amounts[2]
          or how and 100 or 0
        return { calls = state.calls + 1, sum = state.sum + amount }
      end,
      combine = function(a, b) return { calls = a.calls + b.calls, sum = a.sum + b.sum } end,
      finish = function(state) return state.sum - state.calls end,
    } },
  }
  t.equal(results.total, { value = { 0, 0, 200 }, present = { 1, 0, 1 }, nonfinite = 1 })
end)

t.test("a state of the wrong form is refused", function()
  local function run(options)
    options.identity = options.identity or { list = { 0, 0 } }
    options.combine = function(a) return a end
    return function()
      t.run { samples = 2, integrand = function(i, ctx) ctx.out.r:add(i) end,
        reduce = { r = gs.reducer(options) } }
    end
  end
  local function keep(state) return state end
  t.fails(run { add = function() end }, "the reducer 'r' takes a record")
  t.fails(run { add = function(_, i) return { list = { i } } end }, "'2'", "'list'", "nil")
  t.fails(run { add = function(_, i) return { list = { i, i, i } } end }, "'list'", "no field '3'")
  t.fails(run { add = keep, identity = { list = {} } }, "'list' in the identity")
  t.fails(run { add = keep, identity = { list = { true } } }, "'list.1' in the identity")
  t.fails(run { add = keep, finish = function() end }, "`finish` of 'r'")
  t.fails(run { add = 1 }, "the add of gs.reducer")
end)
