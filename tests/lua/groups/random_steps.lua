-- Random steps that hand a few values to and fro through branches and loops, which is where lanes
-- share arrays, skip branches and pause. GPUSIM_SEEDS=FIRST-LAST tries others.
local gs = require "gpusim"
local random_kernel = require "random_kernel"
local t = require "harness"

local SAMPLES = 200

-- @ is an integer variable, ? a boolean one, and $, ! and # stand for an entry of these lists.
local FORMS = {
  ["$"] = { "@", "@", "@", "7", "(@ + @) & 1023", "(@ ~ $)", "@ * 3 & 1023", "gain() * 3 & 255",
    "ctx.index", "rng:integer(9)", "ROWS:get(@ % 8 + 1).a", "ROWS:get((@ & 7) + 1).b",
    "s.list[@ % 3 + 1]", "(! and $ or $)" },
  ["!"] = { "?", "not ?", "@ < @", "@ & 1 == 0", "(? and !)", "(! or ?)", "rng:uniform() < 0.4",
    "gain() > 2" },
  ["#"] = { "@ = $", "@ = $", "@, @ = @, @", "? = !", "p, q = q, p", "s.list[@ % 3 + 1] = $",
    "if ! then # end", "if ! then # else # end", "if ! then # # elseif ! then # else # # end",
    "do local v, w = $, ! # # @ = w and v or @ end", "for _ = 1, @ % 4 do # end",
    "do local v = $ repeat # @ = @ ~ v until rng:uniform() < 0.3 end",
    "for k = 1, 19 do # if ! then break end @ = (@ + k) & 1023 end",
    "while rng:uniform() < 0.6 do # if @ % 11 == 0 then goto done end # end",
    "if @ % 13 == 0 then goto done end" },
}
local VARIABLES = { ["@"] = { "a", "b", "c", "d" }, ["?"] = { "p", "q" } }
local DEEPEST = 3

local function expand(text, depth)
  return (text:gsub("[@?$!#]", function(sigil)
    local forms = VARIABLES[sigil] or FORMS[sigil]
    if depth >= DEEPEST then return expand(forms[1], depth) end
    local form = expand(forms[math.random(#forms)], depth + 1)
    return (sigil == "$" or sigil == "!") and "(" .. form .. ")" or form
  end))
end

-- A multiple assignment to one variable twice has no defined order.
local function statements(count)
  return (expand(("#\n"):rep(count), 0):gsub("(%a), %1 = ", "%1 = "))
end

local MODEL = [[
local gs, out = require "gpusim", ...
local gain = gs.param("gain", 5, "i64")
local ROWS = gs.array { fields = { { "a", "i32" }, { "b", "i32" } }, shape = { 8 },
  fill = function(i) return { a = 5 * i, b = 90 - i } end }
local function phase(body)
  return function(s, ctx)
    s.a, s.b, s.c, s.d, s.p, s.q = body(s, ctx, ctx.rng, s.a, s.b, s.c, s.d, s.p, s.q)
    return s
  end
end
local begin, step, finish = phase(BODY), phase(BODY), phase(BODY)
return {
  source = function(ctx)
    return begin({ a = 1, b = ctx.index, c = 3, d = 0, p = true, q = false, list = { 4, 5, 6 } },
      ctx)
  end,
  step = function(s, ctx) return step(s, ctx).a % 7 ~= 6 and ctx.rng:uniform() < 0.85 end,
  integrand = function(s, ctx)
    finish(s, ctx)
    local all = { s.a, s.b, s.c, s.d, s.list[s.a % 3 + 1], (s.p and 1 or 0) + (s.q and 2 or 0) }
    for k, value in ipairs(all) do out:set(ctx.index, k, value) end
  end,
}
]]

local function text_of(seed)
  math.randomseed(seed)
  local counts = { 1, 4, 1 }
  return (MODEL:gsub("BODY", function()
    return "function(s, ctx, rng, a, b, c, d, p, q) do\n"
      .. statements(table.remove(counts)) .. "end ::done:: return a, b, c, d, p, q end"
  end))
end

local function endings(text, seed)
  local out = gs.array { type = "i64", shape = { SAMPLES, 6 } }
  local keys = assert(load(text, "=seed " .. seed))(out)
  keys.samples, keys.reduce, keys.rng = SAMPLES, { out = out }, seed % 2 == 0 and "xoshiro" or nil
  t.run(keys)
  return out:tolist()
end

local first, last = random_kernel.seeds "1-5"

t.test("seeds " .. first .. " to " .. last, function()
  for seed = first, last do
    local text = text_of(seed)
    t.equal(endings(text, seed),
      t.with({ backend = "lua" }, function() return endings(text, seed) end), text)
  end
end)
