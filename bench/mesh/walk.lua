-- Loads a mesh, and sends rays from random points to its surface: by the library's walk, and by the
-- textbook's, which keeps four planes for each cell and may leak or hang at their edges.
local gs = require "gpusim"
local mesh = require "gpusim.mesh"
local vec = require "gpusim.vec"

local body, samples = mesh.read(gs.const("mesh", "")), gs.const("rays", 20000000)
local methods, copy = gs.const("methods", "f32 f64 tally planes"), gs.const("copy", "")
local REPEATS = 2

---@param ctx gpusim.Context
---@return integer, gpusim.Vec, gpusim.Vec
local function random_start(ctx)
  local cell = ctx.rng:integer(#body.cells)
  return cell, body:point_in(cell, ctx.rng), vec.isotropic(ctx.rng)
end

---@param real string
---@param has_tally? boolean
---@return gpusim.Model
local function library_walk(real, has_tally)
  return gs.model {
    real = real, samples = samples,
    source = function(ctx) return { ray = body:ray(random_start(ctx)), cells = 0 } end,
    step = function(walker, ctx)
      if has_tally then ctx.out.length:add(walker.ray.cell, walker.ray:length()) end
      walker.cells = walker.cells + 1
      return walker.ray:cross()
    end,
    integrand = function(walker, ctx)
      ctx.out.cells:add(walker.cells)
      return walker.ray.to
    end,
    reduce = { cells = gs.sum(), length = has_tally and gs.sum { shape = { #body.cells } } or nil },
  }
end

---@return gpusim.Model
local function plane_walk()
  local planes = gs.array { type = "f32", shape = { #body.cells, 4, 4 } }
  gs.run(gs.model { samples = #body.cells, reduce = { planes = planes }, integrand = function(cell)
    local corners = { body:corners(cell) }
    for k = 1, 4 do
      local a, b, c = corners[k % 4 + 1], corners[(k + 1) % 4 + 1], corners[(k + 2) % 4 + 1]
      local normal = (b - a):cross(c - a):normalized() * (k % 2 == 1 and 1 or -1)
      for i, value in ipairs { normal.x, normal.y, normal.z, normal:dot(a) } do
        planes:set(cell, k, i, value)
      end
    end
  end })
  return gs.model {
    real = "f32", samples = samples,
    source = function(ctx)
      local cell, origin, direction = random_start(ctx)
      return { cell = cell, origin = origin, direction = direction, to = 0.0, cells = 0 }
    end,
    step = function(ray)
      local cell, p, d = ray.cell, ray.origin, ray.direction
      ray.to, ray.cells = math.huge, ray.cells + 1
      for k = 1, 4 do
        local x, y, z = planes:get(cell, k, 1), planes:get(cell, k, 2), planes:get(cell, k, 3)
        local speed, beyond = x * d.x + y * d.y + z * d.z, body.neighbours:get(cell, k)
        local to = (planes:get(cell, k, 4) - x * p.x - y * p.y - z * p.z) / speed
        if speed > 0 and to < ray.to then ray.to, ray.cell = to, beyond end
      end
      return ray.cell > 0 and ray.cells < 2000
    end,
    integrand = function(ray, ctx)
      ctx.out.cells:add(ray.cells)
      if ray.cell > 0 then ctx.out.hung:add() end
      return ray.to
    end,
    reduce = { cells = gs.sum(), hung = gs.count() },
  }
end

return gs.model {
  drive = function()
    local results = { cells = #body.cells }
    if copy ~= "" then mesh.write(copy, body) end
    for method in methods:gmatch "%S+" do
      local model = method == "planes" and plane_walk()
        or library_walk(method == "f64" and "f64" or "f32", method == "tally")
      local least, own = math.huge, {}
      for _ = 1, REPEATS do
        local latest, facts = gs.run(model, { stream = 0 })
        least, own = math.min(least, facts.seconds), latest
      end
      results[method] = { rate = own.cells.value / least, chord = own.integral.value,
        hung = own.hung and own.hung.value or 0 }
    end
    return results
  end,
}
