-- gs.interp: a function through given points, which is straight between them on linear or on
-- logarithmic axes.
local check = require "gpusim.check"
local data = require "gpusim.tables.data"
local guide = require "gpusim.tables.guide"
local host = require "gpusim.native.host"
local primitives = require "gpusim.kernel.primitives"

local NORMAL_F32 = { 0x1p-126, 0x1p127 }

---@class gpusim.InterpOptions
---@field x number[]|gpusim.Array
---@field y number[]|gpusim.Array
---@field scale? "linear"|"log" of both axes
---@field outside? "error"|"clamp"|"extrapolate"|number what an x beyond the grid gives

---@param lists table<string, number[]>
---@param own gpusim.Table
local function check_points(lists, own)
  data.check_same_length(lists, "y", "gs.interp")
  data.check_rising(lists.x, "`x` of gs.interp")
  data.check_finite(lists.y, "`y` of gs.interp", 2)
  for name, list in pairs(own.options.is_log and lists or {}) do
    for i, number in ipairs(list) do
      if number <= 0 then
        check.fail('with scale = "log", `%s` of gs.interp must be positive, but entry %d is %s',
          name, i, number)
      end
    end
  end
end

---The points as an f32 kernel has them. Of those that then share an x, the first and the last stay,
---since they make a jump, such as an absorption edge. No search ends between them.
---@param lists table<string, number[]>
---@param is_log boolean
---@return number[] x
---@return number[] y
local function rounded_to_f32(lists, is_log)
  local x, y = {}, {}
  data.check_f32_span(lists.x, "`x` of gs.interp")
  for i, exact in ipairs(lists.x) do
    local own, size = host.f32(exact), math.abs(lists.y[i])
    if math.max(math.abs(exact), size) >= NORMAL_F32[2]
      or is_log and math.min(exact, size) < NORMAL_F32[1] then
      check.fail('the point (%s, %s) of gs.interp is out of the range of f32; rescale it, or use '
        .. 'real = "f64"', exact, lists.y[i])
    end
    if math.abs(own) < NORMAL_F32[1] then own = 0.0 end
    local place = own == x[math.max(#x - 1, 1)] and #x or #x + 1
    x[place], y[place] = own, lists.y[i]
  end
  if x[#x] == x[#x - 1] then x[#x], y[#y] = nil, nil end
  data.check_f32_size(lists.y, "`y` of gs.interp")
  return x, y
end

---@param a number
---@param b number
---@return number log(a / b), even where that quotient overflows
local function log_ratio(a, b)
  local ratio = a / b
  return ratio > 0x1p-1000 and ratio < math.huge and math.log(ratio) or math.log(a) - math.log(b)
end

---Its `frame` has the ends of the grid, and the origin and scale of its guide.
---@param is_log boolean whether each of its `points` also has the exponent up to the next
---@return gpusim.TableKind
local function kind_of(is_log)
  local columns = is_log and 4 or 2 -- a GPU loads that many at once
  local function build(lists, real)
    local x, y, points, coordinates = lists.x, lists.y, {}, {}
    if real == "f32" then x, y = rounded_to_f32(lists, is_log) end
    for i = 1, #x do
      local at = (i - 1) * columns
      points[at + 1], points[at + 2], coordinates[i] = x[i], y[i], is_log and math.log(x[i]) or x[i]
      if is_log then
        local has_width = x[i + 1] and x[i + 1] > x[i]
        points[at + 3] = has_width and log_ratio(y[i + 1], y[i]) / log_ratio(x[i + 1], x[i]) or 0
        points[at + 4] = 0
      end
    end
    local size = is_log and math.max(1, -coordinates[1], coordinates[#x]) or 0
    local rows, scale = guide.build_on_axis(coordinates, size, real, 1, #x - 1)
    return { points = points, guide = rows, frame = { x[1], x[#x], coordinates[1], scale } }
  end
  return { check = check_points, build = build, parts = { points = { columns = columns },
    guide = guide.PART, frame = { columns = 4, is_fixed = true } } }
end

local KINDS = { linear = kind_of(false), log = kind_of(true) }

---It starts from the nearer point, so that it meets both exactly.
---@param parts table<string, gpusim.Array>
---@param x number
---@param is_log boolean
---@return number
local function value_at(parts, x, is_log)
  local points, frame, place = parts.points, parts.frame, primitives.detach(x)
  local bucket = guide.bucket(parts.guide,
    ((is_log and math.log(place) or place) - frame:get(1, 3)) * frame:get(1, 4))
  local i = guide.search(parts.guide, bucket, place,
    function(index) return data.get(points, index, 1) end)
  local x0, y0 = data.get(points, i, 1), data.get(points, i, 2)
  local x1, y1 = data.get(points, i + 1, 1), data.get(points, i + 1, 2)
  local is_upper = place - x0 > x1 - place
  local near_x, near_y = is_upper and x1 or x0, is_upper and y1 or y0
  if is_log then return near_y * math.exp(data.get(points, i, 3) * math.log(x / near_x)) end
  return near_y + (x - near_x) / (x1 - x0) * (y1 - y0)
end

---@param options gpusim.InterpOptions
---@return fun(x: number): number for kernels and the host
return function(options)
  check.keys(options, { "x", "y", "scale", "outside" }, "gs.interp")
  local scale = check.choice(options.scale or "linear", { "linear", "log" }, "`scale` of gs.interp")
  local outside, is_log = options.outside or "error", scale == "log"
  local filler = type(outside) == "number" and check.number(outside, "`outside` of gs.interp") + 0.0
  if not filler then
    check.choice(outside, { "error", "clamp", "extrapolate" },
      "`outside` of gs.interp, unless it is a number,")
  end
  local own = data.new(KINDS[scale], { x = data.source(options.x, "`x` of gs.interp"),
    y = data.source(options.y, "`y` of gs.interp") }, { is_log = is_log })
  return function(given)
    local parts, sample = data.parts(own), primitives.current()
    local x = 1.0 * primitives.number(given, "the argument of a gs.interp")
    local lo, hi = parts.frame:get(1, 1), parts.frame:get(1, 2)
    if sample and sample.real == "f32" then x = primitives.f32(x) end
    if outside == "error" and not (x >= lo and x <= hi) then
      error("a gs.interp was called at " .. primitives.detach(x) .. ", which is outside its grid; "
        .. "widen that, or say what it gives there with `outside`", 0)
    end
    if filler and (x < lo or x > hi) then return filler end
    if outside == "clamp" then x = math.min(math.max(x, lo), hi) end
    return value_at(parts, x, is_log)
  end
end
