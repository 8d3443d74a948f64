-- The model's sources, with their vectors as run-time data. Neighbours in the list that differ only
-- in those share their code, so a probe with hundreds of sources has the kernel of one.
local check = require "gpusim.check"
local gs = require "gpusim"
local live = require "gpusim.photon.live"
local source_object = require "gpusim.photon.source_object"
local vec = require "gpusim.vec"

local FEW_GROUPS = 8

---@class gpusim.photon.Emitter
---@field count integer
---@field designs gpusim.photon.Design[] for the host
---@field patterns? gpusim.Array
---@field choose fun(rng: gpusim.Rng): integer a source, with equal odds
---@field emit fun(number: integer, rng: gpusim.Rng): gpusim.Vec, gpusim.Vec, number?, integer[]?
---@field update fun()

---Sources of one kind.
---@class gpusim.photon.SourceGroup
---@field first integer
---@field last integer
---@field emit gpusim.photon.Emit
---@field names string[] of the vectors
---@field is_far boolean
---@field set fun(row: integer, at: table)
---@field get fun(row: integer, name: string, slot: integer): gpusim.Vec

---@param a any
---@param b any
---@return boolean
local function are_equal(a, b)
  if type(a) ~= "table" or type(b) ~= "table" or getmetatable(a) then return rawequal(a, b) end
  for key, member in pairs(a) do
    if not are_equal(member, b[key]) then return false end
  end
  for key in pairs(b) do
    if a[key] == nil then return false end
  end
  return true
end

---@param group gpusim.photon.SourceGroup
---@param is_folded boolean
local function keep_in_arguments(group, is_folded)
  local near, far, setters = {}, {}, {}
  for _, name in ipairs(group.names) do
    local set_near, set_far
    near[name], set_near = live.numbers(name, is_folded)
    far[name], set_far = live.numbers("far_" .. name, is_folded, "f64")
    setters[name] = { set_near, set_far }
  end
  function group.set(_, at)
    for name, both in pairs(setters) do
      for _, set in ipairs(both) do set(at[name]) end
    end
  end
  function group.get(_, name)
    local numbers = group.is_far and far[name] or near[name]
    return vec(numbers.x, numbers.y, numbers.z)
  end
end

---@param group gpusim.photon.SourceGroup
local function keep_in_array(group)
  local rows = gs.array { shape = { group.last - group.first + 1, #group.names, 3 } }
  function group.set(row, at)
    for slot, name in ipairs(group.names) do
      for axis, value in ipairs { at[name]:unpack() } do rows:set(row, slot, axis, value) end
    end
  end
  function group.get(row, _, slot)
    local function cell(axis)
      return group.is_far and gs.f64(rows:get(row, slot, axis)) or rows:get(row, slot, axis)
    end
    return vec(cell(1), cell(2), cell(3))
  end
end

---@param designs gpusim.photon.Design[]
---@param is_folded boolean
---@return gpusim.photon.SourceGroup[]
local function groups_of(designs, is_folded)
  local groups = {}
  for number, design in ipairs(designs) do
    if number == 1 or not are_equal(design.kind, designs[number - 1].kind) then
      local names = {}
      for name in pairs(design.at) do names[#names + 1] = name ~= "is_far" and name or nil end
      table.insert(groups, { first = number, emit = design.emit, names = names })
    end
    groups[#groups].last = number
  end
  for _, group in ipairs(groups) do
    -- A kernel has room for only so many arguments.
    if group.first == group.last and (is_folded or #groups <= FEW_GROUPS) then
      keep_in_arguments(group, is_folded)
    else
      keep_in_array(group)
    end
  end
  return groups
end

---@param group gpusim.photon.SourceGroup
---@param number integer
---@param rng gpusim.Rng
local function emit_from(group, number, rng)
  ---@type table<string, any>
  local at = { is_far = group.is_far }
  for slot in gs.unroll(1, #group.names) do
    at[group.names[slot]] = group.get(number - group.first + 1, group.names[slot], slot)
  end
  local position, direction, weight, pixel = group.emit(rng, at)
  return position, direction, weight or 1.0, pixel
end

---@param list any one source, or a list of them
---@param is_folded boolean
---@return gpusim.photon.Emitter
return function(list, is_folded)
  if not check.is_list(list) or #list == 0 then list = { list or false } end
  local designs = {}
  for number, source in ipairs(list) do
    check.callable(source or nil, "`source`, such as photon.pencil{...},")
    designs[number] = source_object.design_of(source)
    if designs[number].patterns and #list > 1 then
      check.fail("patterns that share photons must be the model's only `source`")
    end
  end
  local groups = groups_of(designs, is_folded)
  local emitter = { count = #list, designs = designs, patterns = designs[1].patterns }

  function emitter.choose(rng) return #list == 1 and 1 or rng:integer(#list) end

  function emitter.emit(number, rng)
    for i in gs.unroll(1, #groups - 1) do
      if number <= groups[i].last then return emit_from(groups[i], number, rng) end
    end
    return emit_from(groups[#groups], number, rng)
  end

  function emitter.update()
    for _, group in ipairs(groups) do
      group.is_far = false
      for number = group.first, group.last do
        designs[number] = source_object.design_of(list[number])
        group.set(number - group.first + 1, designs[number].at)
        group.is_far = group.is_far or designs[number].at.is_far == true
      end
    end
  end

  emitter.update()
  return emitter --[[@as gpusim.photon.Emitter]]
end
