-- Gives accepted events their helicities, each set with the probability of its |M|^2, and then one
-- of that set's colour flows. This is a kernel of its own, since few events get this far.
local check = require "gpusim.check"
local gs = require "gpusim"
local new_polarised = require "gpusim.hep.polarised"
local pick = require("gpusim.hep.sieve").pick
local processes = require "gpusim.hep.process"
local stored = require "gpusim.hep.stored"

local CHUNK = 1 << 15 -- events in a launch
local FLOWS = 1 << 20 -- a label is the set of helicities times this, plus the flow

local helicities = {}

---@param polarised fun(p: gpusim.hep.Momentum[], h: integer, strong: number): number, number[]
---@param count integer of sets of helicities
---@param p gpusim.hep.Momentum[]
---@param strong number
---@param rng gpusim.Rng
---@return integer label
local function choose(polarised, count, p, strong, rng)
  local sum, set, flow, u = 0.0, 1, 1, rng:uniform()
  for h = 1, count do
    local me2, by_flow = polarised(p, h, strong)
    sum = sum + me2
    if rng:uniform() * sum < me2 then set, flow = h, pick(by_flow, u) end
  end
  return set * FLOWS + flow
end

---@class gpusim.hep.Labeller
---@field model gpusim.Model
---@field momenta gpusim.Array
---@field extras gpusim.Array
---@field sets integer[][][] for each process
local Labeller = {}
Labeller.__index = Labeller

---@param count integer
---@param event_at fun(i: integer): gpusim.hep.Momentum[], {place: integer, strong: number}
---@return integer[]? labels nil after a stop
function Labeller:draw(count, event_at)
  local labels = {}
  for before = 0, count - 1, CHUNK do
    local size = math.min(CHUNK, count - before)
    for i = 1, size do
      local p, extra = event_at(before + i)
      stored.store(self.momenta, i, p)
      self.extras:set(i, extra)
    end
    local results, facts = gs.run(self.model, { samples = size, derivatives = {} })
    if facts.partial then return nil end
    for i = 1, size do labels[before + i] = results.labels.value:get(i) end
  end
  return labels
end

---@param place integer
---@param label integer
---@return integer[] helicities
---@return integer flow
function Labeller:read(place, label) return self.sets[place][label // FLOWS], label % FLOWS end

---@param list gpusim.hep.Process[]
---@param is_running boolean[] for each, as for hep.polarised
---@return gpusim.hep.Labeller
function helicities.labeller(list, is_running)
  local amplitudes, sets = {}, {}
  for k, process in ipairs(list) do
    amplitudes[k], sets[k] = new_polarised { process = process, running = is_running[k] }
  end
  local momenta = gs.array { shape = { CHUNK, #list[1].particles, 4 } }
  local extras = gs.array { fields = { { "place", "i32" }, { "strong", "f64" } },
    shape = { CHUNK } }
  local labels = gs.array { type = "i64", shape = { CHUNK } }
  local model = gs.model {
    name = "helicities",
    math = "fast",
    source = stored.source(momenta),
    integrand = function(p, ctx)
      local extra = extras:get(ctx.index)
      for k in gs.unroll(1, #list) do
        if extra.place == k then
          labels:set(ctx.index, choose(amplitudes[k], #sets[k], p, extra.strong, ctx.rng))
        end
      end
    end,
    reduce = { labels = labels },
  }
  return setmetatable({ model = model, momenta = momenta, extras = extras, sets = sets }, Labeller)
end

---Sets `helicities` in each event, and a `flow` that goes with them.
---@param options {process: gpusim.hep.Process, events: gpusim.hep.Event[]}
function helicities.draw(options)
  check.keys(options, { "process", "events" }, "hep.draw_helicities")
  local process, events = processes.check(options.process, "hep.draw_helicities"), options.events
  if not check.is_list(events) or #events == 0 then
    check.fail("hep.draw_helicities needs `events` from hep.unweight")
  end
  local labeller, extra = helicities.labeller({ process }, {}), { place = 1, strong = 1.0 }
  local labels = labeller:draw(#events, function(i) return events[i].momenta, extra end)
  for i, label in ipairs(labels or {}) do
    events[i].helicities, events[i].flow = labeller:read(1, label)
  end
end

return helicities
