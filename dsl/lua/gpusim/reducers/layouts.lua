-- Where a reducer's cells are kept. A layout is a string, so that a -D option can give one.
local check = require "gpusim.check"
local morton = require "gpusim.morton"
local own_layouts = require "gpusim.layout"

local layouts = {}

local NAMES = { "auto", "registers", "shared", "global" }
local MOST_COPIES, SPOT_COPIES = 1 << 16, 32

---A box of a reducer's cells that has a layout of its own.
---@class gpusim.HotSpot
---@field first integer[]
---@field last integer[]
---@field layout string
---@field copies integer
---@field before? table<integer, gpusim.Param> once it has moved: the cells before it, on each axis

---At least `count` copies of a reducer's cells in global memory.
---@param count integer
---@return string layout
function layouts.replicated(count)
  return ("replicated(%d)"):format(check.integer(count, "the count of gs.replicated", 1,
    MOST_COPIES))
end

---A layout that keeps all cells in one way.
---@param layout any
---@param what string
---@return string
---@return integer copies
function layouts.parse_uniform(layout, what)
  local copies = type(layout) == "string" and layout:match("^replicated%((%d+)%)$")
  if copies then
    return "replicated", check.integer(tonumber(copies), "the count of replicas", 1, MOST_COPIES)
  end
  return check.choice(layout or "auto", NAMES,
    ("the layout of %s, unless gs.replicated(n),"):format(what)), 1
end

---@class gpusim.HotSpotOptions
---@field first integer[] the indices of the box's first cell
---@field last integer[] and of its last
---@field inside? string the layout of the box
---@field outside? string the layout of the other cells

---One layout for a box of cells that many samples add to, and another for the rest.
---@param options gpusim.HotSpotOptions
---@return string layout
function layouts.hot_spot(options)
  check.keys(options, { "first", "last", "inside", "outside" }, "gs.hot_spot")
  local first, last, ranges = options.first, options.last, {}
  if not (check.is_list(first) and check.is_list(last)) or #first == 0 or #first ~= #last then
    check.fail("gs.hot_spot needs `first` and `last`, each a list with an index for each axis")
  end
  for axis in ipairs(first) do
    local from = check.integer(first[axis], ("index %d of `first`"):format(axis), 1)
    local to = check.integer(last[axis], ("index %d of `last`"):format(axis), from)
    ranges[axis] = ("%d:%d"):format(from, to)
  end
  local inside = options.inside or layouts.replicated(SPOT_COPIES)
  local outside = options.outside or "auto"
  layouts.parse_uniform(inside, "the inside of gs.hot_spot")
  layouts.parse_uniform(outside, "the outside of gs.hot_spot")
  return ("hot_spot(%s; %s; %s)"):format(table.concat(ranges, ", "), inside, outside)
end

---@param ranges string as in "1:8, 5:12"
---@param shape integer[]
---@param what string
---@return integer[] first
---@return integer[] last
local function parse_box(ranges, shape, what)
  local first, last = {}, {}
  for range in (ranges .. ","):gmatch("(.-),") do
    local from, to = range:match("^ *(%d+):(%d+) *$")
    if not from then
      check.fail("the hot spot of %s has '%s' for a range such as 1:8", what, range)
    end
    first[#first + 1], last[#last + 1] = tonumber(from), tonumber(to)
  end
  if #first ~= #shape then
    check.fail("the hot spot of %s needs one range for each of the %d axes of its `shape`, not %d",
      what, #shape, #first)
  end
  for axis, extent in ipairs(shape) do
    if first[axis] < 1 or first[axis] > last[axis] or last[axis] > extent then
      check.fail("the hot spot of %s covers %s:%s on axis %d, which is not a range within 1:%d",
        what, first[axis], last[axis], axis, extent)
    end
  end
  return first, last
end

---@param layout any
---@param reducer gpusim.Reducer
---@param what string
---@return string layout of the cells outside any hot spot
---@return integer copies
---@return gpusim.HotSpot?
function layouts.parse(layout, reducer, what)
  if type(layout) ~= "string" or not layout:find("^hot_spot") then
    return layouts.parse_uniform(layout, what)
  end
  local ranges, inside, outside = layout:match("^hot_spot%(([^;]*); *([^;]*); *([^;]*)%)$")
  if not ranges then
    check.fail("the layout of %s must be written like 'hot_spot(1:8, 5:9; shared; auto)', not %s",
      what, check.describe(layout))
  end
  if not reducer.shape or reducer.per_segment then
    check.fail("%s can have a hot spot only if it has a `shape`, and no `per`", what)
  end
  local spot = {}
  spot.first, spot.last = parse_box(ranges, reducer.shape, what)
  spot.layout, spot.copies = layouts.parse_uniform(inside, "the hot spot of " .. what)
  local name, copies = layouts.parse_uniform(outside, what)
  return name, copies, spot
end

---@param options table the reducer's
---@param reducer gpusim.Reducer
---@param what string
---@return gpusim.Order? order if its layout is a gs.layout
function layouts.own_order(options, reducer, what)
  local layout = options.layout == "morton" and morton or options.layout
  if not own_layouts.is_layout(layout) then return nil end
  if not reducer.shape or options.tile or options.spread then
    check.fail("%s can have the layout '%s' only with a `shape`, and without `tile` and `spread`",
      what, layout.name)
  end
  return own_layouts.order(layout, reducer.shape)
end

return layouts
