-- Literals and Lua's math never turn an f32 model into an f64 one.
local gs = require "gpusim"
local t = require "harness"

local WEIGHTS = { 0.1, 0.2, 0.3, 0.4, 0.5 }
local width = gs.param("width", 0.1)

local function integrand(x, ctx)
  local sum = 0
  for i = 1, 100 do
    local u = ctx.rng:uniform() * 0.3 + i / 7 + WEIGHTS[i % 5 + 1]
    if u > 0.9 then u = u % 0.7 + u // 0.1 + math.floor(u * 10) end
    sum = sum + math.exp(-(u - x[1]) ^ 2 / (2 * width() ^ 2)) * math.pi + u ^ 0.5 + math.log(u)
  end
  return math.max(sum, 0.25) + ctx.rng:normal()
end

local function ptx_of(mode, f)
  local _, binary = t.compile(gs.model { real = "f32", math = mode, source = gs.box { dim = 1 },
    integrand = f }, true)
  return binary.ptx
end

local function f64_arithmetic(ptx)
  local counts = {}
  for _, name in ipairs { "mul", "fma", "div", "sqrt", "rcp", "add", "sub", "cvt" } do
    counts[name] = select(2, ptx:gsub("%s" .. name .. "[%w.]*%.f64", ""))
  end
  return counts
end

for _, mode in ipairs { "exact", "fast" } do
  t.test("an f32 model with " .. mode .. " math has f64 only in its totals", function()
    local totals_only = f64_arithmetic(ptx_of(mode, function(x) return x[1] end))
    for name, count in pairs(f64_arithmetic(ptx_of(mode, integrand))) do
      assert(count <= totals_only[name],
        ("%d f64 %s, not %d"):format(count, name, totals_only[name]))
    end
  end)
end
