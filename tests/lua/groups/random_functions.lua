-- Random functions, one for each kernel so that it is short enough for groups.
local agree = require "agree"
local compile = require "gpusim.compile"
local gs = require "gpusim"
local random_kernel = require "random_kernel"
local t = require "harness"

local ROWS = agree.grid({ math.mininteger, -9, 0, 1, 2, 5, 0x123456789abcdef },
  { -4, 0, 3, 0xffffffff, math.maxinteger }, { -2.5, 6.0 }, { 0.0, 1.125 })
local first, last = random_kernel.seeds "101-112"

local function cases_of(f) return { f, rows = ROWS, tolerance = 0 } end
local function source_of(f)
  return compile.model(t.session, gs.model((agree.prepare(cases_of(f))))).source
end

t.test("random functions", function()
  local compared, grouped = 0, 0
  for seed = first, last do
    local source = random_kernel.compile(seed, source_of)
    if source then
      compared = compared + 1
      if source:find("// SIMD: yes", 1, true) then grouped = grouped + 1 end
      local agrees, problem = pcall(agree.check, cases_of(random_kernel.load(seed)))
      if not agrees then
        error({ message = (problem.message or problem) .. "\n" .. random_kernel.text(seed) })
      end
    end
  end
  random_kernel.check_compared(compared, first, last)
  assert(grouped >= (last - first + 1) * 3 // 4, ("only %d ran in groups"):format(grouped))
end)
