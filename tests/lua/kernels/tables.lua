-- Tables and lists, indexed and chosen at run time. `n` is 1 to 4.
local agree = require "agree"

local PRIMES = { 2, 3, 5, 7, 11, 13, 17 }
local FROM_ZERO = { [0] = 0.5, 1.5, 2.5, 4.5, 8.5 }
local MATERIALS = {
  { name = "water", density = 1.0, lines = { 1, 2 } },
  { name = "lead", density = 11.3, lines = { 3, 4, 5 }, is_metal = true },
  { name = "air", density = 0.001, lines = {} },
  { name = "iron", density = 7.9, lines = { 6 }, is_metal = true },
}
local MATRIX = { { 1, 2, 3, 4 }, { 5, 6, 7, 8 }, { 9, 8, 7, 6 }, { 0, 2, 0, 4 } }
local RULES = { math.abs, function(v) return v * v end, math.exp, function() return 0.5 end }
local NAMES, MASS = { "e", "mu", "tau", "e" }, { e = 0.511, mu = 105.7, tau = 1777.0 }
local BY_CODE = { [-11] = 1, [11] = 2, [22] = 3, [1000020040] = 4 }
local CODES = { 11, 1000020040, -11, 22 }
local SHORT, LONG = { 4, 9, 1, 6 }, {}
for i = 1, 5000 do LONG[i] = i * i % 1009 end

local function filled(length, f)
  local list = {}
  for i = 1, length do list[i] = f(i) end
  return list
end

