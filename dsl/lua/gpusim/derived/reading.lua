-- One evaluation after another of a derived result's function, at values of the tallies and params
-- that are shifted a little. It notes which of their cells the function reads.
local arrays = require "gpusim.array"
local cells = require "gpusim.derived.cells"
local check = require "gpusim.check"
local fluctuations = require "gpusim.derived.fluctuations"
local running = require "gpusim.kernel.running"

---@class gpusim.ReadVariable: gpusim.Variable
---@field traced gpusim.Traced
---@field cell integer
---@field is_listed boolean false if only a shifted evaluation has come across it
---@field slope? gpusim.ReadVariable its derivative, by the one param of this reading

---What the derived results of one launch share.
---@class gpusim.Launched
---@field plan gpusim.Plan
---@field run gpusim.Run
---@field results table<string, table>
---@field numbered table<string, table> those results, with the cells' numbers as values

---@class gpusim.Reading
---@field name string
---@field launched gpusim.Launched
---@field variables gpusim.ReadVariable[]
---@field tallies table<string, table> for each one that was read, and each of its derivatives
---@field params table<string, number> that were read
---@field groups? integer set once the variables have their moves; no more are taken on after that
local Reading = {}
Reading.__index = Reading

local TALLIES = { tally = true, histogram = true }

---@param name string
---@param launched gpusim.Launched
---@return gpusim.Reading
function Reading.new(name, launched)
  return setmetatable({ name = name, launched = launched, variables = {}, tallies = {},
    params = {} }, Reading)
end

---@param value any a number or an array
---@return fun(place: integer): number
local function by_place(value)
  return arrays.is_array(value) and assert(cells.of(value)).at or function() return value end
end

---@param name any
---@return table
function Reading:numbered(name)
  local launched, names = self.launched, {}
  if launched.numbered[name] then return launched.numbered[name] end
  for _, output in ipairs(launched.plan.outputs) do
    local reducer = launched.plan.model.reduce[output.name]
    local is_tally = output.is_integral or type(reducer) == "table" and TALLIES[rawget(reducer,
      "kind")]
    if is_tally and launched.results[output.name] then
      if output.name == name then launched.numbered[name] = output.result(launched.run) end
      table.insert(names, output.name)
    elseif output.name == name and not is_tally then
      check.fail("the derived result '%s' reads '%s', but it can read only `integral`, tallies and "
        .. "histograms; make that a gs.tally", self.name, name)
    end
  end
  return launched.numbered[name] or check.fail("the derived result '%s' reads %s, but there is "
    .. "no such tally%s", self.name, check.describe(name), check.suggestion(name, names))
end

---@param name string
---@param param string? for its derivative
---@return {shape: integer[]?, variable: fun(place: integer): gpusim.ReadVariable}
function Reading:tally(name, param)
  local key = param and ("%s\0%s"):format(name, param) or name
  if self.tallies[key] then return self.tallies[key] end
  local numbered, result, known = self:numbered(name), self.launched.results[name], {}
  if param then numbered, result = numbered.derivatives[param], result.derivatives[param] end
  local number_at, stderr = by_place(numbered.value), result.stderr
  local stderr_at = by_place(stderr)
  local function new_variable(place)
    local traced, cell = fluctuations.find(self.launched.run, number_at(place))
    if not traced.estimator then
      check.fail("the derived result '%s' reads '%s', whose `interleave` keeps its batches apart "
        .. "from those of other tallies; leave that option out", self.name, name)
    end
    local variable = { value = traced.values:get(cell), error = traced.errors:get(cell),
      owner = param and ("%s by %s"):format(name, param) or name, traced = traced, cell = cell }
    function variable.reported()
      if stderr ~= result.stderr then stderr, stderr_at = result.stderr, by_place(result.stderr) end
      return stderr_at(place)
    end
    variable.is_listed = not self.groups
    if variable.is_listed then table.insert(self.variables, variable) end
    return variable
  end
  self.tallies[key] = { shape = arrays.is_array(numbered.value) and numbered.value.shape or nil,
    variable = function(place)
      known[place] = known[place] or new_variable(place)
      return known[place]
    end }
  return self.tallies[key]
end

---Gives each variable that has been read its moves, for as many groups as all their batches allow.
function Reading:take_moves()
  local groups = 0
  for _, variable in ipairs(self.variables) do
    local rest = variable.traced.batches
    while rest > 0 do groups, rest = rest, groups % rest end
  end
  if groups == 1 then
    check.fail("the derived result '%s' needs tallies whose `batches` have a common factor; make "
      .. "them powers of two", self.name)
  end
  for _, variable in ipairs(self.variables) do
    variable.moves = fluctuations.moves(self.launched.run, variable.traced, variable.cell, groups)
  end
  self.groups = groups
end

---@param value any
---@return number[]
---@return integer[]? shape
function Reading:flattened(value)
  if type(value) == "number" then return { value + 0.0 } end
  local list, own = {}, cells.of(value)
  for place = 1, own and own.count or 1 do
    local number = own and own.at(place) or value
    if type(number) ~= "number" then
      check.fail("%sthe derived result '%s' must be a number, or a list or an array of numbers, "
        .. "not %s", check.place_of(self.launched.plan.model.derived[self.name]), self.name,
        own and "a list with " .. check.describe(number) or check.describe(value))
    end
    list[place] = number + 0.0
  end
  return list, assert(own).shape
end

---@param shift fun(variable: gpusim.Variable): number
---@param param? string
---@param step? number of that param, which moves each tally by its derivative
---@return number[]
---@return integer[]? shape
function Reading:evaluate(shift, param, step)
  local functions, is_open = assert(self.launched.plan.model.derived), {}
  local function shifted(variable)
    return variable.value + (variable.is_listed and shift(variable) or 0)
  end
  local values = setmetatable({}, { __index = function(values, name)
    if functions[name] then
      if is_open[name] then check.fail("the derived result '%s' depends on itself", name) end
      is_open[name] = true
      values[name] = functions[name](values)
      return rawget(values, name)
    end
    local function at(place)
      local variable = self:tally(name).variable(place)
      if not param then return shifted(variable) end
      variable.slope = variable.slope or self:tally(name, param).variable(place)
      return shifted(variable) + step * shifted(variable.slope)
    end
    local shape = self:tally(name).shape
    values[name] = shape and cells.new(shape, at) or at(1)
    return values[name]
  end })
  local outer_reader = running.read_param
  local _ <close> = setmetatable({}, { __close = function() running.read_param = outer_reader end })
  function running.read_param(own, is_detached)
    if is_detached then return self.launched.run.job.read_param(own) end
    self.params[own.name] = self.launched.run.job.read_param(own)
    return own.name == param and self.params[own.name] + step or self.params[own.name]
  end
  return self:flattened(values[self.name])
end

return Reading
