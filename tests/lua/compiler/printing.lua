-- `print` in compiled kernels shows what Lua's own does, for the first samples.
local gs = require "gpusim"
local standard = require "gpusim.standard"
local t = require "harness"

local lua_print = print

-- What a function prints: on the host through the global, and for kernels through `standard`.
local function output_of(body)
  local lines = {}
  local function keep(...)
    local parts = table.pack(...)
    for i = 1, parts.n do parts[i] = tostring(parts[i]) end
    lines[#lines + 1] = table.concat(parts, "\t") .. "\n"
  end
  standard.print = keep
  local _ <close> = setmetatable({}, { __close = function()
    standard.print, _G.print = lua_print, lua_print
  end })
  body(keep)
  return table.concat(lines)
end

local function compiled(keys, options) return output_of(function() t.run(keys, options) end) end

local function interpreted(keys, samples)
  return output_of(function(keep)
    _G.print = keep
    t.with({ backend = "lua" }, function() pcall(t.run, keys, { samples = samples }) end)
  end)
end

local function count_lines(text) return select(2, text:gsub("\n", "")) end

local NAMES = { "one", "two", "three" }
local Point = { __tostring = function(p) return ("<%g, %g, %d>"):format(p.x, p.y, p.n) end }

t.test("values are formatted as Lua does", function()
  local keys = { samples = 100000, integrand = function(i, ctx)
    local x = ctx.rng:uniform()
    print(i, x, i * 1.0, -i * 1e300 * 1e300, i * 0x1000000000000001, x < 0.5, nil, "%d \0 \1", 7)
    print()
    print(NAMES[i % 3 + 1], i % 2 == 0 and x or nil, setmetatable({ x = x, y = 2, n = i }, Point))
    print(NAMES[i % 3 + 1] .. ": " .. i .. ", " .. x .. ", " .. i // 2 .. " " .. tostring(i > 3))
    print(("%5d|%-8.3f|%e|%x|%7s|%s|%d%%"):format(i, x, x, 255 * i, i, x > 0.5, i * 2.0))
    for k = 1, i % 4 do print("turn", k) end
  end }
  t.notes = {}
  local expected = interpreted(keys, 32)
  t.equal(count_lines(expected), 32 * 5 + 48)
  t.equal(compiled(keys), expected)
  assert(table.concat(t.notes):find("only for the first samples", 1, true))
  t.equal(compiled(keys, { samples = 3 }), interpreted(keys, 3))
end)

t.test("walks, segments and lanes print in sample order", function()
  local keys = { samples = 5000,
    source = function(ctx) return { left = 40 - ctx.index % 37 } end,
    step = function(s, ctx)
      print(ctx.index, ctx.lane, s.left)
      s.left = s.left - ctx.rng:integer(3)
      return s.left > 0
    end }
  t.equal(compiled(keys), interpreted(keys, 32))
  t.equal(compiled(keys, { samples = gs.segments { offsets = { 0, 3, 3, 900 }, lanes = 4 } }),
    interpreted(keys, gs.segments { offsets = { 0, 3, 3, 8 }, lanes = 4 }))
end)

t.test("a failed run shows what led up to the failure, once", function()
  local data = gs.array { shape = { 300000 }, fill = 0.5 }
  local keys = { samples = #data, integrand = function(i)
    print("before", i, data:get(i))
    assert(i < 20, "early")
    print("between", i)
    assert(i < 7, "late")
  end }
  local expected = interpreted(keys)
  t.equal(count_lines(expected), 14)
  for _, tuning in ipairs { { simd = true }, { simd = false, block = 32 } } do
    keys.tuning = tuning
    t.equal(output_of(function() t.fails(function() t.run(keys) end, "(sample 7)") end), expected)
  end
end)

t.test("a sampler's training and later rounds print nothing", function()
  local expected = {}
  for i = 1, 32 do expected[i] = i .. "\n" end
  local keys = { samples = 20000, source = gs.box { lo = { 0 }, hi = { 1 } },
    integrand = function(x, ctx)
      print(ctx.index)
      return math.exp(x[1])
    end }
  t.equal(compiled(keys, { rtol = 5e-4 }), table.concat(expected))
  keys.sampler = gs.vegas {}
  t.equal(compiled(keys), table.concat(expected))
end)

t.test("a sample that prints too much is cut at a line, with a note", function()
  t.notes = {}
  local text = compiled { samples = 2, integrand = function(i)
    for k = 1, i == 1 and 100000 or 1 do print(i, k) end
  end }
  assert(text:find("^1\t1\n1\t2\n.*\n1\t%d+\n2\t1\n$") and count_lines(text) < 100000)
  assert(table.concat(t.notes):find("sample 1 printed more", 1, true))
end)
