-- A reducer with a hot spot is two reducers behind one handle: a small one for the box, and one for
-- the whole shape, whose cells in the box stay empty. The result joins them.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local primitives = require "gpusim.kernel.primitives"

local hot_spot = {}

---From the first call on, kernels take the box's place as arguments.
---@param reducer gpusim.Reducer
---@param first integer[] the indices of the box's new first cell
function hot_spot.move(reducer, first)
  local spot = common.is_reducer(reducer) and reducer.spot
    or check.fail("gs.move_hot_spot takes a reducer whose layout is a gs.hot_spot") or {}
  if not check.is_list(first) or #first ~= #spot.first then
    check.fail("gs.move_hot_spot needs a list of %d indices", #spot.first)
  end
  spot.before = spot.before or {}
  for axis, index in ipairs(first) do
    local beyond = spot.last[axis] - spot.first[axis]
    index = check.integer(index, ("index %d of the hot spot"):format(axis), 1,
      reducer.shape[axis] - beyond)
    spot.first[axis], spot.last[axis] = index, index + beyond
    if beyond + 1 < reducer.shape[axis] then
      spot.before[axis] = spot.before[axis] or { name = "spot" .. axis .. "=", type = "u32" }
      spot.before[axis].default = index - 1
    end
  end
end

---@param spot gpusim.HotSpot
---@param axis integer
---@return integer the cells before the box
local function cells_before(spot, axis)
  local param = spot.before and spot.before[axis]
  return param and primitives.param(param) or spot.first[axis] - 1
end

---The box is small enough for the cache, so it needs neither tiles nor stages.
---@param reducer gpusim.Reducer
---@param spot gpusim.HotSpot
---@return gpusim.Reducer
local function reducer_of_box(reducer, spot)
  local box = {}
  for key, value in pairs(reducer) do box[key] = value end
  box.layout, box.copies = spot.layout, spot.copies
  box.spot, box.tile, box.spread, box.interleave = nil, nil, nil, nil
  box.batches = box.batches or common.batches_for(reducer.cells)
  box.shape, box.cells = {}, box.binning and box.binning.cells or 1
  for axis, first in ipairs(spot.first) do
    box.shape[axis] = spot.last[axis] - first + 1
    box.cells = box.cells * box.shape[axis]
  end
  return setmetatable(box, getmetatable(reducer))
end

---@param shape integer[]
---@param indices integer[]
---@return boolean
local function contains(shape, indices)
  local is_inside = true
  for axis in primitives.next_unrolled, #shape, 0 do
    is_inside = is_inside and indices[axis] >= 1 and indices[axis] <= shape[axis]
  end
  return is_inside
end

---Axes beyond the spot's, such as a histogram's bins, are copied whole.
---@param whole any an array, or a gs.reducer's tables of arrays
---@param part any
---@param spot gpusim.HotSpot
---@return any
local function pasted(whole, part, spot)
  if not arrays.is_array(whole) then
    for key, member in next, part do
      rawset(whole, key, pasted(rawget(whole, key), member, spot))
    end
    return whole
  end
  local first, last = {}, {}
  for axis, extent in ipairs(whole.shape) do
    first[axis], last[axis] = spot.first[axis] or 1, spot.last[axis] or extent
  end
  -- A gs.reducer's integers become floats once a float is added, perhaps in only one of the two.
  if whole.type ~= part.type then
    whole, part = whole:convert { type = "f64" }, part:convert { type = "f64" }
  end
  whole:fill(part, first, last)
  return whole
end

---@param whole table
---@param part table
---@param spot gpusim.HotSpot
---@return table whole
local function joined(whole, part, spot)
  for key, value in pairs(part) do
    if key == "nonfinite" then
      whole[key] = whole[key] + value
    elseif key == "value" or arrays.is_array(value) and not common.SHARED_BY_CELLS[key] then
      whole[key] = pasted(whole[key], value, spot)
    end
  end
  return whole
end

---@param reducer gpusim.Reducer
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Output
function hot_spot.output(reducer, name, plan)
  local spot = reducer.spot --[[@as gpusim.HotSpot]]
  local box = reducer_of_box(reducer, spot)
  local outside, inside = reducer:output(name, plan), box:output(name, plan)
  for _, channel in ipairs(inside.channels) do
    channel.name = name .. "_spot" .. channel.name:sub(#name + 1)
  end

  local rank, subject = #spot.first, ("an index of '%s'"):format(name)
  local handle = common.handle(name, function(...)
    local handles, count, within = primitives.current().sums[inside], select("#", ...), { ... }
    for axis in primitives.next_unrolled, math.min(rank, count), 0 do
      within[axis] = primitives.fit(within[axis], "i64", subject) - cells_before(spot, axis)
    end
    if count >= rank and contains(box.shape, within) then
      handles.inside:add(table.unpack(within, 1, count))
    else
      handles.outside:add(...)
    end
  end)

  local function for_both(method)
    return outside[method] and function(...)
      outside[method](...)
      inside[method](...)
    end
  end
  return {
    name = name,
    recipe = { kind = "hot_spot", outside = outside, inside = inside, reducer = reducer,
      box = box },
    channels = common.channels(outside.channels, inside.channels),
    open = function(sample)
      sample.sums[inside] = { outside = outside.open(sample), inside = inside.open(sample) }
      return handle
    end,
    weigh = for_both "weigh",
    close = for_both "close",
    count = for_both "count",
    result = function(run)
      local place = table.concat(spot.first, " ")
      if (run.memory[spot] or place) ~= place then
        check.fail("the hot spot of '%s' has moved, so a launch cannot `accumulate`", name)
      end
      run.memory[spot] = place
      return joined(assert(outside.result(run)), assert(inside.result(run)), spot)
    end,
  }
end

return hot_spot