agree.test("captured lists", {
  function(_, n) return PRIMES[n], PRIMES[#PRIMES - n], FROM_ZERO[n - 1], PRIMES[n * 2 / 2] end,
  function(a) return PRIMES[a] or -1, PRIMES[a + 1] == nil, not PRIMES[a], rawget(PRIMES, a) end,
  function(a) local p = PRIMES[a] if p then return p end return "none" end,
  function(a) local p = PRIMES[a] if p == nil or p > 5 then return 0 end return p end,
  function(a, n)
    local v = PRIMES[a % 7 + 1] -- which is tested, but cannot be nil
    local list = { 1, 2, v and v }
    list[n % 3 + 1] = PRIMES[a % 8 + 1] and a or 0
    return #list, list[3], PRIMES[a % 7] or 0
  end,
  function(a) local function at(i) return PRIMES[i] end return at(a) or 0 end,
  function(_, _, x) return PRIMES[x] or 0, ({ [-1.5] = "down", [0.25] = "up", [2] = 7 })[x] end,
  function(_, n) local m = MATERIALS[n] return m.name, m.density, m.is_metal, #m.lines end,
  function(_, n) local s = 0 for _, v in ipairs(MATERIALS[n].lines) do s = s + v end return s end,
  function(a, n) return MATERIALS[n].lines[a] or 0, MATRIX[n][a % 4 + 1], MATRIX[2][n] end,
  function(_, n, x) return RULES[n](x), NAMES[n], MASS[NAMES[n]], NAMES[n] == "e" end,
  function(a, n) return BY_CODE[CODES[n]], BY_CODE[a * 11] or 0 end,
  function(a, n) local list = a > 0 and LONG or SHORT return list[#list - n + 1], #list end,
  function(a, n) return ({ [true] = a, [false] = n })[a > n] end,
  function(a, n)
    local m = MATERIALS[1]
    for i = 1, a do m = MATERIALS[(i + n) % 4 + 1] end
    return m.density, m == MATERIALS[2]
  end,
  function(_, _, x)
    local low, high = 1, #PRIMES
    while high - low > 1 do
      local middle = (low + high) // 2
      if PRIMES[middle] > x * x * 3 then high = middle else low = middle end
    end
    return low
  end,
  function(a) local i = 1 while LONG[i] do i = i + 700 + a end return i end,
})

agree.test("local lists", {
  function(a, n) local l = { a, 2, a * a, 4 } l[n] = l[n] + 10 return l[5 - n], l[1], l[4] end,
  function(a, n) local l = filled(40, function(i) return i * a end) l[n * 9] = -1
    return l[n + 8], l[18], #l end,
  function(a, n)
    local l = filled(12, function() return 0 end)
    local p = PRIMES[a]
    if p then l[n] = p end
    while p do l[n + 8], p = p, PRIMES[p + 1] end
    l[n + 1] = 1
    return l[2], l[9], #l
  end,
  function(_, n, x) local l = filled(12, function() return 0 end) l[n] = x return l[2] end,
  function(a, n) local l = filled(12, function() return false end) l[n] = a > 0 return l[2] end,
  function(a, n)
    local counts = filled(20, function() return 0 end)
    for i = 1, 100 do
      local bin = (i * n + a) % 20 + 1
      counts[bin] = counts[bin] + 1
      if i == 50 then counts[3] = 0 end
    end
    return counts[3], counts[n]
  end,
  function(a, n)
    local path = { [0] = a }
    for i = 1, 100 do path[i] = path[i - 1] * 3 % 101 + n end
    return path[100], path[n * 20], #path
  end,
  function(a, n) local l = {} for i = 1, 30 do l[#l + 1] = a * i end return l[n], #l end,
  function(a, n) local l, k = {}, 0 for i = 1, 30 do k = k + 1 l[k] = a * i end return l[n] end,
  function(a, n)
    local queue = filled(10, function(i) return i * a end)
    queue[n] = 5
    if a > 0 then
      queue[1], queue[11] = nil, 7
      queue[n + 1] = 6
    end
    return queue[1], queue[2], queue[3], queue[10], queue[11]
  end,
  function(a, n)
    local old, new = filled(12, function(i) return i + a end), filled(12, function() return 0 end)
    for _ = 1, n do
      for i = 1, 12 do new[i] = old[i % 12 + 1] + old[(i + n) % 12 + 1] end
      old, new = new, old
    end
    return old[1], new[n]
  end,
})

agree.test("long lists that a loop fills", {
  function(a, n)
    local l = { 5 }
    for i = 1, 70 do l[#l + 1] = l[#l] * a % 97 + #l + i end
    l[#l + 1] = n
    return #l, l[n * 18], l[71]
  end,
  function(a, n, x)
    local xs, ys, k = {}, {}, 0
    while k < 80 do
      k = k + 1
      table.insert(xs, x * k)
      if k % n == 0 then ys[k] = a else ys[k] = -k end
    end
    ys[k + 1] = 0
    return xs[n], ys[n * 2], #ys, k
  end,
  function(a, n) local l = {} for i = 70, 1, -1 do l[i] = i * a end return l[n], #l end,
  function(a, n)
    local l = {}
    for i = 1, 9 do for j = 1, 20 do l[(i - 1) * 20 + j] = i * a + j end end
    return l[n * 41]
  end,
  function(a, n) return filled(17, function(i) return filled(18, function(j) return i * j * a end)
    end)[n * 4][n] end,
  function(a, n)
    local l = {}
    for i = 1, 70 do l[i] = i * a if l[i] > 100 * n then return -i end end
    return l[n]
  end,
  function(a, n)
    local seen, at, steps = filled(20, function() return filled(20, function() return false end)
      end), 1, 0
    local odd = filled(300, function(i) return (i * a) % 2 == 1 end)
    while not seen[at // 20 + 1][at % 20 + 1] do
      seen[at // 20 + 1][at % 20 + 1], odd[steps % 300 + 1] = true, not odd[at % 300 + 1]
      if at == 9 then odd[2] = false end
      at, steps = (at * at + n) % 400, steps + 1
    end
    return steps, odd[2], odd[n] and 1, seen[1][n]
  end,
  -- These notice what is still missing, and so must unroll.
  function(a, n) local l = {} for i = 1, 66 do l[i] = (l[i + 1] or a) + i end return l[n] end,
  function(a, n) local l = {} for i = 1, 66 do l[i] = i > n and a or nil end return l[3] end,
  function(a, n) local l = {} for i = 1, 66 do l[i] = a * i if i == n then break end end
    return l[3] end,
  function(a) local l = {} for i = 1, 66 do l[i] = a * i l["k" .. i] = i end return l.k9, l[9] end,
})

agree.test("local lists of rows and of records", {
  function(a, n)
    local spins = filled(12, function(i) return filled(12, function(j) return i * j % 3 end) end)
    for k = 1, 60 do
      local i, j = (k * n + a) % 12 + 1, k * 5 % 12 + 1
      spins[i][j] = spins[i % 12 + 1][j] + spins[i][j % 12 + 1] + spins[3][j] - spins[i][2]
    end
    return spins[n][n], spins[12][1], spins[5][n]
  end,
  function(a, n, x)
    local discs = filled(30, function(i) return { x = i * 0.5, hits = 0 } end)
    for k = 1, 50 do
      local disc = discs[(k * n + a) % 30 + 1]
      if disc.x + x > 2 then disc.x, disc.hits = disc.x + x, disc.hits + 1 end
    end
    local total = 0
    for _, disc in ipairs(discs) do total = total + disc.x * disc.hits end
    return total, discs[n].hits
  end,
  function(a, n)
    local cells = filled(12, function(i) return { v = i } end)
    for k = 1, 20 do
      cells[1] = { v = k }
      local cell = cells[(k * n + a) % 12 + 1]
      cell.v = cell.v + cells[n].v
    end
    return cells[1].v, cells[2].v, cells[12].v
  end,
  function(a, n)
    local shared = { v = a }
    local cells = filled(24, function(i) return i % 2 == 0 and shared or { v = i } end)
    cells[n].v = 100
    return cells[n + 2].v, shared.v, cells[1].v
  end,
  function(a, n)
    local rows = filled(4, function(i) return filled(3 * i, function(j) return j * a end) end)
    rows[n][3 * n - 1] = 50
    return rows[n][n + 1], rows[4][11], rows[n][7] or -1
  end,
  function(a, n) local l = filled(4, function(i) return { v = i } end) l[n] = { v = a }
    return l[2].v, l[5 - n].v end,
})

agree.test("aliases and choices between tables", {
  function(a) local p = { v = 1 } local q = p if a > 0 then q.v = a end return p.v, p == q end,
  function(a, n) local p, q = { v = a }, { v = n } return (a > n and p or q).v, p == q end,
  function(a, n) local p = { v = a } if a < n then p = { v = n } end p.v = p.v + 1 return p.v end,
  function(a) local p = { v = 1 } if a > 0 then p.extra = a end return p.extra, p.extra or 0 end,
  function(a) local hit if a > 0 then hit = { at = { a, 2 } } end return hit and hit.at[1] end,
  function(a, n) local m = a > 0 and MATERIALS[n] or { density = 2.5 } return m.density end,
  function(a, n) local p = { x = 1, y = 2 } p[a > 0 and "x" or "y"] = n return p.x, p.y end,
  function(a) local p = { v = a } p.self = p p.self.self.v = 4 return p.v end,
  function(a, n)
    local s = { x = { a, 0 } }
    for i = 1, 30 do
      local y = { s.x[2] + i, s.x[1] - n }
      if y[1] % 3 ~= 0 then s.x = y end
    end
    return s.x[1], s.x[2]
  end,
  function(a, n)
    local best
    for i = 1, 30 do
      local trial = { cost = (i * n + a) % 13, i = i }
      if not best or trial.cost < best.cost then best = trial end
    end
    return best.cost, best.i
  end,
  function(a, n)
    local p, q = { v = a }, { v = n }
    if a > n then p, q = q, p end
    p.v = p.v * 10
    return p.v, q.v
  end,
})
