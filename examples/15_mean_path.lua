-- Lesson 15: a walk through a mesh. Neutrons from all sides enter a body, scatter, and leave. If
-- none is absorbed, their mean path inside is 4V/S, whatever the body's shape and however it
-- scatters, and the fluence is the same in every cell.
--
--   gpusim-run examples/15_mean_path.lua -D mesh=part.msh -D albedo=0.9 -o out
local gs = require "gpusim"
local mesh = require "gpusim.mesh"
local vec = require "gpusim.vec"

local path = gs.const("mesh", "") -- a .msh, .vtk or .vtu file
local albedo = gs.param("albedo", 1) -- the chance that a collision scatters

local body = path ~= "" and mesh.read(path, { relative_to = "current" })
  or mesh.box { lo = { 0, 0, 0 }, hi = { 2, 1, 1 }, cells = { 8, 4, 4 } }
local by_area, surface = gs.discrete(body.faces.areas), body.faces.areas:sum()

-- Collisions for each unit of length: the half at low x is ten times as dense as the other.
local width = body.hi[1] - body.lo[1]
local rates = gs.array { type = "f32", shape = { #body.cells }, fill = function(cell)
  return (body:centroid(cell).x < body.lo[1] + width / 2 and 20 or 2) / width
end }

return gs.model {
  name = "mean_path",
  samples = 1e6,
  real = "f32",
  rng = "xoshiro",
  source = function(ctx)
    local rng = ctx.rng
    local face = rng:draw(by_area)
    -- The cosine law. The factor keeps rounding from ever making the sum zero.
    local direction = vec.isotropic(rng) - 1.000001 * body:normal(face)
    return {
      ray = body:ray(body.faces.cells:get(face), body:point_on(face, rng), direction),
      free_paths = rng:exponential(), -- to the next collision
      length = 0,
    }
  end,
  -- One cell, or the part of it before a collision.
  step = function(neutron, ctx)
    local ray = neutron.ray
    local cell, rate = ray.cell, rates:get(ray.cell)
    local collides = neutron.free_paths < rate * ray:length()
    local length = collides and neutron.free_paths / rate or ray:length()
    neutron.length = neutron.length + length
    ctx.out.fluence:add(cell, length * surface / (4 * body.volumes:get(cell)))
    if not collides then
      neutron.free_paths = neutron.free_paths - rate * length
      return ray:cross()
    end
    ray:turn(vec.isotropic(ctx.rng), ray.from + length)
    neutron.free_paths = ctx.rng:exponential()
    return ctx.rng:uniform() < albedo()
  end,
  integrand = function(neutron) return neutron.length end,
  reduce = { fluence = gs.tally { shape = { #body.cells } } },
  drive = function(run)
    local results = run()
    if gs.output_folder() then
      mesh.write(gs.output_folder() .. "/fluence.vtu", body,
        { cell_data = { fluence = results.fluence, rate = rates } })
    end
    return { mean_path = results.integral, cauchy = 4 * body.volumes:sum() / surface,
      fluence = results.fluence }
  end,
}
