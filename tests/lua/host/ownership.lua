-- Where the compiler leaves out the check for races, counting must find no two samples in one cell.
local gs = require "gpusim"
local t = require "harness"

local ROWS, LANES, EXTENT = 60, 3, 4000
local grid = gs.array { shape = { EXTENT, EXTENT } }

local function pick(list) return list[math.random(#list)] end

-- A sum of multiples of the row `i`, its digits, the lane `l` and a loop's counter `k`.
local function random_index(base)
  local terms = { 500 }
  for _ = 1, math.random(3) do
    local digit = pick { "i", "i", "l", "k", "(i // B)", "(i % B)", "((i + 1) % B)", "(i >> 2)" }
    terms[#terms + 1] = pick { 1, 1, 2, 3, 4, 12, -1, -3, base } .. " * " .. digit:gsub("B", base)
  end
  return table.concat(terms, " + ")
end

local function has_shared_cell(visit, lanes)
  local owners, is_shared = {}, false
  for sample = 0, ROWS * lanes - 1 do
    visit(sample // lanes + 1, sample % lanes + 1, { set = function(_, a, b)
      local cell = a * EXTENT + b
      owners[cell] = owners[cell] or sample
      is_shared = is_shared or owners[cell] ~= sample
    end })
  end
  return is_shared
end

t.test("random indices that are proved to reveal their sample do so", function()
  math.randomseed(14)
  local proved, shared = 0, 0
  for _ = 1, 500 do
    local base, lanes = pick { 3, 4, 7 }, pick { 1, 1, LANES }
    local first, second = random_index(base), random_index(base)
    local text = ([[local i, l, a = ...
      for k = 1, %d do a:set(%s, %s, i) a:set(%s + %d, %s, l) end]]):format(pick { 1, 2, 3, 20 },
      first, second, first, pick { 0, 0, 1, 2 }, pick { second, second, random_index(base) })
    local visit = assert(load(text))
    local compilation = t.compile(gs.model { reduce = { grid = grid },
      samples = gs.segments { offsets = { 0, ROWS }, lanes = lanes },
      integrand = function(i, ctx) visit(i, ctx.lane, grid) end })
    local is_shared = has_shared_cell(visit, lanes)
    assert(not is_shared or compilation.shadow_count > 0, text)
    proved = proved + (compilation.shadow_count == 0 and 1 or 0)
    shared = shared + (is_shared and 1 or 0)
  end
  assert(proved > 50 and shared > 50, ("%d proved, %d shared"):format(proved, shared))
end)
