-- Random functions give in a kernel what they give in stock Lua. GPUSIM_SEEDS=FIRST-LAST tries
-- others, and a failure prints the function.
local agree = require "agree"
local gs = require "gpusim"
local random_kernel = require "random_kernel"
local t = require "harness"

local PER_KERNEL = 10
local ROWS = agree.grid({ math.mininteger, -9, -1, 0, 1, 2, 5, 0x7fffffff, 0x123456789abcdef },
  { -4, 0, 3, 7, 0xffffffff, math.maxinteger }, { -2.5, 6.0 }, { 0.0, 1.125 })

local function compiled_alone(case)
  t.compile(gs.model((agree.prepare { case, rows = ROWS })))
  return case
end

local first, last = random_kernel.seeds "1-40"

t.test("seeds " .. first .. " to " .. last, function()
  local compared = 0
  for start = first, last, PER_KERNEL do
    local cases = { rows = ROWS, tolerance = 0 }
    for seed = start, math.min(start + PER_KERNEL - 1, last) do
      cases[#cases + 1] = random_kernel.compile(seed, compiled_alone)
    end
    local agrees, problem = pcall(agree.check, cases)
    if not agrees then
      local message = problem.message or problem
      local seed = tonumber(message:match("seed (%d+)"))
      error({ message = seed and message .. "\n" .. random_kernel.text(seed) or message })
    end
    compared = compared + #cases
  end
  random_kernel.check_compared(compared, first, last)
end)
