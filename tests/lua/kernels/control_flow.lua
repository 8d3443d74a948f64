-- Branches, loops, jumps and short circuits. `a` and `n` are integers, `x` and `y` floats.
local agree = require "agree"
local gs = require "gpusim"

local function counter()
  local count = 0
  return function(result) count = count + 1 return result end, function() return count end
end

agree.test("branches and short circuits", {
  function(a) if a < 0 then return "low" elseif a == 0 then return "zero" end return "high" end,
  function(a, n) local r = 0 if a > 0 then if n > 2 then r = 1 end else r = 2 end return r end,
  function(a) if a then return 1 end return 2 end,
  function(a, n) return a > 0 and n > 2, a > 0 or n > 2, not (a > 0 and n), not a, not not a end,
  function(a, n) return a > 0 and a or n, a and n, a or n, nil or a, false and a end,
  function(a, n) return a > 0 and n, a > 0 or n, a > 0 and nil, a > 0 and false or n end,
  function(a, n) return a > 0 and n > 2 or a < 0, (a > 0 or n > 2) and a ~= 1 and n or -1 end,
  function(a, n) return (a > 0) == (n > 2), (a > 0) ~= (n > 2), (a > 0) == 1 end,
  function(a, n) return a ~= 0 and n // a > 0, a == 0 or n % a == 0 end,
  function(a, n) local f, count = counter() return f(a > 0) and f(n > 2) or f(a), count() end,
  function(a) local v if a > 0 then v = a end return v, v == nil, v or -1, v and v + 1 end,
  function(a) local v = a > 0 and 1.5 or nil if not v then return 0.0 end return v * 2 end,
  function(a, n) local v = a > 0 and n if a > 1 then v = nil end return v, type(v) end,
  function(a) local v = 1 if a > 0 then v = 1.5 end return v end,
  function(a) local v = a do local v = v + 1 a = v end return v, a end, -- luacheck: ignore
  function(a, n) a, n = n, a return a, n end,
  function(a) local kind = a > 0 and "photon" or "electron" return kind == "photon", #kind end,
})

agree.test("numeric for", {
  function(a) local s = 0 for i = 1, a do s = s + i end return s end,
  function(a, n) local s = 0 for i = a, -4, -n do s = s * 3 + i end return s end,
  function(a, n) local s = 0 for i = 0, a, n * 2 - 5 do s = s * 3 + i + 1 end return s end,
  function(_, _, x, y) local s = 0.0 for v = x, 4, y do s = s + v end return s end,
  function(_, _, x) local s = 0 for i = -3, x do s = s * 2 + i end return s end,
  function(_, _, x) local s = 0 for i = 3, x, -1 do s = s * 2 + i end return s end,
  function(a) local s = 0 for _ = 0, 1, 0.01 do s = s + a end return s end,
  function(a) local s = 0 for i = 1, 1e3 do s = s + i * a end return s end,
  function(a) for i = 1, math.huge do if i * i > a * 9 then return i end end end,
  function(_, n) local c = 0 for _ = math.maxinteger - n, math.maxinteger do c = c + 1 end
    return c end,
  function(_, n) local c = 0 for _ = math.maxinteger - 7, math.maxinteger, n do c = c + 1 end
    return c end,
  function(_, n) local c = 0 for _ = math.mininteger + 7, math.mininteger, -n do c = c + 1 end
    return c end,
  function(_, n) local s = 0 for i = 1, n do n, i = n + 1, i * 2 s = s + i end return s end,
  function(_, _, x) local s = 0 for _ = 1, 40 do s = s + x end return s end,
  function(a, n) local s = 0 for i = 1, a do for j = i, n do s = s + i * j end end return s end,
  function(a) local s = 0 for i in gs.unroll(1, 40) do s = s * a + i end return s end,
})

agree.test("while, repeat, break, goto and return", {
  function(a) local c = 0 while a > 0 do a, c = a // 2, c + 1 end return c end,
  function(a) repeat local next = a + 2 a = next until next > 5 return a end,
  function(a) while true do a = a + 3 if a > 9 then break end end return a end,
  function(a, n) for i = 1, 100 do if i * n > a + 20 then return i, "left" end end return 0 end,
  function(a, n) for i = 1, 5 do for j = 1, 30 do if i * j == a * n then return i, j end end end
  end,
  function(a, n) for _ = 1, 9 do a, n = n, a + n end return a, n end,
  function(a, n) local b = 5 for _ = 1, n + 20 do a, b, n = b, n, a end return a, b, n end,
  function(a, n) local last for i = 1, a do if i % n == 0 then last = i end end return last end,
  function(a, n)
    local s = 0
    for i = 1, a + 20 do
      if i % n == 0 then goto continue end
      if i > 22 then break end
      s = s + i
      ::continue::
    end
    return s
  end,
  function(a, n)
    local s = 0
    for i = 1, 20 do
      for j = 1, n do
        if j == a then goto next_row end
        if i * j > 30 then goto done end
        s = s + j
      end
      s = s * 2
      ::next_row::
    end
    s = -s
    ::done::
    return s
  end,
  function(a)
    local previous, s = nil, 0
    for i = 1, 30 do
      if previous then s = s + previous * i end
      previous = a + i
    end
    return s
  end,
  function(a)
    local state, turns = "start", 0
    while state ~= "end" do
      if state == "start" then state = a > 0 and "run" or "end"
      elseif turns > a then state = "end" end
      turns = turns + 1
    end
    return turns, state
  end,
})

agree.test("goto backward", {
  function(a) ::again:: a = a + 2 if a < 6 then goto again end return a end,
  function(a, n)
    ::retry::
    local trial = a * 3 % 11
    a = a + 1
    if trial < n + 4 then goto retry end
    return trial, a
  end,
  function(a, n)
    local s = 0
    for i = 1, 5 do
      if i == n then goto continue end
      ::retry::
      a = a + 1
      if a == 9 then break end
      if a % 5 == 0 then goto continue end
      if a % 3 ~= 0 then goto retry end
      s = s * 10 + a
      ::continue::
    end
    return s
  end,
  function(a, n)
    local s = 0
    ::outer::
    s = s * 2
    ::inner::
    a = a + 1
    if a % 4 == 0 then goto outer end
    s = s + n
    if a < 10 then goto inner end
    return s
  end,
  function(a)
    ::top::
    if a > 5 then goto bottom end
    a = a + 4
    goto top
    ::bottom::
    return a
  end,
})
