-- The ASE of an evolution on prisms, by outward rays from the sample points. Each replica has its
-- own scrambling at each point, and a step continues the sequence where the one before left off.
local Schedule = require "gpusim.ase.schedule"
local fields = require "gpusim.ase.fields"
local gs = require "gpusim"
local lines = require "gpusim.ase.lines"
local new_medium = require "gpusim.ase.medium"
local outward = require "gpusim.ase.outward"

---The kernel that gives each prism the mean β of its corners, and finds the greatest β and the
---greatest factor that light gains on a round trip between the mirrors.
---@param medium gpusim.ase.Medium
---@param envelope fun(beta: number): number
---@return gpusim.Model
local function prisms_model(medium, envelope)
  local crystal, beta = medium.crystal, fields.input "held"
  local mesh, replicas = crystal.mesh, medium.beta.shape[1]
  local points, triangles = #mesh.points, #mesh.triangles
  local corners = gs.array { type = "i32", shape = { triangles, 3 }, fill = mesh.triangles }
  return gs.model {
    name = "ase_prisms", samples = replicas * triangles,
    integrand = function(i, ctx)
      local replica, t = (i - 1) // triangles + 1, (i - 1) % triangles + 1
      local is_clad = medium.cladding ~= nil and medium.cladding:get(t) ~= 0
      local function on_plane(plane)
        local sum = 0.0
        for k = 1, 3 do
          sum = sum + beta:get(((plane - 1) * points + corners:get(t, k) - 1) * replicas + replica)
        end
        return sum / 3
      end
      local lower, sum = on_plane(1), 0.0
      for layer = 1, mesh.layers do
        local upper = on_plane(layer + 1)
        local own = is_clad and crystal.beta:get(layer, t) or (lower + upper) / 2
        medium.beta:set(replica, layer, t, own)
        ctx.out.greatest:add(own)
        lower, sum = upper, sum + own
      end
      local mirrors = medium.reflectivity
      local kept = mirrors and not is_clad and mirrors:get(1, t) * mirrors:get(2, t) or 0
      local log_gain = kept > 0 and envelope(sum / mesh.layers) * mesh.layers * mesh.thickness or 0
      ctx.out.round_trip:add(kept * math.exp(math.min(2 * log_gain, 700)))
    end,
    reduce = { beta = medium.beta, greatest = gs.max(), round_trip = gs.max() },
  }
end

---Scales the sums of sites that have had fewer rays, as if they had had the most.
---@param sums gpusim.Array
---@param schedule gpusim.ase.Schedule
---@param done integer[]
---@return integer most
local function level(sums, schedule, done)
  local most = 0
  for _, rays in ipairs(done) do most = rays > most and rays or most end
  for segment, rays in ipairs(done) do
    if rays > 0 and rays < most then
      local _, plane, point = schedule:sample(segment)
      for i = (plane - 1) * #schedule.points + point, #sums, #done do
        sums:set(i, sums:get(i) * most / rays)
      end
    end
  end
  return most
end

---@param crystal gpusim.ase.Crystal
---@param sites gpusim.ase.Sites
---@param replicas integer
---@param tracing gpusim.ase.Tracing
---@param goal gpusim.ase.Goal
---@return gpusim.ase.Light
return function(crystal, sites, replicas, tracing, goal)
  local mesh, envelope, beta = crystal.mesh, lines.envelope(crystal), fields.input "held"
  local medium = new_medium(crystal, tracing, replicas)
  local prisms, rays = prisms_model(medium, envelope), outward.rays(medium, tracing.seed)
  local peak = crystal.depletion == "peak" and lines.of(crystal, crystal.spectrum.peak)
  local schedule, points = Schedule.new(#mesh.points, mesh.planes, tracing.real), #mesh.points
  schedule.convergence = outward.CONVERGENCE
  local earlier = gs.array { type = "i64", shape = { 1 } } -- a sequence's points in earlier steps
  local first_round = {} -- whole sets of one ray for each replica
  for point, vertex in ipairs(mesh.vertices) do schedule.points:set(point, vertex) end
  for segment = 1, sites.count do
    local _, plane, point = schedule:sample(segment)
    local is_fixed = sites.is_fixed and sites.is_fixed:get((plane - 1) * points + point) ~= 0
    first_round[segment] = is_fixed and 0 or goal.rays
  end

  local keys = {
    samples = gs.segments { offsets = schedule.offsets },
    real = tracing.real, math = tracing.math, rng = "xoshiro",
    source = function(ctx)
      local point, plane = schedule:sample(ctx.segment)
      local number = ctx.index - 1 - schedule.offsets:get(ctx.segment)
      local place = earlier:get(1) + (schedule.done:get(ctx.segment) + number) // replicas
      local path, weight = rays.start(point, plane, place & 0xffffffff,
        ((place >> 32) * sites.count + ctx.segment) * replicas + number % replicas)
      path.replica = gs.i32(number % replicas + 1)
      return path, weight
    end,
    step = rays.step,
    integrand = function(path, ctx)
      local _, plane, point = schedule:sample(ctx.segment)
      local site = (plane - 1) * points + point
      local gain = lines.gain(peak or path.line, beta:get((site - 1) * replicas + path.replica))
      ctx.out.depletion:add((path.replica - 1) * sites.count + site, ctx.weight * path.sum * gain)
      if goal.rtol > 0 then ctx.out.flux:add(path.sum) end
    end,
    reduce = {
      depletion = gs.sum { shape = { replicas * sites.count },
        layout = "global", on_device = true },
      flux = goal.rtol > 0 and gs.tally { per = "segment", batches = replicas } or nil,
    },
  }

  local function deplete(trace, held, loaded)
    if earlier:get(1) == 0 and not rays.draw_key() then return nil end
    if medium.reflectivity then
      medium.greatest_gain:set(1, math.max(envelope(loaded.greatest.value), 0))
    end
    local tallies, done = trace(schedule, table.move(first_round, 1, sites.count, 1, {}),
      { ase_held = held })
    if not tallies then return nil end
    local sums = tallies.depletion.value
    local most = level(sums, schedule, done)
    earlier:set(1, earlier:get(1) + most // replicas)
    return { sums = sums, factor = replicas / most / crystal.lifetime,
      overflows = tallies.depletion.nonfinite }
  end

  return {
    keys = keys, deplete = deplete,
    arrays = { earlier, medium.beta, rays.key },
    load = function(held)
      local found, facts = gs.run(prisms, { inputs = { ase_held = held } })
      return not facts.partial and found or nil
    end,
  }
end
