-- Events whose momenta are in an array of the shape {events, particles, 4}.
local check = require "gpusim.check"
local gs = require "gpusim"
local momentum = require "gpusim.hep.momentum"
local new_squared = require "gpusim.hep.squared"
local processes = require "gpusim.hep.process"

local stored = {}

local TOLERANCE = 1e-5 -- relative; wide enough for momenta that were stored in f32

---A source that reads event `ctx.index`, each momentum as E, px, py, pz.
---@param array gpusim.Array in any layout
---@return fun(ctx: gpusim.Context): gpusim.hep.Momentum[]
function stored.source(array)
  local shape = check.describe(array) == "an array" and array.shape
  if not shape or array.fields or #shape ~= 3 or shape[3] ~= 4 then
    check.fail("momenta must be an array of numbers with the shape {events, particles, 4}, not %s",
      shape and ("%s{%s}"):format(array.fields and "records of " or "", table.concat(shape, ", "))
      or check.describe(array))
  end
  return function(ctx)
    local i, p = ctx.index, {}
    for leg in gs.unroll(1, array.shape[2]) do
      p[leg] = momentum(array:get(i, leg, 1), array:get(i, leg, 2), array:get(i, leg, 3),
        array:get(i, leg, 4))
    end
    return p
  end
end

---Writes an event into such an array.
---@param array gpusim.Array
---@param event integer
---@param p gpusim.hep.Momentum[]
function stored.store(array, event, p)
  for leg in gs.unroll(1, #p) do
    array:set(event, leg, 1, p[leg].e)
    array:set(event, leg, 2, p[leg].x)
    array:set(event, leg, 3, p[leg].y)
    array:set(event, leg, 4, p[leg].z)
  end
end

---The amplitudes count on both laws, and would give plausible numbers for, say, px, py, pz, E.
---@param process gpusim.hep.Process
---@param p gpusim.hep.Momentum[]
local function check_event(process, p)
  local balance = p[1] + p[2]
  local scale = balance.e ^ 2
  for leg in gs.unroll(1, #p) do
    local particle = process.particles[leg]
    if math.abs(p[leg]:mass2() - particle.mass ^ 2) > TOLERANCE * p[leg].e ^ 2 or p[leg].e <= 0 then
      error(("particle %d (%s) is not on its mass shell, at %g; momenta are E, px, py, pz"):format(
        leg, particle.name, particle.mass), 0)
    end
    if leg > 2 then balance = balance - p[leg] end
  end
  if balance.e ^ 2 + balance:dot3(balance) > TOLERANCE ^ 2 * scale then
    error("the outgoing momenta do not sum to the two incoming ones", 0)
  end
end

---@class gpusim.hep.StoredOptions: gpusim.hep.SquaredOptions
---@field momenta gpusim.Array
---@field real? "f32"|"f64"
---@field tuning? gpusim.Knobs

---A model whose result `me2` has |M|^2 for each event.
---@param options gpusim.hep.StoredOptions
---@return gpusim.Model
function stored.matrix_elements(options)
  check.keys(options, { "process", "momenta", "real", "sqrts", "filter", "loop", "tuning" },
    "hep.matrix_elements")
  local process = processes.check(options.process, "hep.matrix_elements")
  local momenta, real = options.momenta, options.real
  local source = stored.source(momenta)
  if momenta.shape[2] ~= #process.particles then
    check.fail("%s needs the momenta of %d particles in each event, not %d", process.name,
      #process.particles, momenta.shape[2])
  end
  local squared = new_squared { process = process, sqrts = options.sqrts, filter = options.filter,
    loop = options.loop }
  local me2 = gs.array { type = real, shape = { #momenta }, fill = 0 / 0 } -- -n may skip some
  return gs.model {
    name = "matrix_elements",
    samples = #momenta,
    tuning = options.tuning,
    real = real,
    math = "fast",
    source = source,
    integrand = function(p, ctx)
      check_event(process, p)
      local value = squared(p)
      if not gs.isfinite(value) then error("|M|^2 is not finite for these momenta", 0) end
      me2:set(ctx.index, value)
    end,
    reduce = { me2 = me2 },
  }
end

return stored
