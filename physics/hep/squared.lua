-- hep.squared: |M|^2, summed over outgoing and averaged over incoming spins and colours.
local beams = require "gpusim.hep.beams"
local check = require "gpusim.check"
local diagram_sum = require "gpusim.hep.diagram_sum"
local gs = require "gpusim"
local processes = require "gpusim.hep.process"
local sums = require "gpusim.hep.generator.sums"

local BEAM_TOLERANCE = 1e-6 -- relative; wide enough for momenta that were stored in f32

---Replaces the incoming momenta by the constants that they must equal.
---@param p gpusim.hep.Momentum[]
---@param incoming gpusim.hep.Momentum[]
---@return gpusim.hep.Momentum[]
local function with_beams(p, incoming)
  local fixed = { incoming[1], incoming[2] }
  for leg in gs.unroll(1, 2) do
    local gap = p[leg] - incoming[leg]
    if gap.e ^ 2 + gap:dot3(gap) > (BEAM_TOLERANCE * incoming[leg].e) ^ 2 then
      error("the incoming momenta are not the beams that `sqrts` gives, along +z and -z; "
        .. "leave `sqrts` out to allow any", 0)
    end
  end
  for leg in gs.unroll(3, #p) do fixed[leg] = p[leg] end
  return fixed
end

---@param p gpusim.hep.Momentum[]
local function check_along_z(p)
  for leg in gs.unroll(1, 2) do
    if p[leg]:pt2() > (BEAM_TOLERANCE * p[leg].e) ^ 2 or p[leg].z * (leg == 1 and 1 or -1) < 0 then
      error("the incoming momenta do not go along +z and -z; leave `along_z` out to allow any", 0)
    end
  end
end

---@param legs any
---@param count integer
---@return boolean[]
local function looped_legs(legs, count)
  if not check.is_list(legs) then
    check.fail("`loop` must be a list of particles' places, such as {3, 4}")
  end
  local is_looped = {}
  for leg = 1, count do is_looped[leg] = false end
  for _, leg in ipairs(legs) do
    is_looped[check.integer(leg, "a particle in `loop`", 1, count)] = true
  end
  return is_looped
end

---@class gpusim.hep.SquaredOptions
---@field process gpusim.hep.Process
---@field sqrts? number fixes the beams at compile time
---@field along_z? boolean fixes only their directions
---@field filter? boolean
---@field loop? integer[] the particles whose helicities a loop runs over; the rest are unrolled
---@field running? boolean whether a factor on the strong coupling follows the event
---@field sample? boolean whether a uniform number comes last, and picks one turn of that loop
---@field gauge? integer a boson whose polarisation is replaced by its momentum, as a test

---The function also returns the squared amplitude of each colour flow, up to a common factor.
---@param options gpusim.hep.SquaredOptions
---@return fun(p: gpusim.hep.Momentum[], ...: number): number, number[]
---@return {kept: integer, total: integer} helicities
return function(options)
  check.keys(options, { "process", "sqrts", "along_z", "filter", "loop", "running", "sample",
    "gauge" }, "hep.squared")
  local process, gauge = processes.check(options.process, "hep.squared"), options.gauge
  local count = #process.particles
  local boson = gauge and process.particles[check.integer(gauge, "`gauge`", 1, count)]
  if boson and (boson.is_fermion or boson.is_scalar) then
    check.fail("`gauge` must be the place of a vector boson, but particle %d is a %s", gauge,
      boson.is_fermion and "fermion" or "scalar")
  end
  local function flag(key, default)
    if options[key] == nil then return default end
    return check.choice(options[key], { true, false }, ("`%s`"):format(key))
  end
  local filters, along_z, samples = flag("filter", true), flag("along_z"), flag("sample")
  local incoming = options.sqrts and beams.momenta(process, options.sqrts)
  local is_looped = options.loop ~= nil and looped_legs(options.loop, count) or nil
  local is_running = processes.check_running(process, options.running)
  local sum, kept
  if process.graph then
    sum, kept = diagram_sum(process, options, filters, is_looped)
  else
    local frame = { beams = incoming, is_along_z = along_z or incoming ~= nil }
    sum, kept = sums.squared(process --[[@as gpusim.hep.GeneratedProcess]],
      { frame = frame, gauge = gauge, is_running = is_running }, filters, is_looped)
  end

  return function(p, strong, last)
    processes.check_event(process, p, is_running, strong)
    local u = is_running and last or not is_running and strong
    if samples and type(u) ~= "number" then
      check.fail("with `sample`, |M|^2 needs a uniform random number as its last argument")
    end
    if incoming then p = with_beams(p, incoming) elseif along_z then check_along_z(p) end
    return sum(p, is_running and strong or nil, samples and u or nil)
  end, { kept = kept, total = #processes.choices(process) }
end
