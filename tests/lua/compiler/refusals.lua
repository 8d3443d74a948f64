-- What a kernel cannot do is a compile error that says where, why and what to do instead.
local gs = require "gpusim"
local t = require "harness"

local PRELUDE = 'local gs, total, cache = require "gpusim", 0, {}\nreturn function(i, ctx)\n'

local function compile(body)
  local integrand = assert(load(PRELUDE .. body .. "\nend", "@model.lua"))()
  return t.compile(gs.model { integrand = integrand })
end

-- A "!" in the one-line body marks the column that the message must point at.
local function refused(marked, ...)
  local parts = { ... }
  t.test(marked, function()
    local column, body = marked:find("!", 1, true), marked:gsub("!", "", 1)
    t.fails(function() compile(body) end, ("model.lua:3:%d: "):format(column),
      ("3 | %s\n      | %s^"):format(body, (" "):rep(column - 1)), table.unpack(parts))
  end)
end

refused("!total = total + i", "captured variable 'total'", "add to a reducer")
refused("cache![i] = 1", "captured table ('cache')", "make the table inside the kernel")
refused("!count = i", "the global 'count'", "`local`")
refused("!warn(i)", "cannot do I/O", "print")
refused("io.!write(i)", "cannot do I/O")
refused("return os.!clock()", "cannot use `os`")
refused("return math.!random()", "math.random", "ctx.rng:uniform()")
refused("!pcall(error)", "cannot catch errors")
refused("coroutine.!wrap(print)", "cannot use coroutines")
refused("local l = {} for k = 1, i do l![k] = k end", "cannot grow a table", "gs.stack")
refused("local l = {} if i > 1 then l[1] = i end return !#l", "grow or shrink a table")
refused("local function f(n) return n > 0 and !f(n - 1) or 0 end return f(i)",
  "the recursion of 'f'", "use a loop")
refused("local v = 1 if i > 1 then v = {} end return !v", "'v' is a table on one path and a number")
refused("local p, q = {1}, {2} local r = i > 1 and p or q r[1] = 5 return p![1]",
  "the same table as the one written at model.lua:3:51", "copy the fields")
refused("local r = i > 1 and cache or {} r.!x = 1", "captured from outside the kernel")
refused("return cache!['k' .. i]", "a string made from run-time values")
refused("return (!select(i, 1, 2))", "known at compile time")
refused("ctx.!weight = 2", "ctx is read-only")
refused("return ctx.!indx", "ctx has no 'indx'", "'index'")
refused("return ctx.rng.!uniform()", "with a colon")
refused("for k in gs.!unroll(1, i) do end", "gs.unroll needs bounds", "plain `for`")
refused("return i !+ missing", "arithmetic on a nil value (global 'missing')")
refused("return math.!sqr(i)", "attempt to call a nil value (field 'sqr')")
refused("return i !< 'a'", "attempt to compare number with string")
refused("!while true do i = i + 1 end", "this loop never ends")
refused("if i > 1 then !goto b end ::a:: i = i + 1 ::b:: if i < 9 then goto a end",
  "enters the middle of a loop")

-- Budgets.
refused("local function f(n) return 1 + !f(n + 1) end return f(1)", "recursion of 'f'", "1000")
refused("!for _ in gs.unroll(1, 1e9) do for k = 1, 3 do local _ = k end end", "40 million steps",
  "in this loop")
refused("local function f(n) if n == 0 then return i end if i > n then return !f(n - 1) end "
  .. "return f(n - 1) * 2 end return f(14)", "recursion of 'f'", "4096", "gs.stack")
refused("local l = {} for k = 1, 1e6 do l![k] = k * i end", "model.lua:3:14: note: this loop",
  "1000000 turns are over the budget")

t.test("recursion that runs out of steps names a call", function()
  local body = "local function f(n) return n < 2 and n or f(n - 1) + f(n - 2) end f(60)"
  t.fails(function() compile(body) end, "model.lua:3:", "ran out in this call")
end)

t.test("an error lists the calls that led to it", function()
  t.fails(function()
    compile "local function inner() warn(i) end\nlocal function outer() inner() end\n  outer()"
  end, "model.lua:3:24: ", "\n  called from model.lua:4:24\n  called from model.lua:5:3")
end)
