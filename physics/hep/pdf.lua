-- hep.pdf: a proton's parton densities, interpolated cubically in ln x and ln Q as in LHAPDF.
local check = require "gpusim.check"
local gs = require "gpusim"
local hermite = require "gpusim.hep.hermite"
local read_grid = require "gpusim.hep.lhagrid"
local strong = require "gpusim.hep.strong"

local PROTON = 2212
local LEAST_FOR_POWER_LAW = 1e-3 -- smaller values continue beyond the grid as a straight line
local FLOORS = { 0.0, 1e-10 } -- by the key ForcePositive

---x f of each parton, by its PDG number.
---@alias gpusim.hep.Partons fun(pdg: integer): number

---@class gpusim.hep.Pdf
---@field path string
---@field beam integer the hadron's PDG number
---@field id integer the set's number in LHAPDF, or 0
---@field alpha_s? fun(q: number): number if the set gives it
---@field columns table<integer, integer> by PDG number
---@field grid gpusim.hep.Grid
---@field values gpusim.Array
---@field floor? number
---@field along_x function
---@field along_q function
local Pdf = {}
Pdf.__index = Pdf

local pdfs = {}

---@param knots number[]
---@return function
local function in_logarithm(knots)
  local logs = {}
  for i, knot in ipairs(knots) do logs[i] = math.log(knot) end
  return hermite(logs)
end

