-- A report as tables for a person.
local Page = require "gpusim.report.page"
local native_report = require "gpusim.native.report"

local MOST_F64_LINES, MOST_LIVE_NAMES = 8, 10
local WORK_KINDS = native_report.work_kinds()
local FIGURES = { -- the kernels' table has all but the last
  { key = "block", heading = "block" },
  { key = "registers", heading = "registers" },
  { key = "spill_bytes", heading = "spill bytes" },
  { key = "stack_bytes", heading = "stack bytes" },
  { key = "shared_bytes", heading = "shared bytes" },
  { key = "occupancy", heading = "occupancy" },
  { key = "live_registers", heading = "live values, in registers" },
}

---@param key string
---@param number number
---@param sign? "+" to show it always
---@return string
local function figure(key, number, sign)
  if key == "occupancy" then return ("%" .. (sign or "") .. ".4g%%"):format(100 * number) end
  return ("%" .. (sign or "") .. ".10g"):format(number)
end

---@param line gpusim.ReportLine
---@return string
local function position(line) return ("%s:%s"):format(line.file or "", line.line or "") end

---@param knobs table
---@return string
local function knobs_text(knobs)
  local parts = {}
  for name, value in pairs(knobs) do
    local text = type(value) == "table" and "{" .. knobs_text(value) .. "}"
      or type(value) == "number" and figure(name, value) or value
    table.insert(parts, ("%s = %s"):format(name, text))
  end
  return table.concat(parts, ", ")
end

