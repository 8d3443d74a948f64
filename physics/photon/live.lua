-- Run-time data. Before each run the host reads the options again, and puts their numbers where the
-- kernel finds them: in its arguments and arrays or, if they are folded, in captured tables.
-- Choices that shape the kernel are fields of captured tables too. gpusim compiles again when such
-- a field has changed, so kernel code must read them as it runs, and never keep a copy.
local check = require "gpusim.check"
local gs = require "gpusim"

local live = {}

local GROUPS = { "media", "volume", "time", "sources", "detectors" }

---A number, or a gs.param or another function that gives one before each run.
---@alias gpusim.photon.Number number|fun(): number

---@param fold any the option
---@return table<string, boolean> for each group, whether it is compiled in
function live.folded_groups(fold)
  local is_folded = {}
  for _, group in ipairs(GROUPS) do is_folded[group] = fold == true end
  if fold == nil or type(fold) == "boolean" then return is_folded end
  if not check.is_list(fold) then
    check.fail('`fold` must be true, false or a list such as {"media", "time"}, not %s',
      check.describe(fold))
  end
  for _, group in ipairs(fold) do
    is_folded[check.choice(group, GROUPS, "an entry of `fold`")] = true
  end
  return is_folded
end

---@param option any
---@return boolean
function live.is_callable(option)
  local meta = type(option) == "table" and getmetatable(option)
  return type(option) == "function" or type(meta) == "table" and meta.__call ~= nil
end

---@param option any
---@return any what it stands for now
function live.value(option)
  if live.is_callable(option) then return (option()) end
  return option
end

---The same for a list or record, and for each of its entries.
---@param option any
---@return any
function live.entries(option)
  option = live.value(option)
  if type(option) ~= "table" then return option end
  local entries = {}
  for key, entry in pairs(option) do entries[key] = live.value(entry) end
  return entries
end

---@param option any
---@return boolean whether `entries` may give something else at another time
function live.varies(option)
  if live.is_callable(option) then return true end
  for _, entry in pairs(type(option) == "table" and option or {}) do
    if live.is_callable(entry) then return true end
  end
  return false
end

local Watched = {}

---Marks an array whose cells the user will change between runs.
---@param array gpusim.Array
---@param version? fun(): any gives the same value for as long as it and the shapes stay the same
---@return table
function live.watched(array, version)
  if version ~= nil then check.callable(version, "the version of photon.watched") end
  return setmetatable({ array = array, version = version }, Watched)
end

---@param option any
---@return any option without that mark
---@return boolean is_watched
---@return function? version
function live.unwrap(option)
  if getmetatable(option) == Watched then return option.array, true, option.version end
  return option, gs.is_input(option)
end

---A copy of plain tables, which the user may go on to change for another model.
---@generic T
---@param option T
---@return T
function live.snapshot(option)
  if type(option) ~= "table" or getmetatable(option) then return option end
  local copy = {}
  for key, member in pairs(option) do copy[key] = live.snapshot(member) end
  return copy
end

---Named numbers, which the host and the kernel both read as the fields of a table.
---@param prefix string of their names in the kernel
---@param is_folded boolean
---@param element_type? string
---@return table<string, any>
---@return fun(values: table<string, number>) set
function live.numbers(prefix, is_folded, element_type)
  local held = {}
  local function set(values)
    for key, value in pairs(values) do
      if is_folded then
        held[key] = value
      elseif held[key] then
        held[key]:set(value)
      else
        held[key] = gs.variable(prefix .. "_" .. key, value, element_type)
      end
    end
  end
  if is_folded then return held, set end
  return setmetatable({}, { __index = function(_, key) return held[key] and held[key]() end }), set
end

---Overwrites an array in place, since a kernel is compiled for the arrays that it captures.
---@param kept gpusim.Array?
---@param array gpusim.Array
---@param rows? integer to make room for, if more than the array has
---@return gpusim.Array that starts with the same cells
function live.refill(kept, array, rows)
  local shape, first = array.shape, {}
  if not kept or #kept < #array then
    if not rows or rows <= #array then return array end
    kept = gs.array { type = array.type, shape = { rows, table.unpack(shape, 2) } }
  end
  for axis in ipairs(shape) do first[axis] = 1 end
  kept:fill(array, first, shape)
  return kept
end

return live