---@param pdf gpusim.hep.Pdf
---@param q number
---@return gpusim.hep.Stencil
local function stencil_at_scale(pdf, q)
  local knots = pdf.grid.q
  if not (q >= knots[1] and q <= knots[#knots]) then
    error("the scale " .. q .. (" GeV is outside the parton densities' grid, from %g to %g GeV")
      :format(knots[1], knots[#knots]), 0)
  end
  return pdf.along_q(math.log(q))
end

---@param pdf gpusim.hep.Pdf
---@param across gpusim.hep.Stencil in Q
---@param place integer of an x knot
---@param column integer
---@return number
local function at_knot(pdf, across, place, column)
  local sum = 0.0
  for k in gs.unroll(1, 4) do
    sum = sum + across.weights[k] * pdf.values:get(place, across.places[k], column)
  end
  return sum
end

---Continues two knots' values beyond the grid, as a power law unless one of them is small.
---@param first number
---@param second number
---@param share number of the way from the first knot to the second, in the logarithm
---@return number
local function continued(first, second, share)
  if math.min(first, second) > LEAST_FOR_POWER_LAW then return first * (second / first) ^ share end
  return first + (second - first) * share
end

---@param pdf gpusim.hep.Pdf
---@param x number
---@param is_straight boolean
---@param value_at fun(place: integer, column: integer): number
---@return gpusim.hep.Partons
local function partons(pdf, x, is_straight, value_at)
  local knots = pdf.grid.x
  local is_below = x < knots[1]
  local along = pdf.along_x(math.log(x), is_straight)
  return function(pdg)
    local column = pdf.columns[pdg]
    if not column or x > knots[#knots] then return 0.0 end
    local near, sum = {}, 0.0
    for k in gs.unroll(1, 4) do
      near[k] = value_at(along.places[k], column)
      sum = sum + along.weights[k] * near[k]
    end
    return is_below and continued(near[2], near[3], along.share) or sum
  end
end

---@param pdf gpusim.hep.Pdf
---@param pdg integer
---@param xf number
---@return number
local function floored(pdf, pdg, xf)
  return pdf.floor and pdf.columns[pdg] and math.max(xf, pdf.floor) or xf
end

---All partons at one point, which share the search of the grid.
---@param x number
---@param q number in GeV
---@return gpusim.hep.Partons
function Pdf:at(x, q)
  local knots = self.grid.q
  local last, greatest = #knots, knots[#knots]
  local across = stencil_at_scale(self, q > greatest and greatest or q)
  local inside = partons(self, x, across.is_straight,
    function(place, column) return at_knot(self, across, place, column) end)
  local before_last = partons(self, x, across.is_straight,
    function(place, column) return self.values:get(place, last - 1, column) end)
  return function(pdg)
    local xf = inside(pdg)
    if q > greatest then
      xf = continued(xf, before_last(pdg),
        math.log(q / greatest) / math.log(knots[last - 1] / greatest))
    end
    return floored(self, pdg, xf)
  end
end

---x times the density.
---@param pdg integer
---@param x number
---@param q number in GeV
---@return number
function Pdf:xf(pdg, x, q) return self:at(x, q)(pdg) end

---The same as `at` for a scale within the grid that the host knows, with a quarter of the loads.
---@param q number
---@return fun(x: number): gpusim.hep.Partons
function Pdf:at_scale(q)
  local across = stencil_at_scale(self, q)
  local values = gs.array { shape = { #self.grid.x, #self.grid.flavours },
    fill = function(place, column) return at_knot(self, across, place, column) end }
  local function value_at(place, column) return values:get(place, column) end
  return function(x)
    local inside = partons(self, x, across.is_straight, value_at)
    return function(pdg) return floored(self, pdg, inside(pdg)) end
  end
end

---@param path string
---@param keys table<string, string>
---@param key string
---@return number[]?
local function numbers_of(path, keys, key)
  if not keys[key] then return nil end
  local numbers = {}
  for word in keys[key]:gmatch("[^%s,%[%]'\"]+") do
    numbers[#numbers + 1] = tonumber(word) or check.fail(
      "%s of the set of %s must be numeric, but has %s", key, path, check.describe(word))
  end
  return numbers
end

---@param path string
---@param keys table<string, string>
---@return (fun(q: number): number)?
local function own_coupling(path, keys)
  local function number(key) return (numbers_of(path, keys, key) or {})[1] end
  local scales, values = numbers_of(path, keys, "AlphaS_Qs"), numbers_of(path, keys, "AlphaS_Vals")
  if values or (keys.AlphaS_Type or ""):find("ipol") then
    return strong.tabulated(scales or {}, values or {},
      "AlphaS_Qs and AlphaS_Vals of the set of " .. path)
  end
  return number "AlphaS_MZ" and strong.running { alpha_s = number "AlphaS_MZ", scale = number "MZ",
    loops = math.min((number "AlphaS_OrderQCD" or 1) + 1, 3) } or nil
end

---@param path string of a member's grid, such as NAME_0000.dat
---@return gpusim.hep.Pdf
function pdfs.read(path)
  if type(path) ~= "string" then
    check.fail("hep.pdf takes the path of a grid, not %s", check.describe(path))
  end
  local grid, columns = read_grid(path), {}
  for column, pdg in ipairs(grid.flavours) do columns[pdg] = column end
  local function integer(key, default)
    return check.integer((numbers_of(path, grid.keys, key) or {})[1] or default,
      ("%s of the set of %s"):format(key, path))
  end
  local values = gs.array { shape = { #grid.x, #grid.q, #grid.flavours }, fill = grid.rows }
  grid.rows = {}
  local id = math.max(integer("SetIndex", 0), 0)
  return setmetatable({ path = path, grid = grid, values = values, columns = columns,
    along_x = in_logarithm(grid.x), along_q = in_logarithm(grid.q),
    floor = FLOORS[integer("ForcePositive", 0)], beam = integer("Particle", PROTON),
    id = id > 0 and id + tonumber(path:match("_(%d%d%d%d)%.dat$") or 0) or 0,
    alpha_s = own_coupling(path, grid.keys) }, Pdf)
end

---@param value string|gpusim.hep.Pdf a path, or what hep.pdf has read
---@return gpusim.hep.Pdf
function pdfs.from(value)
  return getmetatable(value) == Pdf and value --[[@as gpusim.hep.Pdf]]
    or pdfs.read(value --[[@as string]])
end

return pdfs
