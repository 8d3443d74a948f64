-- An exported kernel's tallies, histograms and means, with the checks on their errors.
local common = require "gpusim.reducers.common"
local pieces = require "gpusim.export.code"
local rounding = require "gpusim.samplers.rounding"
local text = require "gpusim.export.text"

local add = text.add
local column, slot_of, is_used = pieces.column, pieces.slot_of, pieces.is_used
local define, shape_of, gathered = pieces.define, pieces.shape_of, pieces.gathered
local add_presence, count = pieces.add_presence, pieces.count

local estimates = {}

---Where a tally's cells lie, in units of `size` bytes.
---@param reducer gpusim.Reducer
---@param size integer
---@return gpusim.Axis[]?
local function stored_axes(reducer, size)
  local shape, spread = assert(reducer.shape), reducer.spread
  if spread then
    return { { extent = count(shape), tile = spread[2], outer = size,
      inner = spread[1] * size } }
  end
  local axes, outer = {}, size
  for _, edge in ipairs(reducer.tile) do outer = outer * edge end
  for axis = #shape, 1, -1 do
    local edge = reducer.tile[axis]
    axes[axis] = { extent = shape[axis], tile = edge, outer = outer, inner = size }
    outer, size = outer * ((shape[axis] + edge - 1) // edge), size * edge
  end
  return axes
end

---What VEGAS and the spacing of floats add to the checks on the integral.
---@param unit gpusim.ExportUnit
---@param made gpusim.Column[]
---@param estimate string
---@param raw string
local function check_integral(unit, made, estimate, raw)
  if unit.trained.iterations then
    local agreement = define(unit, "gs_agreement ", "gs_check_iterations(s, &%s, %s, %a)",
      estimate, raw, unit.trained.least_error)
    table.insert(made, column("chi2_dof", "f64", {}, ("&%s.chi2_dof"):format(agreement)))
    table.insert(made, column("q", "f64", {}, ("&%s.q"):format(agreement)))
  end
  local steps = rounding.steps_of(unit.session, unit.model, unit.trained.grain)
  if not steps then return end
  local function allow(step, weight, scale)
    return ("gs_allow_for_rounding(s, &%s, %a, %a, %a, %a);"):format(estimate, steps.spacing, step,
      weight, scale)
  end
  add(unit.parts.finish, "if (s->rows >= %d)\n    %s\n  else\n    %s", steps.least_samples,
    allow(steps.step, steps.weight, steps.scale), allow(0, 0, 0))
end

---@param unit gpusim.ExportUnit
---@param checks gpusim.Checks
---@param raw string
---@return gpusim.Column[]
---@return string estimate
local function checked(unit, checks, raw)
  local estimate = define(unit, "gs_estimate ", "gs_checked(s, %s, %d, %d)", raw,
    slot_of(unit, checks.stripes), slot_of(unit, checks.profiles))
  return { estimate = estimate, column("value", "f64", {}, ("&%s.value"):format(estimate)),
    column("error", "f64", {}, ("&%s.error"):format(estimate)),
    column("note", "text", {}, ("gs_note_on(s, %s)"):format(estimate)) }, estimate
end

---Parts a histogram's bins from its other cells.
---@param unit gpusim.ExportUnit
---@param flat gpusim.Column[]
---@param binning gpusim.Binning
---@return gpusim.Column[]
local function binned(unit, flat, binning)
  local made, outside = {}, {}
  for _, own in ipairs(flat) do
    local size = text.BYTES[own.type]
    local groups = { extent = count(own.shape), outer = binning.cells * size }
    local cells = { extent = count(binning.shape), outer = size }
    local shape = common.extended(own.shape, table.unpack(binning.shape))
    table.insert(made, column(own.name, own.type, shape,
      gathered(own.code, binning.first * size, own.type, { groups, cells })))
    for side, place in pairs(own.type == "f64" and binning.others or {}) do
      table.insert(outside, column(own.name == "error" and side .. "_error" or side, "f64",
        own.shape,
        gathered(own.code, place * size, "f64", { groups })))
    end
  end
  for i, axis in ipairs(binning.axes) do
    local name = ("%s_edges_%d"):format(unit.prefix, #unit.parts.tables)
    table.insert(unit.parts.tables,
      text.packed(name, axis.edges:convert { type = "f64", layout = "aos" }:tobytes()))
    table.insert(made, column(binning.edge_names[i], "f64", { axis.bins + 1 },
      ("gs_unpack(s, &s->of_results, %s, %d)"):format(name, axis.bins + 1)))
    made[#made].is_shared = true
  end
  return table.move(outside, 1, #outside, #made + 1, made)
end

---@param unit gpusim.ExportUnit
---@param recipe table
---@param output gpusim.Output
---@return gpusim.Column[]?
function estimates.tally(unit, recipe, output)
  local reducer, estimator = recipe.reducer, recipe.estimator
  local channel, method = estimator.channel, estimator.method
  if output.is_integral and not (is_used(unit, channel) or is_used(unit, recipe.guard)) then
    return
  end
  local raw = define(unit, "gs_estimates ", "gs_by_%s(s, %d%s)", method, slot_of(unit, channel),
    method == "batches" and ", " .. (estimator.ways or channel.batches)
    or method ~= "moments" and ", " .. text.literal(output.name) or "")
  if recipe.checks then
    local made, estimate = checked(unit, recipe.checks, raw)
    if output.is_integral then
      unit.integral_slot = slot_of(unit, channel)
      check_integral(unit, made, estimate, raw)
    end
    return made
  end
  local shape = shape_of(unit, reducer)
  local made = { column("value", "f64", shape, raw .. ".values"),
    column("error", "f64", shape, raw .. ".errors") }
  for _, own in ipairs((reducer.tile or reducer.spread) and made or {}) do
    own.code = gathered(own.code, 0, "f64", assert(stored_axes(reducer, 8)))
  end
  add_presence(unit, made, channel, shape)
  return reducer.binning and binned(unit, made, reducer.binning) or made
end

---@param unit gpusim.ExportUnit
---@param recipe table
---@return gpusim.Column[]?
function estimates.mean(unit, recipe)
  local spread, shape = recipe.spread, shape_of(unit, recipe.reducer)
  local code = ("gs_means(s, %d, %d, %d)"):format(slot_of(unit, recipe.adds),
    slot_of(unit, recipe.counts), slot_of(unit, not spread.repeats and spread.channels[1] or nil))
  if spread.repeats then
    code = ("gs_with_ratios(s, %s, %d, %d, %d)"):format(code, slot_of(unit, spread.channels[1]),
      slot_of(unit, spread.channels[2]), spread.is_needed and -1 or slot_of(unit, spread.repeats))
  end
  local raw = define(unit, "gs_estimates ", "%s", code)
  local made = recipe.checks and checked(unit, recipe.checks, raw)
    or { column("value", "f64", shape, raw .. ".values"), column("error", "f64", shape,
      raw .. ".errors") }
  table.insert(made, column("stddev", "f64", shape, raw .. ".spreads"))
  table.insert(made, column("count", "i64", shape, raw .. ".counts"))
  add_presence(unit, made, recipe.adds, shape)
  return made
end

return estimates
