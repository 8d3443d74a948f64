-- Reads a member of an LHAPDF set, in the format "lhagrid1", and the set's .info file beside it.
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local gs = require "gpusim"

local GLUON = 21
local LEAST_LAST_X = 0.99 -- densities count as 0 beyond the last knot

---@class gpusim.hep.Grid
---@field x number[]
---@field q number[] in GeV; a knot is repeated where two blocks meet
---@field flavours integer[]
---@field rows number[][][] x f by the places of x, Q and the flavour
---@field keys table<string, string> of the .info file and the grid's own header

---@class gpusim.hep.Lines
---@field path string
---@field texts string[] without blank lines and comments
---@field numbers integer[] their numbers in the file
---@field taken integer
---@field is_cut_off boolean the file may end in the middle of a number
local Lines = {}
Lines.__index = Lines

---@param path string
---@return gpusim.hep.Lines
local function read_lines(path)
  local text, number = bytes.read_text(path):gsub("\r\n?", "\n"), 0
  local lines = setmetatable({ path = path, texts = {}, numbers = {}, taken = 0,
    is_cut_off = not text:sub(-1):find("%s") }, Lines)
  for line in (text .. "\n"):gmatch("(.-)\n") do
    number = number + 1
    if line:find("^%s*[^%s#]") then
      table.insert(lines.texts, line)
      table.insert(lines.numbers, number)
    end
  end
  return lines
end

---Fails at the line that was last taken.
---@param format string
function Lines:fail(format, ...)
  check.fail("%s:%d: %s", self.path, self.numbers[self.taken] or 1, format:format(...))
end

---Takes the next line if it is the "---" that ends a header or a block.
---@return boolean
function Lines:take_end()
  local is_end = (self.texts[self.taken + 1] or ""):find("^%s*%-%-%-%s*$") ~= nil
  if is_end then self.taken = self.taken + 1 end
  return is_end
end

---@param what string
---@return number[]
function Lines:take_numbers(what)
  if self:take_end() then self:fail("the block ends where %s should be", what) end
  if self.taken == #self.texts then self:fail("the file is cut off before %s", what) end
  self.taken = self.taken + 1
  local text = self.texts[self.taken]
  local numbers, position = bytes.parse_numbers(text)
  if text:find("%S", position) then -- Fixed columns can run together, as in 1.0e+002.0e+00.
    text = text:gsub("([eE][+-]%d%d)(%-?%d%.)", "%1 %2")
    numbers, position = bytes.parse_numbers(text)
  end
  local word = text:match("%S+", position)
  for i, number in ipairs(numbers) do
    numbers[i] = number + 0.0
    if not gs.isfinite(number) then word = tostring(number) end
  end
  if word then
    self:fail("%s in %s is not a finite number", check.describe(word:sub(1, 40)), what)
  end
  return numbers
end

---@param what string
---@return number[]
function Lines:take_knots(what)
  local knots = self:take_numbers(what)
  if #knots < 2 then self:fail("there must be at least two of %s", what) end
  for i, knot in ipairs(knots) do
    if knot <= 0 or knot < (knots[i - 1] or 0) or i > 1 and knots[1] == knots[#knots] then
      self:fail("%s must be positive and rise, but number %d is %g", what, i, knot)
    end
  end
  return knots
end

---Takes "Key: value" lines, whose values may run on.
---@param keys table<string, string> gets them
---@return boolean has_ended at a "---"
function Lines:take_keys(keys)
  local latest
  while self.taken < #self.texts do
    if self:take_end() then return true end
    self.taken = self.taken + 1
    local text = self.texts[self.taken]:gsub("%s#.*", "")
    local key, value = text:match("^%s*([%w_]+)%s*:(.*)")
    if key then
      latest, keys[key] = key, value
    elseif latest then
      keys[latest] = keys[latest] .. " " .. text
    end
  end
  return false
end

---@return integer[]
function Lines:take_flavours()
  local flavours, seen = {}, {}
  for i, number in ipairs(self:take_numbers("the flavours")) do
    local pdg = number == 0 and GLUON or math.tointeger(number)
    if not pdg or seen[pdg] then
      self:fail("the flavours must be distinct PDG numbers, but number %d is %g", i, number)
    end
    flavours[i], seen[pdg or 0] = pdg, true
  end
  return flavours
end

---@param a number[]
---@param b number[]
---@return boolean
local function are_equal(a, b) return table.concat(a, " ") == table.concat(b, " ") end

---@param lines gpusim.hep.Lines
---@param grid gpusim.hep.Grid
local function read_block(lines, grid)
  local function shared(key, list, what)
    grid[key] = grid[key] or list
    if not are_equal(list, grid[key]) then
      lines:fail("%s differ from those of the first block", what)
    end
    return list
  end
  local x = shared("x", lines:take_knots("the x knots"), "the x knots")
  if x[#x] > 1 or x[#x] < LEAST_LAST_X then
    lines:fail("the x knots must end at 1, not at %g", x[#x])
  end
  local q = lines:take_knots("the Q knots")
  if q[#q] == q[#q - 1] then lines:fail("the last Q knot is repeated") end
  if #grid.q > 0 and q[1] ~= grid.q[#grid.q] then
    lines:fail("this block starts at Q = %g, but the one before it ends at %g", q[1],
      grid.q[#grid.q])
  end
  table.move(q, 1, #q, #grid.q + 1, grid.q)
  local flavours = shared("flavours", lines:take_flavours(), "the flavours")
  for i = 1, #x do
    grid.rows[i] = grid.rows[i] or {}
    for k = 1, #q do
      local row = lines:take_numbers(("row %d of %d"):format((i - 1) * #q + k, #x * #q))
      if #row ~= #flavours then
        lines:fail("this row has %d numbers, but there are %d flavours", #row, #flavours)
      end
      table.insert(grid.rows[i], row)
      local is_repeated = x[i] == x[i - 1]
      if is_repeated and not are_equal(row, grid.rows[i - 1][#grid.rows[i]]) then
        lines:fail("the x knot %g is repeated, but its rows differ", x[i])
      end
    end
  end
  -- Some of Pythia's grids lack the last "---".
  if not lines:take_end() and (lines.taken < #lines.texts or lines.is_cut_off) then
    lines:fail("'---' must follow here, after the rows for %d x knots and %d Q knots", #x, #q)
  end
end

---@param path string
---@return gpusim.hep.Grid
return function(path)
  local lines, grid = read_lines(path), { q = {}, rows = {}, keys = {} }
  local info_path = path:gsub("%.dat$", ""):gsub("_%d%d%d%d$", "") .. ".info"
  local info <close> = io.open(info_path)
  if info then
    local own = read_lines(info_path)
    repeat until not own:take_keys(grid.keys) -- YAML may start with "---"
  end
  if not lines:take_keys(grid.keys) then
    check.fail("%s is not a grid of parton densities such as NAME_0000.dat: it has no '---' line",
      path)
  end
  local format = (grid.keys.Format or "lhagrid1"):match("[%w_]+")
  if format ~= "lhagrid1" then
    check.fail("%s has the format %s, but only lhagrid1 can be read", path, check.describe(format))
  end
  repeat read_block(lines, grid) until lines.taken == #lines.texts
  for i = #grid.x, 2, -1 do
    if grid.x[i] == grid.x[i - 1] then
      table.remove(grid.x, i)
      table.remove(grid.rows, i)
    end
  end
  return grid
end
