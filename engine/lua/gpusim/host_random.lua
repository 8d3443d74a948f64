-- Makes math.random follow the run's seed, so that MPI ranks, a resumed run and a repeated one all
-- draw the same numbers. A model that calls math.randomseed as it loads keeps its own sequence.
local host = require "gpusim.native.host"
local running = require "gpusim.kernel.running"
local standard = require "gpusim.standard"

local LOADING, RUNNING = 1, 2 -- each has a sequence of its own
local random, randomseed = standard.math.random, standard.math.randomseed

---@class gpusim.HostRandom
---@field own_state? string what a file that seeded the generator itself left
---@field has_drawn_at_load boolean whether another seed would have given the file other numbers
local HostRandom = {}
HostRandom.__index = HostRandom

---@return gpusim.HostRandom
function HostRandom.new() return setmetatable({ has_drawn_at_load = false }, HostRandom) end

---Runs a model's file.
---@param chunk function
---@param seed integer? from the settings, since the model's own is not known yet
---@return any
function HostRandom:load(chunk, seed)
  randomseed(seed or 0, LOADING)
  local untouched_state = host.random_state(random)
  local function stop_watching()
    if not running.before_seeding then return end
    self.has_drawn_at_load = host.random_state(random) ~= untouched_state
    running.before_seeding = nil
  end
  running.before_seeding = stop_watching
  local _ <close> = setmetatable({}, { __close = stop_watching })
  local model = chunk()
  self.own_state = not running.before_seeding and host.random_state(random) or nil
  return model
end

---@param seed integer
function HostRandom:begin_run(seed)
  if self.own_state then
    host.random_state(random, self.own_state)
  else
    randomseed(seed, RUNNING)
  end
end

return HostRandom
