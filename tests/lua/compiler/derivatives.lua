-- The compiler's derivatives against finite differences, and against the `lua` back end's.
local complex = require "gpusim.complex"
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"
local vec = require "gpusim.vec"

local PARAMS = { a = 0.4, b = 0.7, c = -0.3 }
local a, b, c = gs.param("a", PARAMS.a), gs.param("b", PARAMS.b), gs.param("c", PARAMS.c)
local STEP = 1e-6

-- Each function of `list` takes ctx, and fills one cell of a tally. One add compiles sooner.
local function compare(list, labels, keys)
  keys.samples, keys.reduce = 6 * #list, { cells = gs.tally { shape = { #list } } }
  keys.tuning = { simd = false } -- which compiles sooner, and comes after the derivatives are made
  function keys.integrand(index, ctx)
    local cell, value = index % #list + 1, 0.0
    for i in gs.unroll(1, #list) do
      if cell == i then value = list[i](ctx) end
    end
    ctx.out.cells:add(cell, #list * value)
  end
  local model, names = gs.model(keys), { "a", "b", "c" }
  local function run(options)
    options.stream, options.derivatives = 0, options.derivatives or names
    return t.as_lists(gs.run(model, options).cells)
  end
  local compiled = run {}
  local interpreted = t.with({ backend = "lua" }, function() return run {} end)
  for _, name in ipairs(names) do
    local above = run { params = { [name] = PARAMS[name] + STEP } }.value
    local below = run { params = { [name] = PARAMS[name] - STEP } }.value
    for i, slope in ipairs(compiled.derivatives[name].value) do
      local what = ("%s by %s"):format(labels[i], name)
      t.close(slope, (above[i] - below[i]) / (2 * STEP), 1e-6, what)
      t.close(slope, interpreted.derivatives[name].value[i], 1e-10, what .. ", in Lua")
    end
  end
end

local function compare_texts(bodies, keys)
  local list, names = {}, { gs = gs, vec = vec, complex = complex, a = a, b = b, c = c }
  for i, body in ipairs(bodies) do
    list[i] = assert(load("local names = ... local gs, vec, complex, a, b, c = names.gs, "
      .. "names.vec, names.complex, names.a, names.b, names.c\nreturn function(ctx) " .. body
      .. " end", "@case" .. i .. ".lua"))(names)
  end
  compare(list, bodies, keys or {})
end

t.test("every operation", function()
  local bodies = {}
  for name in ("sqrt exp log sin cos tan asin acos atan abs deg rad"):gmatch("%a+") do
    table.insert(bodies, ("return math.%s(a() * b())"):format(name))
  end
  for name in ("cbrt expm1 log2 log10 log1p sinh cosh tanh asinh atanh erf erfc gamma lgamma "
    .. "normal_quantile f64"):gmatch("%S+") do
    table.insert(bodies, ("return gs.%s(a() * b())"):format(name))
  end
  for _, expression in ipairs { "gs.acosh(1 + a())", "gs.lgamma(c() - 2)", "gs.gamma(c())",
    "gs.lgamma(90 * a()) / 100", "gs.cbrt(c())", "math.abs(c())", "a() ^ b()", "c() ^ 3", "2 ^ c()",
    "c() ^ 11", "b() ^ 0.5", "b() ^ -2", "0 ^ a()", "(a() - a()) ^ 2.5", "a() / b() - -c()",
    "math.atan(a(), c())", "math.log(a(), b())", "gs.hypot(a(), c())", "gs.copysign(a(), -1)",
    "gs.hypot(a() - a(), 0)", "math.max(a(), b(), c())", "math.min(a(), 1, c())" } do
    table.insert(bodies, "return " .. expression)
  end
  compare_texts(bodies)
end)

t.test("the operations that fast math makes", function()
  compare_texts({ "return math.sin(2 * math.pi * a())", "return math.cos(math.pi * b())",
    "return a() / math.sqrt(b())", "return b() ^ -2.5" }, { math = "fast" })
end)

t.test("vectors and complex numbers, also on the real axis", function()
  local bodies = {
    "return (a() * vec(a(), b(), 1)):cross(vec(c(), 2, a())):normalized():dot(vec(1, 2, b()))",
    "return (vec(a(), b(), c()) * 1e-200):norm() * 1e200",
  }
  for _, expression in ipairs { "z * w / (a() - z)", "z:exp() + w:log()", "z:sqrt() + w:sqrt()",
    "w ^ z", "w ^ 3 + w ^ (b() + 1.3)", "complex.polar(z:abs(), w:arg())" } do
    table.insert(bodies, "local z, w = complex(b(), a() - 0.4), complex(c(), a()) "
      .. ("local y = %s return y.re + 2 * y.im"):format(expression))
  end
  compare_texts(bodies)
end)

-- Programs over the variables v1 to v3, whose control flow depends on draws alone.
local function random_program()
  local function pick(list) return list[math.random(#list)] end
  local function expression(depth)
    if depth == 0 then
      return pick { "a()", "b()", "c()", "v1", "v2", "v3", "v1", "v2", "v3", "0.5", "rng:uniform()",
        "list[rng:integer(10)]", "record.x" }
    end
    return (pick { "(@ + @)", "(@ - @)", "(@ * @)", "(@ / (2 + math.sin(@)))", "gs.tanh(@)",
      "math.max(@, @ + rng:uniform())", "math.sqrt(1 + @ ^ 2)", "(rng:uniform() < 0.5 and @ or @)",
      "outlined(@, @)", "(rotate(list, rng:integer(10), @))" }
      :gsub("@", function() return expression(math.random(0, depth - 1)) end))
  end
  local function block(depth)
    local lines = {}
    for i = 1, math.random(2, 3) do
      lines[i] = pick(depth == 0 and { "v1 = @", "v2 = @", "v3 = @", "v1, v2, v3 = v2, v3, v1",
        "list[rng:integer(10)] = @", "record = { x = @ }",
        "if #stack < 4 then stack:push { x = @ } end", "v2 = (stack:pop() or record).x" }
        or { "for _ = 1, rng:integer(3) do # end", "if rng:uniform() < 0.5 then # else # end",
          "while true do # if rng:uniform() < 0.6 then break end # end", "do # end",
          "# if rng:uniform() < 0.1 then return @ end" })
        :gsub("[@#]%f[^%a@#]", function(mark)
          return mark == "@" and "gs.tanh(" .. expression(2) .. ")" or block(depth - 1)
        end)
    end
    return table.concat(lines, "\n")
  end
  return [[local rng, v1, v2, v3, record = ctx.rng, a(), 1, 0.25, { x = c() }
    local list, stack = {}, gs.stack { fields = { { "x", "f64" } }, capacity = 4 }
    for i = 1, 10 do list[i] = i == 3 and b() or i / 10 end
    local outlined = gs.noinline(function(x, y)
      local own = {}
      for i = 1, 9 do own[i] = x * i / 9 end
      return own[rng:integer(9)] * y
    end)
    local rotate = gs.noinline(function(shared, i, x)
      local before = shared[i]
      shared[i] = x
      return before
    end)
    ]] .. block(2) .. "\nreturn v1 + v2 * v3 + list[rng:integer(10)] + record.x"
end

t.test("random programs", function()
  local first = variants.size(2, 1, 2) -- each back end has programs of its own
  for seed = first, first + (tonumber(os.getenv "GPUSIM_ROUNDS") or 1) - 1 do
    math.randomseed(seed)
    -- Each draw inlines the generator, and this one is the shortest.
    compare_texts({ random_program(), random_program(), random_program() }, { rng = "xoshiro" })
  end
end)

t.test("without derivatives, gs.detach and ctx:score leave no trace in a kernel", function()
  local function source(detach, score)
    local integrand = function(_, ctx)
      local x = detach(a() * ctx.rng:normal())
      score(ctx, x * math.log(a()))
      return math.max(x, 0)
    end
    return (t.compile(gs.model { integrand = integrand }).source:gsub("%s*//[^\n]*", ""))
  end
  t.equal(source(gs.detach, function(ctx, log_p) ctx:score(log_p) end),
    source(function(x) return x end, function() end))
end)
