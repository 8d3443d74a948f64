-- A kernel differentiates what it computes itself. This watches a `drive` for ways by which a named
-- param gets into its results without passing through one launch's kernel.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local host = require "gpusim.native.host"
local native_cells = require "gpusim.native.cells"

---@class gpusim.DriveWatch
---@field reads table<string, string> by param: the located error for the drive's first read of it
---@field left? string what an earlier launch has left for later ones
---@field given table<table, {value: any, derivatives: table}> the results as the drive got them
local Watch = {}
Watch.__index = Watch

---@return gpusim.DriveWatch
function Watch.new()
  return setmetatable({ reads = {}, given = setmetatable({}, { __mode = "k" }) }, Watch)
end

---@param name string of a param that the drive reads
function Watch:note_read(name)
  self.reads[name] = self.reads[name] or host.locate(("`drive` reads the param '%s' before a "
    .. "launch, but what it makes of that has no derivative. Read the param in the kernel, or here "
    .. "as gs.detach(%s) if the launch does not depend on it"):format(name, name))
end

---A param that a run is given is that run's own, whatever the drive has made it from.
---@param names string[]?
---@param options gpusim.RunOptions
function Watch:check_run(names, options)
  for _, name in ipairs(names or {}) do
    local is_given = options.own_params and options.own_params[name]
    if self.reads[name] and not is_given then error({ message = self.reads[name] }) end
    if self.left and not options.accumulate then check.fail("%s", self.left) end
  end
end

---@param plan gpusim.Plan
---@param params gpusim.Param[] that its kernel reads
function Watch:note_launch(plan, params)
  local is_read, carrier = {}, nil
  for _, param in ipairs(params) do is_read[param.name] = true end
  for name, reducer in pairs(plan.model.reduce) do
    local collects = common.is_reducer(reducer) and reducer.kind == "collect"
    carrier = carrier or (collects or plan.writable[reducer]) and name
  end
  for _, name in ipairs(carrier and plan.derivatives or {}) do
    self.left = self.left or is_read[name] and ("this launch may build on '%s', in which an "
      .. "earlier one has left no derivatives by '%s'. Follow each history in one sample, with "
      .. "`step` and gs.stack, or give the earlier run derivatives = {}"):format(carrier, name)
      or nil
  end
end

---@param value any
---@return any mark that is another once the value has changed, also in place
local function mark_of(value)
  if not arrays.is_array(value) then return value == value and value end
  return ("%p %d"):format(value, native_cells.count_writes(value))
end

---@param result any
---@return {value: any, derivatives: table}?
local function values_of(result)
  if type(result) ~= "table" or type(result.derivatives) ~= "table" then return nil end
  local values = {}
  for name, own in pairs(result.derivatives) do
    values[name] = type(own) == "table" and mark_of(own.value)
  end
  return { value = mark_of(result.value), derivatives = values }
end

---@param before table
---@param now table both from values_of
---@return boolean whether the value has changed, and none of its derivatives
local function is_stale(before, now)
  for param, mark in pairs(now.derivatives) do
    if mark ~= before.derivatives[param] then return false end
  end
  return now.value ~= before.value and next(now.derivatives) ~= nil
end

---@param results table of one of the drive's runs
function Watch:note_results(results)
  for _, result in pairs(results) do self.given[result] = values_of(result) end
end

---@param results table that the drive returns
---@param drive function
function Watch:check_results(results, drive)
  for name, result in pairs(results) do
    local before, now = self.given[result], values_of(result)
    if before and now and is_stale(before, now) then
      check.fail("%s`drive` has changed the value of '%s', but not its derivatives; compute it in "
        .. "the kernel or in `derived`, or return a new table without them", check.place_of(drive),
        name)
    end
  end
end

return Watch
