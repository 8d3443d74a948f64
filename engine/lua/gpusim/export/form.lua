-- The tables that describe an exported kernel to its host code, as in templates/export/state.h.
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local compiled = require "gpusim.backend.compiled"
local native_export = require "gpusim.native.export"
local text = require "gpusim.export.text"
local types = require "gpusim.types"

local add = text.add

local KINDS = { collect = "GS_RECORDS", stratum = "GS_STRATA_CELLS", exact_sum = "GS_EXACT_SUMS",
  exact_moments = "GS_EXACT_MOMENTS", exact_weighted_moments = "GS_EXACT_MOMENTS",
  exact_stratum = "GS_EXACT_STRATA" }

---@param unit gpusim.ExportUnit
---@param kind string
---@param rows string[]
---@return string its name
local function add_table(unit, kind, rows)
  if not rows[1] then return "NULL" end
  add(unit.parts.tables, "static const gs_%s_form %s_%ss[] = {\n    %s\n};", kind, unit.prefix,
    kind,
    table.concat(rows, "\n    "))
  return ("%s_%ss"):format(unit.prefix, kind)
end

---@param unit gpusim.ExportUnit
---@param suffix string
---@param bytes string
---@param owner? string
---@return string its name
local function add_packed(unit, suffix, bytes, owner)
  table.insert(unit.parts.tables, text.packed(unit.prefix .. "_" .. suffix, bytes, owner))
  return unit.prefix .. "_" .. suffix
end

---@param unit gpusim.ExportUnit
---@return string
local function add_channels(unit)
  local rows = {}
  for i, channel in ipairs(unit.channels) do
    local placement = unit.compilation.placements[i]
    local name = ("%s_identity_%d"):format(unit.prefix, i - 1)
    local identity = compiled.identity_bytes(channel, common.cell_fields(channel, placement))
    table.insert(unit.parts.tables, text.words(name, text.unpacked(identity)))
    add(rows, "{%s, %d, %d, %d, %d, %s, %s, %s, %s}, // %s", KINDS[channel.operator]
      or "GS_NUMBERS",
      channel.first_capacity or channel.cells, channel.batches, placement and placement.copies or 1,
      channel.operator == "collect" and 1 + #channel.fields or #identity // 8, name,
      channel.per_segment or false, unit.facts.is_overwritten[i] or false,
      channel.first_capacity ~= nil, text.comment(channel.name))
  end
  return add_table(unit, "channel", rows)
end

---@param unit gpusim.ExportUnit
---@return string
local function add_arrays(unit)
  local rows = {}
  for _, entry in ipairs(unit.arrays) do
    local facts, row_bytes, row_numbers = entry.facts, 0, 0
    if entry.is_resizable then
      row_bytes, row_numbers = facts[1].axes[1].outer --[[@as integer]], #facts
      for axis = 2, #entry.array.shape do row_numbers = row_numbers * entry.array.shape[axis] end
    end
    add(rows, "{%s, %d, %d, %s, %s, %d, %d},", text.literal(entry.name), #facts.bytes,
      facts.used_bytes,
      entry.is_saved and add_packed(unit, "contents_" .. entry.slot, facts.bytes,
        ("the array '%s'"):format(entry.name)) or "NULL",
      entry.is_written, row_bytes, row_numbers)
  end
  return add_table(unit, "array", rows)
end

---@param unit gpusim.ExportUnit
---@return string
local function add_sites(unit)
  local rows, is_listed, literal = {}, {}, text.literal
  for _, site in ipairs(unit.facts.sites) do
    if not is_listed[site.number] then
      add(rows, "{%d, %s, %s, %s,\n     %s},", site.number, literal(site.position),
        literal(site.message), literal(site.types), literal(site.context))
    end
    is_listed[site.number] = true
  end
  add(rows, '{0, %s, NULL, "", ""},', literal(unit.model.name))
  return add_table(unit, "site", rows)
end

---@param unit gpusim.ExportUnit
---@return string
local function sampler_form(unit)
  local training, trained = unit.training, unit.trained
  local keys = unit.arrays[unit.plan.model.scrambling_keys]
  if keys and keys.array ~= unit.plan.model.scrambling_keys then
    check.fail("the tuning changes the layout of the sampler's keys; export with --untuned")
  end
  local strata, first_row = trained.strata, -1
  for slot, param in ipairs(unit.compilation.params) do
    if strata and param == strata.strata.first_row then first_row = slot - 1 end
  end
  local shares = strata and strata.shares and native_export.describe_array(strata.shares)
  return ("{%d, %d, %d, %d, %d, %d, %s, %d, %d}"):format(training.stream, training.launches,
    keys and keys.slot or -1, keys and training.words_drawn - keys.facts.used_bytes // 2 or 0,
    trained.iterations or 0, strata and 1 << strata.bits or 0,
    shares and add_packed(unit, "shares", shares.bytes) or "NULL", first_row,
    unit.integral_slot or -1)
end

---@param unit gpusim.ExportUnit
return function(unit)
  local compilation, facts, offsets = unit.compilation, unit.facts, unit.offsets
  local function kernel(name, exists)
    return exists and ("(const void *)%s_gpu::%s"):format(unit.prefix, name) or "NULL"
  end
  local channels, arrays, sites = add_channels(unit), add_arrays(unit), add_sites(unit)
  local offset_type = unit.plan.lanes and (offsets and offsets.type or "i64")
  local members = {
    kernel(compilation.kernel, true), kernel("gs_fold", true), kernel("gs_fill", true),
    kernel("gs_partition", offset_type), kernel("gs_report_combine", facts.combine_can_fail),
    ("{%d, %d, %d, %d, %s, %s, 0}"):format(compilation.block, unit.plan.lanes or 1,
      facts.samples_per_thread, facts.stream_rows, compilation.skeleton == "grid",
      compilation.skeleton == "scan"),
    ("%d, %s, %d, %d"):format(facts.shared_bytes, compilation.skeleton == "persistent",
      math.min(compilation.row_limit, offset_type and types.ranges[offset_type][2]
        or math.maxinteger),
      math.max(compilation.shadow_count, #compilation.watched)),
    ("%d, %d, %s"):format(text.BYTES[offset_type] or 0, offsets and #offsets - 1 or 0, offsets
      and add_packed(unit, "offsets", native_export.describe_array(
        offsets:convert { type = "i64", layout = "aos" }).bytes) or "NULL"),
    ("%d, %d, %d, %d, %d"):format(#unit.channels, #compilation.channels, #compilation.params,
      #unit.arrays, #compilation.arrays),
    ("%s, %s, %s"):format(channels, arrays, sites), sampler_form(unit),
  }
  add(unit.parts.tables, "static const gs_model_form %s_form = {\n    %s,\n};", unit.prefix,
    table.concat(members, ",\n    "))
end
