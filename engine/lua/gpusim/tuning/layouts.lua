-- Gives a kernel's arrays and reducers the layouts that its tuning names.
local check = require "gpusim.check"
local native_arrays = require "gpusim.native.arrays"
local native_cells = require "gpusim.native.cells"
local parse_layout = require("gpusim.reducers.layouts").parse_uniform

local layouts = {}

---Something whose layout a tuning can set.
---@class gpusim.Laid
---@field name string
---@field array? gpusim.Array
---@field channel? gpusim.Channel

---For each copy, its original's count of writes when it was last filled.
---@type table<gpusim.Array, integer>
local filled_at = setmetatable({}, { __mode = "k" })

---Arrays that the kernel writes are results, and keep their layout. A repeated name gets a number.
---@param compilation gpusim.Compilation
---@param plan gpusim.Plan
---@return gpusim.Laid[]
function layouts.owners(compilation, plan)
  local owners, counts = {}, {}
  local function add(name, owner)
    counts[name] = (counts[name] or 0) + 1
    owner.name = counts[name] == 1 and name or name .. " " .. counts[name]
    table.insert(owners, owner)
  end
  for _, channel in ipairs(compilation.channels) do
    local has_one_layout = channel.operator == "collect" or channel.operator == "top"
    if not (channel.is_hidden or channel.is_strata or has_one_layout) then
      add(channel.name, { channel = channel })
    end
  end
  for slot, array in ipairs(compilation.arrays) do
    if not plan.writable[array] then
      add(compilation.array_names[slot], { array = array })
    end
  end
  return owners
end

---@param name string
---@param described gpusim.Layout[]
---@return string|gpusim.Layout
local function layout_named(name, described)
  for i = #described, 1, -1 do
    if described[i].name == name then return described[i] end
  end
  return name
end

---@param owners gpusim.Laid[]
---@param wanted table<string, string>
---@param described gpusim.Layout[] the model's own
---@return table<gpusim.Array, gpusim.Array> copies of arrays
---@return table<gpusim.Channel, {layout: string, copies: integer}> placements
function layouts.resolve(owners, wanted, described)
  local copies, placements = {}, {}
  for _, owner in ipairs(owners) do
    local layout, array = wanted[owner.name], owner.array
    if layout and array and layout ~= tostring(array.layout) then
      copies[array] = array:convert { layout = layout_named(layout, described) }
      filled_at[copies[array]] = native_cells.count_writes(array)
    elseif layout and not array then
      local kind, count = parse_layout(layout, ("'%s' in `tuning`"):format(owner.name))
      placements[owner.channel] = { layout = kind, copies = count }
    end
  end
  return copies, placements
end

---@param owners gpusim.Laid[]
---@param wanted table<string, string>
function layouts.check_names(owners, wanted)
  local names = {}
  for i, owner in ipairs(owners) do names[i] = owner.name end
  check.keys(wanted, names, "`layouts` of `tuning`, which are for the kernel's reducers and the "
    .. "arrays that it only reads")
end

---The kernel's arrays, with up-to-date copies in place of those that have one.
---@param compilation gpusim.Compilation
---@return gpusim.Array[]
function layouts.arrays_to_launch(compilation)
  if not next(compilation.relaid) then return compilation.arrays end
  local arrays = {}
  for slot, array in ipairs(compilation.arrays) do
    local copy = compilation.relaid[array]
    if copy and filled_at[copy] ~= native_cells.count_writes(array) then
      native_arrays.copy(copy, array)
      filled_at[copy] = native_cells.count_writes(array)
    end
    arrays[slot] = copy or array
  end
  return arrays
end

return layouts
