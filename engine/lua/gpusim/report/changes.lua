-- Compares a report's kernels with those of an earlier one, which may have only some of the keys.
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local json = require "gpusim.json"

local changes = { VERSION = 1 }

local FIGURES = { "registers", "spill_bytes", "stack_bytes", "shared_bytes", "occupancy", "block",
  "live_registers" }

---@param value any
---@return boolean
local function is_figure(value) return type(value) == "number" and value >= 0 and value < 2 ^ 31 end

---@param old any
---@return string?
local function find_flaw(old)
  if type(old) ~= "table" or type(old.kernels) ~= "table" or not old.kernels[1] then
    local is_run = type(old) == "table" and old.results
    return is_run and "it holds the results of a run" or 'it has no list of "kernels"'
  end
  if (old.version or changes.VERSION) ~= changes.VERSION then
    return ('its "version" is %s, not %d'):format(check.describe(old.version), changes.VERSION)
  end
  if type(old.arch or "") ~= "string" then return 'its "arch" is not a string' end
  for i, kernel in ipairs(old.kernels) do
    if type(kernel) ~= "table" or type(kernel.name) ~= "string" or not kernel.registers then
      return ('its kernel %d lacks a "name" or "registers"'):format(i)
    end
    for _, key in ipairs(FIGURES) do
      if kernel[key] ~= nil and not is_figure(kernel[key]) then
        return ('"%s" of its kernel %d is not a number from 0 to 2^31'):format(key, i)
      end
    end
  end
end

---@param path string
---@return table report
function changes.read(path)
  local is_read, old = pcall(function() return json.decode(bytes.read_text(path), path) end)
  local problem = not is_read and old
  local flaw = is_read and find_flaw(old)
  if flaw then problem = ("%s is not a report that gpusim can read: %s"):format(path, flaw) end
  if problem then
    error({ message = ("--against: %s\nMake one with: gpusimc MODEL.lua --report --json > OLD.json")
      :format(problem) })
  end
  old.kernels[1].layouts = old.kernels[1].layouts or old.layouts
  return old
end

---@param old any
---@param new number?
---@return {old: number, new: number, change: number}?
local function figure_change(old, new)
  return is_figure(old) and new and { old = old, new = new, change = new - old } or nil
end

---@param old any a kernel or its hot loop
---@param new table?
---@return table?
local function operation_changes(old, new)
  if not new or not new.operations or type(old) ~= "table" or type(old.operations) ~= "table" then
    return nil
  end
  local found = {}
  for key, count in pairs(new.operations) do
    found[key] = figure_change(old.operations[key], count)
  end
  return next(found) and found or nil
end

---What a kernel has chosen, as text under a heading each.
---@param kernel table
---@return table<string, string>
local function choices_of(kernel)
  local choices = {}
  local function add(heading, value)
    if type(value) == "table" then
      for key, member in pairs(value) do add(("%s %s"):format(heading, key), member) end
    else
      choices[heading] = choices[heading] and ("%s, %s"):format(choices[heading], value)
        or tostring(value)
    end
  end
  for _, item in ipairs(type(kernel.layouts) == "table" and kernel.layouts or {}) do
    if type(item) == "table" then add(("layout of %s"):format(item.name), item.layout) end
  end
  if kernel.knobs then add("knob", kernel.knobs) end
  return choices
end

---@param old table
---@param new table
---@return table<string, {old: string?, new: string?}>? # those that differ
local function choice_changes(old, new)
  if not old.layouts then return nil end
  local before, after, found = choices_of(old), choices_of(new), {}
  for _, choices in ipairs { before, after } do
    for key in pairs(choices) do
      if before[key] ~= after[key] then found[key] = { old = before[key], new = after[key] } end
    end
  end
  return next(found) and found or nil
end

---@param old table
---@param new table
---@return table
local function kernel_changes(old, new)
  local found = {
    name = new.name, status = "kept", old_name = old.name ~= new.name and old.name or nil,
    operations = operation_changes(old, new), choices = choice_changes(old, new),
    hot_operations = operation_changes(old.hot_loop, new.hot_loop),
  }
  for _, key in ipairs(FIGURES) do found[key] = figure_change(old[key], new[key]) end
  return found
end

---Pairs kernels by name and then by role, since a copy of a model's file names its kernels anew.
---@param old table[]
---@param new table[]
---@return table[]
function changes.between(old, new)
  local partners, is_taken, list = {}, {}, {}
  local function pair_where(matches)
    for _, kernel in ipairs(new) do
      for i, before in ipairs(old) do
        if not partners[kernel] and not is_taken[i] and matches(kernel, before, i) then
          partners[kernel], is_taken[i] = before, true
        end
      end
    end
  end
  pair_where(function(kernel, before) return kernel.name == before.name end)
  pair_where(function(kernel, before, i)
    return kernel.role ~= "helper" and kernel.role == (i == 1 and "main" or before.role)
  end)
  for i, kernel in ipairs(new) do
    list[i] = partners[kernel] and kernel_changes(partners[kernel], kernel)
      or { name = kernel.name, status = "added" }
  end
  for i, before in ipairs(old) do
    if not is_taken[i] then table.insert(list, { name = before.name, status = "removed" }) end
  end
  return list
end

return changes
