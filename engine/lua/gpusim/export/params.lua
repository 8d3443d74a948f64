-- An exported kernel's params, inputs and segments: their members, defaults and checks.
local Options = require "gpusim.options"
local check = require "gpusim.check"
local table_data = require "gpusim.tables.data"
local text = require "gpusim.export.text"
local types = require "gpusim.types"

local add = text.add

local MOST_SAVED_INPUT_BYTES = 16 << 20

---@param unit gpusim.ExportUnit
---@param taken table<string, boolean>
local function add_params(unit, taken)
  local parts, members, declared = unit.parts, {}, {}
  local function key_of(param)
    return ("%s\0%s\0%q"):format(param.name, param.type, param.default)
  end
  local function is_member(param)
    return Options.is_declared(param) and not unit.session.previewed[param.name]
  end
  for param in next, unit.session.options.params do
    declared[key_of(param)] = is_member(param) and param or nil
  end
  for key, param in pairs(declared) do
    members[key] = text.identifier(param.name, taken)
    add(parts.params, "%s %s;", types.ranges[param.type] and text.C_TYPES[param.type] or "double",
      members[key])
    add(parts.default_params, "params.%s = %s;", members[key], text.number(param.default))
    if unit.trained.findings then
      add(parts.read_params, "s->has_own_params |= params->%s != %s;", members[key],
        text.number(param.default))
    end
  end
  for slot, param in ipairs(unit.compilation.params) do
    local word, value = unit.facts.param_words[slot], text.number(param.default)
    local resized = unit.resized[param]
    if resized then value = ("s->arrays[%d].rows"):format(resized.slot) end
    if is_member(param) then value = "params->" .. members[key_of(param)] end
    if is_member(param) and word ~= "integer" then
      value = ("gs_number_param(s, %s, %s)"):format(text.literal(param.name), value)
    end
    add(parts.read_params, "s->words[%d].%s = %s%s;", slot - 1, word,
      word == "f32" and "(float)" or "", value)
  end
end

---@param unit gpusim.ExportUnit
local function find_resizable_inputs(unit)
  for name, input in pairs(unit.session.inputs) do
    local entry = unit.arrays[input.array]
    if entry and input.rows_param and input.array.layout == "aos"
      and not unit.frozen_inputs[name] then
      entry.is_resizable, unit.resized[input.rows_param] = true, entry
    end
  end
end

---@param axes gpusim.Axis[]
---@return string
local function describe_place(axes)
  local terms = {}
  for i, axis in ipairs(axes) do
    local index = ("ijklmnop"):sub(i, i)
    terms[i] = axis.tile == 1 and ("%d %s"):format(axis.outer, index)
      or ("%d (%s / %d) + %d (%s %% %d)"):format(axis.outer, index, axis.tile, axis.inner, index,
        axis.tile)
  end
  return table.concat(terms, " + ")
end

---@param unit gpusim.ExportUnit
---@param entry gpusim.ExportedArray
---@param member string
local function add_array(unit, entry, member)
  local parts, array, facts = unit.parts, entry.array, entry.facts
  local is_plain = not array.fields and array.layout == "aos"
  add(parts.params, "struct {")
  add(parts.params, "  // In the GPU's memory.%s", entry.is_saved
    and " NULL stands for the cells that were saved in the file." or "")
  if not is_plain then
    add(parts.params, "  // The layout is %s, in %d bytes. With indices from 0:",
      text.comment(tostring(array.layout)), facts.used_bytes)
  end
  for _, field in ipairs(is_plain and {} or facts) do
    add(parts.params, "  //   %s is the %s at byte %d + %s", text.comment(field.name or "a cell"),
      text.C_TYPES[field.type], field.offset, facts.order and facts.record_bytes
        .. " (its place - 1)" or describe_place(field.axes))
  end
  add(parts.params, "  %s%s *data;", entry.is_written and "" or "const ",
    array.fields and "void" or text.C_TYPES[array.type])
  add(parts.params, "  int64_t shape[%d]; // must be {%s}", #array.shape, table.concat(
    { entry.is_resizable and "any" or array.shape[1], table.unpack(array.shape, 2) }, ", "))
  add(parts.params, "} %s;", member)
  for axis, extent in ipairs(array.shape) do
    add(parts.default_params, "params.%s.shape[%d] = %d;", member, axis - 1, extent)
  end
  add(parts.read_arrays, "gs_give_array(s, %d, params->%s.data, params->%s.shape, {%s});",
    entry.slot, member, member, table.concat(array.shape, ", "))
end

---@param unit gpusim.ExportUnit
---@param taken table<string, boolean>
local function add_arrays(unit, taken)
  local members = {}
  for name, input in pairs(unit.session.inputs) do
    local entry = unit.arrays[input.array]
    if entry then entry.name = name end
    if table_data.sources[input.array] then
      add(unit.parts.notes, "// The input '%s' is fixed, since it makes a table.",
        text.comment(name))
      unit.session:note(("warning: the input '%s' makes a table, so the exported file keeps its "
        .. "present contents"):format(name))
      if entry then members[entry] = false end
    elseif entry and unit.frozen_inputs[name] then
      add(unit.parts.notes, "// The input '%s' is fixed, since the model reads it while it loads.",
        text.comment(name))
      members[entry] = false
    elseif entry and entry.array ~= input.array then
      check.fail("the tuning gives the input '%s' the layout %s, which its callers cannot know; "
        .. "give gs.input that layout, or export with --untuned", name, entry.array.layout)
    elseif entry then
      entry.is_saved = entry.facts.used_bytes <= MOST_SAVED_INPUT_BYTES
      members[entry] = text.identifier(name, taken)
    end
  end
  for _, entry in ipairs(unit.arrays) do
    -- A host that drives the kernels must be able to fill their arrays, and to share them.
    local is_open = entry.is_written or unit.is_driven and not unit.model.sampler
    if members[entry] == nil and is_open then
      members[entry] = text.identifier(entry.name, taken)
    end
    if members[entry] then add_array(unit, entry, members[entry]) end
  end
end

---@param unit gpusim.ExportUnit
---@param member string
local function add_segments(unit, member)
  local parts = unit.parts
  add(parts.params, "struct {")
  add(parts.params,
    "  const int64_t *offsets; // count + 1 of them, on the host; NULL for the model's")
  add(parts.params, "  int64_t count;")
  add(parts.params, "} %s;", member)
  add(parts.default_params, "params.%s.count = %d;", member, #unit.offsets - 1)
  add(parts.read_params, "gs_give_segments(s, params->%s.offsets, params->%s.count);", member,
    member)
end

---@param unit gpusim.ExportUnit
return function(unit)
  local parts, taken = unit.parts, { rng_stream = true, segments = unit.offsets ~= nil }
  find_resizable_inputs(unit)
  add_params(unit, taken)
  add_arrays(unit, taken)
  if unit.offsets then add_segments(unit, "segments") end
  add(parts.params,
    "uint32_t rng_stream; // launches with the same seed are independent if this differs")
  add(parts.default_params, "params.rng_stream = %d;", unit.training.stream)
  add(parts.read_params, "s->rng_stream = params->rng_stream;")
end
