-- Complex numbers and vectors where the textbook's formulas fail. cli/test_complex_and_vec.py
-- covers the whole range; these corners also run on a GPU, and with operands that are constants.
local complex = require "gpusim.complex"
local gs = require "gpusim"
local t = require "harness"
local vec = require "gpusim.vec"

local PI, ROOT_2 = math.pi, math.sqrt(2)

-- Each corner is a function of a run-time 1, and its right parts. `top` is near the largest float,
-- and its root is `large`. The square of `small` underflows.
local function corners(top, large, small)
  local log_top = math.log(top)
  return {
    { function(x) return 1 / complex(3 * large * x, 4 * large) end, 0.12 / large, -0.16 / large },
    { function(x) return x / complex(3 * large, 4 * large) end, 0.12 / large, -0.16 / large },
    { function(x) return complex(small * x) / complex(3 * small, 4 * small * x) end, 0.12, -0.16 },
    { function(x) return complex(top * x, top / 2) / complex(top, top) end, 0.75, -0.25 },
    { function(x) return complex(top, top / 2) / complex(top * x, top) end, 0.75, -0.25 },
    { function(x) return complex(1.1 * large * x, 0.45 * large) ^ 2 end, 1.0075 * top, 0.99 * top },
    { function(x) return complex(0, 0.4 * large * x) ^ -2 end, -6.25 / top, 0 },
    { function(x) return complex(-top * x):sqrt() end, 0, large },
    { function(x) return complex(0, top * x):sqrt() end, large / ROOT_2, large / ROOT_2 },
    { function(x) return complex(top * x, top):log() end, log_top + math.log(2) / 2, PI / 4 },
    { function(x) return complex(top * x, top / 2):arg() end, math.atan(0.5) },
    { function(x) return complex(0.6 * top * x, 0.8 * top):abs() end, top },
    { function(x) return complex(x, 0x1p-30):log() end, 0x1p-61, 0x1p-30 },
    { function(x) return complex(log_top + 0.25, PI / 4 * x):exp() end,
      math.exp(0.25) / ROOT_2 * top, math.exp(0.25) / ROOT_2 * top },
    { function(x) return complex(-4 * x):sqrt() end, 0, 2 },
    { function(x) return complex(-4 * x):conj():sqrt() end, 0, -2 },
    { function(x) return (1 - complex(5 * x, x - 1)):sqrt() end, 0, 2 },
    { function(x) return complex(x - 1) ^ complex(2, 1) end, 0, 0 },
    { function(x) return complex(x - 1) ^ (x - 1) end, 1, 0 },
    { function(x) return complex(x - 1) ^ complex(x - 1) end, 1, 0 },
    { function(x) return (x - 1) ^ complex(0.5) end, 0, 0 },
    { function(x) return complex(0, x) ^ (1000001 * x) end, 0, 1 },
    { function(x) return complex(0, x) ^ math.mininteger end, 1, 0 },
    { function(x) return vec(2 * large * x, 3 * large, 6 * large):norm() end, 7 * large },
    { function(x) return vec(2 * small, 3 * small * x, 6 * small):norm() end, 7 * small },
    { function(x) return vec(top * x, top, top / 2):normalized() end, 2 / 3, 2 / 3, 1 / 3 },
    { function(x) return vec(3 * small, 0, 4 * small * x):normalized() end, 0.6, 0, 0.8 },
    { function(x) return vec(top * x, top * x, x):dot(vec(top / 3, -top / 3, 5)) end, 5 },
    { function(x) return vec(top, top, top * x):dot(vec(1, 1, -1)) end, top },
    { function(x) return vec(top * x, top * x, 0):cross(vec(top / 3, top / 3, 1)) end,
      top, -top, 0 },
    { function(x) return vec(math.floor(x) * 3 << 32, 4 << 32, 0):norm() end, 5 << 32 },
    { function(x) return vec(math.floor(x) << 32, 0.5, 0):norm2() end, 0x1p64 },
  }
end

local RANGES = { f32 = { 0x1.cp127, 1e-25, 2e-5 }, f64 = { 0x1.cp1023, 1e-200, 2e-13 } }

for real, range in pairs(RANGES) do
  for _, mode in ipairs { "exact", "fast" } do
    t.test(("corners in %s, with %s math"):format(real, mode), function()
      local top, small, tolerance = table.unpack(range)
      local list = corners(top, math.sqrt(top), small)
      local one, out = gs.array { type = real, shape = { 1 }, fill = 1 },
        gs.array { shape = { #list, 3 } }
      t.run { samples = 1, real = real, math = mode, reduce = { out = out }, integrand = function()
        for i in gs.unroll(1, #list) do
          local found = list[i][1](one:get(1))
          local parts = type(found) == "number" and { found }
            or found.re and { found.re, found.im } or { found:unpack() }
          for k, part in ipairs(parts) do out:set(i, k, part) end
        end
      end }
      for i, corner in ipairs(list) do
        local line = debug.getinfo(corner[1], "S").linedefined
        for k = 2, #corner do
          t.near(out:get(i, k - 1), corner[k], tolerance * math.abs(corner[k]), "line " .. line)
        end
      end
    end)
  end
end

t.test("f64 parts keep their range and digits in an f32 model", function()
  local large, out = gs.array { shape = { 1 }, fill = 1e200 }, gs.array { shape = { 5 } }
  t.run { samples = 1, real = "f32", reduce = { out = out }, integrand = function()
    local x = gs.f64(large:get(1))
    local z, v = complex(3 * x, 4 * x), vec(x, x, x / x)
    for i, value in ipairs { z:log().re, (z ^ 1.25):abs(), (x / z).re, z:sqrt().im,
      v:dot(vec(x, -x, 7)) } do
      out:set(i, value)
    end
  end }
  t.close(out, { math.log(5e200), 5e200 ^ 1.25, 0.12, 1e100, 7 }, 1e-13)
end)

t.test("vectors of integers give integer products", function()
  local v = vec(1 << 30, 1, 0)
  t.equal({ v:norm2(), v:dot(v), v:cross(vec(1, 1 << 30, 0)).z },
    { (1 << 60) + 1, (1 << 60) + 1, (1 << 60) - 1 })
end)

t.test("the first complex operand decides whether the range is limited", function()
  local limited = complex.limited_range(3e200, 4e200)
  t.close(1e200 * (complex(1) / limited).re, 0.12)
  t.equal((1 / (limited:conj() * 2 + limited)).re, 0)
  t.close(complex.limited_range(11, 2) / complex.limited_range(3, -4), { re = 1, im = 2 })
  local results = t.run { samples = 2, integrand = function(i)
    local z = i == 1 and complex.limited_range(0, i) or complex(0, i)
    for _ = 1, i do z = z * complex.i end
    return z.re + z.im
  end }
  t.equal(results.integral.value, -1.5)
end)
