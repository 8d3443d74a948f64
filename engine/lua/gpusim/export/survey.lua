-- Saves what VEGAS's survey has found, and has an exported kernel's error bars checked against it.
local Survey = require "gpusim.samplers.vegas.survey"
local arrays = require "gpusim.array"
local text = require "gpusim.export.text"

local add = text.add

local SIDES = { { "value", "error", "stderr" }, { "under", "under_error", "under_stderr" },
  { "over", "over_error", "over_stderr" }, { "outside", "outside_error", "outside_stderr" } }

---@param value number|gpusim.Array
---@return number[]
local function numbers_of(value)
  if not arrays.is_array(value) then return { value } end
  local count = 1
  for _, extent in ipairs(value --[[@as gpusim.Array]].shape) do count = count * extent end
  return value --[[@as gpusim.Array]]:reshape { count }:tolist()
end

---@param unit gpusim.ExportUnit
---@param numbers number[]
---@return string its name
local function add_table(unit, numbers)
  local name, bytes = ("%s_survey_%d"):format(unit.prefix, #unit.parts.tables), {}
  for i, number in ipairs(numbers) do bytes[i] = ("d"):pack(number) end
  table.insert(unit.parts.tables, text.packed(name, table.concat(bytes)))
  return name
end

---@param unit gpusim.ExportUnit
---@param values number[]
---@param errors number[]
---@param counts number[]?
---@return string code for the three of each cell
local function plain_cells(unit, values, errors, counts)
  local all = {}
  for i, value in ipairs(values) do
    all[3 * i - 2], all[3 * i - 1], all[3 * i] = value, errors[i], counts and counts[i] or -1
  end
  return ("(double *)gs_unpack(s, &s->of_results, %s, %d)"):format(add_table(unit, all), #all)
end

---@param unit gpusim.ExportUnit
---@param output gpusim.Output
---@param made gpusim.Column[]|{estimate: string?}
return function(unit, output, made)
  local findings, by_name = unit.trained.findings, {}
  if not findings then return end
  if output.is_integral then
    local masses = numbers_of(Survey.masses(findings))
    return add(unit.parts.finish, "gs_check_masses(s, &%s, %s, %d, %d);", made.estimate,
      add_table(unit, masses), #masses, findings.points)
  end
  local plain = findings.results[output.name] or {}
  for _, own in ipairs(made) do by_name[own.name] = own end
  for _, side in ipairs(SIDES) do
    local values, errors = by_name[side[1]], by_name[side[2]]
    if plain[side[3]] and errors then
      local numbers = numbers_of(plain[side[1]])
      local cells = plain_cells(unit, numbers, numbers_of(plain[side[3]]),
        plain.count and numbers_of(plain.count))
      if made.estimate then
        add(unit.parts.finish, "gs_compare_with_survey(s, &%s, %s);", made.estimate, cells)
      else
        errors.code = ("gs_compare_cells(s, %s, %s, %s, %d)"):format(values.code, errors.code,
          cells, #numbers)
      end
    end
  end
end
