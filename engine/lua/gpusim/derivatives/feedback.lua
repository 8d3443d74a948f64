-- A launch's derivatives hold all that it is given fixed, which is wrong if a `drive` has made that
-- from results that depend on the param. What a drive computes is out of sight, so this notes
-- whatever it changes between one run and the next.
local compiler = require "gpusim.native.compiler"
local native_cells = require "gpusim.native.cells"
local common = require "gpusim.reducers.common"
local table_data = require "gpusim.tables.data"

---@class gpusim.EndedRun
---@field model gpusim.Model
---@field params table<string, number>
---@field compilation gpusim.Compilation of its last launch
---@field revisions integer[] of that kernel's arrays

---@class gpusim.Feedback
---@field is_read table<string, boolean> the params on which results so far may depend
---@field has_derived? boolean whether they may depend on any other too
---@field has_counts? boolean whether they may hold integers
---@field changes table<string, string> by param: what has changed since results depend on it
---@field stores table<string, string> by param: the array or records that a kernel has made with it
---@field compilation? gpusim.Compilation of the latest launch in the run under way
---@field latest? gpusim.EndedRun
local Feedback = {}
Feedback.__index = Feedback

---@return gpusim.Feedback
function Feedback.new()
  return setmetatable({ is_read = {}, changes = {}, stores = {} }, Feedback)
end

---@param compilation gpusim.Compilation
---@return integer[]
local function revisions_of(compilation)
  table_data.refresh(compilation.arrays)
  local revisions = {}
  for slot, array in ipairs(compilation.arrays) do
    revisions[slot] = native_cells.count_writes(array)
  end
  return revisions
end

---@param model gpusim.Model
---@param params table<string, number>
---@return string? what differs from the latest run
function Feedback:find_change(model, params)
  local latest = self.latest
  if not latest then return nil end
  if model ~= latest.model then return "the model" end
  for name, value in pairs(params) do
    -- An integer that is made from estimates stays the same when they move a little.
    local is_steady = math.type(value) == "integer" and not self.has_counts
    if value ~= latest.params[name] and not is_steady then
      return ("the param '%s'"):format(name)
    end
  end
  for slot, revision in ipairs(revisions_of(latest.compilation)) do
    if revision ~= latest.revisions[slot] then
      return ("the array '%s'"):format(latest.compilation.array_names[slot])
    end
  end
  if compiler.dependencies_hold(latest.compilation.dependencies) then return nil end
  return "a value that the kernel captures"
end

---@param model gpusim.Model
---@param options gpusim.RunOptions
---@param declared gpusim.Options
function Feedback:begin_run(model, options, declared)
  self.compilation = nil
  if options.independent then
    self.changes, self.stores = {}, {}
    return
  end
  local change = self:find_change(model, options.params)
  for _, name in ipairs(change and declared:names("param") or {}) do
    if self.is_read[name] or self.has_derived then
      self.changes[name] = self.changes[name] or change
    end
  end
end

---@param plan gpusim.Plan
---@param compilation gpusim.Compilation
function Feedback:note_launch(plan, compilation)
  local store
  for name, reducer in pairs(plan.model.reduce) do
    store = store or (plan.writable[reducer] or reducer.kind == "collect") and name or nil
  end
  for _, param in ipairs(compilation.params) do
    self.is_read[param.name] = true
    -- A sampler's arrays are its own business.
    if not plan.model.observe then self.stores[param.name] = self.stores[param.name] or store end
  end
  self.compilation = compilation
end

---@param model gpusim.Model
---@param params table<string, number>
function Feedback:end_run(model, params)
  if not self.compilation then return end
  for _, reducer in pairs(model.reduce) do
    self.has_counts = self.has_counts or not common.is_tally(reducer)
  end
  self.has_derived = self.has_derived or model.derived ~= nil
  self.latest = { model = model, params = params, compilation = self.compilation,
    revisions = revisions_of(self.compilation) }
end

return Feedback
