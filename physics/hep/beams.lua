-- Collisions of two beams along z, in their centre-of-mass frame.
local check = require "gpusim.check"
local gs = require "gpusim"
local momentum = require "gpusim.hep.momentum"
local processes = require "gpusim.hep.process"
local rambo = require "gpusim.hep.rambo"

local beams = {}

beams.PICOBARNS = 3.893793721e8 -- in 1 / GeV^2

---Two momenta that sum to (sqrts, 0, 0, 0). The first goes along +z.
---@param a number their masses
---@param b number
---@param sqrts number
---@return gpusim.hep.Momentum[]
function beams.at_rest(a, b, sqrts)
  local half, shift = sqrts / 2, (a * a - b * b) / (2 * sqrts)
  local z = half * math.sqrt((1 - ((a + b) / sqrts) ^ 2) * (1 - ((a - b) / sqrts) ^ 2))
  return { momentum(half + shift, 0.0, 0.0, z), momentum(half - shift, 0.0, 0.0, -z) }
end

---@param process gpusim.hep.Process
---@param sqrts number
---@return gpusim.hep.Momentum[]
function beams.momenta(process, sqrts)
  local a, b = process.particles[1].mass, process.particles[2].mass
  if check.number(sqrts, "`sqrts`") <= a + b then
    check.fail("sqrts = %g must be above the sum of the incoming masses, %g", sqrts, a + b)
  end
  return beams.at_rest(a, b, sqrts)
end

---A source of whole events, beams first. Weight times |M|^2 averages to the cross-section in pb.
---@param options {process: gpusim.hep.Process, sqrts: number, method?: "democratic"|"sequential"}
---@return fun(ctx: gpusim.Context): gpusim.hep.Momentum[], number
function beams.collisions(options)
  check.keys(options, { "process", "sqrts", "method" }, "hep.collisions")
  local process, masses = processes.check(options.process, "hep.collisions"), {}
  for leg = 3, #process.particles do masses[leg - 2] = process.particles[leg].mass end
  local phase_space = rambo { sqrts = options.sqrts, masses = masses, method = options.method }
  local incoming = beams.momenta(process, options.sqrts)
  local per_flux = beams.PICOBARNS / (4 * incoming[1].z * options.sqrts)
  return function(ctx)
    local outgoing, weight = phase_space(ctx)
    local p = { incoming[1], incoming[2] }
    for i in gs.unroll(1, #outgoing) do p[i + 2] = outgoing[i] end
    return p, weight * per_flux
  end
end

---Events at any energy and in any frame.
---@param process gpusim.hep.Process
---@return fun(ctx: gpusim.Context): gpusim.hep.Momentum[]
function beams.anywhere(process)
  local scale = 1.0
  for _, particle in ipairs(process.particles) do scale = scale + particle.mass end
  return function(ctx)
    local rng = ctx.rng
    local p = beams.collisions { process = process, sqrts = scale * 100 ^ rng:uniform() } (ctx)
    local x, y, z = rng:normal(), rng:normal(), rng:normal()
    local frame = momentum(math.sqrt(1 + x * x + y * y + z * z), x, y, z)
    for leg = 1, #p do p[leg] = p[leg]:boost(frame, 1.0) end
    return p
  end
end

return beams
