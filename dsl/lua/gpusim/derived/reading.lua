-- One evaluation after another of a derived result's function, at values of the tallies and params
-- that are shifted a little. It notes which of their cells the function reads.
local arrays = require "gpusim.array"
local cells = require "gpusim.derived.cells"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local fluctuations = require "gpusim.derived.fluctuations"
local override = require "gpusim.override"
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
---@field made_up? fun(name: any): any stands in for the tallies, before there are any
local Reading = {}
Reading.__index = Reading

local STAGED = "reads '%s', whose `interleave` keeps its batches apart from those of other "
  .. 'tallies; make that option "auto"'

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

---@param format string
---@param ... any
---@return any never
function Reading:refuse(format, ...)
  return check.fail("%sthe derived result '%s' " .. format,
    check.place_of(self.launched.plan.model.derived[self.name]), self.name, ...)
end

---@param name any
---@return gpusim.Output
function Reading:output(name)
  local plan, names = self.launched.plan, {}
  for _, output in ipairs(plan.outputs) do
    local reducer = plan.model.reduce[output.name]
    local is_tally = output.is_integral or common.is_tally(reducer)
    if output.name == name and not is_tally then
      self:refuse("reads '%s', but it can read only `integral`, tallies and histograms; make that "
        .. "a gs.tally, or a ratio of two for a mean", name)
    end
    if output.name == name then
      local estimator = output.recipe and output.recipe.estimator -- a hot spot has several
      if estimator and estimator.ways then self:refuse(STAGED, name) end
      return output
    end
    if is_tally then table.insert(names, output.name) end
  end
  return self:refuse("reads %s, but there is no such tally%s", check.describe(name),
    check.suggestion(name, names))
end

---@param name any
---@return table
function Reading:numbered(name)
  local launched = self.launched
  launched.numbered[name] = launched.numbered[name] or self:output(name).result(launched.run)
    or self:refuse("reads `integral`, but the integrand has returned no number")
  return launched.numbered[name]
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
    if not traced.estimator then self:refuse(STAGED, name) end
    local variable = { value = traced.values:get(cell), error = traced.errors:get(cell),
      owner = param and ("%s by %s"):format(name, param) or name, traced = traced, cell = cell,
      has_finer_moves = traced.estimator.is_finer }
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
  local groups = self.variables[1] and math.maxinteger or 0
  for _, variable in ipairs(self.variables) do
    groups = math.min(groups, variable.traced.batches) -- which are powers of two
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
  if own then cells.check_count(own) end
  for place = 1, own and own.count or 1 do
    local number = own and own.at(place) or value
    if type(number) ~= "number" then
      self:refuse("must be a number, or a list or an array of numbers, not %s",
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
    if self.made_up then return self.made_up(name) end
    local tally = self:tally(name)
    local function at(place)
      local variable = tally.variable(place)
      if not param then return shifted(variable) end
      variable.slope = variable.slope or self:tally(name, param).variable(place)
      return shifted(variable) + step * shifted(variable.slope)
    end
    values[name] = tally.shape and cells.new(tally.shape, at) or at(1)
    return values[name]
  end })
  local _ <close> = override(running, "read_param", function(own, is_detached)
    if is_detached then return self.launched.run.job.read_param(own) end
    self.params[own.name] = self.launched.run.job.read_param(own)
    return own.name == param and self.params[own.name] + step or self.params[own.name]
  end)
  return self:flattened(values[self.name])
end

return Reading