---@param kernel table
---@return string
local function limit_of(kernel)
  local limits, better = table.concat(kernel.limited_by, ", "), kernel.next_occupancy
  if not better then return limits == "" and "nothing" or limits end
  local needs = { better.registers }
  needs[#needs + 1] = better.shared_bytes and better.shared_bytes .. " bytes"
  return ("%s (%s with %s)"):format(limits, figure("occupancy", better.occupancy),
    table.concat(needs, " and "))
end

---@param page gpusim.Page
---@param kernels table[]
local function add_usage(page, kernels)
  local rows = { { "kernel", [#FIGURES + 1] = "limited by" } }
  for _, kernel in ipairs(kernels) do
    local row = { kernel.name, [#FIGURES + 1] = limit_of(kernel) }
    for i = 1, #FIGURES - 1 do
      local key = FIGURES[i].key
      rows[1][i + 1], row[i + 1] = FIGURES[i].heading, figure(key, kernel[key])
    end
    table.insert(rows, row)
  end
  page:add_table(rows, "lrrrrrrl")
end

---@param page gpusim.Page
---@param layouts {name: string, kind: string, layout: string}[]
local function add_layouts(page, layouts)
  local rows = { { "name", "kind", "layout" } }
  for i, item in ipairs(layouts) do rows[i + 1] = { item.name or "", item.kind, item.layout } end
  page:add_table(rows, "lll")
end

---@param page gpusim.Page
---@param kernel table
local function add_operations(page, kernel)
  local loop = kernel.hot_loop
  if loop.line then
    page:add("\n  hot loop: the %s at %s%s\n    %s\n", loop.kind, position(loop),
      loop.turns and (", up to %d turns"):format(loop.turns) or "", loop.source)
  else
    page:add("\n  hot loop: the whole sample\n")
  end
  local rows = { { "operations", "hot loop", loop.line and "whole sample" or "" } }
  for _, kind in ipairs(WORK_KINDS) do
    local count = kernel.operations[kind.key]
    local is_stray = kernel.real == "f32" and kind.key:find("^f64")
    if count > 0 then
      table.insert(rows, { kind.heading, loop.operations[kind.key], loop.line and count or "",
        is_stray and "<-- f64 in an f32 model" or "" })
    end
  end
  page:add_table(rows, "lrrl")
end

---@param page gpusim.Page
---@param lines table[]
local function add_f64_lines(page, lines)
  if #lines == 0 then return end
  page:add("\n  warning: these lines do f64 work in an f32 model\n")
  local rows = { { "line", "operations", "in the hot loop" } }
  for i = 1, math.min(#lines, MOST_F64_LINES) do
    local line = lines[i]
    rows[i + 1] = { position(line), line.operations, line.hot_operations, line.source or "" }
  end
  if #lines > MOST_F64_LINES then
    table.insert(rows, { ("and %d more; --json has all"):format(#lines - MOST_F64_LINES) })
  end
  page:add_table(rows, "lrrl")
end

---@param groups {name: string, count: integer}[]
---@return string
local function live_names(groups)
  local names, rest = {}, #groups - MOST_LIVE_NAMES
  for i = 1, math.min(#groups, MOST_LIVE_NAMES) do
    names[i] = groups[i].name .. (groups[i].count > 1 and " ×" .. groups[i].count or "")
  end
  if #names == 0 then return "" end
  return "  live: " .. table.concat(names, ", ") .. (rest > 0 and " and " .. rest .. " more" or "")
end

---@param page gpusim.Page
---@param lines gpusim.ReportLine[]
local function add_live_lines(page, lines)
  local rows, previous = { { "most live values", "registers" } }, ""
  for _, line in ipairs(lines) do
    local names = live_names(line.values)
    table.insert(rows, { position(line), line.registers, line.source or "" })
    if names ~= previous then table.insert(rows, { "", "", names }) end
    previous = names
  end
  page:add_table(rows, "lrl")
end

---@param page gpusim.Page
---@param kernel table
local function add_kernel(page, kernel)
  page:add("\n%s: the %s kernel, in %s\n", kernel.name, kernel.role, kernel.real)
  if kernel.knobs then page:add("\n  knobs: %s\n", knobs_text(kernel.knobs)) end
  add_layouts(page, kernel.layouts)
  add_operations(page, kernel)
  add_f64_lines(page, kernel.f64_lines)
  add_live_lines(page, kernel.live_lines)
end

---@param heading string
---@param key string
---@param change {old: number, new: number, change: number}
---@return string[]
local function change_row(heading, key, change)
  return { heading, figure(key, change.old), figure(key, change.new),
    figure(key, change.change, "+") }
end

---@param rows string[][]
---@param where string
---@param changes table?
---@param shown table? changes that need not be repeated
local function add_work_changes(rows, where, changes, shown)
  local function amount(all, key) return all and all[key] and all[key].change or 0 end
  for _, kind in ipairs(WORK_KINDS) do
    local own = amount(changes, kind.key)
    if changes and own ~= 0 and own ~= amount(shown, kind.key) then
      table.insert(rows, change_row(where .. ": " .. kind.heading, kind.key, changes[kind.key]))
    end
  end
end

---@param page gpusim.Page
---@param kernel table
local function add_kernel_changes(page, kernel)
  if kernel.status ~= "kept" then return page:add("\n  %s: %s\n", kernel.name, kernel.status) end
  local name = kernel.name .. (kernel.old_name and (" (was %s)"):format(kernel.old_name) or "")
  local rows = { { name, "old", "new", "change" } }
  for _, each in ipairs(FIGURES) do
    local change = kernel[each.key]
    if change then table.insert(rows, change_row(each.heading, each.key, change)) end
  end
  add_work_changes(rows, "hot loop", kernel.hot_operations)
  add_work_changes(rows, "whole sample", kernel.operations, kernel.hot_operations)
  for heading, change in pairs(kernel.choices or {}) do
    table.insert(rows, { heading, change.old or "none", change.new or "none" })
  end
  page:add_table(rows, "lrrr")
end

---@param report table as its JSON has it
---@return string
return function(report)
  local page, against = Page.new(), report.against
  page:add("compiled for %s\n", report.arch)
  add_usage(page, report.kernels)
  for _, kernel in ipairs(report.kernels) do
    if kernel.operations then add_kernel(page, kernel) end
  end
  if against then
    local is_other = against.arch and against.arch ~= "" and against.arch ~= report.arch
    page:add("\nchanges since %s%s\n", against.file,
      is_other and (", which was compiled for %s, not %s"):format(against.arch, report.arch) or "")
    for _, kernel in ipairs(against.kernels) do add_kernel_changes(page, kernel) end
  end
  return page:text()
end
