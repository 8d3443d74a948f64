-- The kernel that advances β at each site. With the pumps' fluxes q and the ASE's depletion D,
--
--   dβ/dt = Σ (σa - β (σa + σe)) q - β / τ - D.
--
-- While q and D are held, this has a closed form, which is stable however strong the pump. It is
-- linear in D, so the noise of the rays does not shift its mean.
local fields = require "gpusim.ase.fields"
local gs = require "gpusim"

local FAINT = 1e-6 -- errors in a β below this do not shorten a step

---@class gpusim.ase.Depletion
---@field sums gpusim.Array
---@field factor number that makes them D
---@field overflows? integer adds of light that was amplified beyond the range of floats

---A list of β has each site's replicas side by side, and D has one replica after another.
---@class gpusim.ase.Stage
---@field start gpusim.Array β at the start
---@field held gpusim.Array the β that decides the pumps' fluxes
---@field depletion? gpusim.ase.Depletion
---@field out gpusim.Array gets β at the end
---@field span number in s
---@field time number that decides which pumps are on

---@class gpusim.ase.RateEquation
---@field keys gpusim.ModelOptions of its kernel
---Gives nil after a stop. Otherwise it tells how far β halfway through the span is from `held`,
---relative to β.
---@field advance fun(run: function, stage: gpusim.ase.Stage): number?

---@param crystal gpusim.ase.Crystal
---@param sites gpusim.ase.Sites
---@param beams gpusim.ase.Beam[]
---@param replicas integer 1 without ASE
---@return gpusim.ase.RateEquation
return function(crystal, sites, beams, replicas)
  local start, held, out = fields.input "start", fields.input "held", fields.input "out"
  local depletion = replicas > 1 and fields.input "depletion"
  local clock = gs.array { shape = { 2 + #beams } } -- the span, D's factor, and the pumps on

  ---One walk serves all pumps and replicas.
  ---@param site integer
  ---@param side integer
  ---@param is_needed boolean
  ---@return gpusim.ase.Stretch
  ---@return number[] excited its ∫β dz in each replica
  local function stretch_of(site, side, is_needed)
    local excited = {}
    for replica = 1, replicas do excited[replica] = 0.0 end
    return is_needed and sites.stretch(site, side, function(other, length)
      for replica in gs.unroll(1, replicas) do
        excited[replica] = excited[replica] + length * held:get((other - 1) * replicas + replica)
      end
    end) or { excited = 0.0, active = 0.0, clad = 0.0, is_open = false }, excited
  end

  ---@param ctx gpusim.Context
  local function integrand(_, ctx)
    local site, entering, is_pumped = ctx.index, {}, false
    local is_fixed = sites.is_fixed and sites.is_fixed:get(site) ~= 0
    local volume = sites.volumes:get(site)
    for i, beam in ipairs(beams) do
      entering[i] = clock:get(2 + i) * beam.entering:get(site)
      is_pumped = is_pumped or entering[i] > 0
    end
    local below, excited_below = stretch_of(site, 1, is_pumped)
    local above, excited_above = stretch_of(site, 2, is_pumped)
    -- A bound that is not known keeps this loop from being unrolled, and quick to compile.
    for replica = 1, math.min(replicas, #start) do
      local i = (site - 1) * replicas + replica
      local beta, source, rate = start:get(i), 0.0, 1 / crystal.lifetime
      below.excited, above.excited = excited_below[replica], excited_above[replica]
      for j, beam in ipairs(beams) do
        local flux = entering[j] * beam.transmission(below, above)
        source = source + beam.absorption * flux
        rate = rate + (beam.absorption + beam.emission) * flux
      end
      if depletion then
        source = source - clock:get(2) * depletion:get((replica - 1) * sites.count + site)
      end
      local function after(time)
        local moved = beta * math.exp(-rate * time) - source * gs.expm1(-rate * time) / rate
        return math.max(0, math.min(moved, 1))
      end
      if not is_fixed then
        -- The miss keeps its sign, so that the rays' noise cancels. Steps that were repeated for
        -- their noise would lose the brightest rays.
        local halfway, guess = after(clock:get(1) / 2) ^ 2, held:get(i) ^ 2
        ctx.out.miss:add(volume * (halfway - guess))
        ctx.out.size:add(volume * (halfway + guess + FAINT ^ 2))
        beta = after(clock:get(1))
      end
      out:set(i, beta)
    end
  end

  return {
    keys = { name = "ase_rates", samples = sites.count, integrand = integrand,
      -- Small blocks spread a few thousand sites over a GPU. SIMD lanes would gain little here.
      tuning = { block = 64, simd = false },
      reduce = { out = out, miss = gs.sum(), size = gs.sum() } },
    advance = function(run, stage)
      clock:set(1, stage.span)
      clock:set(2, stage.depletion and stage.depletion.factor or 0)
      for i, beam in ipairs(beams) do clock:set(2 + i, stage.time < beam.duration and 1 or 0) end
      local results, facts = run { samples = sites.count, time = false, inputs = {
        ase_start = stage.start, ase_held = stage.held, ase_out = stage.out,
        ase_depletion = stage.depletion and stage.depletion.sums,
      } }
      if facts.partial then return nil end
      return math.abs(results.miss.value) / results.size.value
    end,
  }
end
