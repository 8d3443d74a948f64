-- The kernel that advances β at each site. With the pumps' fluxes q and the ASE's depletion D,
--
--   dβ/dt = Σ (σa - β (σa + σe)) q - β / τ - D.
--
-- While q and D are held, this has a closed form, which is stable however strong the pump. It is
-- linear in D, so the noise of the rays does not shift its mean.
local fields = require "gpusim.ase.fields"
local gs = require "gpusim"

local FAINT = 1e-6 -- errors in a β below this do not shorten a step

---@alias gpusim.ase.Depletion {sums: gpusim.Array, factor: number} whose product is D

---Lists of β and D hold one replica after another.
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
---@param has_ase boolean
---@return gpusim.ase.RateEquation
return function(crystal, sites, beams, has_ase)
  local start, held, out = fields.input "start", fields.input "held", fields.input "out"
  local depletion = has_ase and fields.input "depletion"
  local clock = gs.array { shape = { 2 + #beams } } -- the span, D's factor, and the pumps on

  ---@param site integer
  ---@param before integer the sites of the earlier replicas
  ---@return number source dβ/dt at β = 0
  ---@return number rate by which it falls with β
  local function pump_and_decay(site, before)
    local source, rate, entering, total = 0.0, 1 / crystal.lifetime, {}, 0.0
    for i, beam in ipairs(beams) do
      entering[i] = clock:get(2 + i) * beam.entering:get(site)
      total = total + entering[i]
    end
    if total == 0 then return source, rate end
    local below, above = sites.column(site, function(other) return held:get(before + other) end)
    for i, beam in ipairs(beams) do
      local flux = entering[i] * beam.transmission(below, above)
      source = source + beam.absorption * flux
      rate = rate + (beam.absorption + beam.emission) * flux
    end
    return source, rate
  end

  ---@param ctx gpusim.Context
  local function integrand(_, ctx)
    local i = ctx.index
    local site, beta = (i - 1) % sites.count + 1, start:get(i)
    if not (sites.is_fixed and sites.is_fixed:get(site) ~= 0) then
      local source, rate = pump_and_decay(site, i - site)
      if depletion then source = source - clock:get(2) * depletion:get(i) end
      local function after(time)
        local moved = beta * math.exp(-rate * time) - source * gs.expm1(-rate * time) / rate
        return math.max(0, math.min(moved, 1))
      end
      -- The miss keeps its sign, so that the rays' noise cancels. Steps that were repeated for
      -- their noise would lose the brightest rays.
      local halfway, guess = after(clock:get(1) / 2) ^ 2, held:get(i) ^ 2
      ctx.out.miss:add(sites.volumes:get(site) * (halfway - guess))
      ctx.out.size:add(sites.volumes:get(site) * (halfway + guess + FAINT ^ 2))
      beta = after(clock:get(1))
    end
    out:set(i, beta)
  end

  return {
    keys = { name = "ase_rates", samples = sites.count, integrand = integrand,
      reduce = { out = out, miss = gs.sum(), size = gs.sum() } },
    advance = function(run, stage)
      clock:set(1, stage.span)
      clock:set(2, stage.depletion and stage.depletion.factor or 0)
      for i, beam in ipairs(beams) do clock:set(2 + i, stage.time < beam.duration and 1 or 0) end
      local results, facts = run { samples = #stage.start, time = false, inputs = {
        ase_start = stage.start, ase_held = stage.held, ase_out = stage.out,
        ase_depletion = stage.depletion and stage.depletion.sums,
      } }
      if facts.partial then return nil end
      return math.abs(results.miss.value) / results.size.value
    end,
  }
end
