-- The bins of histograms: their options, the cell for a point, and their part of a result.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local data = require "gpusim.tables.data"
local guide = require "gpusim.tables.guide"
local host = require "gpusim.native.host"
local primitives = require "gpusim.kernel.primitives"

local bins = { KEYS = { "bins", "lo", "hi", "scale", "edges" } }

local MOST_BINS = 1 << 20 -- on an axis

---@class gpusim.BinOptions
---@field bins? integer
---@field lo? number
---@field hi? number
---@field scale? "linear"|"log"
---@field edges? number[]|gpusim.Array in place of the others

---@class gpusim.BinAxis
---@field bins integer
---@field edges gpusim.Array
---@field is_log? boolean
---@field table? gpusim.Table for a search among edges that the model has given

---A histogram's cells are `under`, its bins and `over`. With two axes they are its bins, row by
---row, and `outside`.
---@class gpusim.Binning
---@field axes gpusim.BinAxis[]
---@field shape integer[] of the bins
---@field first integer their first cell, from 0
---@field cells integer
---@field edge_names string[] in results
---@field others table<string, integer> the cells that are no bins, by their names in results

---Whether f32 places each edge to a thousandth of a bin.
---@param edges number[]
---@param limit? number of their size; by default, f32 must hold all integers between them
---@return boolean
local function suits_f32(edges, limit)
  for i = 2, #edges do
    local size = math.max(-edges[i - 1], edges[i])
    if size > 0x1p14 * (edges[i] - edges[i - 1]) or size < 0x1p-100 then return false end
  end
  return math.max(-edges[1], edges[#edges]) < (limit or 0x1p24)
end

---Its numbers are f64 in any model, but rounded as an f32 model would round them, if that suits.
---@type gpusim.TableKind
local GIVEN_EDGES = {
  parts = { edges = { type = "f64", columns = 1, is_fixed = true },
    guide = { type = guide.PART.type, columns = guide.PART.columns, is_fixed = true },
    frame = { type = "f64", columns = 2, is_fixed = true } },
  check = function(lists, own)
    local what, count = own.options.what, own.options.count
    data.check_rising(lists.edges, what)
    if #lists.edges == count then return end
    check.fail("%s must keep its length of %d, since that fixes the number of bins, but now has %d "
      .. "numbers", what, count, #lists.edges)
  end,
  build = function(lists, real)
    local edges = lists.edges
    if real == "f32" and suits_f32(edges) then
      for i, edge in ipairs(edges) do edges[i] = host.f32(edge) end
    end
    local rows, scale = guide.build_on_axis(edges, 0, "f64", 0, #edges)
    return { edges = edges, guide = rows, frame = { edges[1], scale } }
  end,
}

---@param given gpusim.BinOptions
---@param what string
---@return gpusim.BinAxis
local function given_axis(given, what)
  if given.bins ~= nil or given.lo ~= nil or given.hi ~= nil or given.scale ~= nil then
    check.fail("%s takes either `edges`, or `bins`, `lo`, `hi` and `scale`", what)
  end
  local subject = "`edges` of " .. what
  local edges = data.source(given.edges, subject)
  if #edges > MOST_BINS + 1 then check.fail("%s can have at most 2^20 bins", what) end
  return { bins = #edges - 1, edges = edges,
    table = data.new(GIVEN_EDGES, { edges = edges }, { what = subject, count = #edges }) }
end

---@param given gpusim.BinOptions
---@param what string
---@return gpusim.BinAxis
local function new_axis(given, what)
  if given.edges ~= nil then return given_axis(given, what) end
  local count = check.integer(given.bins, "the bins of " .. what, 1, MOST_BINS)
  local lo = check.number(given.lo, "`lo` of " .. what) + 0.0
  local hi = check.number(given.hi, "`hi` of " .. what) + 0.0
  if lo >= hi then check.fail("%s needs lo < hi, not %s and %s", what, given.lo, given.hi) end
  local is_log = given.scale ~= nil
    and check.choice(given.scale, { "linear", "log" }, "`scale` of " .. what) == "log"
  if is_log and lo <= 0 then
    check.fail('%s with scale = "log" needs a positive `lo`, not %s', what, given.lo)
  end
  -- In decimal logarithms, edges at whole decades are exact.
  local from, to = is_log and math.log(lo, 10) or lo, is_log and math.log(hi, 10) or hi
  if is_log and (to - from) / count < 0x1p-40 * math.max(1, -from, to) then
    check.fail('the bins of %s are too narrow for scale = "log"; leave that out', what)
  end
  local edges = { lo }
  for i = 1, count - 1 do
    local edge = from + (to - from) * i / count
    edges[i + 1] = is_log and 10 ^ edge or edge
  end
  edges[count + 1] = hi
  return { bins = count, is_log = is_log,
    edges = arrays.array { shape = { count + 1 }, fill = edges } }
end

---@param given gpusim.BinOptions
---@return gpusim.Binning
function bins.on_line(given)
  local axis = new_axis(given, "gs.histogram")
  return { axes = { axis }, shape = { axis.bins }, first = 1, cells = axis.bins + 2,
    edge_names = { "edges" }, others = { under = 0, over = axis.bins + 1 } }
end

---@param given {x: any, y: any} each the options of an axis, or its edges
---@return gpusim.Binning
function bins.on_plane(given)
  local axes = {}
  for i, name in ipairs { "x", "y" } do
    local own, what = given[name], ("`%s` of gs.histogram2d"):format(name)
    if arrays.is_array(own) or check.is_list(own) and #own > 0 then own = { edges = own } end
    axes[i] = new_axis(check.keys(own, bins.KEYS, what), what)
  end
  local count = axes[1].bins * axes[2].bins
  return { axes = axes, shape = { axes[1].bins, axes[2].bins }, first = 0, cells = count + 1,
    edge_names = { "x_edges", "y_edges" }, others = { outside = count } }
end

---Whether each edge is lo + i × width, with neither the product nor the sum rounded.
---@param edges number[]
---@param round fun(x: number): number
---@return boolean
local function is_exactly_even(edges, round)
  local lo, width = edges[1], edges[2] - edges[1]
  if host.f32(width) ~= width then return false end -- so that the products are exact in f64
  for i, edge in ipairs(edges) do
    local product = (i - 1) * width
    if round(product) ~= product or round(edge) ~= edge or edge - lo ~= product
      or edge - product ~= lo then
      return false
    end
  end
  return true
end

---Comparing with the nearest edge makes the bin exact, however its place has been rounded.
---@param axis gpusim.BinAxis
---@param list number[] its edges
---@param real string in which it compares
---@return fun(x: number): integer
local function nearest_edge_finder(axis, list, real)
  local count, is_log, convert = axis.bins, axis.is_log, primitives[real]
  local lo, hi = list[1], list[count + 1]
  local from, to = is_log and math.log(lo) or lo, is_log and math.log(hi) or hi
  local scale, width = count / (to - from), list[2] - lo
  local edges = not is_exactly_even(list, convert) and axis.edges:convert { type = real } or nil
  return function(x)
    x = convert(x)
    local place = ((is_log and math.log(x > lo and x or lo) or x) - from) * scale + 0.5
    place = place > 0 and place or 0.0
    local nearest = math.floor(place < count and place or count)
    local edge = edges and edges:get(nearest + 1) or lo + convert(nearest) * width
    return x < convert(edge) and nearest or nearest + 1
  end
end

---@param axis gpusim.BinAxis
---@param real string the model's
---@return fun(x: number): integer
local function spaced_finder(axis, real)
  local list = axis.edges:tolist()
  if not axis.is_log then
    return nearest_edge_finder(axis, list, suits_f32(list) and real or "f64")
  end
  local lo, hi = list[1], list[#list]
  local log_size = math.max(-math.log(lo), math.log(hi), 1)
  local suits = suits_f32(list, 0x1p120) and lo > 0x1p-120
    and log_size < 0x1p16 * math.log(list[2] / lo)
  local for_floats = nearest_edge_finder(axis, list, suits and real or "f64")
  if not suits or real == "f64" or suits_f32(list) then return for_floats end
  local for_integers = nearest_edge_finder(axis, list, "f64")
  return function(x) return (math.type(x) == "integer" and for_integers or for_floats)(x) end
end

---@param axis gpusim.BinAxis
---@return fun(x: number): integer
local function searching_finder(axis)
  local f64 = primitives.f64
  return function(x)
    local parts = data.parts(axis.table)
    local place = (f64(x) - f64(parts.frame:get(1, 1))) * f64(parts.frame:get(1, 2))
    local count = guide.search(parts.guide, guide.bucket(parts.guide, place), f64(x),
      function(index) return f64(data.get(parts.edges, index, 1)) end)
    primitives.assume(count <= axis.bins + 1)
    return count
  end
end

---In a kernel, the result gives a point's cell, from 0.
---@param binning gpusim.Binning
---@param real string
---@return fun(x: number, y: number?): integer
function bins.finder(binning, real)
  local finders = {} -- of how many edges are at most x
  for i, axis in ipairs(binning.axes) do
    finders[i] = axis.table and searching_finder(axis) or spaced_finder(axis, real)
  end
  if not finders[2] then return finders[1] end
  local rows, columns = binning.shape[1], binning.shape[2]
  return function(x, y)
    local row, column = finders[1](x), finders[2](y)
    local is_inside = row >= 1 and row <= rows and column >= 1 and column <= columns
    return is_inside and (row - 1) * columns + column - 1 or rows * columns
  end
end

---@param binning gpusim.Binning
---@param shape integer[] of the result, before its bins
---@param part fun(shape: integer[], first: integer, run: integer, stride: integer): table
---@return table
function bins.result(binning, shape, part)
  local binned, count = { table.unpack(shape) }, 1
  for i, extent in ipairs(binning.shape) do binned[#shape + i], count = extent, count * extent end
  local result = part(binned, binning.first, count, binning.cells)
  for i, axis in ipairs(binning.axes) do
    result[binning.edge_names[i]] = axis.edges:convert { type = "f64", layout = "aos" }
  end
  for name, cell in pairs(binning.others) do
    local own = part(shape, cell, 1, binning.cells)
    result[name], result[name .. "_stderr"] = own.value, own.stderr
  end
  return result
end

return bins
