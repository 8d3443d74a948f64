-- What gpusimc makes of a model: its code, and the report on its kernels.
local changes = require "gpusim.report.changes"
local compile = require "gpusim.compile"
local compiler = require "gpusim.native.compiler"
local model_kernels = require "gpusim.export.kernels"
local native_report = require "gpusim.native.report"
local show = require "gpusim.report.tables"

local report = {}

---@class gpusim.ReportLine
---@field file string
---@field line integer
---@field source string
---@field registers? integer
---@field values? table[]

---@class gpusim.Survey
---@field operations table<string, integer>
---@field hot_loop table
---@field f64_lines gpusim.ReportLine[]
---@field live_lines gpusim.ReportLine[] their values come one by one, with a name if they have one

---JSON carries only UTF-8, and a terminal obeys control characters. A model's text may have either.
---@generic T
---@param value T
---@return T
local function printable(value)
  if type(value) == "table" then
    local copy = {}
    for key, member in pairs(value) do copy[printable(key)] = printable(member) end
    return copy
  end
  if type(value) ~= "string" then return value end
  return (value:gsub(utf8.len(value) and "%c" or "[%c\128-\255]", "\u{fffd}"))
end

---The values that are live at a line, by name. One without a name goes by the line that made it.
---@param line gpusim.ReportLine
---@return {name: string, count: integer, registers: integer}[]
local function grouped_values(line)
  local groups, by_name = {}, {}
  for _, value in ipairs(line.values) do
    local place = value.file == line.file and "line " or (value.file or ""):match("[^/]*$") .. ":"
    local name = value.holder and value.holder .. "." .. value.name or value.name
      or ("(%s%s)"):format(place, value.line or "?")
    if not by_name[name] then
      by_name[name] = { name = name, count = 0, registers = 0 }
      table.insert(groups, by_name[name])
    end
    local group = by_name[name]
    group.count, group.registers = group.count + 1, group.registers + value.registers
  end
  table.sort(groups, function(a, b)
    if a.registers ~= b.registers then return a.registers > b.registers end
    return a.name < b.name
  end)
  return groups
end

---@param compilation gpusim.Compilation
---@param plan gpusim.Plan
---@return {name: string, kind: string, layout: string}[]
local function layouts_of(compilation, plan)
  local layouts, launched = {}, compile.arrays_to_launch(compilation)
  for i, array in ipairs(compilation.arrays) do
    local name = plan.writable[array] or compilation.array_names[i]
    table.insert(layouts, { name = name, kind = "array", layout = tostring(launched[i].layout) })
  end
  for i, channel in ipairs(compilation.channels) do
    local layout = {
      name = channel.name, kind = "reducer", layout = compilation.placements[i].layout,
    }
    if not channel.is_hidden then table.insert(layouts, layout) end
  end
  return layouts
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param arch string
---@param role "main"|"training"|"driven"
---@return table[] # the model's kernel, then its helpers
---@return table built
local function describe_kernels(session, model, arch, role)
  local compilation, plan = compile.model(session, model, arch)
  local built = native_report.build(compilation.program, compilation.kernel, arch,
    session:stop_flag())
  local kernels = built.kernels
  for _, kernel in ipairs(kernels) do kernel.role = "helper" end
  local kernel, survey = kernels[1], native_report.survey(compilation.program)
  for _, line in ipairs(survey.live_lines) do line.values = grouped_values(line) end
  for key, value in pairs(survey) do kernel[key] = value end
  kernel.role, kernel.real, kernel.layouts = role, model.real, layouts_of(compilation, plan)
  kernel.live_registers = survey.live_lines[1] and survey.live_lines[1].registers or 0
  kernel.knobs = next(compilation.knobs) and compilation.knobs or nil
  return kernels, built
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param arch string
---@return table[]
---@return table built the main kernel
local function all_kernels(session, model, arch)
  local kernels, helpers, built = {}, {}, {}
  model_kernels.each(session, model_kernels.chosen(session, model), function(own, is_first)
    local role = is_first and "main" or "driven"
    local described, own_built = describe_kernels(session, own, arch, role)
    table.insert(kernels, table.remove(described, 1))
    if is_first then helpers, built = described, own_built end
    local sampler = own.sampler
    local training = sampler and sampler.training_kernel and sampler:training_kernel(own)
    if training then
      table.insert(kernels, describe_kernels(session, training, arch, "training")[1])
    end
  end)
  table.move(helpers, 1, #helpers, #kernels + 1, kernels)
  return printable(kernels), built
end

---The helpers have no budget: they run once a launch, and a model can do little about them.
---@param kernels table[]
---@param budget integer?
---@return string?
local function over_budget(kernels, budget)
  local messages = {}
  for _, kernel in ipairs(kernels) do
    if budget and kernel.role ~= "helper" and kernel.registers > budget then
      local line = kernel.live_lines[1]
      table.insert(messages, ("%s needs %d registers, %d more than --max-registers %d%s"):format(
        kernel.name, kernel.registers, kernel.registers - budget, budget,
        line and ("; the most values are live at %s:%d"):format(line.file, line.line) or ""))
    end
  end
  return messages[1] and table.concat(messages, "\n")
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param settings gpusim.Settings
---@return string
function report.code(session, model, settings)
  local is_built = settings.emit == "ptx" or settings.emit == "cubin"
  settings.line_info = settings.line_info or is_built -- it changes no instruction
  if settings.max_registers then
    local kernels, built = all_kernels(session, model, settings.arch)
    local failure = over_budget(kernels, settings.max_registers)
    if failure then error({ message = failure }) end
    if is_built then return built[settings.emit] end
  end
  if settings.emit == "cuda" then return require "gpusim.export"(session, model) end
  local listed = model_kernels.chosen(session, model)
  for i = 2, #listed do
    session:note(("note: the model also has the kernel '%s', which --kernel shows"):format(
      listed[i].name))
  end
  local compilation = compile.model(session, listed[1], settings.emit ~= "c" and settings.arch
    or nil,
    settings.emit == "ir" and settings.after or nil)
  if settings.emit == "ir" then return compiler.dump(compilation.program) end
  if not is_built then return compilation.source end
  return native_report.build(compilation.program, compilation.kernel, settings.arch,
    session:stop_flag())[settings.emit]
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param settings gpusim.Settings
---@return {facts: table, text: string} # the command prints one, and then fails with any `failure`
---among the facts
function report.make(session, model, settings)
  local old = settings.against and printable(changes.read(settings.against))
  local kernels = all_kernels(session, model, settings.arch)
  local facts = {
    version = changes.VERSION, arch = settings.arch, kernels = kernels,
    layouts = kernels[1].layouts,
    against = old and {
      file = printable(settings.against), arch = old.arch,
      kernels = changes.between(old.kernels, kernels),
    },
    failure = over_budget(kernels, settings.max_registers),
  }
  return { facts = facts, text = show(facts) }
end

return report
