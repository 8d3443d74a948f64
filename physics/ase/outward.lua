-- The estimator that walks outward from the sample point. With dV = r² dr dΩ,
--
--   F = mean over λ and directions of ∫ β ρ exp(∫g ds) dr,
--
-- and each prism's piece of the ray has a closed form. Directions and wavelengths are quasi-random.
-- Rays are dealt in turn to independent scramblings, which are also the batches of the tally.
local fields = require "gpusim.ase.fields"
local gs = require "gpusim"
local lines = require "gpusim.ase.lines"
local meshes = require "gpusim.ase.mesh"
local walk = require "gpusim.ase.walk"

local outward = { CONVERGENCE = 0.65 }

local SCRAMBLINGS = 32
local PRISMS_A_STEP = 20 -- spreads the cost of starting rays, for which a whole warp waits

---The triangles around each point, in order of azimuth, so that no ray starts outside the crystal.
---@param medium gpusim.ase.Medium
---@return gpusim.Array fans for each point, its first wedge and the angle of all
---@return gpusim.Array wedges `upto` counts the fan's angle, and `turn` makes that an azimuth
local function fans_of(medium)
  local mesh, real, fans, wedges = medium.crystal.mesh, medium.real, {}, {}
  for point, fan in ipairs(mesh.fans) do
    local origin, sorted, angle = mesh.points[point], {}, 0.0
    for i, wedge in ipairs(fan) do
      local right = mesh.points[select(2, meshes.corners(mesh, wedge.edge))]
      sorted[i] = { wedge = wedge, azimuth = math.atan(right[2] - origin[2], right[1] - origin[1]) }
    end
    table.sort(sorted, function(a, b) return a.azimuth < b.azimuth end)
    for _, entry in ipairs(sorted) do
      local edge = entry.wedge.edge
      table.insert(wedges, {
        upto = angle + entry.wedge.angle, turn = entry.azimuth - angle, edge = edge,
        before = meshes.following(meshes.following(edge)),
      })
      angle = angle + entry.wedge.angle
    end
    if #fan > 0 then wedges[#wedges].upto = 4 * math.pi end -- no rounding takes a search past it
    fans[point] = { first = #wedges - #fan + 1, angle = angle }
  end
  return gs.array { fields = { { "first", "i32" }, { "angle", real } }, shape = { #fans },
    fill = fans },
    gs.array { fields = { { "upto", real }, { "turn", real }, { "edge", "i32" },
      { "before", "i32" } }, shape = { #wedges }, fill = wedges }
end

---@class gpusim.ase.OutwardRays
---Gives the path and weight of a ray, which is a point of one scrambling of Sobol's sequence.
---@field start fun(point: integer, plane: integer, place: integer, key: integer): table, number
---@field step fun(path: table, ctx: gpusim.Context): boolean
---@field draw_key fun(): boolean makes the scramblings anew; false after a stop
---@field key gpusim.Array of the scramblings

---@param medium gpusim.ase.Medium
---@param seed? integer
---@return gpusim.ase.OutwardRays
function outward.rays(medium, seed)
  local fans, wedges = fans_of(medium)
  local sobol = gs.sobol_sequence(3)
  -- A launch draws the scramblings' key, so that it follows the seed and no run repeats another.
  local key = gs.array { type = "i64", shape = { 1 } }
  local draw_key = gs.model {
    name = "ase_key", samples = 1, seed = seed, rng = "philox", reduce = { key = key },
    integrand = function(_, ctx) key:set(1, ctx.rng:integer(1 << 60)) end,
  }

  local function start(point, plane, place, scrambling)
    local u, v, w = table.unpack(sobol:point(place, key:get(1) + scrambling))
    local fan = fans:get(point)
    local angle, i = fan.angle * v, fan.first
    while angle > wedges:get(i).upto do i = gs.i32(i + 1) end
    local wedge, cosine = wedges:get(i), 2 * u - 1
    local azimuth, sine = angle + wedge.turn, math.sqrt((1 - cosine) * (1 + cosine))
    local ray = walk.new_ray(medium, medium.points:get(point),
      { x = math.cos(azimuth) / sine, y = math.sin(azimuth) / sine }, cosine, 0.0)
    local left, right = medium.edges:get(wedge.edge), medium.edges:get(wedge.before)
    walk.place(ray, (wedge.edge + 2) // 3, walk.sight(ray, left), walk.sight(ray, right),
      left.right)

    -- A ray that points out of a face meets its mirror at once.
    local layer = cosine > 0 and plane or plane - 1
    ray.layer, ray.climb = math.max(1, math.min(layer, medium.layers)), cosine > 0 and 1 or -1
    ray.plane = layer == ray.layer and 1.0 or 0.0

    local line, weight = lines.draw(medium.lines, w)
    return { ray = ray, line = line, amplification = 1.0, sum = 0.0 },
      weight * fan.angle / (2 * math.pi)
  end

  ---@param path table
  ---@param ctx gpusim.Context
  local function step(path, ctx)
    local ray = path.ray
    for _ = 1, PRISMS_A_STEP do
      local length = walk.traverse(ray)
      local beta = path.replica and medium.beta:get(path.replica, ray.layer, ray.triangle)
        or medium.beta:get(ray.layer, ray.triangle)
      local gain = walk.is_in_cladding(medium, ray) and -medium.cladding_absorption
        or lines.gain(path.line, beta)
      local growth, integral = lines.amplify(gain, length)
      path.sum = path.sum + beta * path.amplification * integral
      path.amplification = path.amplification * (1 + growth)
      local goes_on, factor = walk.cross(medium, ray, ctx.rng)
      if not goes_on then return false end
      if medium.reflectivity then path.amplification = path.amplification * factor end
    end
    return true
  end

  return { start = start, step = step, key = key,
    draw_key = function()
      fields.clear(key)
      return not select(2, gs.run(draw_key)).partial
    end }
end

---@param medium gpusim.ase.Medium
---@param schedule gpusim.ase.Schedule
---@param seed? integer
---@return gpusim.ase.Estimator
function outward.estimator(medium, schedule, seed)
  local rays = outward.rays(medium, seed)
  return {
    source = function(ctx)
      local point, plane = schedule:sample(ctx.segment)
      local number = ctx.index - 1 - schedule.offsets:get(ctx.segment)
      local earlier = (schedule.done:get(ctx.segment) + SCRAMBLINGS - 1) // SCRAMBLINGS
      return rays.start(point, plane, earlier + number // SCRAMBLINGS,
        ctx.segment * SCRAMBLINGS + number % SCRAMBLINGS)
    end,
    step = rays.step,
    score = function(path, beta) return path.sum, lines.gain(path.line, beta) * path.sum end,
    batches = SCRAMBLINGS,
    prepare = rays.draw_key,
    convergence = outward.CONVERGENCE,
  }
end

return outward
