-- Makes math.random follow the run's seed, so that MPI ranks, a resumed run and a repeated one all
-- draw the same numbers. A model that calls math.randomseed as it loads keeps its own sequence.
local host = require "gpusim.native.host"

local host_random = {}

local LOADING, RUNNING = 1, 2 -- each has a sequence of its own
local random, randomseed = math.random, math.randomseed

---@type string?
local untouched_state -- while the file loads and has not seeded the generator itself
---@type string?
local own_state -- what a file that did so left
local has_drawn_at_load = false

local function stop_watching()
  if not untouched_state then return end
  has_drawn_at_load, untouched_state = host.random_state(random) ~= untouched_state, nil
end

rawset(math, "randomseed", function(...)
  stop_watching()
  return randomseed(...)
end)

---Runs a model's file.
---@param chunk function
---@param seed integer? from the settings, since the model's own is not known yet
---@return any
function host_random.load(chunk, seed)
  randomseed(seed or 0, LOADING)
  untouched_state = host.random_state(random)
  local model = chunk()
  own_state = not untouched_state and host.random_state(random) or nil
  stop_watching()
  return model
end

---Whether another seed would have given the file other numbers.
---@return boolean
function host_random.has_drawn_at_load() return has_drawn_at_load end

---@param seed integer
function host_random.begin_run(seed)
  if own_state then
    host.random_state(random, own_state)
  else
    randomseed(seed, RUNNING)
  end
end

return host_random
