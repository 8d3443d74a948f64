-- Random functions, one for each kernel so that it is short enough for groups.
local agree = require "agree"
local compile = require "gpusim.compile"
local gs = require "gpusim"
local random_kernel = require "random_kernel"
local t = require "harness"

local ROWS = agree.grid({ math.mininteger, -9, 0, 1, 2, 5, 0x123456789abcdef },
  { -4, 0, 3, 0xffffffff, math.maxinteger }, { -2.5, 6.0 }, { 0.0, 1.125 })
local first, last = (os.getenv("GPUSIM_SEEDS") or "101-112"):match("^(%d+)-(%d+)$")

t.test("random functions", function()
  local grouped = 0
  for seed = tonumber(first), tonumber(last) do
    local text = random_kernel(seed)
    local cases = { assert(load(text, "=seed " .. seed))(), rows = ROWS, tolerance = 0 }
    -- compiler/random_functions.lua looks into refusals.
    local compiles, compilation = pcall(compile.model, gs.model((agree.prepare(cases))))
    if compiles and compilation.source:find("// SIMD: yes", 1, true) then
      grouped = grouped + 1
      local agrees, problem = pcall(agree.check, cases)
      if not agrees then error({ message = (problem.message or problem) .. "\n" .. text }) end
    end
  end
  assert(grouped > (last - first) / 2, "most functions did not run in groups")
end)
