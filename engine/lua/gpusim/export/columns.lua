-- The code that turns an output's channels into the numbers of its result, by the output's recipe.
-- It mirrors each reducer's `result`, for a single launch, and calls templates/export/results.h.
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local estimates = require "gpusim.export.estimates"
local native_export = require "gpusim.native.export"
local operators = require "gpusim.reducers.operators"
local pieces = require "gpusim.export.code"
local text = require "gpusim.export.text"
local types = require "gpusim.types"

local column, slot_of, define = pieces.column, pieces.slot_of, pieces.define
local shape_of, gathered, add_presence = pieces.shape_of, pieces.gathered, pieces.add_presence
local count = pieces.count

local columns = {}

local FINISHED_KINDS = { sum = true, count = true, min = true, max = true, reducer = true,
  top = true }

---@type table<string, fun(unit: gpusim.ExportUnit, recipe: any, output: gpusim.Output): any>
local RECIPES = { tally = estimates.tally, mean = estimates.mean }

---A column for each field of a channel's cells. What it keeps for each of the reducer's own cells,
---and its batches, make further axes.
---@param unit gpusim.ExportUnit
---@param reducer gpusim.Reducer
---@param channel gpusim.Channel
---@param name string
---@return gpusim.Column[]
local function fields_of(unit, reducer, channel, name)
  local slot, made, shape = slot_of(unit, channel), {}, shape_of(unit, reducer)
  local fields = operators.fields[operators.ordinary[channel.operator] or channel.operator]
    or common.cell_fields({ fields = channel.fields } --[[@as any]],
      unit.compilation.placements[slot + 1])
  local range, own_cells = types.ranges[reducer.type], 1
  local cells = range and (channel.operator == "min" or channel.operator == "max")
    and define(unit, "void *", "gs_read_clamped(s, %d, %s, %s)", slot, text.number(range[1]),
      text.number(range[2]))
    or define(unit, "void *", "gs_read(s, %d)", slot)
  for _, extent in ipairs(reducer.shape or {}) do own_cells = own_cells * extent end
  local is_shared = channel.cells % own_cells ~= 0 or channel.per_segment ~= reducer.per_segment
  if is_shared then
    shape = channel.per_segment and { "s->segments", unit.plan.lanes, channel.cells }
      or { channel.cells }
  elseif channel.cells > own_cells then
    table.insert(shape, channel.cells // own_cells)
  end
  local axes = { { extent = count(shape), outer = 8 * #fields } }
  if channel.batches > 1 or reducer.kind == "top" then
    axes[2] = { extent = channel.batches, outer = ("%d * %s"):format(8 * #fields, axes[1].extent) }
    table.insert(shape, channel.batches)
  end
  for i, field in ipairs(fields) do
    made[i] = column(name, field.type, shape,
      (fields[2] or axes[2]) and gathered(cells, 8 * i - 8, field.type, axes) or cells,
      field.name or fields[2] and tostring(i))
    made[i].is_shared = is_shared
  end
  return made
end

---For an output without a recipe. Its cells are its value, or else it takes Lua to finish them.
---@param unit gpusim.ExportUnit
---@param output gpusim.Output
---@param reducer gpusim.Reducer
---@return gpusim.Column[]
---@return gpusim.Channel? guard
local function raw_columns(unit, output, reducer)
  local is_finished = FINISHED_KINDS[reducer.kind] and not rawget(reducer, "finish")
  local made, taken, guard = {}, {}, nil
  unit.unfinished[output.name] = not is_finished or nil
  for i, channel in ipairs(output.channels) do
    if i > 1 and channel.name:find(" nonfinite$") then
      guard = channel
    else
      local own = fields_of(unit, reducer, channel, text.identifier(is_finished and "value"
        or "state", taken))
      table.move(own, 1, #own, #made + 1, made)
    end
  end
  add_presence(unit, made, output.channels[1], shape_of(unit, reducer))
  return made, guard
end

function RECIPES.covariance(unit, recipe, output)
  local dim, shape = recipe.reducer.dim, shape_of(unit, recipe.reducer)
  local raw = define(unit, "gs_covariance_results ", "gs_read_covariances(s, %d, %s, %d, %s)",
    slot_of(unit, recipe.channel), count(shape), dim, text.literal(output.name))
  return {
    column("value", "f64", common.extended(shape, dim, dim), raw .. ".all.matrices"),
    column("mean", "f64", common.extended(shape, dim), raw .. ".all.means"),
    column("count", "i64", shape, raw .. ".all.counts"),
    column("effective_count", "f64", shape, raw .. ".all.effective_counts"),
    recipe.reducer.per_segment and column("present", "u8", shape, raw .. ".present") or nil,
  }
end

function RECIPES.quantiles(unit, recipe, output)
  local levels, shape = {}, shape_of(unit, recipe.reducer)
  for i, level in ipairs(recipe.reducer.levels) do levels[i] = text.number(level + 0.0) end
  local raw = define(unit, "gs_quantile_results ", "gs_read_quantiles(s, %d, %d, %d, {%s}, %s)",
    slot_of(unit, recipe.sums), slot_of(unit, recipe.extremes), recipe.width,
    table.concat(levels, ", "), text.literal(output.name))
  local made = {}
  for i, name in ipairs { "value", "lower", "upper" } do
    made[i] = column(name, "f64", common.extended(shape, #levels), ("%s.%ss"):format(raw, name))
  end
  table.insert(made, column("levels", "f64", { #levels }, raw .. ".levels"))
  made[#made].is_shared = true
  if recipe.reducer.per_segment then
    table.insert(made, column("present", "u8", shape, raw .. ".present"))
  end
  return made
end

function RECIPES.records(unit, recipe, output)
  local channel, drops = recipe.channel, recipe.reducer.drops
  local refusal = not drops and 'raise that, or set overflow = "drop" or "grow"'
    or unit.plan.is_reproducible and "which ones are dropped is not reproducible"
  local records = define(unit, "gs_records ", "gs_read_records(s, %d, %s, %s)",
    slot_of(unit, channel),
    text.literal(output.name), refusal and text.literal(refusal) or "NULL")
  local made, kept = {}, records .. ".kept"
  for i, field in ipairs(channel.fields) do
    made[i] = column("value", field.type, { kept }, gathered(records .. ".words", 8 * i, field.type,
      { { extent = kept, outer = 8 * (1 + #channel.fields) } }), field.name)
  end
  table.insert(made, column("count", "i64", {}, ("&%s.count"):format(records)))
  if drops then
    local dropped = define(unit, "i64 ", "%s.count - %s", records, kept)
    table.insert(made, column("dropped", "i64", {}, "&" .. dropped))
  end
  return made
end

function RECIPES.hot_spot(unit, recipe, output)
  local whole = assert(columns.of(unit, recipe.outside, recipe.reducer))
  local box = assert(columns.of(unit, recipe.inside, recipe.box))
  for i, own in ipairs(whole) do
    if own.type ~= box[i].type then
      check.fail("the hot spot of '%s' has other types than the rest; give it a `type`",
        output.name)
    elseif own.name == "nonfinite" then
      own.code = "&" .. define(unit, "i64 ", "gs_first<i64>(%s) + gs_first<i64>(%s)", own.code,
        box[i].code)
    elseif not own.is_shared then
      local axes = {}
      for axis, extent in ipairs(own.shape) do
        axes[axis] = ("{%d, %d, %d}"):format(extent, (recipe.reducer.spot.first[axis] or 1) - 1,
          box[i].shape[axis])
      end
      own.code = ("gs_paste(%s, %s, {%s})"):format(own.code, box[i].code, table.concat(axes, ", "))
    end
  end
  return whole
end

---Code that takes cells of `size` bytes from their places, in each of so many groups.
---@param unit gpusim.ExportUnit
---@param code string
---@param places gpusim.Array
---@param groups string
---@param group_bytes integer
---@param place_bytes integer
---@param size integer
---@return string
local function unplaced(unit, code, places, groups, group_bytes, place_bytes, size)
  local facts, name = native_export.describe_array(places), unit.tables_of_places[places]
  if not name then
    name = ("%s_places_%d"):format(unit.prefix, #unit.parts.tables)
    unit.tables_of_places[places] = name
    table.insert(unit.parts.tables, text.packed(name, facts.bytes))
  end
  return ("gs_unplace(s, %s, %s, %d, %s, %d, %d, %d)"):format(code, name, facts.used_bytes // 4,
    groups, group_bytes, place_bytes, size)
end

function RECIPES.ordered(unit, recipe)
  local made = assert(columns.of(unit, recipe.flat, recipe.flat_reducer))
  local shape = shape_of(unit, recipe.reducer)
  local order, before = recipe.reducer.order, #shape - #recipe.reducer.shape
  for _, own in ipairs(made) do
    if own.shape[1] and not own.is_shared then
      local inner, size = { table.unpack(own.shape, before + 2) }, text.BYTES[own.type]
      for _, extent in ipairs(inner) do size = size * extent end
      own.code = unplaced(unit, own.code, order.places,
        count { table.unpack(shape, 1, before) }, order.size * size, size, size)
      own.shape = table.move(inner, 1, #inner, #shape + 1, { table.unpack(shape) })
    end
  end
  return made
end

---@param unit gpusim.ExportUnit
---@param entry gpusim.ExportedArray
---@return gpusim.Column[]
local function array_columns(unit, entry)
  local made, facts = {}, entry.facts
  local cells = define(unit, "char *", "(char *)gs_read_array(s, %d)", entry.slot)
  local shape = { table.unpack(entry.array.shape) } --[[@as (integer|string)[] ]]
  if entry.is_resizable then shape[1] = ("s->arrays[%d].rows"):format(entry.slot) end
  for i, field in ipairs(facts) do
    field.axes[1].extent = shape[1]
    made[i] = column("value", field.type, shape, facts.order
      and unplaced(unit, ("%s + %d"):format(cells, field.offset), facts.order.places, "1", 0,
        facts.record_bytes, text.BYTES[field.type])
      or gathered(cells, field.offset, field.type, field.axes), field.name)
  end
  return made
end

---@param unit gpusim.ExportUnit
---@param output gpusim.Output
---@param reducer any a reducer, an array or a stack
---@return gpusim.Column[]? nil if it has no result
function columns.of(unit, output, reducer)
  local recipe, made, guard = output.recipe, nil, nil
  if unit.arrays[reducer] then return array_columns(unit, unit.arrays[reducer]) end
  if recipe then
    made, guard = RECIPES[recipe.kind](unit, recipe, output), recipe.guard
  elseif output.channels then
    made, guard = raw_columns(unit, output, reducer)
  end
  if made and guard then
    table.insert(made, column("nonfinite", "i64", {}, ("gs_read(s, %d)"):format(slot_of(unit,
      guard))))
  end
  return made
end

return columns
