-- Random functions give in a kernel what they give in stock Lua. GPUSIM_SEEDS=FIRST-LAST tries
-- others, and a failure prints the function.
local agree = require "agree"
local gs = require "gpusim"
local random_kernel = require "random_kernel"
local t = require "harness"

local PER_KERNEL = 10
local ROWS = agree.grid({ math.mininteger, -9, -1, 0, 1, 2, 5, 0x7fffffff, 0x123456789abcdef },
  { -4, 0, 3, 7, 0xffffffff, math.maxinteger }, { -2.5, 6.0 }, { 0.0, 1.125 })

-- The only refusals that the language allows for these functions.
local ALLOWED = { "a run-time choice may have made this the same table",
  "is a function made in an earlier turn" }

local function is_allowed(refusal)
  for _, text in ipairs(ALLOWED) do
    if tostring(refusal):find(text, 1, true) then return true end
  end
end

local first, last = (os.getenv("GPUSIM_SEEDS") or "1-40"):match("^(%d+)-(%d+)$")

for start = tonumber(first), tonumber(last), PER_KERNEL do
  t.test("seeds from " .. start, function()
    local cases = { rows = ROWS, tolerance = 0 }
    for seed = start, start + PER_KERNEL - 1 do
      local case = assert(load(random_kernel(seed), "=seed " .. seed))()
      local compiles, refusal = pcall(t.compile, gs.model((agree.prepare { case, rows = ROWS })))
      if compiles then
        cases[#cases + 1] = case
      elseif not is_allowed(refusal) then
        error({ message = ("%s\n%s"):format(refusal, random_kernel(seed)) })
      end
    end
    assert(#cases > PER_KERNEL / 3, "most functions were refused")
    local agrees, problem = pcall(agree.check, cases)
    if agrees then return end
    local message = problem.message or problem
    local seed = tonumber(message:match("seed (%d+)"))
    error({ message = seed and message .. "\n" .. random_kernel(seed) or message })
  end)
end
