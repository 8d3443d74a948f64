-- A `drive` gets whole derivatives, or is refused.
local gs = require "gpusim"
local t = require "harness"

t.session.settings.backend = "lua"

local p, q = gs.param("p", 0.5), gs.param("q", 1)

local function driven(drive, reduce)
  return t.run { samples = 2, derivatives = { "p" }, drive = drive, reduce = reduce,
    integrand = function() return p() ^ 2 end }
end

t.test("a drive cannot take a named param round the kernel", function()
  local line = debug.getinfo(1, "l").currentline + 2
  t.fails(function()
    driven(function(launch) return p() and launch() end)
  end, ("driven_derivatives.lua:%d:"):format(line), "`drive` reads the param 'p' before a launch")
  t.fails(function()
    driven(function(launch)
      local results = launch()
      results.integral.value = results.integral.value * p()
      return { group = results }
    end)
  end, "has changed the value of 'integral', but not its derivatives")
  t.fails(function()
    driven(function(launch) return launch() and launch() end, { bank = gs.array { shape = { 2 } } })
  end, "this run may build on 'bank'")
end)

t.test("but it may sweep, and use the derivatives", function()
  local root = driven(function(launch)
    local guess = p()
    for _ = 1, 8 do
      local square = launch { params = { p = guess } }.integral
      guess = guess - (square.value - 2) / square.derivatives.p.value
    end
    return { value = guess }
  end)
  t.close(root.value, math.sqrt(2))
  local results = driven(function(launch) return gs.detach(p) and gs.detach(function()
    return 2 * p()
  end) and launch() end)
  t.close(results.integral.derivatives.p.value, 1)
end)

local given, held = gs.input("given", gs.array { shape = { 1 } }), gs.array { shape = { 1 } }
local heights, captured = gs.array { shape = { 2 } }, 0
local line = gs.interp { x = { 0, 1 }, y = heights }

local function integrand()
  return p() ^ 2 * q() + given:get(1) + held:get(1) + line(0.5) + captured
end

-- Calls `go_on` with the means to launch again, and the first launch's integral.
local function twice(go_on, keys, first)
  keys, captured = keys or {}, 0
  keys.samples, keys.derivatives, keys.integrand = 64, { "p" }, integrand
  function keys.drive(launch) return go_on(launch, launch(first).integral.value) end
  return t.run(keys)
end

local function sampled()
  return { sampler = gs.vegas { warmup = 1, training = 64 },
    source = function(ctx) return ctx.rng:uniform() end }
end

local function as_param(launch, mean) return launch { params = { q = mean } } end

for what, go_on in pairs {
  ["the param 'q'"] = as_param,
  ["the array 'given'"] = function(launch, mean)
    return launch { inputs = { given = { mean } } }
  end,
  ["the array 'held'"] = function(launch, mean)
    held:set(1, mean)
    launch { derivatives = {} }
    return launch()
  end,
  ["the array"] = function(launch, mean)
    heights:set(1, mean)
    return launch { accumulate = true }
  end,
  ["a value that the kernel captures"] = function(launch, mean)
    captured = mean
    return launch()
  end,
  ["the model"] = function(_, mean)
    return gs.run(gs.model { samples = 2, integrand = function() return mean * p() end })
  end,
} do
  t.test("a result that comes back through " .. what, function()
    t.fails(function() twice(go_on) end, "driven_derivatives.lua:", "has changed " .. what,
      "depend on 'p'", "independent = true")
  end)
end

t.test("also from a run without derivatives, or from counts, and under a sampler", function()
  t.fails(function() twice(as_param, {}, { derivatives = {} }) end, "the param 'q'")
  t.fails(function()
    twice(function(launch) return launch { params = { q = 3 } } end,
      { reduce = { hits = gs.count() } })
  end, "the param 'q'")
  t.fails(function() twice(as_param, sampled()) end, "the param 'q'")
end)

t.test("runs that repeat, sweep or are independent pass", function()
  local function slope(...) return twice(...).integral.derivatives.p.value end
  local function again(options) return function(launch) return launch(options) end end
  t.close(slope(again { accumulate = true }), 1)
  t.close(slope(again {}, sampled()), 1, 0.1)
  t.close(slope(again { params = { q = 3 } }), 3)
  t.close(slope(again { params = { q = 2.5 }, independent = true }), 2.5)
end)
