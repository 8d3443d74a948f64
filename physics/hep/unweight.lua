-- hep.unweight: events of equal weight, from any source of weighted ones.
local check = require "gpusim.check"
local gs = require "gpusim"
local processes = require "gpusim.hep.process"
local sieves = require "gpusim.hep.sieve"

---@class gpusim.hep.UnweightOptions
---@field process gpusim.hep.Process
---@field source fun(ctx: gpusim.Context): gpusim.hep.Momentum[], number
---@field squared fun(p: gpusim.hep.Momentum[]): number, number[]
---@field cuts? fun(p: gpusim.hep.Momentum[]): boolean
---@field count integer
---@field most_samples? number

---Runs kernels until it has `count` events, or is stopped.
---@param options gpusim.hep.UnweightOptions
---@return gpusim.hep.Event[]
---@return {samples: integer, efficiency: number, partial: boolean?}
return function(options)
  check.keys(options, { "process", "source", "squared", "cuts", "count", "most_samples" },
    "hep.unweight")
  local process = processes.check(options.process, "hep.unweight")
  check.callable(options.source, "`source` of hep.unweight")
  check.callable(options.squared, "`squared` of hep.unweight")
  local count = check.integer(options.count, "the number of events", 1)
  local sieve = sieves.new(#process.particles, { { "flow", "i32" } })
  local sifted = sieve:run(gs.model {
    name = "unweight",
    math = "fast",
    source = options.source,
    integrand = function(p, ctx)
      if options.cuts and not options.cuts(p) then return 0 end
      local me2, by_flow = options.squared(p)
      sieve:offer(p, me2 * ctx.weight, ctx,
        function() return { flow = sieves.pick(by_flow, ctx.rng:uniform()) } end)
      return me2
    end,
    reduce = sieve:reducers(),
  }, count, { most = options.most_samples })
  local events = {}
  for i = 1, sifted.count do events[i] = sifted.event_at(i) end
  return events,
    { samples = sifted.samples, efficiency = sifted.efficiency, partial = sifted.partial }
end
