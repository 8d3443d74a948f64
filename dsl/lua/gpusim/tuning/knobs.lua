-- A model's `tuning`: the knobs that change a kernel's speed, and never its results.
local check = require "gpusim.check"
local is_layout = require("gpusim.layout").is_layout

local knobs = {}

---@class gpusim.Knobs
---@field block? integer threads in a CUDA block
---@field registers? integer the most for a GPU thread
---@field unroll? integer samples, or steps of a walk, in one turn of the kernel's loop
---@field unroll_loops? integer the most turns of a loop that unrolls just for being short
---@field samples_per_thread? integer
---@field refill? number how long finished lanes wait for each other, against the estimated best
---@field lockstep? boolean whether a block's warps start each sample together
---@field simd? boolean whether the CPU runs samples in groups
---@field layouts? table<string, string> by the names that the report gives

local RANGES = {
  block = { 32, 1024 }, registers = { 32, 255 }, unroll = { 1, 16 }, unroll_loops = { 0, 4096 },
  samples_per_thread = { 1, 1 << 20 },
}
local ORDER = { "block", "registers", "unroll", "unroll_loops", "samples_per_thread", "refill",
  "lockstep", "simd", "layouts" }
local MOST_PATIENCE = 100

---@param name string
---@param value any
---@return any
local function check_knob(name, value)
  local what = ("`%s` in `tuning`"):format(name)
  if name == "layouts" then
    if type(value) ~= "table" then
      check.fail('%s must be a table such as {spectrum = "shared"}', what)
    end
    local names = {}
    for owner, layout in pairs(value) do
      names[owner] = is_layout(layout) and layout.name or layout
      if type(owner) ~= "string" or type(names[owner]) ~= "string" then
        check.fail('%s gives layouts by name, as in {spectrum = "shared"}', what)
      end
    end
    return names
  elseif name == "lockstep" or name == "simd" then
    return check.choice(value, { true, false }, what)
  elseif not RANGES[name] then
    if check.number(value, what) < 0 or value > MOST_PATIENCE then
      check.fail("%s must be from 0 to %d, not %s", what, MOST_PATIENCE, value)
    end
    return value
  end
  value = check.integer(value, what, table.unpack(RANGES[name]))
  if name == "block" and value % 32 ~= 0 then
    check.fail("%s must be a multiple of 32, not %d", what, value)
  elseif name == "unroll" and value & value - 1 ~= 0 then
    check.fail("%s must be 1, 2, 4, 8 or 16, not %d", what, value)
  end
  return value
end

---@param given any
---@return gpusim.Knobs
function knobs.check(given)
  if type(given) == "table" and given.regroup ~= nil then
    check.fail("`regroup` is no longer a knob, since it made no kernel faster; remove it from "
      .. "`tuning`")
  end
  local checked = {}
  for name, value in pairs(check.keys(given, ORDER, "`tuning`")) do
    checked[name] = check_knob(name, value)
  end
  return checked
end

---@param base table
---@param changes table
---@return gpusim.Knobs
function knobs.with(base, changes)
  local merged = {}
  for _, source in ipairs { base, changes } do
    for name, value in pairs(source) do
      merged[name] = type(value) == "table" and knobs.with(merged[name] or {}, value) or value
    end
  end
  return merged
end

---@param text string
---@return string
local function quoted(text) return (("%q"):format(text):gsub("\\\n", "\\n")) end

---As a model would write them.
---@param set gpusim.Knobs
---@return string
function knobs.text(set)
  local parts, layouts = {}, {}
  for owner, layout in pairs(set.layouts or {}) do
    local is_plain = owner:find("^[%a_][%w_]*$") and load("return {" .. owner .. " = 1}")
    table.insert(layouts, (is_plain and owner or "[" .. quoted(owner) .. "]") .. " = "
      .. quoted(layout))
  end
  for _, name in ipairs(ORDER) do
    if name ~= "layouts" and set[name] ~= nil then
      table.insert(parts, name .. " = " .. tostring(set[name]))
    end
  end
  if layouts[1] then table.insert(parts, "layouts = { " .. table.concat(layouts, ", ") .. " }") end
  return #parts == 0 and "{}" or "{ " .. table.concat(parts, ", ") .. " }"
end

return knobs
