-- Trilinear interpolation at random points of a volume that is larger than the GPU's cache, in
-- several layouts. A point's eight voxels lie in four rows, but mostly in two blocks of Morton
-- order.
local gs = require "gpusim"

local edge, samples = gs.const("edge", 512), gs.const("samples", 1000000000)
local shape, REPEATS = { edge // 2, edge, edge }, 3

---@param layout string|gpusim.Layout
---@return gpusim.Array volume whose voxels hold i + j + k
local function ramp(layout)
  local volume = gs.array { shape = shape, type = "u16", layout = layout }
  gs.run(gs.model {
    samples = shape[1] * edge,
    integrand = function(row)
      local i, j = (row - 1) // edge + 1, (row - 1) % edge + 1
      for k = 1, edge do volume:set(i, j, k, i + j + k) end
    end,
    reduce = { volume = volume },
  })
  return volume
end

---@param volume gpusim.Array
---@return gpusim.Model
local function interpolation(volume)
  return gs.model {
    real = "f32", samples = samples,
    integrand = function(_, ctx)
      local corner, weights, value = {}, {}, 0.0
      for axis = 1, 3 do
        local x = ctx.rng:uniform() * (shape[axis] - 1)
        local below = math.min(math.floor(x), shape[axis] - 2)
        corner[axis], weights[axis] = below + 1, { [0] = below + 1 - x, x - below }
      end
      for bits = 0, 7 do
        local i, j, k = bits >> 2, bits >> 1 & 1, bits & 1
        value = value + weights[1][i] * weights[2][j] * weights[3][k]
          * volume:get(corner[1] + i, corner[2] + j, corner[3] + k)
      end
      return value
    end,
  }
end

return gs.model {
  drive = function()
    local results = {}
    for _, layout in ipairs { "aos", gs.tiled { 4, 4, 4 }, gs.morton } do
      local model, least, integral = interpolation(ramp(layout)), math.huge, nil
      for _ = 1, REPEATS do
        local own, facts = gs.run(model, { stream = 0 })
        least, integral = math.min(least, facts.seconds), own.integral
      end
      results[tostring(layout)] = { value = samples / least,
        pull = (integral.value - (shape[1] + 2 * edge + 3) / 2) / integral.stderr }
    end
    return results
  end,
}
