-- A kernel differentiates what it computes itself. This watches a `drive` for ways by which a named
-- param gets into its results without passing through one launch's kernel.
local Feedback = require "gpusim.derivatives.feedback"
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local host = require "gpusim.native.host"
local native_cells = require "gpusim.native.cells"

---@class gpusim.DriveWatch
---@field reads table<string, string> by param: the located error for the drive's first read of it
---@field feedback gpusim.Feedback
---@field is_differentiated boolean whether its runs have derivatives unless they say otherwise
---@field given table<table, {value: any, derivatives: table}> the results as the drive got them
local Watch = {}
Watch.__index = Watch

local REMEDY = "If it builds on no earlier results, give it independent = true"

---@param names string[]? of the params that the drive is differentiated by
---@return gpusim.DriveWatch
function Watch.new(names)
  return setmetatable({ reads = {}, given = setmetatable({}, { __mode = "k" }),
    feedback = Feedback.new(), is_differentiated = names ~= nil and names[1] ~= nil }, Watch)
end

---@param name string of a param that the drive reads
function Watch:note_read(name)
  self.reads[name] = self.reads[name] or host.locate(("`drive` reads the param '%s' before a "
    .. "launch, but what it makes of that has no derivative. Read the param in the kernel, or here "
    .. "as gs.detach(%s) if the launch does not depend on it"):format(name, name))
end

---A param that a run is given is that run's own, whatever the drive has made it from.
---@param session gpusim.Session
---@param model gpusim.Model
---@param options gpusim.RunOptions
function Watch:check_run(session, model, options)
  local feedback = self.feedback
  feedback:begin_run(model, options, session.options)
  for _, name in ipairs(session.derivatives or {}) do
    local is_given = options.own_params and options.own_params[name]
    if self.reads[name] and not is_given then error({ message = self.reads[name] }) end
    if feedback.stores[name] and not options.accumulate then
      check.fail("this run may build on '%s', in which an earlier one has left no derivatives by "
        .. "'%s'. %s; or else follow each history in one sample, with `step` and gs.stack",
        feedback.stores[name], name, REMEDY)
    end
    if feedback.changes[name] and not is_given then
      check.fail("`drive` has changed %s since a run whose results depend on '%s', but this run's "
        .. "derivatives would hold that fixed. %s; or else use one launch, and `derived`",
        feedback.changes[name], name, REMEDY)
    end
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

---@param model gpusim.Model
---@param options gpusim.RunOptions
---@param results table
function Watch:note_run(model, options, results)
  self.feedback:end_run(model, options.params)
  for _, result in pairs(results) do self.given[result] = values_of(result) end
end

---@param results table that the drive returns
---@param drive function
function Watch:check_results(results, drive)
  local groups, is_seen = { next(self.given) and results }, { [results] = true }
  for _, group in ipairs(groups) do
    for name, result in pairs(group) do
      local before, now = self.given[result], values_of(result)
      if before and now and is_stale(before, now) then
        check.fail("%s`drive` has changed the value of '%s', but not its derivatives; compute it "
          .. "in the kernel or in `derived`, or return a new table without them",
          check.place_of(drive), name)
      elseif type(result) == "table" and not is_seen[result] then
        groups[#groups + 1], is_seen[result] = result, true
      end
    end
  end
end

return Watch
