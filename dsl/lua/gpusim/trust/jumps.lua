-- Finds steps in what quasi-random points integrate. Each batch has one point in each of its
-- cells along an axis. A step near a cell's edge leaves all batches on the same side, so that they
-- agree on a value that is off by up to a few jumps over the samples.
local jumps = {}

jumps.CELLS = 256 -- in the profile along one axis

---Where a sampler's first points lie. Each batch follows one axis.
---@class gpusim.Profile
---@field axes integer
---@field is_kept fun(): boolean whether this row's point is among them
---@field cell fun(cells: integer): integer from 0, where each axis has so many

local NEIGHBOURS, LEAST_CONTRAST = 8, 8
-- All 32 batches miss a step that 3.5 such errors of them should meet once in 2,700 runs.
local JUMPS_IN_ERROR = 2

---The jump in a profile at which its slope changes most, or 0 if that is like the changes nearby.
---@param values number[]
---@return number
local function jump_in(values)
  local rises, place, sharpest = {}, 1, 0
  for i = 2, #values do rises[i - 1] = values[i] - values[i - 1] end
  if #rises <= NEIGHBOURS then return 0 end
  for i, rise in ipairs(rises) do
    local change = math.min(math.abs(rise - (rises[i - 1] or rises[i + 1])),
      math.abs(rise - (rises[i + 1] or rises[i - 1])))
    -- At an end, the step's neighbour differs from it just as much.
    if change > sharpest or change == sharpest and math.abs(rise) > math.abs(rises[place]) then
      place, sharpest = i, change
    end
  end
  local first = math.max(math.min(place - NEIGHBOURS, #rises - 2 * NEIGHBOURS), 1)
  local low, high = math.huge, -math.huge
  for i = first, math.min(first + 2 * NEIGHBOURS, #rises) do
    if i ~= place then low, high = math.min(low, rises[i]), math.max(high, rises[i]) end
  end
  local jump = math.abs(rises[place] - (low + high) / 2)
  return jump > LEAST_CONTRAST * (high - low) / 2 and jump or 0
end

---@param extremes gpusim.Array of all axes' cells
---@return number
local function largest_jump(extremes)
  local all, largest = extremes:tolist(), 0
  for start = 0, #all - 1, jumps.CELLS do
    local values = {}
    for i = start + 1, start + jumps.CELLS do
      if math.abs(all[i]) < math.huge then table.insert(values, all[i]) end
    end
    largest = math.max(largest, jump_in(values))
  end
  return largest
end

---The error that steps leave, whatever the batches' spread is.
---@param estimate gpusim.Estimate
---@param range number of all samples, which bounds a jump
---@param samples number
---@param read_profiles fun(): gpusim.Extremes
---@return number
function jumps.least_error(estimate, range, samples, read_profiles)
  local bound = JUMPS_IN_ERROR * range / samples
  if estimate.stderr >= bound or estimate.stderr <= 1e-15 * math.abs(estimate.value)
    and estimate.stderr < 1e-6 * bound then
    return bound
  end
  local profiles = read_profiles()
  return JUMPS_IN_ERROR * math.max(largest_jump(profiles.least), largest_jump(profiles.greatest))
    / samples
end

return jumps
