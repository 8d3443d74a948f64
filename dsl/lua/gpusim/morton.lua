-- gs.morton: the Z-order curve, which interleaves the bits of the indices. Each extent is padded to
-- a power of two, and an axis that runs out of bits drops out of the interleaving.
local layout = require "gpusim.layout"
local primitives = require "gpusim.kernel.primitives"

---Some neighbouring bits of one index, and how they get to their places.
---@class gpusim.BitRun
---@field axis integer
---@field first integer the lowest of them
---@field mask? integer of them all, unless they are the index's highest
---@field steps {shift: integer, mask: integer}[] that move them apart
---@field offset integer of the lowest in the place

---@param extent integer
---@return integer
local function bits_for(extent)
  local bits = 0
  while 1 << bits < extent do bits = bits + 1 end
  return bits
end

---Each step halves the chunks of bits that still lie together.
---@param bits integer
---@param stride integer
---@return {shift: integer, mask: integer}[]
local function spreading_steps(bits, stride)
  local steps, chunk = {}, (1 << bits_for(bits)) // 2
  while chunk > 0 and stride > 1 do
    local mask = 0
    for bit = 0, bits - 1 do mask = mask | 1 << bit // chunk * chunk * stride + bit % chunk end
    steps[#steps + 1], chunk = { shift = chunk * (stride - 1), mask = mask }, chunk // 2
  end
  return steps
end

---@param shape integer[]
---@return gpusim.BitRun[]
---@return integer bits of a place
local function find_runs(shape)
  local runs, first, offset = {}, 0, 0
  while true do
    local axes, last = {}, math.maxinteger
    for axis = #shape, 1, -1 do
      local bits = bits_for(shape[axis])
      if bits > first then axes[#axes + 1], last = axis, math.min(last, bits) end
    end
    if #axes == 0 then return runs, offset end
    for turn, axis in ipairs(axes) do
      runs[#runs + 1] = { axis = axis, first = first, offset = offset + turn - 1,
        mask = bits_for(shape[axis]) > last and (1 << last - first) - 1 or nil,
        steps = spreading_steps(last - first, #axes) }
    end
    first, offset = last, offset + (last - first) * #axes
  end
end

---@type table<integer[], gpusim.BitRun[]>
local known_runs = setmetatable({}, { __mode = "k" })

---@param shape integer[]
---@return gpusim.BitRun[]
local function runs_for(shape)
  known_runs[shape] = known_runs[shape] or find_runs(shape)
  return known_runs[shape]
end

local morton = layout.new({
  size = function(shape) return 1 << math.min(select(2, find_runs(shape)), 62) end,
  index = function(shape, ...)
    local runs, indices, place = primitives.at_compile_time(runs_for, shape), { ... }, 0
    for i in primitives.next_unrolled, #runs, 0 do
      local run = runs[i]
      local bits = indices[run.axis] - 1 >> run.first
      if run.mask then bits = bits & run.mask end
      for j in primitives.next_unrolled, #run.steps, 0 do
        bits = (bits | bits << run.steps[j].shift) & run.steps[j].mask
      end
      place = place + (bits << run.offset)
    end
    return place + 1
  end,
}, "morton")
morton.is_additive = true

return morton
