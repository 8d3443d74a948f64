-- Unweighted events of a collider, from the sieve to their file.
local check = require "gpusim.check"
local gs = require "gpusim"
local helicities = require "gpusim.hep.helicities"
local lhe = require "gpusim.hep.lhe"
local sieves = require "gpusim.hep.sieve"

local FIELDS = { { "subprocess", "i32" }, { "weight", "i32" }, { "mirrors", "i32" },
  { "rapidity", "f64" }, { "scale", "f64" } }

---@class gpusim.hep.Events
---@field collider gpusim.hep.Collider
---@field sieve gpusim.hep.Sieve
local Events = {}
Events.__index = Events

---@param weighed gpusim.hep.Weighed
---@return number[] sizes the subprocesses' absolute weights
---@return number total
local function sizes_of(weighed)
  local sizes, total = {}, 0.0
  for i in gs.unroll(1, #weighed.parts) do
    sizes[i] = math.abs(gs.detach(weighed.parts[i]))
    total = total + sizes[i]
  end
  return sizes, total
end

---For the kernel that integrates, whose greatest weight is the sieve's first ceiling.
---@param weighed gpusim.hep.Weighed
---@param ctx gpusim.Context
function Events.watch(weighed, ctx) ctx.out.heaviest:add((select(2, sizes_of(weighed)))) end

---For kernels. A subprocess whose parton density is negative gives events of the weight -1.
---@param collision gpusim.hep.Collision
---@param weighed gpusim.hep.Weighed
---@param ctx gpusim.Context
---@return number weight
function Events:offer(collision, weighed, ctx)
  local sizes, total = sizes_of(weighed)
  self.sieve:offer(collision.momenta, total, ctx, function()
    local chosen = sieves.pick(sizes, ctx.rng:uniform())
    return { subprocess = chosen, weight = weighed.parts[chosen] < 0 and -1 or 1,
      mirrors = collision.is_mirrored and 1 or 0, rapidity = collision.rapidity,
      scale = weighed.scale }
  end)
  return total
end

---@param collider gpusim.hep.Collider
---@param integral {value: number, stderr: number}
---@param p gpusim.hep.Momentum[] of any event
---@return gpusim.hep.LheRun
local function run_of(collider, integral, p)
  local pdf, particles = collider.pdf, collider.subprocesses.groups[1].particles
  local beams = {}
  for side, is_anti in ipairs(collider.subprocesses.is_anti) do
    beams[side] = pdf and (is_anti and -pdf.beam or pdf.beam) or particles[side].pdg
  end
  return { cross_section = integral, alpha = collider.theory.alpha, pdf_id = pdf and pdf.id,
    alpha_s = collider.theory.alpha_s, beams = beams, lists_resonances = true,
    energies = pdf and { collider.sqrts / 2, collider.sqrts / 2 } or { p[1].e, p[2].e } }
end

---Writes events.lhe into the output folder.
---@param model gpusim.Model which offers events
---@param count integer
---@param integral {value: number, stderr: number}
---@param heaviest number the greatest weight so far
---@return {count: integer, efficiency: number?}
function Events:write(model, count, integral, heaviest)
  if integral.value == 0 then
    check.fail("no sample passed the cuts, so there are no events to write")
  end
  local collider, list = self.collider, self.collider.subprocesses.list
  local groups, is_running, has_negative = collider.subprocesses.groups, {}, false
  for k, process in ipairs(groups) do is_running[k] = collider:is_running(process) end
  local labeller = helicities.labeller(groups, is_running)
  local sifted = self.sieve:run(model, count, {
    ceiling = heaviest,
    label = function(fresh, event_at)
      return labeller:draw(fresh, function(i)
        local event = event_at(i)
        has_negative = has_negative or event.weight < 0
        return event.momenta,
          { place = list[event.subprocess].group, strong = collider:strong(event.scale) }
      end)
    end,
  })
  if sifted.count == 0 then return { count = 0 } end
  local run = run_of(collider, integral, sifted.event_at(1).momenta)
  run.has_negative_weights = has_negative
  lhe.write_run(lhe.output_path(), run, sifted.count, function(i)
    local event = sifted.event_at(i)
    event.is_mirrored = event.mirrors == 1
    event.momenta = collider:in_laboratory(event)
    event.helicities, event.flow = labeller:read(list[event.subprocess].group, event.label)
    event.alpha_s = collider.scales.alpha_s and collider.scales.alpha_s(event.scale)
    return event, list[event.subprocess].process
  end)
  return { count = sifted.count, efficiency = sifted.efficiency }
end

---@param collider gpusim.hep.Collider
---@return gpusim.hep.Events
return function(collider)
  local legs = #collider.subprocesses.groups[1].particles
  return setmetatable({ collider = collider, sieve = sieves.new(legs, FIELDS) }, Events)
end
