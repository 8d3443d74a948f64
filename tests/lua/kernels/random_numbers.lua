-- ctx.rng, against the generators written out in plain Lua and against closed forms.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local WORD = 0xffffffff
local SEED, STREAM = 0x123456789abcdef, 5

local function philox_block(index, block, rounds)
  local c, k1, k2 = { block, STREAM, index - 1 & WORD, index - 1 >> 32 }, SEED & WORD, SEED >> 32
  for _ = 1, rounds do
    local p, q = 0xD2511F53 * c[1], 0xCD9E8D57 * c[3]
    c = { q >> 32 ~ c[2] ~ k1, q & WORD, p >> 32 ~ c[4] ~ k2, p & WORD }
    k1, k2 = k1 + 0x9E3779B9 & WORD, k2 + 0xBB67AE85 & WORD
  end
  return c
end

local function philox(rounds)
  return function(index)
    local drawn = -1
    return function()
      drawn = drawn + 1
      return philox_block(index, drawn // 4, rounds)[drawn % 4 + 1]
    end
  end
end

local GENERATORS = {
  philox = philox(10),
  philox7 = philox(7),
  xoshiro = function(index)
    local a, b, c, d = table.unpack(philox_block(index, 0, 10))
    return function()
      local word, mixed = a + d & WORD, b ~ d
      a, b, c, d = a ~ mixed, a ~ b ~ c, a ~ c ~ b << 9 & WORD, (mixed << 11 | mixed >> 21) & WORD
      return word
    end
  end,
}

local function uniform(next_word, bits)
  local k = bits <= 32 and next_word() >> 32 - bits or next_word() >> 64 - bits << 32 | next_word()
  return (k + 0.5) / 2 ^ bits
end

local function test_words(register, rng, real, bits)
  register(("%s in %s with %s bits"):format(rng or "the default", real, bits or "all"), function()
    local n, draws = variants.size(40, 3000, 600000), 7
    local drawn = t.run({
      samples = n, rng = rng, real = real, rng_bits = bits, seed = SEED,
      source = function(ctx)
        ctx.out.drawn:set(ctx.index, 1, ctx.rng:uniform())
        return { count = 1 }
      end,
      step = function(s, ctx)
        s.count = s.count + 1
        ctx.out.drawn:set(ctx.index, s.count, ctx.rng:uniform())
        return s.count < draws - ctx.index % 3
      end,
      reduce = { drawn = gs.array { shape = { n, draws } } },
    }, { stream = STREAM }).drawn.value
    for index = 1, n, n // 40 | 1 do
      local next_word = GENERATORS[rng or "philox7"](index)
      for draw = 1, draws - index % 3 do
        if real == "f32" and not bits then
          local exact = uniform(next_word, 32)
          t.near(drawn:get(index, draw), exact, 0x1p-23 * exact + 0x1p-33)
        else
          t.equal(drawn:get(index, draw), uniform(next_word, bits or 52))
        end
      end
    end
  end)
end

test_words(variants.test_blocks, nil, "f64")
test_words(t.test, "philox7", "f32")
test_words(t.test, "philox", "f32", 23)
test_words(t.test, "philox", "f64", 32)
test_words(t.test, "xoshiro", "f64", 40)
test_words(t.test, "xoshiro", "f32", 2)

for _, case in ipairs { { "philox7", "f64" }, { "xoshiro", "f32", "fast" } } do
  t.test("the distributions of " .. table.concat(case, ", "), function()
    local function bins(lo, hi)
      return gs.histogram { bins = 6, lo = lo, hi = hi, batches = 128 }
    end
    local results = t.run {
      samples = variants.size(4000, 100000, 1e8), rng = case[1], real = case[2], math = case[3],
      integrand = function(_, ctx)
        local rng, out = ctx.rng, ctx.out
        local u = rng:uniform()
        assert(u > 0 and u < 1 and rng:integer(1) == 1)
        out.uniform:add(u)
        out.normal:add(rng:normal())
        out.exponential:add(rng:exponential())
        out.die:add(rng:integer(6), 1)
        out.wide:add(rng:integer(1 << 62) % 6 + 1, 1)
        return u * rng:uniform()
      end,
      reduce = { uniform = bins(0, 1), normal = bins(-3, 3), exponential = bins(0, 3),
        die = gs.tally { shape = { 6 } }, wide = gs.tally { shape = { 6 } } },
    }
    local function sixth(k) return k / 6 end
    for name, below in pairs {
      uniform = sixth, die = sixth, wide = sixth,
      normal = function(k) return gs.erf((k - 3) / math.sqrt(2)) / 2 end,
      exponential = function(k) return -math.exp(-k / 2) end,
    } do
      for k = 1, 6 do
        t.consistent({ value = results[name].value:get(k), stderr = results[name].stderr:get(k) },
          below(k) - below(k - 1), name)
      end
    end
    t.consistent(results.integral, 0.25)
  end)
end

t.test("draws in f32 keep their digits at both ends, as the same words in f64 show", function()
  local n = variants.size(3000, 3e5, 3e5)
  local wide, negative = gs.box { lo = { -1e5 }, hi = 3e5 }, gs.box { lo = { -1 }, hi = 0 }
  local function drawn(real)
    local keys = { samples = n, real = real, rng_bits = 32, integrand = function(_, ctx)
      local rng = ctx.rng
      local values = { rng:uniform(), rng:normal(), rng:exponential(), negative(ctx)[1] }
      for i in gs.unroll(1, 4) do ctx.out.drawn:set(i, ctx.index, values[i]) end
      local x = wide(ctx)[1]
      ctx.out.halves:add(x)
    end, reduce = { drawn = gs.array { shape = { 4, n } },
      halves = gs.histogram { bins = 2, lo = -1e5, hi = 3e5 } } }
    return t.run(keys, { stream = 0 })
  end
  local single, double = drawn("f32"), drawn("f64").drawn.value
  t.consistent({ value = single.halves.value:get(1), stderr = single.halves.stderr:get(1) }, 0.5)
  t.equal({ single.halves.under, single.halves.over }, { 0, 0 })
  for index = 1, n do
    local u, z, e, x = double:get(1, index), double:get(2, index), double:get(3, index),
      double:get(4, index)
    local step = 0x1p-32 -- the two differ by less than this in their uniform numbers
    local bounds = { 2e-7 * u + step, 2e-6 + 3 * step * math.exp(z * z / 2),
      2e-5 * e + 2 * step * math.exp(e), 2e-7 * -x + step }
    for i, bound in ipairs(bounds) do
      local miss = math.abs(single.drawn.value:get(i, index) - double:get(i, index))
      if miss > bound then error(("draw %d of sample %d is off by %g"):format(i, index, miss)) end
    end
  end
end)
