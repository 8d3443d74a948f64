-- The reordering of long arithmetic, and the identities of fast math in f64.
local gs = require "gpusim"
local t = require "harness"

local TERMS = 120

-- As written, all the powers are live at once. The draws and the store must keep their places.
local function crowded(x, rng, cells, row)
  local powers, first, second = { x }, 0.0, 0.0
  for i in gs.unroll(2, TERMS) do powers[i] = powers[i - 1] * x end
  for i in gs.unroll(1, TERMS) do first = first + powers[i] * (i % 7 - 3) end
  for i in gs.unroll(1, TERMS) do second = second - -powers[i] / (x + i) end
  cells:set(row, 1, first)
  local before = cells:get(row, 1) * rng:uniform()
  cells:set(row, 1, second)
  return before - cells:get(row, 1) * rng:uniform() + powers[TERMS // 2]
end

local function crowded_model()
  local cells = gs.array { shape = { 50, 2 } }
  return gs.model {
    samples = #cells,
    integrand = function(row, ctx)
      local sum = 0.0
      for _ = 1, row % 3 + 1 do sum = sum + crowded(ctx.rng:uniform(), ctx.rng, cells, row) end
      cells:set(row, 2, sum)
    end,
    reduce = { cells = cells },
  }
end

t.test("reordered arithmetic gives what Lua gives", function()
  local function cells() return gs.run(crowded_model(), { stream = 0 }).cells.value:tolist() end
  t.close(cells(), t.with({ backend = "lua" }, cells), 1e-13)
end)

t.test("and needs no more registers than a short program", function()
  assert(not t.compile(crowded_model()).source:find("#define GS_LEAST_BLOCKS", 1, true))
end)

t.test("fast sines, cosines and inverse roots are good to rounding", function()
  local points = { 0, 0.125, 0.25, 0.5, 0.75, 1, -0.25, -0.375, 1e-300, 3, math.huge, 0 / 0 }
  for i = 1, 500 do points[#points + 1] = (i - 250.3) / 249 end
  local function values(x)
    return { math.sin(2 * math.pi * x), math.cos(2 * math.pi * x), math.sin(x * math.pi),
      3 / math.sqrt(x) }
  end
  local input = gs.array { shape = { #points }, fill = points }
  local output = gs.array { shape = { #points, 4 } }
  local model = gs.model {
    samples = #points,
    math = "fast",
    integrand = function(i)
      for k, value in ipairs(values(input:get(i))) do output:set(i, k, value) end
    end,
    reduce = { output = output },
  }
  local source = t.compile(model).source
  assert(source:find("[=*] gs_cos_pi%(") and source:find("[=*] gs_rsqrt%("))
  local found = gs.run(model).output.value:tolist()
  for i, x in ipairs(points) do t.close(found[i], values(x), 1e-15, "at " .. x) end
end)
